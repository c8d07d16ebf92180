/* The cached cluster: a record per object, the indexes between them, and the ledger they feed.
 *
 * Objects may arrive in any order. A record lives while its object exists or another record refers
 * to it, so there is always something to hang an index on, and whatever depends on an object is
 * recharged through that index when the object comes, changes or goes.
 *
 * No I/O and no clock. Feed objects in, call store_settle(), then read, and take the changes.
 * Records are handed out as const, and only the functions here change them. */
#ifndef COHORTD_STORE_H
#define COHORTD_STORE_H

#include "cohortd/job.h"
#include "cohortd/messages.h"
#include "cohortd/meters.h"
#include "cohortd/scheduler.h"

struct record {
    struct map_entry entry;
    struct key key;
    struct object *object; /* NULL if there is none, and for pods, which keep only a summary. */
    uint32_t refs;
    uint16_t kind;   /* enum kind_id */
    uint8_t listing; /* The list of its kind during or after which it was last seen. */
    bool exists : 1;
    bool changed : 1;   /* It is among the store's changes. */
    bool restated : 1;  /* And only because its object has a new status or new metadata. */
    bool ahead : 1;     /* `object` is the answer to a write, which the watch has yet to show. */
    bool malformed : 1; /* And that was reported. */
};

/* What the Ready, schedulable nodes of a flavor hold, in amounts. Zeroes are left out. */
struct supply {
    int64_t nodes;
    resource_vec capacity, allocated, releasing, idle;
    bool resized; /* The capacity has changed since the store last settled. */
};

struct flavor_record {
    struct record record;
    struct supply supply;
};

struct node_record {
    struct record record;
    struct list pods;
    resource_vec used, releasing; /* Amounts. Zeroes are left out. */
    struct list slices;
    VEC(struct flavor_record *) flavors; /* Those that it supplies. */
    VEC(struct node_leaf {
        struct domain_tree *tree;
        uint32_t leaf;
    }) leaves;
    struct deadline expiry; /* When a terminating pod next stops counting, if the node is down. */
};

struct slice_record {
    struct record record;
    struct node_record *node; /* NULL if its devices are not all on one. */
    struct list link;         /* Among that node's, or the store's `loose_slices`. */
};

/* What the ResourceSlices say of a driver, where that bears on what its devices cost. */
struct driver_summary {
    atom driver;
    bool is_loose;        /* It has devices that are not on one node. */
    resource_vec largest; /* By counter: the most that a device consumes. */
};

typedef VEC(struct driver_summary) driver_vec;

struct namespace_record {
    struct record record;
    struct list routes, shapes, limit_ranges;
};

struct limit_range_record {
    struct record record;
    struct namespace_record *namespace;
    struct list link;
};

struct priority_record {
    struct record record;
    struct list workloads;
};

/* A Cohort or a ClusterQueue. A cohort that has no object is implicit. */
struct member_record {
    struct record record;
    struct member member;
    struct list routes;
    struct list local_queues;
    struct list dirty_tree_link, undecided_link, node_fit_link, topology_link;
    struct queue queue;    /* Of a ClusterQueue. */
    struct budget *budget; /* Or NULL. */

    /* While it breaks a limit of its own. The time stays afterwards. */
    struct list broken_link;
    int64_t broken_since;
    struct deadline mending;
};

/* What the Workloads of a LocalQueue hold in one flavor resource. */
struct local_usage {
    struct flavor_resource fr;
    wide reserved, admitted;
};

struct local_queue_record {
    struct record record;
    struct member_record *cluster_queue;
    struct list cluster_queue_link;
    struct list routes, workloads;
    int64_t pending, reserving, admitted;
    VEC(struct local_usage) usages;

    /* Admission fair sharing. */
    struct tenant tenant;
    VEC(struct consumption {
        atom resource;
        double units; /* Cores for cpu. */
    }) consumed;
    int64_t sampled_at; /* 0 until the store has a time. */
    int64_t updated_at; /* As its status has it. After a restart that is before `sampled_at`. */
    struct deadline sampling;
};

