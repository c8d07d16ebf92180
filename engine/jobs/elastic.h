/* What the other files behind jobs.h need to know of elastic jobs. */
#ifndef COHORTD_JOBS_ELASTIC_H
#define COHORTD_JOBS_ELASTIC_H

#include "draft.h"
#include "internal.h"

/* ---- elastic.c ---- */

/* As job_why_inelastic(). */
const char *view_why_inelastic(const struct store *store, const struct job_view *view);

/* Whether the job may differ in size from its Workload, which holds quota. */
bool draft_is_resizable(const struct draft *draft, const struct workload_record *workload);

/* Has the report of such a job ask for as many pods as its Workload does. */
void elastic_describe(const struct draft *draft, struct job_report *report);

/* A copy of the part with no more pods than may run. */
struct part elastic_granted_part(const struct workload_record *workload, const struct part *part);

/* ---- elastic_gate.c ---- */

struct gate_count {
    int64_t through; /* Those that are ungated, or about to be. */
    int64_t leaving; /* Those of them that are terminating. */
};

struct gate_count count_at_gate(const struct store *store, const struct workload_record *workload,
                                atom pod_set);

/* For a pod that has the elastic gate. */
struct job_step elastic_pod_step(const struct store *store, const struct topology_pod_record *pod,
                                 const struct route *route);

#endif
