/* Picks the code for a job's kind, and holds what all kinds share. */
#include "internal.h"

int job_compare(const struct job_record *a, const struct job_record *b)
{
    int order = COMPARE(a->record.object->created, b->record.object->created);
    return order ? order : key_compare(a->record.key, b->record.key);
}

const struct job_record *lead_job(const struct workload_record *workload)
{
    const struct job_record *lead = NULL;

    LIST_FOR_EACH (job, &workload->jobs, struct job_record, workload_link)
        if (adapter_for(job->record.kind) && !job->record.object->deleted &&
            (!lead || job_compare(job, lead) < 0))
            lead = job;
    return lead;
}

const char *why_not_running(const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);

    if (!spec)
        return "It has no Workload yet";
    if (spec->object.deleted)
        return "Its Workload was deleted";
    if (workload_is_finished(spec))
        return "Its Workload has finished";
    if (!spec->active)
        return "Its Workload is deactivated";

    const struct condition *evicted = conditions_find(&spec->object.conditions, "Evicted");
    if (evicted && evicted->status == TRUTH_TRUE)
        return evicted->message ? evicted->message : "Its Workload was evicted";
    return workload->core.admitted ? NULL : "Its Workload is not admitted";
}

struct job_report jobs_report(const struct workload_record *workload)
{
    const struct job_record *lead = lead_job(workload);
    return lead ? suspendable_report(workload, lead) : pods_report(workload);
}

void job_report_destroy(struct job_report *report)
{
    cJSON_Delete(report->pod_sets);
    cJSON_Delete(report->reclaimable);
    free(report->problem);
}

bool job_report_differs(const struct job_report *report, const struct api_workload *workload)
{
    return report->pod_sets && (job_spec(report->lead)->queue_name != workload->queue_name ||
                                !pod_sets_match(report->pod_sets, workload->pod_sets));
}

struct job_step job_next_step(const struct store *store, const struct job_record *job)
{
    if (job->workload && adapter_for(job->record.kind))
        return suspendable_step(store, job);
    return job->workload && job->record.kind == KIND_QUEUED_POD ? pod_step(store, job)
                                                                : (struct job_step){0};
}

bool job_may_need_step(const struct job_record *job)
{
    const struct api_job *spec = job_spec(job);

    if (job->record.kind != KIND_QUEUED_POD)
        return adapter_for(job->record.kind) != NULL;
    return spec->object.finalizers.count || spec->gated == !why_not_running(job->workload) ||
           pod_is_superseded(job);
}

cJSON *add_pod_set(cJSON *pod_sets, const char *name, int64_t count, const cJSON *metadata,
                   const cJSON *spec)
{
    static const char *const copied[] = {"labels", "annotations"};
    cJSON *pod_set = json_append_object(pod_sets, name);

    cJSON_AddNumberToObject(pod_set, "count", (double)count);
    cJSON *template = cJSON_AddObjectToObject(pod_set, "template");
    for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
        if (json_get(metadata, copied[i]))
            json_set(json_ensure_object(template, "metadata"), copied[i],
                     cJSON_Duplicate(json_get(metadata, copied[i]), true));
    cJSON_AddItemToObject(template, "spec",
                          spec ? cJSON_Duplicate(spec, true) : cJSON_CreateObject());
    return pod_set;
}

void add_reclaimable(struct job_report *report, const char *pod_set, int64_t count)
{
    if (count <= 0)
        return;
    if (!report->reclaimable)
        report->reclaimable = cJSON_CreateObject();
    cJSON_AddNumberToObject(report->reclaimable, pod_set, (double)count);
}