/* The pod sets of all Workloads in a namespace that ask for the same. */
struct shape_record {
    struct map_entry entry;
    struct shape_key {
        struct namespace_record *namespace;
        atom pod_sets, reclaimable, elastic;
        struct workload_record *base; /* Of a next slice, which asks only for the difference. */
        struct shape_record *base_shape;
    } key;
    struct list link, workloads;
    uint32_t refs;
    bool is_stale; /* Its defaults have changed, and it waits to be decoded again. */
    struct shape shape;
    char *error;      /* Why its pods could not be created, or cannot be priced. */
    bool is_estimate; /* It is charged for the largest devices, whichever it selects. */
};

/* A preemption that was decided here; or, with no preemptor, an eviction for a broken limit. */
struct eviction {
    const char *reason;
    char *message;
    struct key preemptor;
};

enum placed_failure { NOTHING_FAILED, NODE_IS_LOST, LEADER_IS_MISPLACED };

/* Of a Workload that holds a topology assignment, or quota whose pods are yet to be placed. */
struct placed {
    struct workload_record *workload;
    struct list link, review_link;
    bool is_leaving;

    /* What a second look has decided, until its object has a new version. */
    struct admission *revised;   /* To be written in place of its admission. */
    struct admission *added;     /* The places of that which are new. They are booked meanwhile. */
    char *news;                  /* Which nodes were replaced; or why it cannot be placed. */
    enum placed_failure failure; /* For which it is to be evicted. */
};

/* The Workloads of one elastic job. */
struct workload_slices {
    struct map_entry entry;
    struct key key; /* Of the first, which may have gone. */
    VEC(struct workload_record *) all;
    struct workload_record *current; /* It has the job and the pods. May be NULL. */
    struct workload_record *next;    /* To replace that. May be NULL, or have no object yet. */
};

/* A Workload that is no slice counts as current. */
enum slice_role { SLICE_IS_CURRENT, SLICE_IS_NEXT, SLICE_IS_STRAY, SLICE_IS_REPLACED };

struct workload_record {
    struct record record;
    struct workload core;
    struct local_queue_record *local_queue;
    struct priority_record *priority_class;
    struct member_record *pending_in; /* Where it is counted as pending. */
    struct list local_queue_link, priority_link, shape_link, routes, jobs;
    struct list line_link; /* See store_line_link(). */
    struct deadline deadline;
    const struct admission *admission; /* What it holds: its object's, or `assumed`; or NULL. */
    struct placed *placed;             /* Or NULL. */
    struct workload_slices *slices;    /* Or NULL. */

    /* Decisions that its object does not show yet. They count in the ledger as if it did. */
    struct admission *assumed;
    struct eviction *eviction;
    int64_t not_before;   /* After the API server refused its admission. */
    bool in_doubt;        /* A write of `assumed` got no clear answer, and may still take effect. */
    bool follows_class;   /* Its priority class has a new value. */
    bool pending;         /* It is active, and holds no quota. */
    bool counted;         /* Among the pending ones of its queues. */
    bool had_job;         /* A job has named it at some time. */
    bool awaits_pods;     /* It holds quota, and that blocks admission until its pods are ready. */
    bool shrink_in_doubt; /* A write that lowers its counts may yet land on this version. */
    uint8_t role;         /* enum slice_role */
    uint32_t last_warning; /* A digest of what its job was last told about it. */
};

/* The controller of some jobs or Workloads, which may be of any kind. */
struct owner_record {
    struct map_entry entry;
    struct key key;                          /* Of the Workload that Kueue would make for it. */
    VEC(struct workload_record *) workloads; /* Its Workloads that have other names. */
    struct list children;
};

/* A job of any kind. It is among the `jobs` of `workload` or of `owners_workload`, never both. */
struct job_record {
    struct record record;
    struct workload_record *workload; /* The one that it names. NULL if not queued by itself. */
    struct workload_record *owners_workload; /* If its owner is queued, which covers it too. */
    struct job_record *parent;
    struct owner_record *owner;
    struct record *runtime; /* The one that a TrainJob names. */
    struct list workload_link, sibling, children, owner_link;
    atom sent_to; /* The domain that the last start of a pod named. */

    /* A write that starts it has had no clear answer, and may yet land on this version. */
    bool start_in_doubt;
    uint32_t last_warning; /* A digest of the last warning that it was given. */
    struct {
        char *error;
        unsigned count;      /* In a row. */
        int64_t reserved_at; /* Of the reservation under which they were refused. */
    } refusals;
};

