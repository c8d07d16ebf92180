/* The decisions of the admission webhook. cohortd's own writes never come here. */
#include "internal.h"

#define GROUP_NAME_PREFIX_MAX 40
#define OBJECT_NAME_MAX 253

/* An object under review, decoded. */
struct subject {
    const struct store *store;
    const struct review *review;
    const struct api_job *job, *old; /* `old` is NULL on creation. */
};

/* Takes over `value`. */
static void put(const struct subject *subject, const char *pointer, cJSON *value)
{
    cJSON *operation = json_append_object(subject->review->patch, NULL);

    json_add_string(operation, "op", "add");
    json_add_string(operation, "path", pointer);
    cJSON_AddItemToObject(operation, "value", value);
}

static cJSON *copy_at(const cJSON *object, const char *path, cJSON *(*otherwise)(void))
{
    const cJSON *value = json_at(object, path);
    return value && !cJSON_IsNull(value) ? cJSON_Duplicate(value, true) : otherwise();
}

/* With NULL, takes the entry out. */
static void set_entry(cJSON *metadata, const char *map, const char *key, const char *value)
{
    if (value)
        json_set(json_ensure_object(metadata, map), key, cJSON_CreateString(value));
    else
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(metadata, map), key);
}

static bool entry_changes(const struct subject *subject, const char *map, const char *key)
{
    return !string_equal(
        json_get_string(json_get(json_get(subject->review->object, "metadata"), map), key),
        json_get_string(json_get(json_get(subject->review->old_object, "metadata"), map), key));
}

static char *check_counts(const struct api_job *job)
{
    if (job->max_execution && !parse_count(job->max_execution))
        return xstrdup("the label " MAX_EXECUTION_LABEL " must be a whole number above 0");
    if (job->min_parallelism && !parse_count(job->min_parallelism))
        return xstrdup(
            "the annotation " KUEUE_NAME("job-min-parallelism") " must be a whole number above 0");
    return NULL;
}

/* ---- Kinds that can be suspended ---- */

static bool is_suspended(const struct adapter *adapter, const cJSON *object)
{
    return cJSON_IsTrue(json_at(json_get(object, "spec"), adapter->suspend));
}

static bool goes_to_workers(const struct subject *subject)
{
    const struct local_queue_record *local =
        store_find(subject->store, KIND_LOCAL_QUEUE,
                   (struct key){subject->job->object.key.namespace, subject->job->queue_name});
    const struct api_cluster_queue *queue =
        local && local->cluster_queue ? local->cluster_queue->queue.spec : NULL;

    if (queue)
        VEC_FOR_EACH (rule, &queue->checks)
            if (store_multikueue_check(subject->store, rule->name))
                return true;
    return false;
}

/* Keeps the job's own controller here from running it. The field cannot be set later. */
static void hand_to_multikueue(const struct subject *subject, const struct adapter *adapter)
{
    const char *manager = json_get_string(json_get(subject->review->object, "spec"), "managedBy");

    if ((!manager || strcmp(manager, adapter->own_manager) == 0) && goes_to_workers(subject))
        put(subject, "/spec/managedBy", cJSON_CreateString(MULTIKUEUE_CONTROLLER));
}

static char *review_running(const struct subject *subject, const struct adapter *adapter)
{
    const cJSON *spec = json_get(subject->review->object, "spec"),
                *old_spec = json_get(subject->review->old_object, "spec");

    if (subject->job->queue_name != subject->old->queue_name ||
        subject->job->prebuilt != subject->old->prebuilt)
        return xstrdup("a job that is running cannot join, leave or change its queue");
    if (subject->old->min_parallelism && adapter->can_shrink &&
        (subject->job->min_parallelism != subject->old->min_parallelism ||
         json_get_int(spec, adapter->parallelism, 1) !=
             json_get_int(old_spec, adapter->parallelism, 1)))
        return xstrdup("a running job that takes partial admission cannot change its parallelism");
    return NULL;
}

