/* Decides which Workloads get quota, in which flavors, and which are preempted for them.
 *
 * It works on the live ledger: a trial changes VIEW_SOON and changes it back. Workloads of one
 * shape in one queue wait as a class, and only the first of a class is ever tried. A class that
 * fails is inadmissible, and is not tried again until something happens that could help it. A pass
 * counts its work, and stops early when asked to. The rules are in docs/admission.md.
 *
 * The caller owns the workloads, shapes and queues, and learns the decisions through hooks. */
#ifndef COHORTD_SCHEDULER_H
#define COHORTD_SCHEDULER_H

#include "cohortd/domains.h"
#include "cohortd/heap.h"
#include "cohortd/ledger.h"
#include "cohortd/workload.h"

/* ---- Why a Workload waits ---- */

enum obstacle_type {
    OBSTACLE_NOMINAL_QUOTA,   /* Of `member`, which is the root. */
    OBSTACLE_BORROWING_LIMIT, /* Of `member`. */
    OBSTACLE_LENDING_LIMIT,   /* Of `member`. */
    OBSTACLE_OVERFLOW,
    OBSTACLE_UNCOVERED,
    OBSTACLE_TAINT, /* `detail` is its key. */
    OBSTACLE_AFFINITY,
    OBSTACLE_PLACEMENT, /* `detail` is the need, `member` the best domain, `shortfall` its room. */
    OBSTACLE_BEHIND,    /* In a StrictFIFO queue. */
    OBSTACLE_CHAIN,     /* It may not preempt for now. */
    OBSTACLE_NAMESPACE_LIMIT, /* `detail` is the limit. */
    OBSTACLE_PROMISE,         /* Room that is promised counts as used. */
    OBSTACLE_MIN_RUN_TIME,    /* `detail` is the time at which it may preempt. */
    OBSTACLE_OTHER,           /* `detail` is the whole text, from a hook. */
};

struct obstacle {
    enum obstacle_type type;
    bool forever; /* It would stand even if nothing else were running. */
    bool member_is_queue;
    bool is_promised; /* The quota is free, but promised to another. */
    struct flavor_resource fr;
    atom pod_set, member, detail;
    int64_t shortfall;
    uint32_t domain; /* The number of the best domain, until the trees are next built. */
};

/* Owns its atoms. */
struct wait {
    const char *reason; /* For the QuotaReserved condition. */
    VEC(struct obstacle) obstacles;
};

char *wait_message(const struct wait *wait) NEVER_NULL;

/* Whether it would wait even with nothing else running. */
bool wait_is_hopeless(const struct wait *wait);

/* Whether wait_message() would give this text, but for the amounts that are short. A text of
 * `clipped_at` bytes or more need only be the start of it. */
bool wait_is_described_by(const struct wait *wait, const char *text, size_t clipped_at);
void wait_destroy(struct wait *wait);

/* ---- Workloads and queues ---- */

struct shape {
    pod_set_vec pod_sets;
    const struct workload *base; /* The slice that it is to replace, whose flavors it must keep. */
};

/* What a Workload with quota has in one flavor resource. It is charged the larger of `reserved` and
 * `live`. */
struct holding {
    struct account *account;
    wide reserved;
    wide live, releasing; /* Of its pods. */
};

/* Those who submit to a queue that serves first whoever has used the least. */
struct tenant {
    double usage;
    struct list classes;
};

struct workload {
    const struct key *key;
    const struct shape *shape;
    int64_t priority, queued_at, reserved_at;
    int64_t limit;         /* For how much longer it may run, as of its admission; or NEVER. */
    int64_t started_at;    /* When it was admitted. 0 while it waits for its checks. */
    struct tenant *tenant; /* NULL unless its queue orders by usage. */
    struct queue *queue;   /* Where it waits or holds quota, or NULL. */
    struct list link;

    struct waiting_class *class; /* NULL unless it waits. */
    struct heap_node place;
    bool admitted, evicted;
    struct chain *chain; /* The preemptions that it waits at the end of, or NULL. */
    struct aside *aside; /* If it does not wait for the same reason as its class. */
    VEC(struct holding) holdings;
};

/* How many of a queue's flavors have a topology. With all, every pod set is placed. */
enum topology_use { TOPOLOGY_IN_NONE, TOPOLOGY_IN_SOME, TOPOLOGY_IN_ALL };

struct queue {
    struct member *member;
    const struct api_cluster_queue *spec; /* NULL if there is no such ClusterQueue. */
    struct heap classes;                  /* By their first Workloads. */
    struct heap active;                   /* The classes that are yet to be tried. */
    struct list holders;
    struct list singled_out;       /* Those with a wait of their own. */
    struct lane *lane;             /* During a pass, and after one that was interrupted. */
    VEC(struct chain *) returning; /* Left for its recent victims, oldest first. */
    struct deadline unblocking;    /* When a Workload of its own may preempt again. */
    struct time_policy time;       /* With what it inherits. It must not change while any wait. */
    struct promise *promise;       /* To its first Workload, during a pass. */
    int64_t promised_at;           /* The time of the last. */

