/* The kinds that have a `suspend` field, as data. */
#ifndef COHORTD_JOBS_ADAPTER_H
#define COHORTD_JOBS_ADAPTER_H

#include "cohortd/object.h"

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
struct adapter {
    enum kind_id kind;
    const char *suspend;
    const char *own_manager; /* The spec.managedBy that means its own controller. */
    const char *parts;       /* A list of pod sets. NULL if the spec is the only one. */
    const char *part_name, *part_replicas, *part_body;
    const char *template, *parallelism, *completions; /* In the body. */
    const char *succeeded, *failed;                   /* Types of conditions. */
    const char *start_time; /* A status field that must be unset for the template to change. */
    bool can_shrink;        /* It takes partial admission. */
    bool can_restart;       /* It may run pods again that had succeeded. */
    struct progress (*progress)(const struct part *part, const cJSON *status);
};

/* NULL for a kind that is not one of them. */
const struct adapter *adapter_for(enum kind_id kind);

/* The type of the condition that ended the job, or NULL. */
const char *adapter_ending(const struct adapter *adapter, const cJSON *status);

/* Of the spec of a batch Job. */
bool job_is_indexed(const cJSON *spec);

#endif
