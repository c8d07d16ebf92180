/* Workloads, and the kinds that say what their pods will really ask for. */
#ifndef COHORTD_WORKLOAD_H
#define COHORTD_WORKLOAD_H

#include "cohortd/configuration.h"
#include "cohortd/core.h"
#include "cohortd/kueue.h"
#include "cohortd/topology.h"

#define IN_USE_FINALIZER KUEUE_NAME("resource-in-use")
#define MAX_POD_SETS 18

/* Reasons of the condition Finished. */
#define SLICE_REPLACED "WorkloadSliceReplaced"
#define OUT_OF_SYNC "OutOfSync"

/* A reason of the condition Evicted. */
#define QUOTA_REDUCED "QuotaReduced"

struct node_term {
    requirement_vec expressions, fields;
};

/* Where a pod may run. */
struct placement {
    label_vec node_selector;
    VEC(struct node_term) terms; /* Of the required node affinity. */
    toleration_vec tolerations;
};

/* The first of `taints` that neither the pod nor the flavor tolerates, or NULL. */
const struct taint *placement_untolerated(const struct placement *placement,
                                          const struct api_flavor *flavor, const taint_vec *taints);

/* Constraints on labels that the flavor does not have are left for the scheduler. */
bool placement_selects_flavor(const struct placement *placement, const struct api_flavor *flavor);

bool placement_selects_node(const struct placement *placement, const struct object *node);

/* Equal for placements that select the same nodes in the same way. */
uint64_t placement_digest(const struct placement *placement);
uint64_t tolerations_digest(const toleration_vec *tolerations);

/* An item of a pod's resourceClaims. It names one or the other. */
struct pod_claim {
    atom template, claim;
};

struct pod_set {
    atom name;
    bool has_count;
    bool is_elastic;          /* It is not placed by topology then. */
    int64_t count, min_count; /* A min_count of 0 means all or nothing. */
    int64_t full_count;       /* With the reclaimable pods. */
    int64_t held;             /* By the slice that it is to replace. They are not in `count`. */
    struct pod_resources *resources; /* NULL once it has forgotten its containers. */
    struct placement placement;
    atom runtime_class, priority_class;
    struct topology_request *topology; /* NULL if it asks nothing of one. */
    VEC(struct pod_claim) claims;
    resource_vec requests;       /* Amounts for one pod, once pod_set_resolve() has run. */
    resource_vec *node_requests; /* What it takes of a node, if it is charged something else. */
    resource_vec *own_requests;  /* What its containers ask for, if devices change that. */
};

typedef VEC(struct pod_set) pod_set_vec;

/* From the `pod_sets` and `reclaimable` of a Workload. Counts leave out the reclaimable pods. */
char *pod_sets_decode(const char *json, const char *reclaimable, pod_set_vec *pod_sets) MUST_USE;
char *pod_sets_decode_tree(const cJSON *json, pod_set_vec *pod_sets) MUST_USE;
void pod_sets_free(pod_set_vec *pod_sets);
const struct pod_set *pod_sets_find(const pod_set_vec *pod_sets, atom name);

/* The other pod set of its leader and worker group, or NULL. */
const struct pod_set *pod_set_partner(const pod_set_vec *pod_sets, const struct pod_set *pod_set);

static inline int64_t pod_set_reclaimed(const struct pod_set *pod_set)
{
    return pod_set->full_count - pod_set->held - pod_set->count;
}

/* Once it is resolved, `requests` says all that they did. */
void pod_set_forget_containers(struct pod_set *pod_set);

static inline const resource_vec *pod_set_node_requests(const struct pod_set *pod_set)
{
    return pod_set->node_requests ? pod_set->node_requests : &pod_set->requests;
}

static inline const resource_vec *pod_set_own_requests(const struct pod_set *pod_set)
{
    return pod_set->own_requests ? pod_set->own_requests : pod_set_node_requests(pod_set);
}

/* Quantities. */
struct limit_rule {
    atom type;
    resource_vec min, max, default_limits, default_requests;
};

struct api_limit_range {
    struct object object;
    VEC(struct limit_rule) rules;
};

typedef VEC(const struct api_limit_range *) limit_range_vec;

struct api_runtime_class {
    struct object object;
    resource_vec overhead;       /* Quantities. */
    struct placement scheduling; /* What it adds to each pod. */
};

/* Adds that to a pod set. Returns an error if the API server would refuse the pods. */
char *pod_set_add_scheduling(struct pod_set *pod_set,
                             const struct api_runtime_class *runtime) MUST_USE;

/* Fills in defaults as the API server will for the pods, and works out `requests`. Returns an
 * error if it would refuse them. `runtime` may be NULL. */
char *pod_set_resolve(struct pod_set *pod_set, const limit_range_vec *ranges,
                      const struct api_runtime_class *runtime) MUST_USE;

/* A WorkloadPriorityClass or a PriorityClass. */
struct api_priority_class {
    struct object object;
    int64_t value;
    bool is_default;
};

struct api_admission_check {
    struct object object;
    atom controller, parameters_group, parameters_kind, parameters_name;
};

/* Whether a topology assignment waits for the admission checks. */
enum topology_delay { DELAY_NONE, DELAY_PENDING, DELAY_OVER };

