/* The Workload that is made for a job. */
#include "group_member.h"
#include "internal.h"

#include <stdlib.h>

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

char *job_add_priority(const struct store *store, const struct job_report *report,
                       const char *pods_class, cJSON *spec)
{
    enum kind_id kind = report->priority_class ? KIND_WORKLOAD_PRIORITY_CLASS : KIND_PRIORITY_CLASS;
    const char *name = report->priority_class ? report->priority_class : report->pods_class;

    if (!name || !*name)
        name = pods_class;

    const struct api_priority_class *class =
        name ? store_object(store, kind, cluster_key(atom_find(name)))
             : default_priority_class(store);

    if (!class && name)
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

static const char *pods_priority_class(const cJSON *pod_sets)
{
    const cJSON *pod_set;

    cJSON_ArrayForEach (pod_set, pod_sets) {
        const char *name = json_get_string(json_at(pod_set, "template.spec"), "priorityClassName");
        if (name && *name)
            return name;
    }
    return NULL;
}

/* ---- Ownership ---- */

/* `others` are the owners that the Workload has already. */
static void mark_as_job(cJSON *metadata, const struct job_record *job, const owner_vec *others)
{
    const struct kind *kind = kind_of(job->record.kind);
    const struct object *object = job->record.object;
    cJSON *references = cJSON_AddArrayToObject(metadata, "ownerReferences");

    VEC_FOR_EACH (other, others)
        if (other->uid != object->uid)
            owner_append(references, other);
    owner_append(references,
                 &(struct owner){kind->api_version, kind->name, object->key.name, object->uid,
                                 kind->adapter || job->record.kind == KIND_QUEUED_POD});
    json_add_string(json_ensure_object(metadata, "labels"), JOB_UID_LABEL, object->uid);
}

/* A group outlives any one of its pods, so they do not own it. cohortd deletes it. */
static void mark_as_group(cJSON *metadata)
{
    json_add_string(json_ensure_object(metadata, "annotations"), GROUP_WORKLOAD_ANNOTATION, "true");
}

static bool is_group_pod(const struct job_record *job)
{
    return job->record.kind == KIND_QUEUED_POD && job_spec(job)->group;
}

/* A group's Workload that no one else owns is cohortd's to delete, which the finalizer shows. */
static bool lacks_group_finalizer(const struct api_workload *workload)
{
    return !workload->owners.count &&
           !atoms_contain(&workload->object.finalizers, IN_USE_FINALIZER);
}

bool job_must_adopt(const struct job_record *job)
{
    const struct api_workload *workload = workload_spec(job->workload);

    if (!job_spec(job)->prebuilt || !workload || workload->annex->origin)
        return false;
    if (is_group_pod(job))
        return !workload->annex->is_group || lacks_group_finalizer(workload);
    return !owners_controller(&workload->owners);
}

cJSON *job_adoption_patch(const struct job_record *job)
{
    const struct api_workload *workload = workload_spec(job->workload);
    cJSON *patch = cJSON_CreateObject(), *metadata = cJSON_AddObjectToObject(patch, "metadata");

    if (!is_group_pod(job)) {
        mark_as_job(metadata, job, &workload->owners);
        return patch;
    }
    mark_as_group(metadata);
    if (lacks_group_finalizer(workload))
        object_patch_finalizer(patch, &workload->object, IN_USE_FINALIZER, true);
    return patch;
}

cJSON *group_disown_patch(const struct api_workload *workload)
{
    cJSON *references = cJSON_CreateArray();

    VEC_FOR_EACH (owner, &workload->owners)
        if (owner_kind(owner) != KIND_QUEUED_POD)
            owner_append(references, owner);
    if (cJSON_GetArraySize(references) == (int)workload->owners.count) {
        cJSON_Delete(references);
        return NULL;
    }

    cJSON *patch = cJSON_CreateObject();
    cJSON_AddItemToObject(cJSON_AddObjectToObject(patch, "metadata"), "ownerReferences",
                          references);
    return patch;
}

/* ---- A new Workload ---- */

static void mark_as_component(cJSON *metadata, const struct job_record *group)
{
    const struct kind *kind = kind_of(KIND_LEADER_WORKER_SET);
    cJSON *annotations = json_ensure_object(metadata, "annotations");
    char *type = xasprintf("%s, Kind=%s", kind->api_version, kind->name);

    mark_as_job(metadata, group, &(owner_vec){0});
    json_add_string(annotations, KUEUE_NAME("job-owner-gvk"), type);
    json_add_string(annotations, KUEUE_NAME("job-owner-name"), group->record.object->key.name);
    json_add_string(annotations, GROUP_INDEX_ANNOTATION, job_annex(job_spec(group))->group_index);
    free(type);
}

static void mark_as_next_slice(cJSON *metadata, const struct workload_slices *slices)
{
    cJSON *annotations = json_ensure_object(metadata, "annotations");
    char *current = key_format(slices->current->record.key);

    json_add_string(annotations, FIRST_SLICE_ANNOTATION, slices->key.name);
    json_add_string(annotations, REPLACES_ANNOTATION, current);
    free(current);
}

static void add_metadata(const struct store *store, const struct job_report *report,
                         cJSON *metadata)
{
    const struct api_job *job = job_spec(report->lead);
    const struct job_record *set = report->is_group ? pod_current_stateful_set(report->lead) : NULL;

    json_add_string(metadata, "name",
                    report->next_slice ? report->next_slice->record.key.name : job->workload);
    if (report->next_slice || job_is_elastic(store, report->lead))
        json_add_string(json_ensure_object(metadata, "annotations"), ELASTIC_ANNOTATION, "true");
    if (report->next_slice)
        mark_as_next_slice(metadata, report->next_slice->slices);
    cJSON_AddItemToArray(cJSON_AddArrayToObject(metadata, "finalizers"),
                         cJSON_CreateString(IN_USE_FINALIZER));
    VEC_FOR_EACH (label, &job->object.labels)
        if (atoms_contain(&store->configuration->copied_labels, label->key) &&
            strcmp(label->key, JOB_UID_LABEL) != 0)
            json_add_string(json_ensure_object(metadata, "labels"), label->key, label->value);
    if (job->gated_by)
        json_add_string(json_ensure_object(metadata, "annotations"), GATED_BY_ANNOTATION,
                        job->gated_by);
    VEC_FOR_EACH (parameter, &job_annex(job)->provisioning_parameters)
        json_add_string(json_ensure_object(metadata, "annotations"), parameter->key,
                        parameter->value);
    if (!report->is_group)
        mark_as_job(metadata, report->lead, &(owner_vec){0});
    else
        mark_as_group(metadata);
    if (report->lead->record.kind == KIND_LEADER_WORKER_GROUP)
        mark_as_component(metadata, report->lead);

    /* A group that is named in the template keeps its name when its StatefulSet is made again. */
    if (set && job_spec(set)->parent)
        mark_as_job(metadata, set, &(owner_vec){0});
}

static char *add_spec(const struct store *store, const struct job_report *report, cJSON *spec)
{
    const struct api_job *job = job_spec(report->lead);

    if (!job->queue_name && !store->configuration->manages_unlabelled)
        return xstrdup("The label " QUEUE_LABEL " names no queue");
    if (job->max_execution && !parse_count(job->max_execution))
        return xstrdup("The label " MAX_EXECUTION_LABEL " must be a whole number above 0");
    json_add_string(spec, "queueName", job->queue_name);
    cJSON_AddItemToObject(spec, "podSets", cJSON_Duplicate(report->pod_sets, true));
    if (job->max_execution)
        json_add_int(spec, "maximumExecutionTimeSeconds", parse_count(job->max_execution));
    return job_add_priority(store, report, pods_priority_class(report->pod_sets), spec);
}

cJSON *job_make_workload(const struct store *store, const struct job_report *report, char **problem)
{
    cJSON *workload = cJSON_CreateObject();

    json_add_string(workload, "apiVersion", KUEUE_API_VERSION);
    json_add_string(workload, "kind", "Workload");
    add_metadata(store, report, cJSON_AddObjectToObject(workload, "metadata"));
    *problem = add_spec(store, report, cJSON_AddObjectToObject(workload, "spec"));
    if (!*problem)
        return workload;
    cJSON_Delete(workload);
    return NULL;
}

cJSON *job_workload_to_create(const struct store *store, const struct job_report *report,
                              char **problem)
{
    *problem = NULL;
    if (!report->lead || report->outcome)
        return NULL;
    if (job_spec(report->lead)->prebuilt)
        *problem = xasprintf("Waiting for the prebuilt Workload %s to exist",
                             job_spec(report->lead)->prebuilt);
    else
        *problem = xstrdup(report->problem);
    return report->pod_sets && !*problem ? job_make_workload(store, report, problem) : NULL;
}
