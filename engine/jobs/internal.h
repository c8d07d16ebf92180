/* What the files behind jobs.h share. jobs.c picks the code for a kind; that code uses common.c. */
#ifndef COHORTD_JOBS_INTERNAL_H
#define COHORTD_JOBS_INTERNAL_H

#include "cohortd/job_adapter.h"
#include "cohortd/jobs.h"

/* ---- suspendable.c: the kinds that have an adapter ---- */

struct job_report suspendable_report(const struct job_record *job);
struct job_step suspendable_step(const struct store *store, const struct job_record *job);
struct start_failure suspendable_start_failure(const struct store *store,
                                               const struct job_record *job);

/* ---- group.c and pod.c: pods. One that is queued by itself is a group of one. ---- */

struct job_report group_report(const struct workload_record *workload);
struct job_step pod_step(const struct store *store, const struct job_record *pod);
struct start_failure pod_start_failure(const struct store *store, const struct job_record *pod);
bool pod_may_need_step(const struct job_record *pod);

/* ---- leader_worker_set.c ---- */

bool is_of_leader_worker_set(const struct workload_record *workload);
struct job_report leader_worker_report(const struct workload_record *workload);

/* Tells a new pod which group it is in. */
struct job_step leader_worker_join(const struct job_record *pod);

/* ---- topology_gate.c ---- */

/* Gives the step's `domain` for a gated pod, of either kind; or a step that waits or warns. */
struct job_step pod_find_domain(const struct store *store, const struct workload_record *workload,
                                const struct pod_set_assignment *assigned,
                                const struct record *pod);

/* ---- common.c ---- */

/* Of labels or annotations. */
cJSON *entries_to_json(const label_vec *entries) NEVER_NULL;

/* Oldest first. */
int job_compare(const struct job_record *a, const struct job_record *b);

/* The suspendable job that a Workload belongs to, or NULL. */
const struct job_record *lead_job(const struct workload_record *workload);

/* Whether it is the child of a queued job whose operator leaves it to cohortd. */
bool job_follows_parent(const struct job_record *job);

/* Why the Workload's pods may not run, or NULL if they may. */
const char *why_not_running(const struct workload_record *workload);

/* Whether the API server has refused its writes so often that it will probably go on. */
bool job_is_refused(const struct job_record *job);

/* Whether a write may yet start it, so that its quota must not be given back. */
bool job_may_start_late(const struct job_record *job);

struct job_step fence_step(const struct job_record *job);

/* Takes one scheduling gate away. */
cJSON *ungating_patch(const struct api_topology_pod *pod, const char *name) NEVER_NULL;

/* Tells a job that cannot use the Workload that it names. JOB_WAIT for any other. */
struct job_step unusable_workload_step(const struct job_record *job);

/* Takes over `note`. */
struct job_step warning_step(const char *reason, char *note);

void add_reclaimable(struct job_report *report, const char *pod_set, int64_t count);

/* Compares the report's lead and pod sets with their Workload. */
bool report_differs(const struct job_report *report);

#endif
