/* The writes to a Workload that follow from its job. */
#ifndef COHORTD_RECONCILE_OWNED_H
#define COHORTD_RECONCILE_OWNED_H

#include "cohortd/jobs.h"
#include "workload.h"

/* Creates, updates, deletes or lets go of the Workload. Returns false if none of that is due. */
bool owned_plan_object(const struct reconciler *reconciler, const struct workload_record *record,
                       const struct job_report *report, struct write *write);

/* Adds what the job has to say to a change of status. Returns true if that is all for this write.
 */
bool owned_edit_status(struct edit *edit, const struct job_report *report);

/* Repeats on the job the news of why its Workload waits. */
void owned_tell_job(struct edit *edit, const struct job_report *report);

void owned_written(struct reconciler *reconciler, struct workload_record *record,
                   const struct write *write, const struct kube_response *response);

#endif
