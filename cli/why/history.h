/* What a Workload's status says was done to it. */
#ifndef COHORTD_CLI_HISTORY_H
#define COHORTD_CLI_HISTORY_H

#include "../cluster/cluster.h"

/* Adds its last eviction, unless it has had quota since, and the checks that have failed. */
void history_add(cJSON *item, const struct store *store, const struct workload_record *workload);

#endif
