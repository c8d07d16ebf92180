/* Picks the code for a job's kind. */
#include "internal.h"

struct job_report jobs_report(const struct workload_record *workload)
{
    const struct job_record *lead = lead_job(workload);
    if (lead)
        return suspendable_report(lead);
    return is_of_leader_worker_set(workload) ? leader_worker_report(workload)
                                             : group_report(workload);
}

void job_report_destroy(struct job_report *report)
{
    cJSON_Delete(report->pod_sets);
    cJSON_Delete(report->reclaimable);
    free(report->problem);
    free(report->pods_class);
    free(report->incomplete);
}

struct start_failure job_start_failure(const struct store *store, const struct job_report *report)
{
    const struct job_record *job = report->unstarted;

    if (!job)
        return (struct start_failure){0};
    if (report->halted && job_is_refused(job))
        return (struct start_failure){
            .message = xasprintf("The API server refuses to start it: %s", job->refusals.error)};
    return kind_adapter(job->record.kind) ? suspendable_start_failure(store, job)
                                          : pod_start_failure(store, job);
}

struct job_step job_next_step(const struct store *store, const struct job_record *job)
{
    if (!job_linked_workload(job) || kind_is_external(job->record.kind))
        return (struct job_step){0};
    if (kind_adapter(job->record.kind))
        return suspendable_step(store, job);
    return job->record.kind == KIND_QUEUED_POD ? pod_step(store, job) : (struct job_step){0};
}

bool job_may_need_step(const struct job_record *job)
{
    if (job->record.kind == KIND_QUEUED_POD)
        return pod_may_need_step(job);
    return kind_adapter(job->record.kind) &&
           (job->workload || !job->owners_workload->core.admitted ||
            kind_is_external(job->record.kind) || job_follows_parent(job));
}

bool job_is_suspended(const struct job_record *job)
{
    const struct job_adapter *adapter = kind_adapter(job->record.kind);

    return adapter && !adapter->is_external &&
           job_spec_has(job_spec(job), adapter->suspend, "true");
}