/* The ProvisioningRequests and PodTemplates that Workloads of one name control. */
struct provisions {
    struct map_entry entry;
    struct key key;
    VEC(const struct record *) records;
    char *error; /* Why the API server will not take the next of them. */
};

/* What decides who is charged for a pod. Pods that agree on it share one route. */
struct route {
    struct map_entry entry;
    struct route_key {
        struct namespace_record *namespace;
        struct local_queue_record *queues[2]; /* Named by its two labels; each may be NULL. */
        struct workload_record *workload;
        atom pod_set, first_slice;
    } key;
    struct member_record *member; /* NULL if the pods count only on their nodes. */
    bool through_workload;        /* Its Workload holds quota, and takes in the pods' requests. */
    struct list pods;
    size_t live_pods, pending_pods;
    struct route_link {
        struct list link;
        struct route *route;
    } by_namespace, by_queue[2], by_workload, by_member;
};

struct pod_request {
    atom resource;
    int64_t amount;
};

/* Shared by all pods that ask for the same. */
struct pod_requests {
    struct map_entry entry;
    uint32_t refs, count;
    struct pod_requests *charged; /* Itself, unless the configuration or devices change it. */
    struct pod_requests *base;    /* With devices, a chain that ends in those of its containers. */
    struct pod_request items[];
};

enum pod_state { POD_UNCOUNTED, POD_PENDING, POD_LIVE };

struct pod_record {
    struct record record;
    struct node_record *node;
    struct route *route; /* NULL once the pod has finished. */
    struct list node_link, route_link;
    struct pod_requests *requests; /* NULL once it has finished. */
    struct account **accounts; /* By charged request. Each, or all, NULL where it is not charged. */
    struct claim_use *claims;  /* The ResourceClaims that are reserved for it, in a chain. */
    int64_t deleted : 56;
    enum pod_state state : 2;
    bool unmatched : 1;
};

struct claim_use {
    struct claim_record *claim;
    struct pod_record *pod;
    struct claim_use *next;
};

/* Its driver, pool and name, which are kept only if its class has a counter source. */
struct claimed_device {
    atom class, id;
};

/* A ResourceClaim that is allocated. Its devices are among the requests of one of its pods. */
struct claim_record {
    struct record record;
    struct pod_record *bearer; /* That pod, or NULL. */
    struct claim_use *uses;
    struct claimed_device *devices;
    uint32_t use_count, device_count;
};

struct topology_pod_record {
    struct record record;
    atom sent_to; /* The domain, or the pod set, in a write that may yet ungate this version. */
    uint32_t last_warning;
};

struct store_options {
    const char *namespace_label;
    bool fair_sharing;
    bool derives_queued_pods;   /* What is fed as KIND_POD also keeps KIND_QUEUED_POD. */
    bool derives_topology_pods; /* The same for KIND_TOPOLOGY_POD. */
    const char *own_namespace;  /* Jobs there, and in kube-system, are left alone. May be NULL. */
    struct pods_ready_policy pods_ready;
    const struct configuration *configuration; /* Must outlive the store. NULL for none. */
    bool drops_bystanders; /* Jobs that are not queued, and are no part of another, are not kept. */
    /* Optional. Told once of each object that is malformed or invalid. */
    void (*malformed)(void *context, enum kind_id kind, const struct object *object);
    /* Optional. Told of each victim that is chosen. */
    void (*preempted)(void *context, atom preempting_queue, const char *reason);
    void *context;

    /* Optional. Told of each new version of a Workload that it knew. */
    void (*workload_updated)(void *context, const struct workload_record *workload,
                             const struct api_workload *old);
    /* Optional. Whether decisions for a tree still wait to be written. */
    bool (*is_writing)(void *context, const struct member *root);
};

