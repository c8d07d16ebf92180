/* The writes to a Workload that follow from its job. */
#ifndef COHORTD_RECONCILE_OWNED_H
#define COHORTD_RECONCILE_OWNED_H

#include "cohortd/jobs.h"
#include "workload.h"

/* Creates, updates, deletes or lets go of the Workload. Returns false if none of that is due. */
bool owned_plan_object(const struct engine *engine, const struct workload_record *record,
                       const struct job_report *report, struct write *write);

/* The part of that which makes an unfinished Workload follow edits to its job. */
bool owned_plan_update(const struct engine *engine, const struct workload_record *record,
                       const struct job_report *report, struct write *write);

/* Adds what the job has to say to a change of status. Returns true if that is all for this write.
 */
bool owned_edit_status(struct edit *edit, const struct job_report *report);

/* Repeats on the job the news of why its Workload waits. */
void owned_tell_job(struct edit *edit, const struct job_report *report);

void owned_written(struct engine *engine, const struct workload_record *record,
                   const struct write *write, const struct kube_response *response);

/* Whether the controller among `owners` is of a kind whose watch is expected, but not current. */
bool owner_is_unsynced(const struct engine *engine, const owner_vec *owners);

/* ---- workload_slices.c ---- */

/* Finishes a slice that its job no longer has. Returns false for any other Workload. */
bool slice_edit_retirement(struct edit *edit);

/* Until the slice that it has replaced has finished, that one would get back what it gave up. */
bool slice_awaits_retirement(const struct workload_record *record);

/* Whether the next slice has quota only for what this one lacks. */
bool slice_is_built_on(const struct workload_record *record);

bool slice_plan_shrink(const struct engine *engine, const struct workload_record *record,
                       const struct job_report *report, struct write *write);

/* ---- job_event.c ---- */

/* Has a Normal Event such as "CreatedWorkload" posted on the job if the write succeeds. */
void job_event_on_workload(const struct engine *engine, const struct job_record *job,
                           const char *reason, struct write *write);

/* Plans a Warning Event as a write of its own, unless `told` is its digest. That is in `memo`. */
bool plan_warning(const struct engine *engine, const struct record *job, const char *reason,
                  const char *note, uint32_t told, struct write *write);

/* Tells the report's lead, once, what keeps its Workload from being made or updated. */
bool plan_job_warning(const struct engine *engine, const struct workload_record *record,
                      const struct job_report *report, const char *reason, const char *note,
                      struct write *write);

#endif
