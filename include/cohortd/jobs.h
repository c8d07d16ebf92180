/* The one interface to every kind of job. It says what a job's Workload should look like, and what
 * should next be done to the job. It only reads the store, and does no I/O. */
#ifndef COHORTD_JOBS_H
#define COHORTD_JOBS_H

#include "cohortd/store.h"

/* What the jobs of one Workload have to tell it. */
struct job_report {
    const struct job_record *lead; /* Speaks for them all. NULL if none is left. */
    bool is_group;
    const char *outcome; /* "Succeeded" or "Failed", once it has ended. */
    bool halted;         /* It has been stopped, and starts no more pods. */
    bool pods_gone;      /* And those that it had no longer count. */
    bool pods_ready;
    bool lacks_pods;    /* A running group has lost pods that nothing has replaced. */
    bool has_newcomers; /* A group has pods that wait to start. */
    cJSON *pod_sets;    /* What it asks for; NULL if that is not known, or not open to change. */
    cJSON *reclaimable; /* Counts by pod set, or NULL. */
    char *problem;      /* Why it cannot have a Workload. */
};

struct job_report jobs_report(const struct workload_record *workload);
void job_report_destroy(struct job_report *report);

/* Whether the Workload is for something other than what its job now asks for. */
bool job_report_differs(const struct job_report *report, const struct api_workload *workload);

/* The Workload that a report with pod sets calls for. Sets *problem instead if there can be none.
 */
cJSON *job_make_workload(const struct store *store, const struct job_report *report,
                         char **problem);

enum job_action { JOB_WAIT, JOB_PATCH, JOB_PATCH_STATUS, JOB_DELETE };

/* One write. The caller frees `patch` and `note`. */
struct job_step {
    enum job_action action;
    cJSON *patch;
    const char *event; /* The reason of an Event to go with it, or NULL. */
    char *note;
};

struct job_step job_next_step(const struct store *store, const struct job_record *job);

/* A quick test that spares a large group's running pods from being looked at. */
bool job_may_need_step(const struct job_record *job);

/* The Deployment or StatefulSet whose rollout waits for this gated pod; the pod itself if that
 * object is not known; or NULL. */
const struct job_record *job_stalled_rollout(const struct job_record *pod);

/* ---- Admission control ---- */

struct review {
    enum kind_id kind;
    const cJSON *object, *old_object; /* The old one is NULL on creation. */
    cJSON *patch;                     /* A JSON Patch, which the caller provides empty. */
};

/* Holds new work back, and keeps users from starting it themselves. Returns why it is refused. */
char *job_review(const struct store *store, const struct review *review) MUST_USE;

#endif
