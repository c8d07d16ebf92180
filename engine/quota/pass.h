/* What a pass shares with its lanes, and with the order in which they take turns. */
#ifndef COHORTD_QUOTA_PASS_H
#define COHORTD_QUOTA_PASS_H

#include "internal.h"

/* A queue's part in the pass. */
struct lane {
    struct pass *pass; /* NULL while the lane is kept from an interrupted pass for the next. */
    struct queue *queue;
    struct workload *candidate;
    struct proposal proposal;
    demand_vec demands;
    unsigned step;        /* Of the pass, when the proposal was made; 0 if it must be made anew. */
    bool closed;          /* Nothing more is tried in it. */
    bool is_kept;         /* Its candidate is from an earlier pass. */
    bool head_has_failed; /* As the challenger of a claim, in this pass. */
    struct heap_node place; /* Among the turns. */
};

struct turns {
    bool by_share, outdated;
    size_t *work;
    struct heap lanes;
    VEC(struct contest *) contests; /* The root's is first. */
};

struct pass {
    struct scheduler *scheduler;
    struct effort effort;
    VEC(struct lane *) lanes;
    struct turns turns;
    VEC(struct claimant {
        uint64_t order;
        struct workload *workload;
    }) claimants;                     /* Of the last pass. */
    VEC(struct workload *) set_aside; /* Out of their classes' order until the pass ends. */
    unsigned step;
    bool is_short;     /* It leaves out the queues that sleep. */
    bool has_advanced; /* It has done something that the next pass will not repeat. */
    bool is_partial;   /* Something is left for another pass. */
};

/* ---- lane.c ---- */

void lane_open(struct pass *pass, struct queue *queue);

/* To be called once the claims are renewed. */
void lane_follow_usage(struct lane *lane);

/* Ends its part in the pass. With `keep`, a viable candidate still ranks it in the next. */
void lane_end(struct lane *lane, bool keep);
void lane_free(struct lane *lane);

static inline bool lane_is_strict(const struct lane *lane)
{
    return queue_is_strict(lane->queue);
}

/* Whether it has no candidate, and more to try. */
bool lane_is_searching(const struct lane *lane);

/* Tries the lane's next Workload, which may become its candidate. Without `may_search`, nothing
 * expensive is done, and the answer may be put off. */
void lane_try(struct lane *lane, bool may_search);

/* Makes the workload its candidate if that is viable, whatever its place in the queue. */
bool lane_try_claimant(struct lane *lane, struct workload *workload);
void lane_forget_candidate(struct lane *lane);

/* The candidate goes on waiting for a reason of its own, and under StrictFIFO so do the rest. */
void lane_set_aside(struct lane *lane);

/* ---- sleep.c ---- */

bool tree_is_settled(const struct member *root);
void tree_settle(struct effort *effort, struct member *root);

/* As member_walk(), past the subtrees that sleep. */
struct member *member_walk_awake(const struct member *top, const struct member *member);

/* For the best of the lanes in a short pass: whether it is to be admitted whatever else waits. */
bool lane_goes_before_sleepers(const struct lane *lane);

/* Whether all that they go by is as it was when the tree was settled. */
bool sleepers_are_undisturbed(const struct member *root);

/* ---- turns.c ---- */

void turns_init(struct turns *turns, bool by_share, size_t *work);
void turns_destroy(struct turns *turns);

/* The lane's candidate or proposal has changed. */
void turns_update(struct turns *turns, struct lane *lane);

/* Shares have changed elsewhere than above a lane that is then updated. */
void turns_outdate(struct turns *turns);

/* The best of the lanes that have a candidate, or NULL. */
struct lane *turns_next(struct turns *turns);

#endif
