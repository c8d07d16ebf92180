/* Who holds the quota that a Workload is short of, and why it cannot take that from them. */
#ifndef COHORTD_CLI_HOLDERS_H
#define COHORTD_CLI_HOLDERS_H

#include "cohortd/store.h"

/* Adds "holders" and "moreHolders", for those at or below `cell`; and "preemption" if `is_stuck`.
 */
void holders_add(cJSON *entry, const struct store *store, const struct workload *workload,
                 const struct cell *cell, bool is_stuck);

#endif
