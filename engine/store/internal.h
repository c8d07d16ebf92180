/* What the files of the store share. */
#ifndef COHORTD_STORE_INTERNAL_H
#define COHORTD_STORE_INTERNAL_H

#include "cohortd/views.h"

/* How one kind's records are kept. Every function is optional. */
struct record_class {
    size_t size;
    bool silent;       /* Its changes are not reported. */
    bool summary_only; /* The object is freed once `update` has seen it. */
    void (*init)(struct record *record);
    /* `record->object` has just replaced `old`. Either may be NULL. */
    void (*update)(struct store *store, struct record *record, const struct object *old);
    void (*destroy)(struct store *store, struct record *record);
};

extern const struct record_class member_class, local_queue_class, namespace_class;
extern const struct record_class job_class, training_runtime_class, flavor_class, node_class,
    pod_class, admission_check_class;
extern const struct record_class workload_class, priority_class_class, limit_range_class,
    runtime_class_class, topology_class, topology_pod_class, provision_class;
extern const struct record_class device_class_class, slice_class, claim_template_class, claim_class;

void *record_find(const struct store *store, enum kind_id kind, struct key key);

#define RECORDS_FOR_EACH(item, store, kind, type) \
    MAP_FOR_EACH (item, &(store)->tables[kind].records, type)

/* The `type` of a deadline. */
enum {
    DEADLINE_NODE = SCHEDULER_DEADLINE + 1,
    DEADLINE_WORKLOAD,
    DEADLINE_SAMPLE,
    DEADLINE_BREACH,
    DEADLINE_BOOK,
    DEADLINE_BUDGET
};

/* Takes a reference, making the record if need be. A key with no name gives NULL. */
void *record_acquire(struct store *store, enum kind_id kind, struct key key);
void record_release(struct store *store, void *record);
void record_changed(struct store *store, struct record *record);

/* For an object that the store derives. Takes it over; NULL deletes the record's. */
void record_replace(struct store *store, struct record *record, struct object *object);

static inline atom record_name(const void *record)
{
    return record ? ((const struct record *)record)->key.name : NULL;
}

/* Whether two versions of an object differ only in status and metadata. */
static inline bool same_spec(const struct object *a, const struct object *b)
{
    return a && b && a->uid == b->uid && a->generation && a->generation == b->generation &&
           string_equal(a->error, b->error);
}

/* member.c */
/* Those of its LocalQueues. */
void queue_place_workloads(struct store *store, const struct member_record *queue);

/* time_policy.c */
/* To be called before the ledger is reordered. */
void policies_settle(struct store *store);
int64_t workload_limit_left(const struct workload_record *workload);
/* For one whose ClusterQueue exists. It has no reason if nothing keeps it out. */
struct condition inadmissible_by_time(const struct store *store,
                                      const struct workload_record *workload);

/* breaches.c */
/* Returns whether the scheduler should look at its tree for that. */
bool breach_follow(struct store *store, struct member_record *member);
/* Returns how many Workloads it evicts. */
size_t breaches_mend(struct store *store, struct member *root);

/* node.c */
bool node_is_down(const struct node_record *node);
bool node_in_flavor(const struct store *store, const struct node_record *node, atom flavor);
void node_add_pod(struct store *store, const struct pod_record *pod, int sign);
void node_recharge_pods(struct store *store, struct node_record *node);
/* Works out again what devices add to the node, and to its pods. */
void node_follow_devices(struct store *store, struct node_record *node);
void nodes_settle(struct store *store);
/* Has every root look at its capacity again, when the store settles. */
void supplies_outdate(struct store *store);
void flavor_touch_users(struct store *store, atom flavor);
void supply_free(struct supply *supply);

/* topology.c */
void forest_outdate(struct store *store);
void forest_settle(struct store *store);
void queue_follow_topologies(struct store *store, struct member_record *queue);
void node_book_pod(struct store *store, const struct pod_record *pod, int sign);

/* For a Workload that has come to hold its admission, has been placed again, and lets it go. */
void placed_begin(struct store *store, struct workload_record *workload);
void placed_update(struct store *store, struct workload_record *workload);
void placed_end(struct store *store, struct workload_record *workload);