static char *review_suspendable(const struct subject *subject, const struct adapter *adapter)
{
    const cJSON *object = subject->review->object, *old = subject->review->old_object;

    if (store_queues_owner(subject->store, subject->job) ||
        (old && adapter_ending(adapter, json_get(old, "status"))))
        return NULL;
    if (old && !is_suspended(adapter, old))
        return review_running(subject, adapter);
    if (!subject->job->queue_name)
        return NULL;
    if (old && !is_suspended(adapter, object))
        return xstrdup(
            "a queued job cannot be unsuspended by hand: it starts when its Workload is admitted");

    if (!old && !is_suspended(adapter, object)) {
        char *pointer = xasprintf("/spec/%s", adapter->suspend);

        for (char *dot; (dot = strchr(pointer, '.'));)
            *dot = '/';
        put(subject, pointer, cJSON_CreateTrue());
        free(pointer);
    }
    if (!old)
        hand_to_multikueue(subject, adapter);
    return check_counts(subject->job);
}

/* ---- Pods ---- */

/* Whether the pod is one of a job that was admitted. Its owner may not be in the store yet. */
static bool joins_admitted_workload(const struct subject *subject)
{
    const char *name = json_get_string(json_at(subject->review->object, "metadata.annotations"),
                                       WORKLOAD_ANNOTATION);
    const struct workload_record *workload =
        store_find(subject->store, KIND_WORKLOAD,
                   (struct key){subject->job->object.key.namespace, atom_find(name)});

    return owners_controller(&subject->job->owners) && workload && lead_job(workload);
}

static bool is_object_name(const char *name)
{
    if (strlen(name) > OBJECT_NAME_MAX)
        return false;
    for (;; name++) {
        size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");

        if (!size || name[0] == '-' || name[size - 1] == '-')
            return false;
        name += size;
        if (*name != '.')
            return !*name;
    }
}

static char *check_group(const struct api_job *pod)
{
    if (!pod->group)
        return pod->group_size && !pod->serving
                   ? xstrdup("a pod with " GROUP_SIZE_ANNOTATION " needs the label " GROUP_LABEL)
                   : NULL;
    if (!is_object_name(pod->group))
        return xstrdup(GROUP_LABEL " names a Workload, so it must be a DNS name: lower-case "
                                   "letters and digits, with - or . between them");
    if (!parse_count(pod->group_size) && !pod->serving)
        return xstrdup("a pod in a group needs the annotation " GROUP_SIZE_ANNOTATION
                       ", with a whole number above 0");
    return NULL;
}

static char *gate_pod(const struct subject *subject)
{
    const struct api_job *pod = subject->job;
    const struct owner *owner = owners_controller(&pod->owners);
    const cJSON *object = subject->review->object, *spec = json_get(object, "spec");

    /* A pod that has its node already cannot be gated. It is charged all the same. */
    if (!pod->queue_name || *or_empty(json_get_string(spec, "nodeName")) ||
        (owner && string_equal(owner->kind, "DaemonSet")) ||
        store_queues_owner(subject->store, pod) || joins_admitted_workload(subject))
        return NULL;

    cJSON *metadata = copy_at(object, "metadata", cJSON_CreateObject);
    set_entry(metadata, "labels", MANAGED_LABEL, "true");
    set_entry(metadata, "annotations", ROLE_ANNOTATION,
              pod->group ? pod_spec_role(spec).text : NULL);
    /* A copy of a running pod would bring these along. */
    set_entry(metadata, "annotations", WORKLOAD_ANNOTATION, NULL);
    set_entry(metadata, "annotations", WORKLOAD_UID_ANNOTATION, NULL);
    put(subject, "/metadata/labels", copy_at(metadata, "labels", cJSON_CreateObject));
    put(subject, "/metadata/annotations", copy_at(metadata, "annotations", cJSON_CreateObject));
    cJSON_Delete(metadata);

    if (!pod->gated) {
        cJSON *gates = copy_at(spec, "schedulingGates", cJSON_CreateArray);
        json_append_object(gates, ADMISSION_GATE);
        put(subject, "/spec/schedulingGates", gates);
    }

    char *error = check_counts(pod);
    return error ? error : check_group(pod);
}

