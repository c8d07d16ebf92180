/* Runs work in a child process, which has a copy of all memory and may ruin it. The loop goes on
 * meanwhile. This is how a live store is asked what would happen, and when. */
#ifndef COHORTD_FORKS_H
#define COHORTD_FORKS_H

#include "cohortd/server.h"

#define FORK_ABANDONED "nobody waits for it"

struct fork_result {
    const char *error; /* Why the work did not get to its end; or NULL. */
    int status;        /* What it returned, if it did. */
    struct buf out, err;
};

struct fork_task {
    /* In the child, which has no stdin and no sockets. Returns 0 to 255. */
    int (*work)(void *context);
    /* In the parent, exactly once, later. It may take the buffers. */
    void (*done)(void *context, struct fork_result *result);
    void *context;
    const struct exchange *asker; /* The work is given up if this is abandoned. */
    bool is_urgent;               /* Other work gets only the CPU that is left over. */
};

struct fork_limits {
    size_t running, waiting;
    int64_t time; /* For each child. */
};

struct forks;

struct forks *forks_create(struct loop *loop, struct fork_limits limits);

/* Kills the children, and calls `done` for every task that is left. */
void forks_free(struct forks *forks);

/* Returns false, and never calls back, if too many wait already. */
bool forks_run(struct forks *forks, struct fork_task task) MUST_USE;

/* No child starts while memory is not fit to be copied. */
void forks_hold(struct forks *forks, bool is_held);

#endif
