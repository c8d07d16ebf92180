/* The forecast, for the items of `why` and `queue`. */
#ifndef COHORTD_EXPLAIN_EXPECTED_H
#define COHORTD_EXPLAIN_EXPECTED_H

#include "cohortd/explain.h"

/* Adds "expectedStart" and "startNote" to each of the items from `first` on. Nothing in the store
 * can be relied on afterwards. */
void add_expected_starts(const struct inquiry *inquiry, cJSON *first);

#endif