static char *review_pod_update(const struct subject *subject)
{
    static const char *const fixed[][2] = {
        {"labels", MANAGED_LABEL},
        {"labels", GROUP_LABEL},
        {"labels", PREBUILT_LABEL},
        {"labels", POD_SET_LABEL},
        {"annotations", GROUP_LABEL},
        {"annotations", PREBUILT_LABEL},
        {"annotations", GROUP_SIZE_ANNOTATION},
        {"annotations", ROLE_ANNOTATION},
        {"annotations", WORKLOAD_ANNOTATION},
        {"annotations", WORKLOAD_UID_ANNOTATION},
    };
    const struct api_job *pod = subject->job, *old = subject->old;

    if (!json_get(json_at(subject->review->old_object, "metadata.labels"), MANAGED_LABEL))
        return NULL;
    if (old->gated && !pod->gated)
        return xstrdup("the gate " ADMISSION_GATE
                       " cannot be removed by hand: it goes when the pod's Workload is admitted");
    if (pod->queue_name != old->queue_name && (!old->gated || !pod->queue_name || pod->group))
        return xstrdup(
            "a pod can move to another queue only while it waits, and only if it is in no group");
    for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
        if (entry_changes(subject, fixed[i][0], fixed[i][1]))
            return xasprintf("%s cannot be changed on a queued pod", fixed[i][1]);
    return NULL;
}

/* ---- Deployments and StatefulSets ---- */

/* Pods that need other quota or other nodes form a new group. A new image alone does not. */
static void make_group(const struct subject *subject, cJSON *metadata)
{
    const struct api_job *set = subject->job;
    cJSON *inputs = cJSON_CreateArray();
    char *name = NULL;

    if (set->queue_name) {
        const char *parts[] = {
            or_empty(set->object.key.name), set->queue_name,
            pod_spec_role(json_at(subject->review->object, "spec.template.spec")).text};
        /* A generated name is not known yet, so the selector tells such sets apart. */
        cJSON_AddItemToArray(inputs,
                             copy_at(subject->review->object, "spec.selector", cJSON_CreateObject));
        cJSON_AddItemToArray(inputs, cJSON_CreateStringArray(parts, ARRAY_SIZE(parts)));
        name = xasprintf("statefulset-%.*s-%08x",
                         (int)MIN(strcspn(parts[0], "."), GROUP_NAME_PREFIX_MAX), parts[0],
                         (unsigned)json_digest(inputs));
    }
    set_entry(metadata, "labels", GROUP_LABEL, name);
    set_entry(metadata, "annotations", GROUP_FAST_ANNOTATION, name ? "true" : NULL);
    set_entry(metadata, "annotations", GROUP_SERVING_ANNOTATION, name ? "true" : NULL);
    cJSON_Delete(inputs);
    free(name);
}

static char *review_replicated(const struct subject *subject)
{
    const struct api_job *job = subject->job, *old = subject->old;
    const cJSON *template = json_at(subject->review->object, "spec.template");

    if (!cJSON_IsObject(template) || (!job->queue_name && (!old || !old->queue_name)))
        return NULL;

    cJSON *metadata = copy_at(template, "metadata", cJSON_CreateObject);
    set_entry(metadata, "labels", QUEUE_LABEL, job->queue_name);
    if (job->priority_class || (old && old->priority_class))
        set_entry(metadata, "labels", PRIORITY_LABEL, job->priority_class);
    if (subject->review->kind == KIND_STATEFUL_SET)
        make_group(subject, metadata);
    put(subject, "/spec/template/metadata", metadata);
    return NULL;
}

static char *review_subject(const struct subject *subject)
{
    enum kind_id kind = subject->review->kind;

    if (adapter_for(kind))
        return review_suspendable(subject, adapter_for(kind));
    if (kind == KIND_QUEUED_POD)
        return subject->old ? review_pod_update(subject) : gate_pod(subject);
    return review_replicated(subject);
}

static struct object *decode(const struct kind *kind, const cJSON *json)
{
    if (!json)
        return NULL;

    char *text = json_print(json);
    struct object *object = object_decode(kind, span_of(text));
    free(text);
    return object;
}

char *job_review(const struct store *store, const struct review *review)
{
    const struct kind *kind = kind_of(review->kind);
    struct object *object = decode(kind, review->object), *old = decode(kind, review->old_object);
    struct subject subject = {store, review, (struct api_job *)object, (struct api_job *)old};
    char *refusal = !object                 ? xstrdup("the request has no object")
                    : object->error && !old ? xstrdup(object->error)
                                            : review_subject(&subject);

    object_free(kind, object);
    object_free(kind, old);
    return refusal;
}