struct store {
    struct store_options options;
    const struct configuration *configuration; /* Never NULL. */
    struct record_table {
        struct map records;
        uint8_t listing; /* Counts its lists. */
        enum sync_state sync;
        struct packer packer; /* For the specs of jobs. */
    } * tables;               /* By kind. */
    struct map routes, shapes, pod_requests, owners, provisions, workload_slices;
    struct ledger ledger;
    struct scheduler scheduler;
    struct supply all_nodes;
    struct heap deadlines; /* All of them, the scheduler's included. By the wall clock. */
    VEC(struct record *) changes;
    VEC(struct shape_record *) stale_shapes; /* Only if the scheduler works in slices. */
    struct list dirty_trees; /* A member of each tree in which something has changed. */

    struct list undecided; /* A member of each tree that the scheduler should look at. */
    struct list node_fit_queues;
    bool nodes_changed; /* In what they have idle, since the store last settled. */
    bool deciding;      /* While so, `packing` can be kept from one Workload to the next. */
    struct packing *packing;

    struct domain_forest forest;
    struct list topology_queues; /* Those that have a flavor with a topology. */
    struct list placed;          /* All of them. */
    struct list to_review;       /* Those that are due a second look. */
    struct list unplaced;        /* Those for which that found no room. */
    bool forest_is_stale; /* Nothing is booked until it is built anew, when the store settles. */
    bool room_has_grown;  /* Since the store last settled. */
    int64_t claimed_pods; /* Of the forest, then. */

    struct list loose_slices;
    driver_vec drivers;
    bool drivers_are_stale, prices_are_stale; /* Until the store settles. */

    struct metering metering;
    struct list broken;  /* The members that break a limit. */
    bool mends_breaches; /* Some queue has had evict-over-quota-after. */
    bool rehearses;      /* See store_rehearse(). */

    size_t unready;                  /* How many Workloads have `awaits_pods`. */
    bool unblocked;                  /* The last of them has gone, since the store last settled. */
    uint64_t default_queues_version; /* Moves when a LocalQueue called "default" comes or goes. */
    uint64_t admissions;             /* How many it has decided on. */
    atom pods_resource;
    int64_t now;
};

struct store *store_create(const struct store_options *options);
void store_free(struct store *store);

/* ---- Feeding ---- */

void store_apply(struct store *store, const struct watch_event *event);

/* An object from a list or a watch. One that is older than our own last write is ignored. */
void store_put(struct store *store, enum kind_id kind, struct span json);

/* The object that a write returned. Ignored unless it is newer than the one that it replaces. */
void store_put_written(struct store *store, enum kind_id kind, struct span json);

void store_delete(struct store *store, enum kind_id kind, struct span json);
void store_forget(struct store *store, enum kind_id kind, struct key key);

/* Objects that are not put between these two calls are deleted by the second. */
void store_begin_list(struct store *store, enum kind_id kind);
void store_end_list(struct store *store, enum kind_id kind);

/* Finishes what the changes so far have set off, as of the time `now`. */
void store_settle(struct store *store, int64_t now);

/* When store_settle() is next needed with no further change, or NEVER. */
int64_t store_deadline(const struct store *store);

/* ---- Deciding ---- */

/* From now on, work is done in slices of about so many steps; or with 0, all at once. */
void store_set_slice(struct store *store, size_t slice);

/* For a caller that learns this from the objects. Nothing may have been decided yet. */
void store_set_fair_sharing(struct store *store, bool fair_sharing);

/* For a caller that writes nothing: from now on, what is given quota is admitted and ready at once.
 */
void store_rehearse(struct store *store);

/* On a settled store, admits and preempts until about `budget` decisions are made or a slice of
 * work is done, and returns how many. They show as `assumed` and `eviction` on the changed
 * Workloads. Beyond the budget, each tree that is known not to be writing gets one. */
size_t store_decide(struct store *store, size_t budget);

static inline bool store_is_undecided(const struct store *store)
{
    return !list_is_empty(&store->undecided) || !list_is_empty(&store->to_review);
}

/* Takes back the decisions on a Workload that were not written, and surely never will be. */
void store_withdraw(struct store *store, const struct workload_record *workload,
                    int64_t not_before);

/* For a new leader. The last may have left writes in flight, and changes of priority unwritten. */
void store_take_over(struct store *store);

/* Whether the nodes can hold all the pods of a Workload that has just been given quota here. */
bool store_nodes_hold(struct store *store, struct key workload);

/* ---- What the API server does not keep ---- */

