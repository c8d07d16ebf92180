/* What the files behind jobs.h share. */
#ifndef COHORTD_JOBS_INTERNAL_H
#define COHORTD_JOBS_INTERNAL_H

#include "cohortd/jobs.h"

/* ---- Kinds that have a `suspend` field ---- */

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
    const char
        *start_time; /* In the status: a field that must be unset for the template to change. */
    bool can_shrink; /* It takes partial admission. */
    struct progress (*progress)(const struct part *part, const cJSON *status);
};

/* NULL for a kind that is not one of them. */
const struct adapter *adapter_for(enum kind_id kind);

/* The type of the condition that ended the job, or NULL. */
const char *adapter_ending(const struct adapter *adapter, const cJSON *status);

struct job_report suspendable_report(const struct workload_record *workload,
                                     const struct job_record *job);
struct job_step suspendable_step(const struct store *store, const struct job_record *job);

/* ---- Pods ---- */

struct job_report pods_report(const struct workload_record *workload);
/* Whether it is a gated pod from a template that its StatefulSet no longer uses. */
bool pod_is_superseded(const struct job_record *record);
struct job_step pod_step(const struct store *store, const struct job_record *pod);

/* ---- Both ---- */

/* Oldest first. */
int job_compare(const struct job_record *a, const struct job_record *b);

/* The job that a Workload belongs to, where several name it. */
const struct job_record *lead_job(const struct workload_record *workload);

/* Why the Workload's pods may not run, or NULL if they may. */
const char *why_not_running(const struct workload_record *workload);

/* Adds what an admission brings to a pod or a template: labels, node selector, tolerations and
 * what the admission checks ask for. The keys of the checks' labels and annotations go in `added`,
 * which may be NULL. */
void template_start(const struct store *store, const struct workload_record *workload, atom pod_set,
                    cJSON *template, cJSON *added);

/* Takes that out again. `original` is the Workload's template and `added` is from above; either may
 * be NULL. */
void template_restore(cJSON *template, const cJSON *original, const cJSON *added);
bool template_is_started(const cJSON *template);

/* Appends a pod set with a copy of the pod spec, and of the metadata if that is given. */
cJSON *add_pod_set(cJSON *pod_sets, const char *name, int64_t count, const cJSON *metadata,
                   const cJSON *spec);
void add_reclaimable(struct job_report *report, const char *pod_set, int64_t count);

#endif
