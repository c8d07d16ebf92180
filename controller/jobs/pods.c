/* Pods, alone and in groups. A pod waits behind a scheduling gate, and can only be stopped by
 * deleting it. A StatefulSet's pods are a group that never finishes, and whose size is its own. */
#include <inttypes.h>

#include "internal.h"

#define KUEUE_POD_FINALIZER MANAGED_LABEL

typedef VEC(const struct job_record *) pod_vec;

/* The pods of one Workload. */
struct census {
    const struct job_record *lead, *stateful_set;
    pod_vec active; /* Neither finished nor deleted; oldest first. */
    size_t present, running, ready, succeeded, failed;
    bool has_fatal_failure;
};

/* One that exits with 0 because it is being deleted has not done its work. */
static bool has_succeeded(const struct api_job *pod)
{
    return string_equal(pod->phase, "Succeeded") && !pod->object.deleted;
}

static bool has_ended(const struct api_job *pod)
{
    return string_equal(pod->phase, "Succeeded") || string_equal(pod->phase, "Failed");
}

static bool is_active(const struct job_record *record)
{
    return record->record.kind == KIND_QUEUED_POD && !record->record.object->deleted &&
           !has_ended(job_spec(record));
}

static bool is_serving(const struct api_job *pod)
{
    return pod->group && string_equal(pod->serving, "true");
}

/* A group's name may be used again while pods of its last run are still there. */
static bool is_of_this_run(const struct api_job *pod, const struct workload_record *workload)
{
    return !pod->workload_uid ||
           (workload->record.exists && pod->workload_uid == workload->record.object->uid);
}

static const char *role_of(const struct api_job *pod)
{
    return pod->group && !is_serving(pod) ? or_empty(pod->role) : "main";
}

static int oldest_first(const void *a, const void *b)
{
    return job_compare(*(const struct job_record *const *)a, *(const struct job_record *const *)b);
}

static struct census take_census(const struct workload_record *workload)
{
    struct census census = {0};

    LIST_FOR_EACH (record, &workload->jobs, struct job_record, workload_link) {
        const struct api_job *pod = job_spec(record);

        if (record->record.kind == KIND_STATEFUL_SET && !pod->object.deleted)
            census.stateful_set = record;
        if (record->record.kind != KIND_QUEUED_POD)
            continue;
        if (!census.lead || job_compare(record, census.lead) < 0)
            census.lead = record;
        census.present += !pod->object.deleted;
        if (is_active(record)) {
            VEC_PUSH(&census.active, record);
            census.running += !pod->gated;
            census.ready += conditions_hold(&pod->object.conditions, "Ready");
        } else if (has_ended(pod) && is_of_this_run(pod, workload)) {
            census.succeeded += has_succeeded(pod);
            census.failed += !has_succeeded(pod);
            census.has_fatal_failure |= !pod->group || string_equal(pod->retriable, "false");
        }
    }
    VEC_SORT(&census.active, oldest_first);
    if (census.active.count)
        census.lead = census.active.items[0];
    return census;
}

/* How many pods there should be. 0 if the pods do not say. */
static int64_t size_of(const struct census *census)
{
    if (census->stateful_set)
        return job_spec(census->stateful_set)->replicas;
    return job_spec(census->lead)->group ? parse_count(job_spec(census->lead)->group_size) : 1;
}

static char *check_group(const struct census *census)
{
    const struct api_job *lead = job_spec(census->lead);

    if (!size_of(census) && !is_serving(lead))
        return xstrdup("The annotation " GROUP_SIZE_ANNOTATION " must be a whole number above 0");
    VEC_FOR_EACH (record, &census->active) {
        const struct api_job *pod = job_spec(*record);

        if (pod->queue_name != lead->queue_name || pod->group_size != lead->group_size)
            return xasprintf("Pods %s and %s are in one group, but differ in their queue or "
                             "in " GROUP_SIZE_ANNOTATION,
                             lead->object.key.name, pod->object.key.name);
    }
    return NULL;
}

static void add_to_role(cJSON *pod_sets, const struct api_job *pod, int64_t count)
{
    cJSON *pod_set = json_find_named(pod_sets, role_of(pod));

    if (pod_set) {
        json_set(pod_set, "count",
                 cJSON_CreateNumber((double)(json_get_int(pod_set, "count", 0) + count)));
        return;
    }

    cJSON *spec = json_parse(span_of(pod->spec));
    cJSON_DeleteItemFromObjectCaseSensitive(spec, "schedulingGates");
    add_pod_set(pod_sets, role_of(pod), count, NULL, spec);
    cJSON_Delete(spec);
}

