/* Starts and stops pods. A pod waits behind a scheduling gate, and only deleting it stops it. */
#include "group_member.h"
#include "internal.h"
#include "template.h"

#define KUEUE_POD_FINALIZER MANAGED_LABEL

/* ---- Starting ---- */

/* Sets *patch unless it fails. */
static struct start_failure plan_start(const struct store *store, const struct job_record *record,
                                       const struct pod_set_assignment *place, atom domain,
                                       cJSON **patch)
{
    const struct api_job *pod = job_spec(record);
    const struct api_workload *workload = workload_spec(record->workload);
    cJSON *before = cJSON_CreateObject(), *metadata = cJSON_AddObjectToObject(before, "metadata");

    json_set(metadata, "labels", entries_to_json(&pod->object.labels));
    json_set(metadata, "annotations", entries_to_json(&pod->annotations));
    cJSON_AddItemToObject(before, "spec", json_parse(span_of(pod->spec)));

    cJSON *after = cJSON_Duplicate(before, true),
          *annotations = json_at(after, "metadata.annotations");
    struct start_failure failure = template_start(store, workload, place, after, NULL);

    template_ungate(after);
    if (domain)
        domain_to_selector(&place->topology.levels, domain,
                           json_ensure_object(json_get(after, "spec"), "nodeSelector"));
    json_set(annotations, WORKLOAD_UID_ANNOTATION, cJSON_CreateString(workload->object.uid));
    if (pod->group)
        json_set(annotations, ROLE_ANNOTATION, cJSON_CreateString(place->name));
    cJSON_DeleteItemFromObjectCaseSensitive(annotations, FENCE_ANNOTATION);
    *patch = failure.message ? NULL : json_merge_diff(before, after);
    cJSON_Delete(before);
    cJSON_Delete(after);
    return failure;
}

struct start_failure pod_start_failure(const struct store *store, const struct job_record *pod)
{
    cJSON *patch;
    struct start_failure failure = plan_start(store, pod, pod_find_place(pod), NULL, &patch);

    cJSON_Delete(patch);
    return failure;
}

static struct job_step ungate(const struct store *store, const struct job_record *pod,
                              const struct pod_set_assignment *place)
{
    struct job_step found = {0};

    if (place->topology.levels.count) {
        found = pod_find_domain(store, pod->workload, place, &pod->record);
        if (!found.domain)
            return found;
    }

    cJSON *patch;
    struct start_failure failure = plan_start(store, pod, place, found.domain, &patch);
    if (failure.message)
        return warning_step("FailedToStart", failure.message);
    return (struct job_step){
        JOB_PATCH,
        patch,
        "Started",
        xasprintf("Admitted by ClusterQueue %s", pod->workload->admission->cluster_queue),
        .starts = true,
        .domain = found.domain};
}

/* Rather than stop a whole service to admit it at a larger size. */
static struct job_step leave_group(const struct api_job *pod)
{
    static const char *const marks[] = {GROUP_LABEL, PREBUILT_LABEL, GROUP_SIZE_ANNOTATION,
                                        GROUP_SERVING_ANNOTATION, GROUP_FAST_ANNOTATION};
    cJSON *patch = cJSON_CreateObject(), *metadata = cJSON_AddObjectToObject(patch, "metadata");

    for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
        cJSON_AddNullToObject(json_ensure_object(metadata, "labels"), marks[i]);
        cJSON_AddNullToObject(json_ensure_object(metadata, "annotations"), marks[i]);
    }
    return (struct job_step){JOB_PATCH, patch, "QueuedAlone",
                             .note = xasprintf("Group %s has no place for this pod", pod->group)};
}

static struct job_step refuse_place(const struct job_record *pod)
{
    const char *group = job_spec(pod)->group;

