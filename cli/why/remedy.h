/* Advice for a Workload that waits. Each piece was tried on a copy of the cluster, and let it in.
 */
#ifndef COHORTD_CLI_REMEDY_H
#define COHORTD_CLI_REMEDY_H

#include "../cluster/cluster.h"

struct adviser {
    const struct cluster *cluster;
    const struct workload_record *workload;
    int64_t deadline; /* By the clock. Nothing is tried after it. */
    bool gave_up;
};

/* The hook of an inquiry. Takes a struct adviser. */
void advise(void *adviser, const struct obstacle *obstacle, cJSON *list);

#endif