/* A write of the Workload's reservation got no clear answer. */
void store_doubt_reservation(struct store *store, const struct workload_record *workload);

void store_set_shrink_in_doubt(struct store *store, const struct workload_record *workload,
                               bool in_doubt);
void store_set_start_in_doubt(struct store *store, const struct job_record *job, bool in_doubt);

/* For a queued pod or a topology pod. `domain` may be NULL. */
void store_set_sent_to(struct store *store, const struct record *pod, atom domain);

/* A write to the job was refused for a cause that will last. */
void store_count_refusal(struct store *store, const struct job_record *job);

/* Keeps the error of the job's last write. NULL is a success, which also ends its refusals. */
void store_set_write_error(struct store *store, const struct job_record *job, const char *error);

/* Kept while the Workload waits for a check. NULL is a success. */
void store_set_provisioning_error(struct store *store, const struct workload_record *workload,
                                  const char *error);

/* Of a job, a Workload or a topology pod. */
void store_set_last_warning(struct store *store, const struct record *record, uint32_t digest);

/* A link that the caller may put in a list of its own. It is unlinked when the record goes. */
struct list *store_line_link(struct store *store, const struct workload_record *workload);

/* ---- Reading ---- */

static inline enum sync_state store_sync(const struct store *store, enum kind_id kind)
{
    return store->tables[kind].sync;
}

static inline bool store_is_current(const struct store *store, enum kind_id kind)
{
    return store_sync(store, kind) == SYNC_CURRENT;
}

bool store_are_current(const struct store *store, const enum kind_id *kinds);

/* Calls `visit` for each record whose status may have changed, and forgets them. Pods, nodes and
 * namespaces show only through what they change. */
void store_take_changes(struct store *store,
                        void (*visit)(void *context, const struct record *record), void *context);

/* The same for every member of the trees in which anything has changed. Returns how many. */
size_t store_take_dirty_trees(struct store *store,
                              void (*visit)(void *context, const struct record *record),
                              void *context);

static inline bool store_has_dirty_trees(const struct store *store)
{
    return !list_is_empty(&store->dirty_trees);
}

/* The record, which may have no object; or NULL. */
const void *store_find(const struct store *store, enum kind_id kind, struct key key);

/* The object, or NULL. */
const void *store_object(const struct store *store, enum kind_id kind, struct key key);

#define TABLE_FOR_EACH(item, store, kind, type) \
    MAP_FOR_EACH (item, &(store)->tables[kind].records, const type)

/* A flavor with no object is supplied by every node. */
const struct supply *store_supply(const struct store *store, atom flavor);

/* The limit that a member answers for: its own, that of a queue directly in it, or that of an
 * implicit root directly above it. */
struct verdict store_breach(const struct member *member);

/* All zero for a flavor resource in which it holds nothing. */
struct local_usage local_queue_usage(const struct local_queue_record *queue,
                                     struct flavor_resource fr);

/* Whether the jobs in a namespace are left alone: in any case, or also by the configuration. */
bool store_reserves(const struct store *store, const char *namespace);
bool store_exempts(const struct store *store, const char *namespace);

/* Whether its controller is of a kind that is queued, here or by an external framework. */
bool store_has_framework_owner(const struct store *store, const struct api_job *job);

/* Whether a job that has no queue label waits for quota all the same. */
bool store_claims_unlabelled(const struct store *store, const struct api_job *job);

/* Whether it waits for quota, unless the Workload of an owner covers it. */
bool store_manages(const struct store *store, enum kind_id kind, const struct api_job *job);

/* Whether jobs that name no queue there get the default one. */
bool store_has_default_queue(const struct store *store, atom namespace);

/* The key of the runtime that a TrainJob names. It has no name for any other job. */
struct key job_runtime_key(const struct api_job *job);

/* Whether it names a runtime of a kind that has yet to be listed. */
bool job_awaits_runtime(const struct store *store, const struct job_record *job);

/* The Workload of an object of any kind, or NULL. That of a Job or a JobSet need not exist yet. */
struct workload_record *store_workload_of(const struct store *store, atom namespace,
                                          const struct owner *owner);

/* That of the job's controller, which covers the job too. */
struct workload_record *store_owners_workload(const struct store *store, const struct api_job *job);

