/* Where one pod stands in its Workload. */
#ifndef COHORTD_JOBS_GROUP_MEMBER_H
#define COHORTD_JOBS_GROUP_MEMBER_H

#include "cohortd/store.h"

/* It is a pod, and has neither ended nor been deleted. */
bool pod_is_active(const struct job_record *pod);
bool pod_has_ended(const struct api_job *pod);
bool pod_has_succeeded(const struct api_job *pod);

/* A group's name may be used again while pods of its last run are still there. */
bool pod_is_of_this_run(const struct job_record *pod);

/* The name of the pod set that a new Workload has for it. */
const char *pod_role(const struct api_job *pod);

/* Its pod set in a Workload that has not finished; NULL if it matches none. */
const struct pod_set *pod_set_of(const struct job_record *pod);

struct pod_tally {
    int64_t active, succeeded;
};

struct pod_tally pod_set_tally(const struct workload_record *workload,
                               const struct pod_set *pod_set);

/* What a gated pod may start under, after the running pods and the older ones; or NULL. */
const struct pod_set_assignment *pod_find_place(const struct job_record *pod);

/* ---- Pods of StatefulSets ---- */

/* Whether its group gets its size from a StatefulSet, or once did. */
bool pod_serves_stateful_set(const struct job_record *pod);

/* Its StatefulSet if that is known and still puts new pods in this group; else NULL. */
const struct job_record *pod_current_stateful_set(const struct job_record *pod);

/* Whether its StatefulSet is known, and has moved on to another group. */
bool pod_is_outdated(const struct job_record *pod);

#endif