/* NULL until all the pods are there, or the first of a group that does not wait for the rest. */
static cJSON *describe_roles(const struct census *census)
{
    const struct api_job *lead = job_spec(census->lead);
    bool is_fast = lead->group && string_equal(lead->fast_admission, "true");
    int64_t size = size_of(census), needed = is_fast ? 1 : size;

    if (!size || census->running || (int64_t)census->active.count < needed)
        return NULL;

    cJSON *pod_sets = cJSON_CreateArray();
    for (int64_t i = 0; i < needed; i++)
        add_to_role(pod_sets, job_spec(census->active.items[i]), is_fast ? size : 1);
    return pod_sets;
}

static int64_t count_succeeded(const struct workload_record *workload, atom role)
{
    int64_t count = 0;

    LIST_FOR_EACH (record, &workload->jobs, struct job_record, workload_link)
        count += has_succeeded(job_spec(record)) && is_of_this_run(job_spec(record), workload) &&
                 string_equal(role_of(job_spec(record)), role);
    return count;
}

/* Returns how many pods the Workload still has a place for. */
static int64_t find_reclaimable(const struct workload_record *workload, const struct census *census,
                                struct job_report *report)
{
    int64_t places = 0;

    VEC_FOR_EACH (pod_set, &workload->core.shape->pod_sets) {
        int64_t spare = count_succeeded(workload, pod_set->name);

        if (is_serving(job_spec(census->lead)))
            spare = workload->admission
                        ? pod_set->full_count - MAX(size_of(census), (int64_t)census->running)
                        : 0;
        add_reclaimable(report, pod_set->name, spare);
        places += MAX(0, MIN(pod_set->count, pod_set->full_count - spare));
    }
    return places;
}

struct job_report pods_report(const struct workload_record *workload)
{
    struct census census = take_census(workload);
    bool has_live_pods = workload_live_pods(workload, NULL) > 0;
    struct job_report report = {.halted = !census.running,
                                .has_newcomers = census.running < census.active.count};

    report.pods_gone = report.halted && !has_live_pods;
    if (!census.lead && census.stateful_set && size_of(&census))
        report.lead = census.stateful_set; /* Between one pod and the next. */
    if (census.lead &&
        (census.present || has_live_pods || (census.stateful_set && size_of(&census)))) {
        const struct api_job *lead = job_spec(census.lead);
        int64_t places =
            workload->core.shape ? find_reclaimable(workload, &census, &report) : size_of(&census);

        report.lead = census.lead;
        report.is_group = lead->group != NULL;
        report.problem = check_group(&census);
        report.pods_ready = (int64_t)census.ready >= places;
        report.lacks_pods =
            report.is_group && !is_serving(lead) && (int64_t)census.active.count < places;
        if (!is_serving(lead) && !census.active.count && (census.succeeded || census.failed))
            report.outcome = !places && !(census.failed && !report.is_group) ? "Succeeded"
                             : census.has_fatal_failure                      ? "Failed"
                                                                             : NULL;
        /* The pods of a group that holds quota come and go within it. */
        if (!report.problem && !(report.is_group && workload->admission))
            report.pod_sets = describe_roles(&census);
    }
    vec_free(&census.active);
    return report;
}

/* Whether the Workload has a place for this pod, after the running ones and the older ones. */
static bool has_place(const struct job_record *record)
{
    const struct workload_record *workload = record->workload;
    const char *role = role_of(job_spec(record));
    const struct pod_set *pod_set = pod_sets_find(&workload->core.shape->pod_sets, atom_find(role));
    int64_t ahead = 0;

    LIST_FOR_EACH (other, &workload->jobs, struct job_record, workload_link)
        ahead += is_active(other) && strcmp(role_of(job_spec(other)), role) == 0 &&
                 (!job_spec(other)->gated || job_compare(other, record) < 0);
    return pod_set &&
           ahead < MIN(pod_set->count,
                       pod_set->full_count - (is_serving(job_spec(record))
                                                  ? 0
                                                  : count_succeeded(workload, pod_set->name)));
}

static struct job_step ungate(const struct store *store, const struct job_record *record)
{
    const struct api_job *pod = job_spec(record);
    cJSON *before = cJSON_CreateObject();

    cJSON_AddItemToObject(before, "spec", json_parse(span_of(pod->spec)));
    cJSON *after = cJSON_Duplicate(before, true), *gates = json_at(after, "spec.schedulingGates");
    cJSON_Delete(cJSON_DetachItemViaPointer(gates, json_find_named(gates, ADMISSION_GATE)));
    template_start(store, record->workload, atom_find(role_of(pod)), after, NULL);
    json_add_string(json_at(after, "metadata.annotations"), WORKLOAD_UID_ANNOTATION,
                    record->workload->record.object->uid);
    json_add_string(json_at(after, "metadata.annotations"), ROLE_ANNOTATION, pod->role);

