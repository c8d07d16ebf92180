/* The webhook's decisions on pods. */
#include <inttypes.h>

#include "review.h"

/* ---- A new pod ---- */

/* Whether it is a pod of an admitted job, through something that need not have the queue label. */
static bool is_of_admitted_job(const struct subject *subject)
{
    const cJSON *metadata = json_get(subject->review->object, "metadata");
    const struct owner *owner = owners_controller(&subject->job->owners);
    struct key key = {subject->job->object.key.namespace,
                      atom_find(metadata_get(metadata, "annotations", WORKLOAD_ANNOTATION))};
    const struct workload_record *workload = store_find(subject->store, KIND_WORKLOAD, key);
    const struct job_record *lead = workload && workload->core.admitted ? lead_job(workload) : NULL;

    if (!lead || lead->record.kind == KIND_JOB)
        return false;
    if (!kind_adapter(lead->record.kind)->names_its_jobs)
        return owner || kind_adapter(lead->record.kind)->has_ownerless_pods;
    return owner && owner_kind(owner) == KIND_JOB &&
           starts_with(or_empty(owner->name), lead->record.key.name) &&
           owner->name[strlen(lead->record.key.name)] == '-';
}

/* A pod that has its node already cannot be gated. It is charged all the same. */
bool pod_needs_gate(const struct subject *subject)
{
    const struct owner *owner = owners_controller(&subject->job->owners);

    return !*or_empty(json_get_string(json_get(subject->review->object, "spec"), "nodeName")) &&
           !(owner && string_equal(owner->kind, "DaemonSet")) &&
           !store_owners_workload(subject->store, subject->job) && !is_of_admitted_job(subject);
}

static char *check_group(const struct api_job *pod)
{
    if (!pod->group)
        return pod->group_size && !pod->serving
                   ? xstrdup("a pod with " GROUP_SIZE_ANNOTATION " needs the label " GROUP_LABEL)
                   : NULL;
    if (pod->prebuilt && pod->prebuilt != pod->group)
        return xstrdup(PREBUILT_LABEL " and " GROUP_LABEL " must be the same");
    if (!parse_count(pod->group_size) && (pod->group_size || !pod->serving))
        return xstrdup("a pod in a group needs the annotation " GROUP_SIZE_ANNOTATION
                       ", with a whole number above 0");
    return check_object_name(GROUP_LABEL, pod->group, "Workload");
}

/* The owner of a pod whose template leaves its group open, as Kueue's templates do; or NULL. */
static const struct owner *grouping_owner(const struct api_job *pod)
{
    return !pod->group && string_equal(pod->parent, STATEFUL_SET_PARENT) ? pod_stateful_set(pod)
                                                                         : NULL;
}

static const struct api_job *find_stateful_set(const struct subject *subject,
                                               const struct owner *owner)
{
    const struct api_job *set =
        store_object(subject->store, KIND_STATEFUL_SET,
                     (struct key){subject->job->object.key.namespace, owner->name});
    return set && set->object.uid == owner->uid ? set : NULL;
}

static char *name_group(const struct subject *subject, const struct owner *owner)
{
    char *older = stateful_set_group(owner->name, NULL, NULL);
    struct key key = {subject->job->object.key.namespace, atom_find(older)};

    if (!subject->job->revision && store_object(subject->store, KIND_WORKLOAD, key))
        return older;
    free(older);
    return stateful_set_group(owner->name, owner->uid, subject->job->revision);
}

/* Marks the pod as Kueue would, so that either can take over. `set` is NULL if not known yet. */
static void join_stateful_set(const struct subject *subject, const struct owner *owner,
                              const struct api_job *set, cJSON *metadata)
{
    char *group = name_group(subject, owner);
    char *size = xasprintf("%" PRId64, set ? MAX(1, set->replicas) : 1);

    if (set && !subject->job->queue_name)
        metadata_set(metadata, "labels", QUEUE_LABEL, set->queue_name);
    if (set && set->priority_class)
        metadata_set(metadata, "labels", PRIORITY_LABEL, set->priority_class);
    metadata_set(metadata, "annotations", GROUP_LABEL, group);
    metadata_set(metadata, "annotations", PREBUILT_LABEL, group);
    metadata_set(metadata, "annotations", GROUP_SIZE_ANNOTATION, size);
    metadata_set(metadata, "annotations", GROUP_SERVING_ANNOTATION, "true");
    metadata_set(metadata, "annotations", GROUP_FAST_ANNOTATION, "true");
    metadata_set(metadata, "annotations", ROLE_ANNOTATION, "main");
    free(size);
    free(group);
}

static bool may_be_placed(const struct subject *subject, const cJSON *metadata)
{
    const struct local_queue_record *local =
        store_find(subject->store, KIND_LOCAL_QUEUE,
                   (struct key){subject->job->object.key.namespace,
                                atom_find(metadata_get(metadata, "labels", QUEUE_LABEL))});

    return topology_annotations_have_mode(json_get(metadata, "annotations")) ||
           (local && local->cluster_queue && local->cluster_queue->queue.topology_use);
}