struct pod_set_assignment {
    atom name;
    bool has_count;
    int64_t count;
    label_vec flavors;  /* By resource. */
    resource_vec usage; /* Amounts, for all `count` pods. */
    struct topology_assignment topology;
    atom encoded_topology; /* Only while it is being decoded. */
    enum topology_delay delay;
};

struct admission {
    atom cluster_queue;
    VEC(struct pod_set_assignment) pod_sets;
};

/* NULL if it has none of that name. */
static inline const struct pod_set_assignment *admission_find(const struct admission *admission,
                                                              const char *pod_set)
{
    VEC_FOR_EACH (assigned, &admission->pod_sets)
        if (string_equal(assigned->name, pod_set))
            return assigned;
    return NULL;
}

/* For how many of a pod set's pods the admission holds quota now. */
int64_t pod_set_granted(const struct pod_set *pod_set, const struct admission *admission);

/* Whether any pod set has a topology assignment; and whether any still waits for one. */
bool admission_is_placed(const struct admission *admission);
bool admission_is_delayed(const struct admission *admission);

struct admission *admission_copy(const struct admission *admission) NEVER_NULL;
cJSON *admission_to_json(const struct admission *admission);
bool admission_equal(const struct admission *a, const struct admission *b);
void admission_destroy(struct admission *admission);

enum check_status { CHECK_PENDING, CHECK_READY, CHECK_RETRY, CHECK_REJECTED };

struct check_state {
    atom name, message;
    enum check_status state;
    int64_t since, retry_count, requeue_after; /* The last is in seconds. */
    atom pod_set_updates;                      /* JSON. */
};

typedef VEC(struct check_state) check_vec;

cJSON *checks_to_json(const check_vec *checks);

/* The selector and the tolerations that the checks add to a pod set. Free it with the second. */
struct placement checks_placement(const check_vec *checks, atom pod_set);
void placement_destroy(struct placement *placement);

/* What most of the Workloads in a backlog do not have. */
struct workload_annex {
    atom priority_class_source, gated_by;
    atom is_group;                  /* Of one made for a pod group. */
    atom origin, attempt, sent_job; /* Of one copied from a manager. */
    atom elastic;
    atom first_slice, replaces; /* Names. Every slice has the first. */
    int64_t max_execution_seconds;
    label_vec provisioning_parameters; /* Annotations, with their prefix. */
    atom whole_pod_sets;               /* JSON. See workload_keep_templates(). */

    struct admission admission;
    check_vec checks;
    atom cluster_name;
    atom_vec nominated;
    bool has_unhealthy_nodes;
    atom evictions, reclaimable; /* JSON. */
    int64_t requeue_at, requeue_count, past_execution_seconds;
    int64_t misspelt_past_execution_seconds; /* v1beta1's field, which is folded into the last. */
};

struct api_workload {
    struct object object;
    atom queue_name;
    atom pod_sets; /* As JSON, cut down to what matters for quota, so that many share it. */
    atom priority_class, priority_class_kind;
    owner_vec owners;

    int64_t priority;
    bool has_priority, has_active, active, has_preemption_gates, has_admission, has_requeue_state;
    bool has_job_uid;             /* The mark of one that was made for a job. */
    struct workload_annex *annex; /* Never NULL. Those with nothing in it share one. */
};

/* Keeps the pod sets of `json` whole, if it holds quota and an admission check is Pending. */
void workload_keep_templates(struct api_workload *workload, struct span json);

/* The kind of the priority class that it names. */
enum kind_id workload_priority_kind(const struct api_workload *workload);

bool workload_is_finished(const struct api_workload *workload);
bool workload_has_reservation(const struct api_workload *workload);
bool workload_finished_as(const struct api_workload *workload, const char *reason);

/* Whether it is a slice that finished before its job did. */
bool workload_is_retired(const struct api_workload *workload);

static inline bool workload_is_elastic(const struct api_workload *workload)
{
    return string_equal(workload->annex->elastic, "true");
}

/* The first check in that state, or NULL. */
const struct check_state *workload_find_check(const struct api_workload *workload,
                                              enum check_status state);

/* The time that gives it its place in the queue. */
int64_t workload_queued_at(const struct api_workload *workload,
                           const struct pods_ready_policy *policy);

/* For how long it may be admitted in all, in a queue with that policy; or INT64_MAX. */
int64_t workload_time_limit(const struct api_workload *workload, const struct time_policy *policy);

/* When an admitted Workload whose pods are not all ready runs out of time, or INT64_MAX. */
int64_t workload_ready_deadline(const struct api_workload *workload,
                                const struct pods_ready_policy *policy);

/* When it is to be deleted for having finished or been deactivated by us; or INT64_MAX. */
int64_t workload_expiry(const struct api_workload *workload,
                        const struct configuration *configuration);

/* The owner that is of that kind, or NULL. */
const struct owner *workload_owner_of_kind(const struct api_workload *workload, enum kind_id kind);

/* Such a pod is never replaced, so no other place is found for it. */
bool workload_is_for_one_pod(const struct api_workload *workload);

/* The name that Kueue gives to the Workload of a job. */
char *workload_name_for(const char *api_version, const char *kind, const char *name,
                        const char *uid) NEVER_NULL;

#endif
