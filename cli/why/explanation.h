/* Why a Workload stands where it does, as an item of `why`. */
#ifndef COHORTD_CLI_EXPLANATION_H
#define COHORTD_CLI_EXPLANATION_H

#include "../cluster/cluster.h"

/* Runs the scheduler over the store first, as the controller would. If any of the cluster could not
 * be read, it goes by the Workload's status instead. */
cJSON *explain_workload(const struct cluster *cluster, const struct workload_record *workload);

#endif