    cJSON *patch = json_merge_diff(before, after);
    cJSON_Delete(before);
    cJSON_Delete(after);
    return (struct job_step){
        JOB_PATCH, patch, "Started",
        xasprintf("Admitted by ClusterQueue %s", record->workload->admission->cluster_queue)};
}

/* Rather than stop a whole service to admit it at a larger size. */
static struct job_step leave_group(const struct api_job *pod)
{
    cJSON *patch = cJSON_CreateObject(), *metadata = cJSON_AddObjectToObject(patch, "metadata");

    cJSON_AddNullToObject(cJSON_AddObjectToObject(metadata, "labels"), GROUP_LABEL);
    cJSON_AddNullToObject(cJSON_AddObjectToObject(metadata, "annotations"), GROUP_LABEL);
    return (struct job_step){
        JOB_PATCH, patch, "QueuedAlone",
        xasprintf("Group %s was admitted with no place for this pod", pod->group)};
}

static struct job_step stop(const struct api_job *pod, const char *why)
{
    if (conditions_hold(&pod->object.conditions, "TerminationTarget"))
        return (struct job_step){JOB_DELETE, NULL, "Stopped", xstrdup(why)};

    cJSON *patch = cJSON_CreateObject();
    cJSON *condition = json_append_object(
        cJSON_AddArrayToObject(cJSON_AddObjectToObject(patch, "status"), "conditions"), NULL);
    json_add_string(condition, "type", "TerminationTarget");
    json_add_string(condition, "status", "True");
    json_add_string(condition, "reason", "WorkloadEvicted");
    json_add_string(condition, "message", why);
    return (struct job_step){JOB_PATCH_STATUS, .patch = patch};
}

/* cohortd puts no finalizer on pods, but may inherit Kueue's. */
static struct job_step drop_finalizer(const struct api_job *pod)
{
    cJSON *patch = cJSON_CreateObject();

    object_patch_finalizer(patch, &pod->object, KUEUE_POD_FINALIZER, false);
    return (struct job_step){JOB_PATCH, .patch = patch};
}

static bool matches_workload(const struct job_record *record)
{
    if (job_spec(record)->group)
        return job_spec(record)->queue_name == workload_spec(record->workload)->queue_name;

    struct job_report report = pods_report(record->workload);
    bool differs = job_report_differs(&report, workload_spec(record->workload));
    job_report_destroy(&report);
    return !differs;
}

bool pod_is_superseded(const struct job_record *record)
{
    const struct api_job *pod = job_spec(record),
                         *set = record->parent ? job_spec(record->parent) : NULL;

    if (!pod->gated || !is_serving(pod) || !set || !set->workload || set->workload == pod->group)
        return false;

    /* With any other strategy the pod might come back as it was, over and over. */
    cJSON *strategy = json_parse(span_of(or_empty(set->spec)));
    bool is_replaced = record->parent->record.kind == KIND_STATEFUL_SET &&
                       json_get_int(json_get(strategy, "rollingUpdate"), "partition", 1) == 0;
    cJSON_Delete(strategy);
    return is_replaced;
}

struct job_step pod_step(const struct store *store, const struct job_record *record)
{
    const struct api_job *pod = job_spec(record);
    const struct workload_record *workload = record->workload;
    const char *why = why_not_running(workload);

    if (atoms_contain(&pod->object.finalizers, KUEUE_POD_FINALIZER))
        return drop_finalizer(pod);
    if (!is_active(record))
        return (struct job_step){0};
    /* A StatefulSet waits for a pod to be ready before it replaces it, which may be never. */
    if (pod_is_superseded(record))
        return (struct job_step){JOB_DELETE, NULL, "Superseded",
                                 xstrdup("Its StatefulSet has a new queue or new needs")};
    /* Deleting cannot be undone, so it takes a Workload that says so, not just a missing one. */
    if (!pod->gated)
        return why && workload->core.shape && is_of_this_run(pod, workload) ? stop(pod, why)
                                                                            : (struct job_step){0};
    if (why || !matches_workload(record))
        return (struct job_step){0};
    if (has_place(record))
        return ungate(store, record);
    return is_serving(pod) ? leave_group(pod) : (struct job_step){0};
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

        if (is_older_revision && is_active(other) && !sibling->gated)
            return record->parent->record.exists ? record->parent : record;
    }
    return NULL;
}
