/* What users put in a queue: jobs of every kind, pods, and the Deployments, StatefulSets and
 * LeaderWorkerSets above pods. All decode into one struct. */
#ifndef COHORTD_JOB_H
#define COHORTD_JOB_H

#include "cohortd/packed.h"
#include "cohortd/workload.h"

#define QUEUE_LABEL KUEUE_NAME("queue-name")
#define PRIORITY_LABEL KUEUE_NAME("priority-class")
#define MAX_EXECUTION_LABEL KUEUE_NAME("max-exec-time-seconds")
#define PREBUILT_LABEL KUEUE_NAME("prebuilt-workload-name")
#define MANAGED_LABEL KUEUE_NAME("managed")
#define GROUP_LABEL KUEUE_NAME("pod-group-name")
#define POD_SET_LABEL KUEUE_NAME("podset")
#define JOB_UID_LABEL KUEUE_NAME("job-uid")
#define GROUP_INDEX_LABEL KUEUE_NAME("pod-group-pod-index")
#define COMPLETION_INDEX_LABEL "batch.kubernetes.io/job-completion-index"

#define WORKLOAD_ANNOTATION KUEUE_NAME("workload")
#define STOPPING_ANNOTATION KUEUE_NAME("stopping")
#define GATED_BY_ANNOTATION KUEUE_NAME("admission-gated-by")
#define GROUP_SIZE_ANNOTATION KUEUE_NAME("pod-group-total-count")
#define GROUP_SERVING_ANNOTATION KUEUE_NAME("pod-group-serving")
#define GROUP_FAST_ANNOTATION KUEUE_NAME("pod-group-fast-admission")
#define GROUP_WORKLOAD_ANNOTATION KUEUE_NAME("is-group-workload")
#define ROLE_ANNOTATION KUEUE_NAME("role-hash")
#define RETRIABLE_ANNOTATION KUEUE_NAME("retriable-in-group")
#define MIN_PARALLELISM_ANNOTATION KUEUE_NAME("job-min-parallelism")
#define COMPLETIONS_ANNOTATION KUEUE_NAME("job-completions-equal-parallelism")
#define PARENT_ANNOTATION KUEUE_NAME("pod-suspending-parent")
#define ELASTIC_ANNOTATION KUEUE_NAME("elastic-job")
#define FIRST_SLICE_ANNOTATION KUEUE_NAME("workload-slice-name")
#define REPLACES_ANNOTATION KUEUE_NAME("workload-slice-replacement-for") /* NAMESPACE/NAME */
#define GROUP_INDEX_ANNOTATION KUEUE_NAME("component-workload-index")
#define REVISION_ANNOTATION "cohortd.io/pod-group-revision"
#define FIRST_REVISION_ANNOTATION "cohortd.io/first-pod-group-revision"
#define FENCE_ANNOTATION "cohortd.io/fence"
#define ADDED_METADATA_ANNOTATION "cohortd.io/added-metadata"
#define WORKLOAD_UID_ANNOTATION "cohortd.io/workload-uid"

#define ORIGIN_LABEL KUEUE_NAME("multikueue-origin")
#define ORIGIN_UID_ANNOTATION KUEUE_NAME("multikueue-origin-uid")
#define ATTEMPT_ANNOTATION "cohortd.io/dispatch-attempt"
#define SENT_JOB_ANNOTATION "cohortd.io/dispatched-job" /* KIND/NAME */

/* Of the AdmissionChecks that dispatch to workers, and in the spec.managedBy of their jobs. */
#define MULTIKUEUE_CONTROLLER KUEUE_NAME("multikueue")
#define PROVISIONING_CONTROLLER KUEUE_NAME("provisioning-request")

#define ADMISSION_GATE KUEUE_NAME("admission")
#define ELASTIC_GATE KUEUE_NAME("elastic-job")

/* Values of PARENT_ANNOTATION. */
#define STATEFUL_SET_PARENT "statefulset"
#define DEPLOYMENT_PARENT "deployment"
#define LEADER_WORKER_PARENT "leaderworkerset.x-k8s.io/leaderworkerset"

/* What the operator of LeaderWorkerSets puts on their pods. */
#define LEADER_WORKER_NAME(name) "leaderworkerset.sigs.k8s.io/" name

/* What only some kinds have. */
struct job_annex {
    atom ray_is_fault_tolerant;
    atom runtime; /* The name of a TrainJob's. */
    enum kind_id runtime_kind;
    atom origin_uid;                    /* Of a LeaderWorkerSet on a worker. */
    atom set_name, group_index, leader; /* Of a pod of one. Its groups have the index too. */
    label_vec provisioning_parameters;  /* Annotations, with their prefix. */
    VEC(int64_t) container_ends;        /* Of a pod: when each last ended, or 0. */
};

struct api_job {
    struct object object;
    owner_vec owners;
    atom workload; /* The name of the Workload that it has or should get. */

