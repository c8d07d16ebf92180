/* The one interface to every kind of job. It says what a job's Workload should look like, and what
 * should next be done to the job. It only reads the store, and does no I/O. */
#ifndef COHORTD_JOBS_H
#define COHORTD_JOBS_H

#include "cohortd/store.h"

/* What the jobs of one Workload have to tell it. Those that only name it have no say. */
struct job_report {
    const struct job_record *lead;            /* Speaks for them all. NULL if none is left. */
    const struct job_record *unstarted;       /* The next to start under an admission, or NULL. */
    const struct workload_record *next_slice; /* If it is for that, and not for its current one. */
    const char *outcome;                      /* "Succeeded" or "Failed", once it has ended. */
    int64_t ended_at;                         /* When, if it says; else 0. */
    atom priority_class;                      /* The WorkloadPriorityClass that its label names. */
    char *pods_class; /* A PriorityClass that goes before those of its templates. */
    bool is_group;
    bool halted;    /* It has been stopped, and starts no more pods. */
    bool pods_gone; /* And those that it had no longer count. */
    bool pods_ready;
    bool differs;       /* The Workload is for something other than what the job asks for. */
    bool outgrown;      /* It needs pods whose quota the Workload has given back. */
    bool lacks_pods;    /* A group has lost pods that nothing has replaced. */
    bool has_newcomers; /* A group whose Workload has finished has new pods. */
    cJSON *pod_sets;    /* What it asks for; NULL if that is not known, or not open to change. */
    cJSON *reclaimable; /* Counts by pod set, or NULL. */
    char *problem;      /* Why it cannot have a Workload. */
    char *incomplete;   /* What a group must wait for before it can have one. */
};

struct job_report jobs_report(const struct workload_record *workload);
void job_report_destroy(struct job_report *report);

struct start_failure {
    char *message; /* NULL if nothing is wrong. The caller frees it. */
    bool is_final; /* No retry can help. */
};

/* Why the report's unstarted job cannot start under the Workload's admission. */
struct start_failure job_start_failure(const struct store *store, const struct job_report *report);

/* Adds the node selector and the tolerations of the flavors that a pod set was assigned. */
struct start_failure pod_spec_add_flavors(const struct store *store,
                                          const struct pod_set_assignment *assigned, cJSON *spec);

/* ---- The Workload of a job ---- */

/* The Workload that a report with pod sets calls for. Sets *problem instead if there is none. */
cJSON *job_make_workload(const struct store *store, const struct job_report *report,
                         char **problem);

/* The Workload that a job with none should get now, or NULL. Sets *problem to NULL, or to what
 * keeps it from getting one. */
cJSON *job_workload_to_create(const struct store *store, const struct job_report *report,
                              char **problem);

/* Adds the priority to a Workload's spec: that of the job's label, else of its pods, else of
 * the cluster's default class. */
char *job_add_priority(const struct store *store, const struct job_report *report,
                       const char *pods_class, cJSON *spec) MUST_USE;

/* Whether the job names a prebuilt Workload that is not yet marked as its own. */
bool job_must_adopt(const struct job_record *job);

/* The patch that marks it so. */
cJSON *job_adoption_patch(const struct job_record *job);

/* A patch that takes the pods out of a group's ownerReferences; NULL if none is there. */
cJSON *group_disown_patch(const struct api_workload *workload);

/* ---- Elastic jobs ---- */

/* Why it could not be elastic, as words that follow "its job"; or NULL. */
const char *job_why_inelastic(const struct store *store, const struct job_record *job);

/* Whether it asks to be, and can. */
bool job_is_elastic(const struct store *store, const struct job_record *job);

/* It has no lead unless the job has outgrown its current Workload. */
struct job_report next_slice_report(const struct store *store, const struct workload_record *next);

/* The JSON Patch that lowers the counts of the lead's Workload to what it needs, or NULL. */
cJSON *job_shrink_patch(const struct store *store, const struct job_report *report);

/* How many more pods of the route's pod set may pass the elastic gate. */
int64_t elastic_places_left(const struct store *store, const struct route *route);

/* ---- Starting and stopping ---- */

enum job_action { JOB_WAIT, JOB_WARN, JOB_PATCH, JOB_PATCH_STATUS, JOB_DELETE };

/* One write; for JOB_WARN, only the Event. The caller frees `patch` and `note`. */
struct job_step {
    enum job_action action;
    cJSON *patch;
    const char *event; /* The reason of an Event to go with it, or NULL. */
    char *note;
    bool starts; /* Pods may run once it has landed. */
    atom domain; /* Where it sends a pod, if anywhere. Borrowed. */
};

struct job_step job_next_step(const struct store *store, const struct job_record *job);

/* Lets a pod through the elastic gate, sends it to its domain, or fails one whose node has been
 * replaced. */
struct job_step topology_pod_step(const struct store *store, const struct topology_pod_record *pod);

/* Gives an object a new version, on which no write in doubt can land. */
cJSON *fence_patch(const struct object *object) NEVER_NULL;

/* A quick test that spares the pods of a large group, and of a backlog, from being looked at. */
bool job_may_need_step(const struct job_record *job);

/* False for a kind that cohortd does not suspend. */
bool job_is_suspended(const struct job_record *job);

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
