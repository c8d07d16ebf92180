/* What the files of the scheduler share. Unless it says otherwise, everything reads VIEW_SOON. */
#ifndef COHORTD_QUOTA_INTERNAL_H
#define COHORTD_QUOTA_INTERNAL_H

#include "cohortd/scheduler.h"

/* What steps count for in `work`, where a look at one Workload or node counts for 1. */
#define WORK_OF_A_TRY 40
#define WORK_OF_A_RATING 8
#define WORK_OF_A_SHARE 3
#define WORK_OF_A_SORT 3 /* For each item. */

/* What the last try of an inadmissible class found short in one cell. */
struct need {
    wide amount;
    struct cell *cell;
    /* The part of its wait that tells of this; or NULL if the need is only that `amount` comes
     * within reach. */
    struct obstacle *obstacle;
};

typedef VEC(struct need) need_vec;

#define NAMESPACE_LIMIT_EXCEEDED "NamespaceLimitExceeded"

/* Why a class holds up nothing that is behind it. */
enum bar { NOT_BARRED, BARRED_FOR_GOOD, BARRED_BY_NAMESPACE };

/* The Workloads of one shape and tenant that wait in one queue. */
struct waiting_class {
    struct map_entry entry;
    struct class_key {
        struct queue *queue;
        const struct shape *shape;
        struct tenant *tenant;
        int64_t limit; /* Theirs, if the queue backfills; else 0. */
    } key;
    struct list tenant_link;
    double usage; /* Its tenant's, by which it has its places. */
    size_t members;
    struct heap order;
    struct list untried; /* Members that have not been told `wait`. */
    struct wait wait;
    struct heap_node place, turn; /* Among its queue's classes, and among the active ones. */

    struct workload *head; /* The first in `order`. */
    need_vec needs;
    bool only_needs_help; /* No other change of usage can. */
    enum bar bar;
};

/* What a workload needs in one of its queue's cells. */
struct demand {
    struct cell *cell;
    wide amount;
    bool contested; /* Only preemption can make the room. */
};

typedef VEC(struct demand) demand_vec;

/* Of a Workload that waits for a reason of its own. */
struct aside {
    struct wait wait;
    uint64_t claim_order; /* Among those that wait for their victims; else 0. */
    demand_vec claim;     /* The room that is kept for it, during a pass. */

    /* Its places, which are kept between passes too, since other trees have the same nodes. They
     * have lapsed if the forest is of another generation. */
    gang_vec places;
    struct domain_forest *forest;
    uint64_t generation;
};

/* How far a try goes. */
enum depth {
    DEPTH_FULL,
    DEPTH_NO_VICTIMS, /* Every search for victims fails. */
    DEPTH_REASONS,    /* It is known to fail, and only the reasons are wanted. */
};

/* Which room a try is for. One that looks ahead finds no victims and gives no reasons. */
enum horizon {
    HORIZON_NOW,
    HORIZON_SOON,  /* VIEW_SOON alone. */
    HORIZON_EMPTY, /* With nothing running. */
};

/* What a run of tries shares. */
struct effort {
    const struct scheduler *scheduler;
    enum depth depth;
    size_t work;
    bool in_pass;
    VEC(struct cell *) noted; /* The cells that have a memo. */

    enum horizon horizon;
    const victim_vec *gone; /* For HORIZON_SOON: those that a trial has taken out. */

    VEC(struct queue *) backfilling; /* Those of the pass. */
    struct outlook *outlook;         /* Their promises, from first needed until usage changes. */
    size_t overhead;                 /* The work of the first outlook, which no slice pays for. */

    int64_t as_of;       /* The time by which minimum run times are judged, if not now. */
    bool met_protection; /* One of them has spared a Workload. */
    bool met_promise;    /* One has closed some nodes to the try. */
};

/* The free quota that lending limits keep back. */
struct unlent {
    wide total, largest;
    const struct cell *holder; /* Of the largest. */
    bool is_known;
};

/* What tries have worked out about a cell, each part when first needed, until usage changes. */
struct memo {
    VEC(struct ranked {
        const struct workload *holder;
        wide sum; /* Of this holder and those before it. */
    }) ranks;
    wide claimed;         /* By waiting Workloads. */
    double largest_share; /* Among the children of its member. */
    bool has_ranks, has_share;
    struct unlent unlent[2]; /* Of a root: as things are, and with nothing running. */
    VEC(struct peak {
        int64_t priority; /* The lowest whose promises count. */
        int64_t time;
        wide usage;
    }) peaks; /* Each new height that promises will take its usage to. */
};

/* The search for one preemptor's victims. */
struct search {
    struct effort *effort;
    const struct workload *preemptor;
    const struct queue *queue;
    const demand_vec *demands;
    victim_vec victims; /* Their usage is out of the ledger while they are here. */
    gang_vec *gang;     /* What must be placed too, or NULL. */
};

