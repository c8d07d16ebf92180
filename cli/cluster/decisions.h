/* The admissions and evictions that can still be told of.
 *
 * Events have them all, but expire, and a busy controller drops some. A Workload's conditions have
 * only the last of each, but stay as long as it does. So both are read. */
#ifndef COHORTD_CLI_DECISIONS_H
#define COHORTD_CLI_DECISIONS_H

#include "cluster.h"

/* Each may be zero, for all. */
struct decision_query {
    const char *namespace, *cluster_queue;
    const char *workload; /* Needs the namespace. */
    enum decision_filter filter;
    int64_t since; /* How far back. */
    size_t limit;  /* The latest are kept. */
};

/* Has "items", oldest first, the "total" before the limit, and any "gaps". */
char *decisions_read(struct cluster *cluster, const struct decision_query *query,
                     cJSON **answer) MUST_USE;

#endif
