/* A kind of job that can be suspended, as data. Each has a file in api/jobs. The watch, the
 * Workload, starting and stopping, the webhook's rule and the RBAC rules all follow from it. */
#ifndef COHORTD_JOB_ADAPTER_H
#define COHORTD_JOB_ADAPTER_H

#include "cohortd/job.h"

/* The start of its struct kind. */
#define SUSPENDABLE_KIND(kind, many, version) \
    JOB_KIND(kind, many, version, QUEUE_LABEL), .fields = suspendable_job_fields

/* How far the pods of one pod set have got. */
struct progress {
    int64_t active, reclaimable;
    bool ready;
};

/* One pod set, as it lies in a job's spec. */
struct part {
    const char *name;
    cJSON *body; /* Holds the template and its counts. */
    cJSON *template;
    const cJSON *pod_set; /* Its counterpart in the Workload, or NULL. */
    int64_t replicas, pods_each;
};

/* Where a kind keeps things. Paths are dotted, and start at the spec or at an item of `parts`. */
struct job_adapter {
    const char *suspend;
    const char *own_manager; /* The spec.managedBy of its own controller. NULL if it has none. */
    const char *parts;       /* A list of pod sets. NULL if the spec is the only one. */
    const char *part_name, *part_replicas, *part_body;
    const char *template, *parallelism, *completions; /* In the body. */
    const char *succeeded, *failed;                   /* Types of conditions. */
    const char *start_time; /* A status field that must be unset for the template to change. */
    bool can_shrink;        /* It takes partial admission. */
    bool can_restart;       /* It may run pods again that had succeeded. */
    bool makes_jobs;        /* Its pods belong to batch Jobs whose names start with its own. */
    struct progress (*progress)(const struct part *part, const cJSON *status);
};

/* The type of the condition that ended the job, or NULL. */
const char *adapter_ending(const struct job_adapter *adapter, const cJSON *status);

/* Of the spec of a batch Job. */
bool job_is_indexed(const cJSON *spec);

#endif
