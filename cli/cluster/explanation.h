/* Why a Workload stands where it does, as an item of `why`. */
#ifndef COHORTD_CLI_EXPLANATION_H
#define COHORTD_CLI_EXPLANATION_H

#include "cohortd/store.h"

/* Runs the scheduler over the store first, as the controller would. */
cJSON *explain_workload(struct store *store, const struct workload_record *workload);

#endif
