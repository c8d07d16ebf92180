/* What holds for every kind of job. */
#include "internal.h"

/* With the write queue's backoff, so many take a few seconds. */
#define LASTING_REFUSALS 6

cJSON *entries_to_json(const label_vec *entries)
{
    cJSON *map = cJSON_CreateObject();

    VEC_FOR_EACH (entry, entries)
        json_add_string(map, entry->key, or_empty(entry->value));
    return map;
}

int job_compare(const struct job_record *a, const struct job_record *b)
{
    int order = COMPARE(a->record.object->created, b->record.object->created);
    return order ? order : key_compare(a->record.key, b->record.key);
}

const struct job_record *lead_job(const struct workload_record *workload)
{
    const struct job_record *lead = NULL;

    LIST_FOR_EACH (job, &workload->jobs, struct job_record, workload_link)
        if (kind_adapter(job->record.kind) && !job->record.object->deleted &&
            job_owns_workload(job) && (!lead || job_compare(job, lead) < 0))
            lead = job;
    return lead;
}

bool job_follows_parent(const struct job_record *job)
{
    const struct job_adapter *adapter = job->parent ? kind_adapter(job->parent->record.kind) : NULL;

    return adapter && string_equal(adapter->unfollowing_child, kind_of(job->record.kind)->name) &&
           job->parent->workload && job->parent->workload == job->owners_workload;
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

    const struct api_condition *evicted = conditions_find(&spec->object.conditions, "Evicted");
    if (evicted && evicted->status == TRUTH_TRUE)
        return evicted->message ? evicted->message : "Its Workload was evicted";
    return workload->core.admitted ? NULL : "Its Workload is not admitted";
}

bool job_is_refused(const struct job_record *job)
{
    return job->refusals.count >= LASTING_REFUSALS &&
           job->refusals.reserved_at == job->workload->core.reserved_at;
}

/* A server that refuses the fence would refuse the late write too. */
bool job_may_start_late(const struct job_record *job)
{
    return job->start_in_doubt && job->workload->core.admitted && !job_is_refused(job);
}

cJSON *fence_patch(const struct object *object)
{
    cJSON *patch = cJSON_CreateObject();

    json_add_string(json_ensure_object(json_ensure_object(patch, "metadata"), "annotations"),
                    FENCE_ANNOTATION, object->version);
    return patch;
}

struct job_step fence_step(const struct job_record *job)
{
    return (struct job_step){JOB_PATCH, .patch = fence_patch(job->record.object)};
}

cJSON *ungating_patch(const struct api_topology_pod *pod, const char *name)
{
    cJSON *patch = cJSON_CreateObject();
    cJSON *gates =
        cJSON_AddArrayToObject(cJSON_AddObjectToObject(patch, "spec"), "schedulingGates");

    VEC_FOR_EACH (gate, &pod->gates)
        if (!string_equal(gate->name, name))
            json_append_object(gates, gate->name);
    return patch;
}

struct job_step warning_step(const char *reason, char *note)
{
    return (struct job_step){JOB_WARN, .event = reason, .note = note};
}

struct job_step unusable_workload_step(const struct job_record *job)
{
    const struct api_workload *workload = workload_spec(job->workload);

    if (!job_owns_workload(job))
        return warning_step("WorkloadNameConflict",
                            xasprintf("Workload %s belongs to something else. Use another name, or "
                                      "wait until that Workload has gone",
                                      workload->object.key.name));
    if (job_spec(job)->prebuilt && workload && workload_is_finished(workload))
        return warning_step("Misconfigured", xasprintf("The prebuilt Workload %s has finished",
                                                       workload->object.key.name));
    return (struct job_step){0};
}

/* Whoever prebuilt a Workload need not repeat all that the job says. */
static bool prebuilt_differs(const struct job_report *report, const struct api_workload *workload)
{
    const struct api_job *job = job_spec(report->lead);
    /* The API server adds tolerations to a pod, and an admission adds them to a template. */
    bool has_own_tolerations = kind_adapter(report->lead->record.kind) && !workload->has_admission;

    if (job->max_execution &&
        parse_count(job->max_execution) != workload->annex->max_execution_seconds)
        return true;
    return !pod_sets_equivalent(report->pod_sets, workload->pod_sets,
                                has_own_tolerations ? MATCH_SIZE_AND_TOLERATIONS : MATCH_SIZE);
}

bool report_differs(const struct job_report *report)
{
    const struct api_workload *workload = workload_spec(report->lead->workload);

    if (!workload || !report->pod_sets)
        return false;
    if (job_spec(report->lead)->prebuilt)
        return prebuilt_differs(report, workload);

    /* A start adds to the annotations, and nothing that runs is stopped for their sake. */
    bool is_unstarted =
        !workload->has_admission || (kind_adapter(report->lead->record.kind) && report->halted);
    return job_spec(report->lead)->queue_name != workload->queue_name ||
           !pod_sets_equivalent(report->pod_sets, workload->pod_sets,
                                is_unstarted ? MATCH_ALL_AND_TOPOLOGY : MATCH_ALL);
}

void add_reclaimable(struct job_report *report, const char *pod_set, int64_t count)
{
    if (count <= 0)
        return;
    if (!report->reclaimable)
        report->reclaimable = cJSON_CreateObject();
    cJSON_AddNumberToObject(report->reclaimable, pod_set, (double)count);
}
