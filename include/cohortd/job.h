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
#define ADDED_METADATA_ANNOTATION "cohortd.io/added-metadata"
#define WORKLOAD_UID_ANNOTATION "cohortd.io/workload-uid"

#define ORIGIN_LABEL KUEUE_NAME("multikueue-origin")
#define ATTEMPT_ANNOTATION "cohortd.io/dispatch-attempt"

/* Of the AdmissionChecks that dispatch to workers, and in the spec.managedBy of their jobs. */
#define MULTIKUEUE_CONTROLLER KUEUE_NAME("multikueue")

#define ADMISSION_GATE KUEUE_NAME("admission")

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

    atom phase; /* Of a pod. */
    bool gated;
    int64_t replicas; /* Of a StatefulSet. */
};

/* Reads a label or an annotation that must be a positive 32-bit number. Gives 0 if it is not. */
int64_t parse_count(const char *text);

/* The same for pod specs that need the same quota and the same nodes. */
struct role_text {
    char text[9];
} pod_spec_role(const cJSON *spec);

/* Whether a list of pod sets asks for what a Workload's `pod_sets` does. */
bool pod_sets_match(const cJSON *pod_sets, const char *stored);

#endif
