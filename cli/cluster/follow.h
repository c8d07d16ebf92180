/* Keeps the store up to date: by watches, or where those would not do, by listing again. */
#ifndef COHORTD_CLI_FOLLOW_H
#define COHORTD_CLI_FOLLOW_H

#include "cluster.h"

enum following {
    FOLLOWING_CURRENT, /* The store is settled, and may have changed. */
    FOLLOWING_BUSY,    /* A list is under way, and the store is not to be read. */
    FOLLOWING_LOST,    /* A watch has failed, and is being retried. */
    FOLLOWING_FAILED,  /* A list has, and the store is not to be read. It will be tried again. */
};

struct follow_options {
    int64_t delay, relist_interval;
    /* `trouble` goes with the last two states. Returning false ends the following. */
    bool (*notify)(void *context, enum following state, const char *trouble);
    void *context;
};

/* After cluster_load_quotas(), runs the loop until a signal. */
void cluster_keep_current(struct cluster *cluster, const struct follow_options *options);

/* Returns whether there was anything to draw. */
typedef bool draw_function(const struct cluster *cluster, struct buf *out);

/* The same for --watch: prints each frame that differs from the last. */
char *cluster_follow(struct cluster *cluster, draw_function *draw) MUST_USE;

#endif
