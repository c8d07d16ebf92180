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

/* Each adds sentences to `list`. */
void advise_on_obstacle(struct adviser *adviser, const struct obstacle *obstacle, cJSON *list);
void advise_on_precedence(struct adviser *adviser, cJSON *list);

static inline bool obstacle_is_shortage(const struct obstacle *obstacle)
{
    return obstacle->type <= OBSTACLE_LENDING_LIMIT;
}

/* As in Kueue's API, where there is such a field. */
const char *obstacle_name(const struct obstacle *obstacle);

/* For a shortage: the cell below which freeing quota would help. */
const struct cell *contested_cell(const struct workload *workload, const struct obstacle *obstacle);

#endif