    /* Versions of the ledger: the tree's, when the inadmissible classes were last looked over; and
     * when a Workload here last had a full try. */
    uint64_t spec_version, usage_version, tried;
    uint64_t vetted; /* The `usage_version` at which it was last asked whether it may sleep. */
    bool inactive;
    enum topology_use topology_use;
    bool changed;     /* Its active classes have, since its lane's last try. */
    bool interrupted; /* A pass ran out of work here, and active classes have been left since. */
    bool owes_retry;  /* Meanwhile, some inadmissible classes were passed over. */
};

void queue_init(struct queue *queue, struct member *member);
void queue_destroy(struct queue *queue);

static inline bool queue_has_waiting(const struct queue *queue)
{
    return queue->classes.nodes.count > 0;
}

/* The first in its order that can hold up others, or NULL. */
const struct workload *queue_first(const struct queue *queue);

static inline bool queue_backfills(const struct queue *queue)
{
    return queue->time.backfill > 0;
}

/* Backfill takes the place of either strategy. */
static inline bool queue_is_strict(const struct queue *queue)
{
    return queue->spec->policy.strategy == STRICT_FIFO && !queue_backfills(queue);
}

/* Whether it waits as what Kueue calls active, and not as inadmissible: it is yet to be tried, or
 * waits for its victims, or is in a StrictFIFO queue. */
bool workload_is_active(const struct workload *workload);

/* How many of those wait in it. */
size_t queue_count_active(const struct queue *queue);

/* ---- Decisions ---- */

/* From worst to best. */
enum fit {
    FIT_NEVER,
    FIT_NO_VICTIMS, /* It is entitled to preempt, but that would not help. */
    FIT_PREEMPTING, /* Within its own queue. */
    FIT_RECLAIMING,
    FIT_SOON, /* Once what is leaving already has gone. */
    FIT_NOW,
};

/* One resource of one pod set. */
struct grant {
    size_t pod_set;
    struct cell *cell;
    int64_t amount;
    enum fit fit;
    int borrowing;
};

enum preemption_cause {
    PREEMPTED_IN_QUEUE,
    PREEMPTED_BY_RECLAIM,
    PREEMPTED_WHILE_BORROWING,
    PREEMPTED_FOR_FAIR_SHARE,
    EVICTED_OVER_QUOTA, /* There is no preemptor. */
};

/* Within a pass by fair share, it may be a waiting Workload that loses its claim. */
struct victim {
    struct workload *workload;
    enum preemption_cause cause;
};

typedef VEC(struct victim) victim_vec;

/* Points into the ledger, so it is good only until the next change of a spec. */
struct proposal {
    enum fit fit;
    int borrowing; /* The height of the lowest subtree that holds it; 0 within its own quota. */
    VEC(int64_t) counts; /* By pod set. */
    VEC(struct grant) grants;
    victim_vec victims;
    struct wait wait;
    gang_vec gang;         /* The pod sets that are placed by topology. */
    uint32_t delayed;      /* A bit for each that is to be placed after its admission checks. */
    int64_t retry_at;      /* When its victims will have run for long enough; or 0. */
    bool lacks_only_room;  /* The quota is free, and the topology is not. */
    bool passed_over_free; /* It chose to preempt, where another flavor had room. */
};

/* What one pod takes of a resource. Returns false if the pod set does not name it. */
bool pod_set_request(const struct pod_set *pod_set, atom resource, wide *amount);

/* Whether it can be admitted, now or once its victims have gone. */
bool proposal_is_viable(const struct proposal *proposal);
void proposal_destroy(struct proposal *proposal);

/* What a Workload is to get once some others have gone. */
struct booking {
    const struct workload *workload;
    struct proposal proposal;
    victim_vec gone;
};