    if (!pod_set_of(pod))
        return warning_step("ExcessPod", xasprintf("Group %s was admitted with no pod set for this "
                                                   "pod's requests and node constraints",
                                                   group));
    return warning_step(
        "ExcessPod",
        xasprintf("Group %s has all its pods. This one starts if another goes", group));
}

static bool matches_workload(const struct job_record *pod)
{
    struct job_report report = group_report(pod->workload);
    bool matches = report.lead == pod && !report.differs;

    job_report_destroy(&report);
    return matches;
}

static struct job_step admitted_step(const struct store *store, const struct job_record *pod)
{
    if (pod_is_of_leader_worker_set(job_spec(pod)) &&
        workload_spec(pod->workload)->annex->cluster_name)
        return (struct job_step){0};
    if (job_must_adopt(pod) || (!job_spec(pod)->group && !matches_workload(pod)))
        return job_may_start_late(pod) ? fence_step(pod) : (struct job_step){0};

    const struct pod_set_assignment *place = pod_find_place(pod);
    if (place)
        return ungate(store, pod, place);
    if (!job_spec(pod)->group)
        return (struct job_step){0};
    return pod_serves_stateful_set(pod) ? leave_group(job_spec(pod)) : refuse_place(pod);
}

/* ---- Pods of StatefulSets that wait in vain ---- */

static int64_t ordinal_of(const struct api_job *pod)
{
    const char *dash = strrchr(pod->object.key.name, '-');
    return dash ? parse_count(dash + 1) : 0;
}

/* A StatefulSet waits for a pod to be ready before it replaces it, which may be never. */
static bool is_superseded(const struct job_record *pod)
{
    if (!pod_is_outdated(pod))
        return false;

    /* Any other pod might come back as it was, over and over. */
    const struct api_job *set = job_spec(pod->parent);
    cJSON *strategy = json_parse(span_of(or_empty(set->spec)));
    int64_t partition = json_get_int(json_get(strategy, "rollingUpdate"), "partition", INT64_MAX);

    cJSON_Delete(strategy);
    return ordinal_of(job_spec(pod)) - MAX(0, set->first_ordinal) >= partition;
}

static bool has_running_pods(const struct workload_record *workload)
{
    OWN_JOBS_FOR_EACH (pod, workload)
        if (pod_is_active(pod) && !job_spec(pod)->gated)
            return true;
    return false;
}

static bool group_cannot_form(const struct job_record *pod)
{
    if (pod->workload->record.exists)
        return false;
    return pod_is_outdated(pod) ||
           (pod_current_stateful_set(pod) && has_running_pods(pod->workload));
}

/* For a pod that was gated while its StatefulSet named no queue. */
static struct job_step take_queue(const struct api_job *set)
{
    cJSON *patch = cJSON_CreateObject();

    json_add_string(json_ensure_object(json_ensure_object(patch, "metadata"), "labels"),
                    QUEUE_LABEL, set->queue_name);
    return (struct job_step){JOB_PATCH, .patch = patch};
}

/* ---- Stopping ---- */

/* The reason that Kueue gives. */
static char *termination_reason(const struct api_workload *workload)
{
    if (!workload || workload->object.deleted)
        return xstrdup("WorkloadDeleted");

    const struct api_condition *evicted = conditions_find(&workload->object.conditions, "Evicted");
    if (evicted && evicted->status == TRUTH_TRUE)
        return xasprintf("WorkloadEvictedDueTo%s", or_empty(evicted->reason));
    return xstrdup(workload->active ? "NotAdmitted" : "WorkloadEvictedDueToDeactivated");
}

static struct job_step stop(const struct store *store, const struct job_record *pod,
                            const char *why)
{
    if (conditions_hold(&pod->record.object->conditions, "TerminationTarget"))
        return (struct job_step){JOB_DELETE, .event = "Stopped", .note = xstrdup(why)};

    char *reason = termination_reason(workload_spec(pod->workload));
    cJSON *patch = cJSON_CreateObject();
    cJSON *condition = json_append_object(
        cJSON_AddArrayToObject(cJSON_AddObjectToObject(patch, "status"), "conditions"), NULL);

    json_add_string(condition, "type", "TerminationTarget");
    json_add_string(condition, "status", "True");
    json_add_string(condition, "reason", reason);
    json_add_string(condition, "message", why);
    json_add_time(condition, "lastTransitionTime", store->now);
    free(reason);
    return (struct job_step){JOB_PATCH_STATUS, .patch = patch};
}

