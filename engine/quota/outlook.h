/* The promises of a tree's queues that backfill, as of one state of the ledger. */
#ifndef COHORTD_QUOTA_OUTLOOK_H
#define COHORTD_QUOTA_OUTLOOK_H

#include "internal.h"

/* What a promise means for one cell of its queue. */
struct stake {
    struct cell *cell;
    wide owed;     /* What is kept from borrowers. */
    wide leftover; /* What the queue's other Workloads may still hold then. */
};

/* To the first Workload of a queue. If no time could be promised, it holds from now on. */
struct promise {
    struct booking booking; /* Its `gone` is a part of the outlook's `endings`. */
    int64_t time;
    VEC(struct stake) stakes;
    bool is_owed_all; /* It is within the queue's own quota. */
    need_vec needs;   /* While its time is looked for: one of these must come to fit. */
    bool is_short;    /* Of those. Otherwise any ending may help. */
};

typedef VEC(struct promise *) promise_vec;

struct outlook {
    victim_vec endings;      /* The holders and claimants that have a time limit, in its order. */
    promise_vec promises;    /* By time. */
    VEC(int64_t) priorities; /* Those for which the cells have their peaks. */
    bool has_places, has_node_fit;
};

/* It must first be asked for while no trial is in the ledger. */
struct outlook *outlook_of(struct effort *effort) NEVER_NULL;

/* Enters what a promise is owed in VIEW_SOON, or takes it out. */
void promise_book(const struct promise *promise, int sign);

#endif
