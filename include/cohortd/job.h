/* What users put in a queue: Jobs, JobSets and pods, and the Deployments and StatefulSets above
 * pods. All decode into one struct. Only those with Kueue's labels are ever watched. */
#ifndef COHORTD_JOB_H
#define COHORTD_JOB_H

#include "cohortd/workload.h"

#define QUEUE_LABEL KUEUE_NAME("queue-name")
#define PRIORITY_LABEL KUEUE_NAME("priority-class")
#define MAX_EXECUTION_LABEL KUEUE_NAME("max-exec-time-seconds")
#define PREBUILT_LABEL KUEUE_NAME("prebuilt-workload-name")
#define MANAGED_LABEL KUEUE_NAME("managed")
#define GROUP_LABEL KUEUE_NAME("pod-group-name")
#define POD_SET_LABEL KUEUE_NAME("podset")
#define JOB_UID_LABEL KUEUE_NAME("job-uid")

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
#define REVISION_ANNOTATION "cohortd.io/pod-group-revision"
#define FIRST_REVISION_ANNOTATION "cohortd.io/first-pod-group-revision"
#define FENCE_ANNOTATION "cohortd.io/fence"
#define ADDED_METADATA_ANNOTATION "cohortd.io/added-metadata"
#define WORKLOAD_UID_ANNOTATION "cohortd.io/workload-uid"

#define ORIGIN_LABEL KUEUE_NAME("multikueue-origin")
#define ATTEMPT_ANNOTATION "cohortd.io/dispatch-attempt"

/* Of the AdmissionChecks that dispatch to workers, and in the spec.managedBy of their jobs. */
#define MULTIKUEUE_CONTROLLER KUEUE_NAME("multikueue")

#define ADMISSION_GATE KUEUE_NAME("admission")
#define TOPOLOGY_GATE KUEUE_NAME("topology") /* Kueue puts it on every pod that it gates. */

/* Values of PARENT_ANNOTATION. */
#define STATEFUL_SET_PARENT "statefulset"
#define DEPLOYMENT_PARENT "deployment"

struct api_job {
    struct object object;
    owner_vec owners;
    atom workload; /* The name of the Workload that it has or should get. */

    /* From labels and annotations. */
    atom queue_name, priority_class, max_execution, prebuilt, gated_by;
    atom stopping, added_metadata, min_parallelism, completions_follow, elastic;
    atom group, group_size, role, retriable, serving, fast_admission, template_hash, workload_uid;

    atom origin, attempt; /* Of a copy on a worker. */

    /* As JSON. A pod keeps its spec only while it is gated; a StatefulSet keeps only its
     * updateStrategy there, and a Deployment nothing. */
    atom spec, status;

    /* Of a pod. A StatefulSet has `parent` and `revision` from its template. */
    atom phase, pod_set, parent, revision;
    bool gated;

    /* Of a gated pod, whose labels are in `object`. */
    label_vec annotations;
    resource_vec requests; /* Amounts. */
    uint64_t placement;    /* A digest. */

    int64_t replicas, first_ordinal; /* Of a StatefulSet. */
};

/* The start of a struct kind whose objects are decoded into an api_job. */
#define JOB_KIND(kind, many, version, label)                                         \
    .name = (kind), .plural = (many), .api_version = (version), .selector = (label), \
    .role = ROLE_JOB, .namespaced = true, .size = sizeof(struct api_job), .destroy = job_destroy

/* These are for decoding. */
extern const struct field suspendable_job_fields[];
void job_name_workload(const struct kind *kind, struct api_job *job);
void job_destroy(struct object *object);

/* Whether it is a pod of a group that never finishes. */
bool pod_is_serving(const struct api_job *pod);

/* The controller of a pod if that is a StatefulSet; else NULL. */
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

/* Equal for placements that select the same nodes in the same way. */
uint64_t placement_digest(const struct placement *placement);

bool requests_within(const resource_vec *requests, const resource_vec *limits);

enum pod_set_match {
    MATCH_SIZE, /* Counts and resources, by position. */
    MATCH_SIZE_AND_TOLERATIONS,
    MATCH_ALL, /* All that bears on admission, by name. */
};

/* Whether a list of pod sets asks for what a Workload's `pod_sets` does. */
bool pod_sets_equivalent(const cJSON *pod_sets, const char *stored, enum pod_set_match match);

#endif