/* Deleting cannot be undone, so it takes a Workload that says so, not just a missing one. */
static bool must_stop(const struct job_record *pod)
{
    const struct api_workload *workload = workload_spec(pod->workload);

    /* A manager takes one group of a LeaderWorkerSet back by deleting its Workload. */
    if (!workload)
        return pod_is_of_leader_worker_set(job_spec(pod)) && pod->parent &&
               pod->parent->record.exists && job_spec(pod->parent)->origin;
    if (!why_not_running(pod->workload) || !job_owns_workload(pod) || !pod_is_of_this_run(pod))
        return false;
    if (!workload_is_finished(workload))
        return true;

    const char *reason = conditions_find(&workload->object.conditions, "Finished")->reason;
    return string_equal(reason, "FailedToStart") || string_equal(reason, "OutOfSync");
}

/* cohortd puts no finalizer on pods, but may inherit Kueue's. */
static struct job_step drop_finalizer(const struct api_job *pod)
{
    cJSON *patch = cJSON_CreateObject();

    object_patch_finalizer(patch, &pod->object, KUEUE_POD_FINALIZER, false);
    return (struct job_step){JOB_PATCH, .patch = patch};
}

struct job_step pod_step(const struct store *store, const struct job_record *record)
{
    const struct api_job *pod = job_spec(record);
    const char *why = why_not_running(record->workload);

    if (atoms_contain(&pod->object.finalizers, KUEUE_POD_FINALIZER))
        return drop_finalizer(pod);
    if (!pod_is_active(record))
        return (struct job_step){0};
    if (!pod->gated)
        return must_stop(record) ? stop(store, record, why) : (struct job_step){0};
    if (!pod->group && pod_is_of_leader_worker_set(pod))
        return leader_worker_join(record);
    if (!pod->queue_name && pod_current_stateful_set(record) &&
        job_spec(record->parent)->queue_name)
        return take_queue(job_spec(record->parent));
    if (is_superseded(record))
        return (struct job_step){JOB_DELETE, .event = "Superseded",
                                 .note = xstrdup("Its StatefulSet has a new queue or new needs")};
    if (!job_owns_workload(record))
        return unusable_workload_step(record);
    if (!why)
        return admitted_step(store, record);
    if (job_may_start_late(record))
        return fence_step(record);
    return group_cannot_form(record) ? leave_group(pod) : unusable_workload_step(record);
}

bool pod_may_need_step(const struct job_record *record)
{
    const struct api_job *pod = job_spec(record);

    if (pod->object.finalizers.count)
        return true;
    if (!pod->gated)
        return why_not_running(record->workload) != NULL;
    return record->workload->core.admitted || pod->prebuilt || pod_is_serving(pod) ||
           pod_is_of_leader_worker_set(pod) || !job_owns_workload(record);
}

const struct job_record *job_stalled_rollout(const struct job_record *record)
{
    if (record->record.kind != KIND_QUEUED_POD || !record->parent)
        return NULL;

    const struct api_job *pod = job_spec(record);
    LIST_FOR_EACH (other, &record->parent->children, struct job_record, sibling) {
        const struct api_job *sibling = job_spec(other);
        bool is_older_revision = sibling->template_hash != pod->template_hash ||
                                 (sibling->group && pod->group && sibling->group != pod->group);

        if (is_older_revision && pod_is_active(other) && !sibling->gated)
            return record->parent->record.exists ? record->parent : record;
    }
    return NULL;
}
