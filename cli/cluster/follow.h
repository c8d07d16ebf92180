/* Keeps a view of the store live, for --watch. */
#ifndef COHORTD_CLI_FOLLOW_H
#define COHORTD_CLI_FOLLOW_H

#include "cluster.h"

/* Returns whether there was anything to draw. */
typedef bool draw_function(const struct cluster *cluster, struct buf *out);

/* After cluster_load_quotas(), prints each frame that differs from the last, until a signal. */
char *cluster_follow(struct cluster *cluster, draw_function *draw) MUST_USE;

#endif