/* Takes over all three, in place of what it had. Each may be NULL. */
void placed_revise(struct store *store, struct placed *placed, struct admission *revised,
                   struct admission *added, char *news);

/* second_look.c */
bool queue_delays_placement(void *store, const struct queue *queue, atom flavor);

/* Returns whether it made a decision. */
bool placed_review(struct store *store, struct placed *placed);

/* pod.c */
void pod_charge(struct store *store, struct pod_record *pod);
void pod_discharge(struct store *store, struct pod_record *pod);
void pod_recharge(struct store *store, struct pod_record *pod);
/* For one whose devices may have changed, or their prices. */
void pod_reprice(struct store *store, struct pod_record *pod);

/* requests.c */
struct pod_requests *requests_acquire(struct store *store, const struct api_pod *pod,
                                      bool takes_a_slot) NEVER_NULL;
/* Takes a reference to what a pod with such containers holds, with its devices. */
struct pod_requests *requests_with_devices(struct store *store, struct pod_requests *own,
                                           const struct pod_record *pod) NEVER_NULL;
struct pod_requests *requests_of_containers(struct pod_requests *requests);
void requests_release(struct store *store, struct pod_requests *requests);

/* route.c */
void route_join(struct store *store, struct pod_record *pod, const struct api_pod *object);
bool route_fits(const struct route *route, const struct api_pod *object);
void route_leave(struct store *store, struct pod_record *pod);

/* For a list of route_links: decides again who each route's pods are charged to. */
void routes_resolve(struct store *store, struct list *routes);
void routes_recharge(struct store *store, struct list *routes);

/* Around a change to what decides: takes the routes' pods out, and later charges them afresh. */
void routes_discharge(struct store *store, struct list *routes);
void routes_charge(struct store *store, struct list *routes);

/* Moves the pods of an elastic job from one of its Workloads to another. */
void routes_hand_over(struct store *store, atom first_slice, struct workload_record *from,
                      struct workload_record *to);

/* workload_slices.c */
void slices_follow_workload(struct store *store, struct workload_record *workload);
/* Of the current slice; `first` if there is none. */
struct key slices_current_key(const struct store *store, struct key first);
/* The same for a job, which names `named`. */
struct key slices_key_for(const struct store *store, const struct job_record *job,
                          struct key named);
/* Why it may not wait in a queue, or NULL. */
char *slice_objection(const struct workload_record *slice);

/* shape.c */
struct shape_record *shape_acquire(struct store *store, const struct workload_record *workload);
void shape_release(struct store *store, struct shape_record *shape);
/* Refreshes at most so many of the stale ones. */
void shapes_settle(struct store *store, size_t most);
void shapes_follow_prices(struct store *store);
void namespace_place_workloads(struct store *store, struct namespace_record *namespace);

/* workload.c */
void workload_place(struct store *store, struct workload_record *workload);
void workload_follow_role(struct store *store, struct workload_record *workload);
/* Takes it out of its queue, or its quota from it, until it is next placed. */
void workload_unseat(struct store *store, struct workload_record *workload);

/* decisions.c */
extern const struct scheduler_hooks store_scheduler_hooks;
void workload_forget_eviction(struct workload_record *workload);
void assumed_free(struct admission *assumed);

/* job.c */
void namespace_link_jobs(struct store *store, atom namespace);
void jobs_follow_sync(struct store *store, enum kind_id kind);

/* provisions.c */
void provisions_follow_workload(struct store *store, const struct workload_record *workload);

/* leader_worker_set.c */

/* Gives the set so many groups. */
void leader_worker_set_derive(struct store *store, struct job_record *set, int64_t count);

/* usage.c */
void usage_follow_status(struct store *store, struct local_queue_record *queue,
                         const struct object *old);
void usage_sample(struct store *store, struct local_queue_record *queue);
void usage_enter(struct store *store, const struct workload_record *admitted);
void usage_rate(const struct store *store, struct local_queue_record *queue);
void usage_forget(struct local_queue_record *queue);

#endif
