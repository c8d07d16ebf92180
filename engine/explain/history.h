/* What a Workload's status says was done to it. */
#ifndef COHORTD_EXPLAIN_HISTORY_H
#define COHORTD_EXPLAIN_HISTORY_H

#include "tenant.h"

/* Adds its last eviction, unless it has had quota since, and the checks that have failed. */
void history_add(cJSON *item, const struct inquiry *inquiry,
                 const struct workload_record *workload);

#endif