/* Whether the job may use and change the Workload that it names. A name alone is not ownership. */
bool job_owns_workload(const struct job_record *job);

#define OWN_JOBS_FOR_EACH(item, workload)                                     \
    LIST_FOR_EACH (item, &(workload)->jobs, struct job_record, workload_link) \
        if (job_owns_workload(item))

/* The first of those, or NULL. */
const struct job_record *workload_first_job(const struct workload_record *workload);

/* The one that holds quota for a next slice's pods so far; NULL for any other Workload. */
const struct workload_record *slice_base(const struct workload_record *slice);

/* The slice that has the job of this one; itself if there is no other. */
static inline const struct workload_record *current_slice(const struct workload_record *workload)
{
    return workload->slices && workload->slices->current ? workload->slices->current : workload;
}

/* Those that name the Workload and count. With a `pod_set`, those that may be in that one. */
size_t workload_live_pods(const struct workload_record *workload, atom pod_set);

/* Whether any pod that names it has no node yet. */
bool workload_has_waiting_pods(const struct workload_record *workload);

/* Whether any pod that names it is live, or waits for a node. */
bool workload_has_pods(const struct workload_record *workload);

/* NULL if there are none, and no error. */
const struct provisions *store_provisions(const struct store *store, struct key workload);

/* Whether any DeviceClass is mapped to a resource, or stands behind an extended one. */
bool store_uses_devices(const struct store *store);

/* Why the nodes' figure for a resource may leave out devices, or NULL. */
char *store_uncounted_devices(const struct store *store, atom resource);

/* What the member's own annotations say, or NULL. */
const struct time_settings *member_settings(const struct member *member);

static inline bool store_has_budgets(const struct store *store)
{
    return !list_is_empty(&store->metering.budgets);
}

/* Its own time limit, or else its queue's; or NEVER. */
int64_t workload_total_limit(const struct workload_record *workload);

/* When the time of a Workload whose object is admitted runs out; or NEVER. */
int64_t workload_execution_deadline(const struct workload_record *workload);

/* Whether any flavor names a Topology. */
bool store_uses_topology(const struct store *store);

/* Whether pods of that pod set can no longer start on a host that they were assigned. */
bool store_host_has_failed(const struct store *store, const struct workload_record *workload,
                           const struct pod_set_assignment *assigned, atom host);

/* The AdmissionCheck of that name if it is one of MultiKueue's; else NULL. */
const struct api_admission_check *store_multikueue_check(const struct store *store, atom name);

bool queue_names_check(const struct member_record *queue, atom check);
bool queue_selects(const struct member_record *queue, const struct namespace_record *namespace);

static inline struct member_record *member_record_of(const struct member *member)
{
    return CONTAINER_OF(member, struct member_record, member);
}

static inline const struct api_workload *workload_spec(const struct workload_record *workload)
{
    return (const struct api_workload *)workload->record.object;
}

static inline const struct api_job *job_spec(const struct job_record *job)
{
    return (const struct api_job *)job->record.object;
}

/* The Workload that it is among the `jobs` of, or NULL. */
static inline struct workload_record *job_linked_workload(const struct job_record *job)
{
    return job->workload ? job->workload : job->owners_workload;
}

/* The one that admitted it, else the one that its LocalQueue names; or NULL. */
static inline atom workload_cluster_queue(const struct workload_record *workload)
{
    const struct local_queue_record *local = workload->local_queue;

    if (workload_spec(workload)->has_admission)
        return workload_spec(workload)->annex->admission.cluster_queue;
    return local && local->cluster_queue ? local->cluster_queue->record.key.name : NULL;
}

/* NULL for a Workload that has finished or does not exist. */
static inline struct shape_record *workload_shape(const struct workload_record *workload)
{
    return workload->core.shape ? CONTAINER_OF(workload->core.shape, struct shape_record, shape)
                                : NULL;
}

/* Where one of its charged requests is booked, or NULL. */
static inline struct account *pod_account(const struct pod_record *pod,
                                          const struct pod_request *request)
{
    return pod->accounts ? pod->accounts[request - pod->requests->charged->items] : NULL;
}

static inline struct key cluster_key(atom name)
{
    return (struct key){NULL, name};
}

#endif