/* waiting.c */

/* Of their tenants. 0 unless both are in one queue that orders by usage. */
int usage_compare(const struct workload *a, const struct workload *b);

/* NULL if there is none. */
struct waiting_class *queue_first_class(const struct queue *queue);
struct waiting_class *queue_first_active(const struct queue *queue);
/* The first that is not barred, or NULL. */
struct waiting_class *queue_head_class(const struct queue *queue);
/* Returns whether that gave the queue another head. */
bool class_set_bar(struct waiting_class *class, enum bar bar);
void class_activate(struct waiting_class *class);
/* A workload is out of its class's order only during a pass. */
void class_take(struct workload *workload);
void class_put(struct workload *workload);
/* These two take over `wait`, and call the `explain` hook for those to whom it is news. */
void class_explain(const struct scheduler *scheduler, struct waiting_class *class,
                   struct wait *wait);
void workload_single_out(const struct scheduler *scheduler, struct workload *workload,
                         struct wait *wait);
void workload_rejoin_class(struct workload *workload);

/* inadmissible.c */
/* Takes over `wait`. `shortage` is from find_shortage(), and is taken over too; or NULL if any
 * change of usage could help. */
void class_deactivate(const struct scheduler *scheduler, struct waiting_class *class,
                      struct wait *wait, need_vec *shortage);
/* The version of all that a try in this queue depends on. */
uint64_t queue_usage_version(const struct scheduler *scheduler, const struct queue *queue);
/* These activate the classes that a change since the last call could help. They return
 * whether there was one, and every class was considered. */
bool queue_follow_specs(const struct scheduler *scheduler, struct queue *queue, bool inactive);
bool queue_follow_usage(struct effort *effort, struct queue *queue);

/* reach.c */
/* No choice of victims gives the workload more room than this in a cell of its queue. */
wide cell_reach(struct effort *effort, const struct workload *workload, struct cell *cell);
/* The same, short of borrowing. */
wide cell_own_reach(struct effort *effort, const struct workload *workload, struct cell *cell);
/* False if neither cell_reach() nor the promises leave it so much. */
bool is_in_reach(struct effort *effort, const struct workload *workload, struct cell *cell,
                 wide amount);
int64_t fewest_pods(const struct pod_set *pod_set);
/* Whether the pod set may use a flavor, quota aside. */
bool flavor_is_open_to(const struct scheduler *scheduler, const struct queue *queue,
                       const struct flavor_quotas *flavor, const struct pod_set *pod_set);
/* Whether the workload is sure to fail until a spec changes, or one of `shortage` is in reach. */
bool find_shortage(struct effort *effort, const struct workload *workload, need_vec *shortage);
struct memo *memo_of(struct effort *effort, struct cell *cell) NEVER_NULL;
/* To be called when usage changes, and at the end. */
void effort_forget(struct effort *effort);

/* namespace_limit.c */
/* Whether so many pods, or with no `counts` the fewest, are too many. If so, `wait` says why. */
bool exceeds_namespace_limit(const struct scheduler *scheduler, const struct workload *workload,
                             const int64_t *counts, struct wait *wait);
/* Bars the classes that exceed it, and activates those that no longer do. */
void queue_follow_namespaces(const struct scheduler *scheduler, struct queue *queue);

/* promise.c */
/* By how much `amount` of a cell is more than the promises to others leave. `victims` may be NULL.
 */
wide promise_excess(struct effort *effort, const struct workload *workload, struct cell *cell,
                    wide amount, const victim_vec *victims);
/* Enters in ROOM_SOON the places that are promised against it, or takes them out. */
void promises_book_places(struct effort *effort, const struct workload *workload, bool borrows,
                          int sign);
/* Whether its pods would take nodes that a queue with node fit has promised. */
bool promises_need_nodes(struct effort *effort, const struct workload *workload,
                         const struct proposal *proposal);

/* outlook.c */
void outlook_free(struct outlook *outlook);

/* wait.c */
void wait_add(struct wait *wait, struct obstacle obstacle);
void wait_truncate(struct wait *wait, size_t count);
bool wait_equal(const struct wait *a, const struct wait *b);
/* The limit that keeps `amount` out of a cell. Its atoms are borrowed. */
struct obstacle limit_in_the_way(struct effort *effort, struct cell *cell, wide amount);

/* chain.c */
void chain_extend(const struct scheduler *scheduler, struct workload *preemptor,
                  const victim_vec *victims);
