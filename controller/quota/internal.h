/* What the files of the scheduler share. Unless it says otherwise, everything reads VIEW_SOON. */
#ifndef COHORTD_QUOTA_INTERNAL_H
#define COHORTD_QUOTA_INTERNAL_H

#include "cohortd/scheduler.h"

/* The Workloads of one shape that wait in one queue. */
struct waiting_class {
    struct map_entry entry;
    struct class_key {
        struct queue *queue;
        const struct shape *shape;
    } key;
    struct list link;
    size_t members;
    struct heap order;
    struct list untried; /* Members that have not been told `wait`. */
    struct wait wait;
    struct heap_node turn; /* Among its queue's classes, during a pass. */
};

/* What a workload needs in one of its queue's cells. */
struct demand {
    struct cell *cell;
    wide amount;
    bool contested; /* Only preemption can make the room. */
};

typedef VEC(struct demand) demand_vec;

/* The search for one preemptor's victims. */
struct search {
    const struct workload *preemptor;
    const struct queue *queue;
    const demand_vec *demands;
    victim_vec victims; /* Their usage is out of the ledger while they are here. */
};

/* waiting.c */
bool workload_before(const struct workload *a, const struct workload *b);
struct workload *class_head(const struct waiting_class *class);
/* These two take over `wait`, and call the `explain` hook for those to whom it is news. */
void class_explain(const struct scheduler *scheduler, struct waiting_class *class,
                   struct wait *wait);
void workload_single_out(const struct scheduler *scheduler, struct workload *workload,
                         struct wait *wait);
void workload_rejoin_class(struct workload *workload);

/* wait.c */
void wait_add(struct wait *wait, struct obstacle obstacle);
void wait_truncate(struct wait *wait, size_t count);
bool wait_equal(const struct wait *a, const struct wait *b);
/* The limit that keeps `amount` out of a cell. */
struct obstacle limit_in_the_way(const struct cell *cell, wide amount);

/* chain.c */
void chain_extend(const struct scheduler *scheduler, struct workload *preemptor,
                  const victim_vec *victims);
void chain_inherit(const struct scheduler *scheduler, struct workload *workload);
bool chain_is_spent(const struct scheduler *scheduler, const struct workload *workload);

/* trial.c */
void trial_add(struct cell *cell, wide amount);
void trial_add_demands(const demand_vec *demands, int sign);
void trial_add_workload(const struct workload *workload, int sign);
demand_vec demands_of(const struct proposal *proposal);
bool cell_would_borrow(const struct cell *cell, wide amount);
wide cell_kept_free(const struct cell *cell);
/* The room that there would be if nothing were running. */
wide cell_potential(const struct cell *cell);
/* See proposal.borrowing. *below_root tells whether a subtree short of the whole tree holds it. */
int borrowing_level(const struct cell *cell, wide amount, bool *below_root);

/* assign.c */
/* Chooses flavors for `proposal->counts`. `cursors` gives the first flavor to try for each resource
 * group of each pod set, and is left at where another attempt would start. With `free_only`,
 * nothing counts but the room that there is now. */
void assign_flavors(const struct scheduler *scheduler, const struct workload *workload,
                    uint8_t *cursors, bool free_only, struct proposal *proposal);

/* victims.c */
/* Empty if no set of victims would do. The ledger is left as it was. */
victim_vec find_victims(const struct scheduler *scheduler, const struct workload *preemptor,
                        const demand_vec *demands);
bool search_fits(const struct search *search, bool may_borrow);
void search_take(struct search *search, struct workload *workload, enum preemption_cause cause);
bool search_may_evict(const struct search *search, const struct workload *candidate);
/* Whether the member uses more than its quota in a contested slot. */
bool search_is_over_quota(const struct search *search, const struct member *member);
int victim_compare(const struct workload *a, const struct workload *b);
void search_give_back_all(struct search *search);

/* These take victims until the preemptor fits, and return whether it does. */
bool search_by_priority(struct search *search, bool *may_borrow);
bool search_by_share(struct search *search);

/* share.c */
int share_compare(struct share a, struct share b);

#endif