    /* From labels and annotations. */
    atom queue_name, priority_class, max_execution, prebuilt, gated_by;
    atom stopping, added_metadata, min_parallelism, completions_follow, elastic;
    atom group, group_size, role, retriable, serving, fast_admission, template_hash, workload_uid;

    atom origin, attempt;    /* Of a copy on a worker. */
    bool has_queue_label;    /* Even if it is empty. */
    bool is_passed_over;     /* It makes no pods that need quota. */
    struct job_annex *annex; /* May be NULL. See job_annex(). */

    /* As JSON. A pod keeps its spec only while it is gated; a StatefulSet keeps only its
     * updateStrategy there, a LeaderWorkerSet the pod sets of one group, and a Deployment
     * nothing. */
    atom spec, status;
    struct packed *packed_spec; /* In place of `spec`, in a stored job that can be suspended. */

    /* Of a pod. A StatefulSet has `parent` and `revision` from its template. */
    atom phase, pod_set, parent, revision;
    bool gated;

    /* Of a gated pod, whose labels are in `object`. */
    label_vec annotations;
    resource_vec requests; /* Amounts. */
    uint64_t placement;    /* A digest. */

    int64_t replicas, first_ordinal; /* Of a StatefulSet. A LeaderWorkerSet has the first. */
};

/* The start of a struct kind whose objects are decoded into an api_job. */
#define JOB_KIND(kind, many, version, label)                                         \
    .name = (kind), .plural = (many), .api_version = (version), .selector = (label), \
    .role = ROLE_JOB, .namespaced = true, .size = sizeof(struct api_job), .destroy = job_destroy

/* These are for decoding. */
extern const struct field suspendable_job_fields[], job_metadata_fields[];
void job_name_workload(const struct kind *kind, struct api_job *job);
void job_destroy(struct object *object);

const struct job_annex *job_annex(const struct api_job *job) NEVER_NULL;
struct job_annex *job_ensure_annex(struct api_job *job) NEVER_NULL;

void job_pack_spec(struct api_job *job, struct packer *packer);

/* These two read the spec whether or not it is packed. One that is no object counts as empty. */
cJSON *job_parse_spec(const struct api_job *job) NEVER_NULL;
bool job_spec_has(const struct api_job *job, const char *path, const char *json);

/* Takes out every label but those with these keys. */
void job_keep_labels(struct api_job *job, const atom_vec *keys);

static inline bool job_asks_to_be_elastic(const struct api_job *job)
{
    return string_equal(job->elastic, "true");
}

static inline bool pod_is_of_leader_worker_set(const struct api_job *pod)
{
    return string_equal(pod->parent, LEADER_WORKER_PARENT);
}

/* The most groups that a LeaderWorkerSet may have. */
#define MAX_LEADER_WORKER_GROUPS 10000

/* The name of the Workload of a LeaderWorkerSet's group, as a new reference. */
atom leader_worker_workload(const struct api_job *set, const char *index);

/* An object of KIND_LEADER_WORKER_GROUP. It has the set's name and UID. */
struct api_job *leader_worker_group(const struct api_job *set, const char *index) NEVER_NULL;

/* A TrainingRuntime or a ClusterTrainingRuntime. */
struct api_runtime {
    struct object object;
    atom spec; /* JSON. */
};

/* Whether it is a pod of a group that never finishes. */
bool pod_is_serving(const struct api_job *pod);

/* The controller of a pod if that is a StatefulSet, and not a part of something larger; else NULL.
 */
const struct owner *pod_stateful_set(const struct api_job *pod);

/* The group that a StatefulSet's pods form. With no `revision` it has the name that Kueue gives. */
char *stateful_set_group(const char *name, const char *uid, const char *revision) NEVER_NULL;

/* Whether its new pods belong in that group. Older versions of Kueue named it with no UID. */
bool stateful_set_uses_group(const struct api_job *set, atom group);

/* Reads a label or an annotation that must be a positive 32-bit number. Gives 0 if it is not. */
int64_t parse_count(const char *text);

/* Reads one that Kueue takes as a boolean. */
enum truth parse_truth(const char *text);

struct role_text {
    char text[9];
};

/* The same for pod specs that need the same quota and the same nodes. StatefulSets keep it in their
 * templates, so it must never change. */
struct role_text pod_spec_role(const cJSON *spec);

/* The name of the pod set for a pod of a group. `spec` is as the API server prints it. */
struct role_text pod_role_hash(const cJSON *spec);

bool requests_within(const resource_vec *requests, const resource_vec *limits);

enum pod_set_match {
    MATCH_SIZE, /* Counts and resources, by position. */
    MATCH_SIZE_AND_TOLERATIONS,
    MATCH_ALL, /* All that bears on quota, by name. */
    MATCH_ALL_AND_TOPOLOGY,
};

/* Whether a list of pod sets asks for what a Workload's `pod_sets` does. */
bool pod_sets_equivalent(const cJSON *pod_sets, const char *stored, enum pod_set_match match);

#endif