/* cohortd needs only the first gate. Kueue, should it take over, could not add the second. */
static void put_gates(const struct subject *subject, const cJSON *metadata)
{
    cJSON *gates = copy_at(subject->review->object, "spec.schedulingGates", cJSON_CreateArray);
    int count = cJSON_GetArraySize(gates);

    if (!json_find_named(gates, ADMISSION_GATE))
        json_append_object(gates, ADMISSION_GATE);
    if (!json_find_named(gates, TOPOLOGY_GATE) && may_be_placed(subject, metadata))
        json_append_object(gates, TOPOLOGY_GATE);
    if (cJSON_GetArraySize(gates) > count)
        subject_put(subject, "/spec/schedulingGates", gates);
    else
        cJSON_Delete(gates);
}

/* An annotation can name the label in which the pod has its rank. */
static void copy_index_label(cJSON *metadata)
{
    const char *key =
        metadata_get(metadata, "annotations", KUEUE_NAME("pod-group-pod-index-label"));
    char *index = key ? xstrdup(metadata_get(metadata, "labels", key)) : NULL;

    if (index)
        metadata_set(metadata, "labels", GROUP_INDEX_LABEL, index);
    free(index);
}

static void hold_back(const struct subject *subject, cJSON *metadata)
{
    const cJSON *spec = json_get(subject->review->object, "spec");

    metadata_set(metadata, "labels", MANAGED_LABEL, "true");
    if (subject->job->group && !metadata_get(metadata, "annotations", ROLE_ANNOTATION))
        metadata_set(metadata, "annotations", ROLE_ANNOTATION, pod_role_hash(spec).text);
    copy_index_label(metadata);
    /* A copy of a running pod would bring these along. */
    metadata_set(metadata, "annotations", WORKLOAD_ANNOTATION, NULL);
    metadata_set(metadata, "annotations", WORKLOAD_UID_ANNOTATION, NULL);
    subject_put(subject, "/metadata/labels", copy_at(metadata, "labels", cJSON_CreateObject));
    subject_put(subject, "/metadata/annotations",
                copy_at(metadata, "annotations", cJSON_CreateObject));
    put_gates(subject, metadata);
}

static char *review_creation(const struct subject *subject)
{
    const struct api_job *pod = subject->job;
    const struct owner *owner = grouping_owner(pod);
    const struct api_job *set = owner ? find_stateful_set(subject, owner) : NULL;

    bool is_queued =
        pod_is_of_leader_worker_set(pod)
            ? configuration_queues(subject->store->configuration, KIND_LEADER_WORKER_SET)
            : subject_is_queued(subject) || (set && set->queue_name) ||
                  (owner && subject->store->configuration->manages_unlabelled);

    if (!is_queued || !pod_needs_gate(subject))
        return NULL;

    cJSON *metadata = copy_at(subject->review->object, "metadata", cJSON_CreateObject);
    if (owner)
        join_stateful_set(subject, owner, set, metadata);
    hold_back(subject, metadata);
    cJSON_Delete(metadata);

    char *errors[] = {subject_check_labels(subject), check_group(pod),
                      topology_annotations_check(
                          json_at(subject->review->object, "metadata.annotations"), INT32_MAX)};
    return first_error(errors, ARRAY_SIZE(errors));
}

/* ---- A change ---- */

static bool has_admission_gate(const cJSON *pod)
{
    return json_find_named(json_at(pod, "spec.schedulingGates"), ADMISSION_GATE) != NULL;
}

static char *review_update(const struct subject *subject)
{
    static const char *const fixed[][2] = {
        {"labels", MANAGED_LABEL},
        {"labels", GROUP_LABEL},
        {"labels", PREBUILT_LABEL},
        {"labels", POD_SET_LABEL},
        {"annotations", GROUP_LABEL},
        {"annotations", PREBUILT_LABEL},
        {"annotations", GROUP_SIZE_ANNOTATION},
        {"annotations", PARENT_ANNOTATION},
        {"annotations", ROLE_ANNOTATION},
        {"annotations", WORKLOAD_ANNOTATION},
        {"annotations", WORKLOAD_UID_ANNOTATION},
    };
    const struct api_job *pod = subject->job, *old = subject->old;
    const cJSON *metadata = json_get(subject->review->object, "metadata"),
                *old_metadata = json_get(subject->review->old_object, "metadata");

    if (!metadata_get(old_metadata, "labels", MANAGED_LABEL))
        return NULL;
    if (has_admission_gate(subject->review->old_object) &&
        !has_admission_gate(subject->review->object))
        return xstrdup("the gate " ADMISSION_GATE
                       " cannot be removed by hand: it goes when the pod's Workload is admitted");
    if (IS_NEW(subject, queue_name) && (!old->gated || !pod->queue_name || pod->group))
        return xstrdup(
            "a pod can move to another queue only while it waits, and only if it is in no group");
    if (IS_NEW(subject, max_execution) && !old->gated)
        return xstrdup("the label " MAX_EXECUTION_LABEL " cannot change while the pod is running");
    if (pod->group && IS_NEW(subject, retriable) && string_equal(old->retriable, "false"))
        return xstrdup(RETRIABLE_ANNOTATION " cannot change once it is false");
    for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
        if (!string_equal(metadata_get(metadata, fixed[i][0], fixed[i][1]),
                          metadata_get(old_metadata, fixed[i][0], fixed[i][1])))
            return xasprintf("%s cannot be changed on a queued pod", fixed[i][1]);
    return subject_check_labels(subject);
}

char *review_pod(const struct subject *subject)
{
    return subject->old ? review_update(subject) : review_creation(subject);
}
