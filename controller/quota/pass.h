/* What a pass shares with the order in which its queues take turns. */
#ifndef COHORTD_QUOTA_PASS_H
#define COHORTD_QUOTA_PASS_H

#include "internal.h"

/* A queue's part in the pass. */
struct lane {
    struct queue *queue;
    struct heap classes; /* Those that have not been found blocked, by their first Workload. */
    struct workload *candidate;
    struct proposal proposal;
    demand_vec demands;
    unsigned step;          /* Of the pass, when the proposal was made. */
    struct heap_node place; /* Among the turns. */
};

struct turns {
    bool by_share, outdated;
    struct heap lanes;
    VEC(struct contest *) contests; /* The root's is first. */
};

void turns_init(struct turns *turns, bool by_share);
void turns_destroy(struct turns *turns);

/* The lane's candidate or proposal has changed. */
void turns_update(struct turns *turns, struct lane *lane);

/* The ledger has changed, and with it the shares. */
void turns_outdate(struct turns *turns);

/* The best of the lanes that have a candidate, or NULL. */
struct lane *turns_next(struct turns *turns);

#endif