/* It lost its claim to a newcomer, so to preempt again is no sign of a circle. */
void chain_excuse(struct workload *claimant);
/* For a workload that enters its queue, and one that leaves it without quota. */
void chain_inherit(const struct scheduler *scheduler, struct workload *workload);
void chain_leave(const struct scheduler *scheduler, struct workload *workload);
void chain_end(struct workload *workload);
bool chain_is_spent(const struct scheduler *scheduler, const struct workload *workload);
/* Has its queue touched when it may preempt again. */
void chain_await(struct scheduler *scheduler, const struct workload *workload);

/* trial.c */
void trial_add(struct cell *cell, wide amount);
void trial_add_demands(const demand_vec *demands, int sign);
void trial_add_workload(const struct workload *workload, int sign);
demand_vec demands_of(const struct proposal *proposal);
struct demand *demand_in(demand_vec *demands, struct cell *cell) NEVER_NULL;
bool cell_would_borrow(const struct cell *cell, wide amount);
bool member_borrows(const struct member *member);
/* The room in both views. */
wide cell_free(const struct cell *cell);
wide holding_staying(const struct holding *holding);
wide cell_kept_free(const struct cell *cell);
/* The room that there would be if nothing were running. */
wide cell_potential(const struct cell *cell);
/* See proposal.borrowing. *below_root tells whether a subtree short of the whole tree holds it. */
int borrowing_level(const struct cell *cell, wide amount, bool *below_root);

/* assign.c */
bool pod_set_asks_of(const struct pod_set *pod_set, const struct resource_group *group);
/* A resource that it requests and the queue must cover but does not, or NULL. */
atom pod_set_uncovered(const struct scheduler *scheduler, const struct pod_set *pod_set,
                       const struct api_cluster_queue *spec);
/* If not, *taint is the one in the way, if any is. */
bool flavor_suits(const struct scheduler *scheduler, atom name, const struct pod_set *pod_set,
                  const struct taint **taint);
/* Chooses flavors for `proposal->counts`. `cursors` gives the first flavor to try for each resource
 * group of each pod set, and is left at where another attempt would start. With `free_only`,
 * nothing counts but the room that there is now. */
void assign_flavors(struct effort *effort, const struct workload *workload, uint8_t *cursors,
                    bool free_only, struct proposal *proposal);

/* placement.c */
/* Why topology rules a flavor out for a pod set, as a new reference; or NULL. */
atom topology_objection(const struct scheduler *scheduler, const struct queue *queue,
                        const struct flavor_quotas *flavor, const struct pod_set *pod_set);

/* Whether the part would not fit in the flavor even if that were empty. If so, the wait says why.
 */
bool can_never_be_placed(struct effort *effort, const struct queue *queue, atom flavor,
                         struct gang_part part, struct proposal *proposal);
/* Places the pods of a proposal that has its flavors, or lowers its fit. */
void place_proposal(struct effort *effort, const struct workload *workload, bool free_only,
                    struct proposal *proposal);
/* Takes over the gang. */
void claim_places(const struct scheduler *scheduler, struct aside *aside, gang_vec *gang);
void drop_places(struct aside *aside);
/* Enters in ROOM_SOON what a holder or a claimant has, or takes it out. */
void trial_add_places(struct effort *effort, const struct workload *workload, int sign);
/* Moves the forest's work into the effort. */
void effort_take_work(struct effort *effort);

/* propose.c */
struct proposal propose(struct effort *effort, const struct workload *workload);

/* victims.c */
/* Empty if no set of victims would do. The ledger is left as it was. A `gang`, which may be NULL,
 * gets the places that it would have then. */
victim_vec find_victims(struct effort *effort, const struct workload *preemptor,
                        const demand_vec *demands, gang_vec *gang);
bool policy_allows(enum preemption_policy policy, const struct workload *preemptor,
                   const struct workload *candidate);
/* Whether the claims of other queues are among its candidates. */
bool may_take_claims(const struct scheduler *scheduler, const struct workload *preemptor);
bool search_may_take_claim(const struct search *search, const struct workload *claimant);
bool search_fits(const struct search *search, bool may_borrow);
void search_take(struct search *search, struct workload *workload, enum preemption_cause cause);
bool search_may_evict(const struct search *search, const struct workload *candidate);
/* Whether the member uses more than its quota in a contested flavor resource. */
bool search_is_over_quota(const struct search *search, const struct member *member);
int victim_compare(const struct workload *a, const struct workload *b);
void search_give_back_all(struct search *search);

/* These take victims until the preemptor fits, and return whether it does. */
bool search_by_priority(struct search *search, bool *may_borrow);
bool search_by_share(struct search *search);

/* share.c */
/* How much a member whose weighted share may be at most `share` can borrow of a resource. */
wide share_allowance(const struct member *member, atom resource, double share);
int share_compare(struct share a, struct share b);

#endif
