/* Does to a store, in memory, what the API server and the controller would do to the cluster. */
#ifndef COHORTD_DRY_RUN_H
#define COHORTD_DRY_RUN_H

#include "cohortd/replay.h"
#include "cohortd/views.h"

/* Puts an object in the store. A new one gets a UID, and is younger than all before it. */
const struct record *dry_run_put(struct store *store, enum kind_id kind, cJSON *object);

/* The same for an object that is there already, and whose spec has been edited. */
const struct record *dry_run_update(struct store *store, enum kind_id kind, cJSON *object);

/* Gives a job its Workload, if it has none yet. Returns why it cannot have one. */
char *dry_run_workload(struct store *store, const struct workload_record *workload) MUST_USE;

/* Says so if the Workload that the job names is another's; else NULL. */
char *job_name_conflict(const struct job_record *job) MUST_USE;

/* Runs the scheduler until it has no more to do. Victims stay, marked as evicted. */
void dry_run_decisions(struct store *store);

/* Why a Workload that holds no quota does not, after dry_run_decisions(). */
struct condition workload_standing(const struct store *store,
                                   const struct workload_record *workload);

/* Whether it gets its quota once evicted Workloads have gone, after dry_run_decisions(). */
bool workload_awaits_victims(const struct workload_record *workload);

/* Such as "cpu 4 in general, nvidia.com/gpu 2 in a100". */
char *holdings_format(const struct workload *workload) NEVER_NULL;

#endif
