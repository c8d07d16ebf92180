/* Makes a Workload follow edits to its job. It keeps its place in the queue. */
#include "owned.h"

/* Each of these returns a patch, or NULL if none is due. Some set *problem instead. */

static cJSON *spec_patch(cJSON *spec)
{
    cJSON *patch = cJSON_CreateObject();

    cJSON_AddItemToObject(patch, "spec", spec);
    return patch;
}

/* So that a class which was written in v1beta1's words, or is no longer wanted, does not stay. */
static void replace_class(cJSON *spec)
{
    if (!json_get(spec, "priorityClassRef"))
        cJSON_AddNullToObject(spec, "priorityClassRef");
    cJSON_AddNullToObject(spec, "priorityClassName");
    cJSON_AddNullToObject(spec, "priorityClassSource");
}

static cJSON *prebuilt_patch(const struct api_workload *workload, const struct job_report *report)
{
    const struct api_job *job = job_spec(report->lead);

    if (report->differs || job->object.deleted || workload->annex->origin)
        return NULL;
    if (job_must_adopt(report->lead))
        return job_adoption_patch(report->lead);
    if (workload->has_admission || !job->queue_name || job->queue_name == workload->queue_name)
        return NULL;

    cJSON *spec = cJSON_CreateObject();
    json_add_string(spec, "queueName", job->queue_name);
    return spec_patch(spec);
}

static cJSON *request_patch(const struct store *store, const struct api_workload *workload,
                            const struct job_report *report, char **problem)
{
    const struct api_job *job = job_spec(report->lead);

    if (workload->has_admission || !report->pod_sets)
        return NULL;

    bool is_elastic = report->next_slice || job_is_elastic(store, report->lead);
    if (!(report->differs || is_elastic != workload_is_elastic(workload) ||
          job->gated_by != workload->annex->gated_by ||
          parse_count(job->max_execution) != workload->annex->max_execution_seconds))
        return NULL;

    cJSON *wanted = job_make_workload(store, report, problem);
    if (!wanted)
        return NULL;

    cJSON *spec = cJSON_DetachItemFromObject(wanted, "spec"), *patch = spec_patch(spec);
    replace_class(spec);
    if (!job->max_execution)
        cJSON_AddNullToObject(spec, "maximumExecutionTimeSeconds");
    json_set(json_ensure_object(json_ensure_object(patch, "metadata"), "annotations"),
             GATED_BY_ANNOTATION,
             job->gated_by ? cJSON_CreateString(job->gated_by) : cJSON_CreateNull());
    if (is_elastic != workload_is_elastic(workload))
        json_set(json_at(patch, "metadata.annotations"), ELASTIC_ANNOTATION,
                 is_elastic ? cJSON_CreateString("true") : cJSON_CreateNull());
    cJSON_Delete(wanted);
    return patch;
}

static atom pods_priority_class(const struct shape *shape)
{
    VEC_FOR_EACH (pod_set, &shape->pod_sets)
        if (pod_set->priority_class)
            return pod_set->priority_class;
    return NULL;
}

static cJSON *priority_patch(const struct store *store, const struct workload_record *record,
                             const struct job_report *report, char **problem)
{
    const struct api_workload *workload = workload_spec(record);
    bool has_label_class = workload_priority_kind(workload) == KIND_WORKLOAD_PRIORITY_CLASS;
    atom label_class = has_label_class ? workload->priority_class : NULL;

    if (label_class == report->priority_class)
        return NULL;

    cJSON *spec = cJSON_CreateObject();
    /* With quota, one WorkloadPriorityClass may replace another. Otherwise only the value moves. */
    bool keeps_class = workload->has_admission && !(label_class && report->priority_class);

    *problem = job_add_priority(store, report, pods_priority_class(record->core.shape), spec);
    if (*problem || (keeps_class && json_get_int(spec, "priority", 0) == workload->priority)) {
        cJSON_Delete(spec);
        return NULL;
    }
    if (keeps_class)
        cJSON_DeleteItemFromObjectCaseSensitive(spec, "priorityClassRef");
    else
        replace_class(spec);
    return spec_patch(spec);
}

bool owned_plan_update(const struct engine *engine, const struct workload_record *record,
                       const struct job_report *report, struct write *write)
{
    const struct api_workload *workload = workload_spec(record);
    char *problem = NULL;
    cJSON *patch;

    if (job_spec(report->lead)->prebuilt) {
        patch = prebuilt_patch(workload, report);
    } else {
        patch = request_patch(engine->store, workload, report, &problem);
        if (!patch && !problem)
            patch = priority_patch(engine->store, record, report, &problem);
        if (patch)
            job_event_on_workload(engine, report->lead, "UpdatedWorkload", write);
    }
    /* The garbage collector would take the Workload with the pods that an eviction deletes. */
    if (!patch && !problem && workload->annex->is_group && !workload->annex->origin &&
        atoms_contain(&workload->object.finalizers, IN_USE_FINALIZER))
        patch = group_disown_patch(workload);
    if (!patch) {
        bool planned = !record->eviction &&
                       plan_job_warning(engine, record, report, "Misconfigured", problem, write);

        free(problem);
        return planned;
    }
    write->flags = WROTE_UPDATE;
    return patch_plan(write, KIND_WORKLOAD, &workload->object, NULL, patch);
}
