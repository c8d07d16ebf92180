/* When waiting Workloads are expected to start, for `queue` and `why`. */
#ifndef COHORTD_CLI_EXPECTED_H
#define COHORTD_CLI_EXPECTED_H

#include "cluster.h"

/* Gives each of the items, which name Workloads, an "expectedStart": a time, "unknown" or "never".
 * The last two may have a "startNote". Afterwards the store is no longer the cluster's. */
void add_expected_starts(const struct cluster *cluster, cJSON *const *items, size_t count);

#endif
