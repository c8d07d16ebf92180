/* The Workload that is made for a job. */
#include "internal.h"

static const struct api_priority_class *default_priority_class(const struct store *store)
{
    const struct api_priority_class *lowest = NULL;

    TABLE_FOR_EACH (record, store, KIND_PRIORITY_CLASS, struct record) {
        const struct api_priority_class *class = (const struct api_priority_class *)record->object;
        if (class && class->is_default && (!lowest || class->value < lowest->value))
            lowest = class;
    }
    return lowest;
}

/* The job's label, else its pods' own class, else the cluster's default. */
static char *add_priority(const struct store *store, const struct job_report *report, cJSON *spec)
{
    const char *name = job_spec(report->lead)->priority_class;
    enum kind_id kind = name ? KIND_WORKLOAD_PRIORITY_CLASS : KIND_PRIORITY_CLASS;
    const cJSON *pod_set;

    cJSON_ArrayForEach (pod_set, report->pod_sets)
        name = name && *name
                   ? name
                   : json_get_string(json_at(pod_set, "template.spec"), "priorityClassName");

    const struct api_priority_class *class =
        name && *name ? store_object(store, kind, cluster_key(atom_find(name)))
                      : default_priority_class(store);
    if (!class && name && *name)
        return xasprintf("%s %s does not exist", kind_of(kind)->name, name);

    json_add_int(spec, "priority", class ? class->value : 0);
    if (class) {
        cJSON *reference = cJSON_AddObjectToObject(spec, "priorityClassRef");
        json_add_string(reference, "group",
                        kind == KIND_PRIORITY_CLASS ? "scheduling.k8s.io" : KUEUE_GROUP);
        json_add_string(reference, "kind", kind_of(kind)->name);
        json_add_string(reference, "name", class->object.key.name);
    }
    return NULL;
}

/* A group outlives any one of its pods, so it has no owner, and is deleted by cohortd alone. */
static void add_metadata(const struct job_report *report, cJSON *metadata)
{
    const struct api_job *job = job_spec(report->lead);
    const struct kind *kind = kind_of(report->lead->record.kind);

    json_add_string(metadata, "name", job->workload);
    cJSON_AddItemToArray(cJSON_AddArrayToObject(metadata, "finalizers"),
                         cJSON_CreateString(IN_USE_FINALIZER));
    if (job->gated_by)
        json_add_string(json_ensure_object(metadata, "annotations"), GATED_BY_ANNOTATION,
                        job->gated_by);
    if (report->is_group) {
        json_add_string(json_ensure_object(metadata, "annotations"), GROUP_WORKLOAD_ANNOTATION,
                        "true");
        return;
    }

    cJSON *owner = json_append_object(cJSON_AddArrayToObject(metadata, "ownerReferences"),
                                      job->object.key.name);
    json_add_string(owner, "apiVersion", kind->api_version);
    json_add_string(owner, "kind", kind->name);
    json_add_string(owner, "uid", job->object.uid);
    cJSON_AddTrueToObject(owner, "controller");
    json_add_string(json_ensure_object(metadata, "labels"), JOB_UID_LABEL, job->object.uid);
}

cJSON *job_make_workload(const struct store *store, const struct job_report *report, char **problem)
{
    const struct api_job *job = job_spec(report->lead);
    cJSON *workload = cJSON_CreateObject();

    json_add_string(workload, "apiVersion", KUEUE_API_VERSION);
    json_add_string(workload, "kind", "Workload");
    add_metadata(report, cJSON_AddObjectToObject(workload, "metadata"));

    cJSON *spec = cJSON_AddObjectToObject(workload, "spec");
    json_add_string(spec, "queueName", job->queue_name);
    cJSON_AddItemToObject(spec, "podSets", cJSON_Duplicate(report->pod_sets, true));
    if (job->max_execution)
        json_add_int(spec, "maximumExecutionTimeSeconds", parse_count(job->max_execution));

    *problem = job->max_execution && !parse_count(job->max_execution)
                   ? xstrdup("The label " MAX_EXECUTION_LABEL " must be a whole number above 0")
               : !job->queue_name ? xstrdup("The label " QUEUE_LABEL " names no queue")
                                  : add_priority(store, report, spec);
    if (!*problem)
        return workload;
    cJSON_Delete(workload);
    return NULL;
}