struct scheduler_hooks {
    const struct api_flavor *(*flavor)(void *context, atom name);
    /* Why the queue admits nothing, as a new reference; or NULL. */
    atom (*inactive)(void *context, const struct queue *queue);
    /* For a queue that requires it: why the nodes cannot hold what is proposed, as a new
     * reference; or NULL. With `gone`, once those and all that is leaving have. Adds to *work. */
    atom (*misfit)(void *context, const struct workload *workload, const struct proposal *proposal,
                   const victim_vec *gone, size_t *work);
    /* Whether they could if they were empty. */
    bool (*could_fit)(void *context, const struct workload *workload,
                      const struct proposal *proposal, size_t *work);
    /* Whether it would take nodes that are promised to another. */
    bool (*takes_nodes)(void *context, const struct workload *workload,
                        const struct proposal *proposal, const struct booking *promised,
                        size_t *work);
    /* Whether a placement in this flavor must wait for the queue's admission checks. */
    bool (*delays_placement)(void *context, const struct queue *queue, atom flavor);
    /* Of one that holds quota. */
    const struct admission *(*admission)(const struct workload *holder);
    /* Must dequeue the workload and have it hold what was proposed. */
    void (*admit)(void *context, struct workload *workload, const struct proposal *proposal);
    /* Must mark the victim as evicted. `preemptor` may be NULL. */
    void (*evict)(void *context, const struct victim *victim, const struct workload *preemptor);
    /* scheduler_wait() may have news. */
    void (*explain)(void *context, struct workload *workload);
};

struct scheduler {
    struct ledger *ledger;
    bool fair_sharing;
    struct domain_forest *forest;
    enum share_strategy share_strategy;
    enum quota_check quota_check;
    bool awaits_pods; /* What fits gets no quota until the pods of others are ready. */
    const struct scheduler_hooks *hooks;
    void *context;
    struct map classes;
    struct heap *deadlines; /* The caller's. */
    uint64_t claims;
    uint64_t nodes_version; /* Of the ledger, at the last scheduler_touch_nodes(). */
    uint64_t room_version;  /* The same for scheduler_touch_room(). */
    int64_t now;

    /* About how much work one turn may do, in steps such as a look at one Workload or node; or 0
     * for no limit. */
    size_t slice;
    size_t work; /* Done so far. */
};

/* A slice that takes a few milliseconds. */
#define SCHEDULER_SLICE 50000

void scheduler_init(struct scheduler *scheduler, struct ledger *ledger,
                    struct domain_forest *forest, struct heap *deadlines,
                    const struct scheduler_hooks *hooks, void *context);

/* The `type` of the scheduler's deadlines, which the caller passes back when they are due. */
#define SCHEDULER_DEADLINE 0
void scheduler_on_deadline(struct scheduler *scheduler, struct deadline *deadline);

/* The `misfit` hook may now give other answers. */
void scheduler_touch_nodes(struct scheduler *scheduler);

/* Some domain has more room than it had. */
void scheduler_touch_room(struct scheduler *scheduler);

/* Its key, shape, tenant, priority, queued_at and limit must not change while it waits. */
void scheduler_enqueue(struct scheduler *scheduler, struct workload *workload, struct queue *queue);
void scheduler_dequeue(struct scheduler *scheduler, struct workload *workload);

void tenant_set_usage(struct tenant *tenant, double usage);

/* Whether `a` has its turn first. */
bool workload_before(const struct workload *a, const struct workload *b);

/* Decides for one tree until nothing more can be done, or *budget admissions and evictions are
 * spent, or a slice of work is. Returns whether it got to the end. Another call goes on from there.
 */
bool scheduler_run(struct scheduler *scheduler, struct member *root, size_t *budget);

/* For a member whose limits have been broken since `since`: evicts as few Workloads as mend them,
 * of the queues that allow it by now, and adds to *evicted. Returns when to try again, or NEVER. */
int64_t scheduler_mend(struct scheduler *scheduler, struct member *member, int64_t since,
                       size_t *evicted);

/* NULL if the workload is not waiting, or has not been tried yet. */
const struct wait *scheduler_wait(const struct workload *workload);

/* What would be done for one workload that is in a queue, if it were next. Changes nothing. */
struct proposal scheduler_propose(const struct scheduler *scheduler,
                                  const struct workload *workload);

/* ---- Holding quota ---- */

void workload_hold(struct ledger *ledger, struct workload *workload, struct queue *queue);

/* Adds to what it has reserved, and to its live pods. Either may be negative. */
void workload_charge(struct ledger *ledger, struct workload *workload, struct flavor_resource fr,
                     struct holding change);

void workload_set_state(struct ledger *ledger, struct workload *workload, bool admitted,
                        bool evicted);

/* Its pods must have been taken out. */
void workload_release(struct ledger *ledger, struct workload *workload);

/* When its time limit ends it, or NEVER. One that has not started is taken to start `now`. */
int64_t workload_ends_at(const struct workload *workload, int64_t now);

/* Until when a holder may not be preempted. */
int64_t workload_protected_until(const struct workload *holder);

/* ---- Fair sharing ---- */

struct share {
    double ratio; /* Of the dominant resource: thousandths of what could be borrowed. */
    double weight;
    bool borrowing;
};

struct share member_share(const struct member *member, enum view view);

/* The ratio over the weight. Infinite for a member of weight 0 that borrows. */
double share_weighted(struct share share);

/* Rounded up, for status. INT64_MAX for a member of weight 0 that borrows. */
int64_t share_rounded(struct share share);

#endif
