#include <ctype.h>
#include <openssl/sha.h>

#include "cohortd/clock.h"
#include "cohortd/job.h"
#include "cohortd/provisioning.h"
#include "cohortd/scan.h"
#include "fields.h"

#define WORKLOAD(json, type, member) FIELD(json, type, struct api_workload, member)

#define IN_ANNEX FIELD_ANNEX(struct api_workload, annex)
#define ANNEX(json, type, member) FIELD(json, type, struct workload_annex, member), IN_ANNEX

#define NAME_MAX_LENGTH 253
#define NAME_HASH_LENGTH 5

static const struct choice delay_choices[] = {
    {"Pending", DELAY_PENDING},
    {"Ready", DELAY_OVER},
    {0},
};

static const struct field assignment_fields[] = {
    {FIELD("name", ATOM, struct pod_set_assignment, name)},
    {FIELD("count", INT, struct pod_set_assignment, count),
     FIELD_OPTIONAL(struct pod_set_assignment, has_count)},
    {FIELD("flavors", LABELS, struct pod_set_assignment, flavors)},
    {FIELD("resourceUsage", QUANTITIES, struct pod_set_assignment, usage)},
    {FIELD("topologyAssignment", JSON, struct pod_set_assignment, encoded_topology)},
    {FIELD("delayedTopologyRequest", ENUM, struct pod_set_assignment, delay),
     .choices = delay_choices},
    {0},
};

static void release_assignment(void *assigned)
{
    assignment_destroy(&((struct pod_set_assignment *)assigned)->topology);
}

static const struct field admission_fields[] = {
    {FIELD("clusterQueue", ATOM, struct admission, cluster_queue)},
    {FIELD_ITEMS("podSetAssignments", struct admission, pod_sets, assignment_fields),
     .release = release_assignment},
    {0},
};

static const struct choice check_choices[] = {
    {"Pending", CHECK_PENDING},
    {"Ready", CHECK_READY},
    {"Retry", CHECK_RETRY},
    {"Rejected", CHECK_REJECTED},
    {0},
};

static const struct field check_fields[] = {
    {FIELD("name", ATOM, struct check_state, name)},
    {FIELD("state", ENUM, struct check_state, state), .choices = check_choices},
    {FIELD("message", ATOM, struct check_state, message)},
    {FIELD("lastTransitionTime", TIME, struct check_state, since)},
    {FIELD("retryCount", INT, struct check_state, retry_count)},
    {FIELD("requeueAfterSeconds", INT, struct check_state, requeue_after)},
    {FIELD("podSetUpdates", JSON, struct check_state, pod_set_updates)},
    {0},
};

static const struct field workload_metadata_fields[] = {
    IDENTITY_FIELDS,
    LIFECYCLE_FIELDS,
    {FIELD_ITEMS("ownerReferences", struct api_workload, owners, owner_fields)},
    {FIELD_NESTED("labels", {WORKLOAD(KUEUE_NAME("job-uid"), PRESENCE, has_job_uid)},
                  {ANNEX(KUEUE_NAME("multikueue-origin"), ATOM, origin)})},
    {FIELD_NESTED("annotations", {ANNEX(KUEUE_NAME("admission-gated-by"), ATOM, gated_by)},
                  {ANNEX(KUEUE_NAME("is-group-workload"), ATOM, is_group)},
                  {ANNEX(PROVISIONING_PARAMETER_PREFIX, PREFIXED, provisioning_parameters)},
                  {ANNEX(ELASTIC_ANNOTATION, ATOM, elastic)},
                  {ANNEX(FIRST_SLICE_ANNOTATION, ATOM, first_slice)},
                  {ANNEX(REPLACES_ANNOTATION, ATOM, replaces)},
                  {ANNEX(ATTEMPT_ANNOTATION, ATOM, attempt)},
                  {ANNEX(SENT_JOB_ANNOTATION, ATOM, sent_job)})},
    {0},
};

static const struct field workload_spec_fields[] = {
    {WORKLOAD("queueName", ATOM, queue_name)},
    {WORKLOAD("podSets", JSON, pod_sets), .fields = pod_set_fields},
    {WORKLOAD("priority", INT, priority), FIELD_OPTIONAL(struct api_workload, has_priority)},
    {FIELD_NESTED("priorityClassRef", {WORKLOAD("name", ATOM, priority_class)},
                  {WORKLOAD("kind", ATOM, priority_class_kind)})},
    {WORKLOAD("priorityClassName", ATOM, priority_class)},
    {ANNEX("priorityClassSource", ATOM, priority_class_source)},
    {WORKLOAD("active", BOOL, active), FIELD_OPTIONAL(struct api_workload, has_active)},
    {ANNEX("maximumExecutionTimeSeconds", INT, max_execution_seconds)},
    {WORKLOAD("preemptionGates", PRESENCE, has_preemption_gates)},
    {0},
};

static const struct field workload_status_fields[] = {
    {CONDITIONS_FIELD},
    {ANNEX("admission", OBJECT, admission), FIELD_OPTIONAL(struct api_workload, has_admission),
     .fields = admission_fields},
    {FIELD_ITEMS("admissionChecks", struct workload_annex, checks, check_fields), IN_ANNEX},
    {ANNEX("reclaimablePods", JSON, reclaimable)},
    {ANNEX("clusterName", ATOM, cluster_name)},
    {ANNEX("nominatedClusterNames", ATOMS, nominated)},
    {ANNEX("unhealthyNodes", PRESENCE, has_unhealthy_nodes)},
    {FIELD_NESTED("schedulingStats", {ANNEX("evictions", JSON, evictions)})},
    {FIELD_NESTED("requeueState", {ANNEX("count", INT, requeue_count)},
                  {ANNEX("requeueAt", TIME, requeue_at)}),
     FIELD_OPTIONAL(struct api_workload, has_requeue_state)},
    {ANNEX("accumulatedPastExecutionTimeSeconds", INT, past_execution_seconds)},
    {ANNEX("accumulatedPastExexcutionTimeSeconds", INT, misspelt_past_execution_seconds)},
    {0},
};

static const struct field workload_fields[] = {
    {"metadata", FIELD_OBJECT, .fields = workload_metadata_fields},
    {"spec", FIELD_OBJECT, .fields = workload_spec_fields},
    {"status", FIELD_OBJECT, .fields = workload_status_fields},
    {0},
};

static int64_t clamp_int32(int64_t value)
{
    return MAX(0, MIN(value, INT32_MAX));
}

static struct workload_annex empty_annex;

static char *finish_annex(struct workload_annex *annex)
{
    char *error = NULL;

    annex->max_execution_seconds = clamp_int32(annex->max_execution_seconds);
    annex->past_execution_seconds =
        clamp_int32(MAX(annex->past_execution_seconds, annex->misspelt_past_execution_seconds));
    VEC_FOR_EACH (check, &annex->checks)
        check->requeue_after = clamp_int32(check->requeue_after);
    VEC_FOR_EACH (pod_set, &annex->admission.pod_sets) {
        resources_round(&pod_set->usage);
        pod_set->count = clamp_int32(pod_set->count);
        if (!pod_set->name)
            pod_set->name = atom_intern("main");
        if (pod_set->encoded_topology && !error)
            error = error_wrap(assignment_decode(pod_set->encoded_topology, &pod_set->topology),
                               "status.admission: pod set %s", pod_set->name);
        atom_assign(&pod_set->encoded_topology, NULL);
    }
    return error;
}

static void name_slices(const struct api_workload *workload)
{
    struct workload_annex *annex = workload->annex;
    atom given = annex->replaces;

    if (given) {
        annex->replaces = atom_intern(strchr(given, '/') ? strchr(given, '/') + 1 : given);
        atom_unref(given);
    }
    if (!annex->replaces && !workload_is_elastic(workload))
        atom_assign(&annex->first_slice, NULL);
    else if (!annex->first_slice)
        annex->first_slice =
            atom_ref(annex->replaces ? annex->replaces : workload->object.key.name);
}

static char *finish_workload(struct object *object)
{
    struct api_workload *workload = (struct api_workload *)object;
    char *error = workload->annex ? finish_annex(workload->annex) : NULL;

    if (workload->annex)
        name_slices(workload);
    else
        workload->annex = &empty_annex;
    workload->active |= !workload->has_active;
    workload->has_admission &= workload->annex->admission.cluster_queue != NULL;
    return error;
}

static void destroy_workload(struct object *object)
{
    struct api_workload *workload = (struct api_workload *)object;

    atom_unref(workload->annex->whole_pod_sets);
    if (workload->annex != &empty_annex)
        free(workload->annex);
}

const struct kind workload_kind = {
    .name = "Workload",
    .plural = "workloads",
    .api_version = KUEUE_API_VERSION,
    .namespaced = true,
    .size = sizeof(struct api_workload),
    .fields = workload_fields,
    .finish = finish_workload,
    .destroy = destroy_workload,
};

void workload_keep_templates(struct api_workload *workload, struct span json)
{
    if (!workload_has_reservation(workload) || workload_is_finished(workload) ||
        !workload_find_check(workload, CHECK_PENDING))
        return;

    struct span pod_sets = scan_member(scan_member(json, "spec"), "podSets");
    char *text = xstrndup(or_empty(pod_sets.data), pod_sets.size);

    workload->annex->whole_pod_sets = atom_intern(text);
    free(text);
}

int64_t pod_set_granted(const struct pod_set *pod_set, const struct admission *admission)
{
    const struct pod_set_assignment *assigned = admission_find(admission, pod_set->name);

    if (!assigned)
        return 0;
    return MAX(0, assigned->has_count ? MIN(assigned->count, pod_set->count) : pod_set->count);
}

bool admission_is_placed(const struct admission *admission)
{
    VEC_FOR_EACH (assigned, &admission->pod_sets)
        if (assigned->topology.levels.count)
            return true;
    return false;
}

bool admission_is_delayed(const struct admission *admission)
{
    VEC_FOR_EACH (assigned, &admission->pod_sets)
        if (assigned->delay == DELAY_PENDING && !assigned->topology.levels.count)
            return true;
    return false;
}

struct admission *admission_copy(const struct admission *admission)
{
    struct admission *copy = xcalloc(1, sizeof *copy);

    copy->cluster_queue = atom_ref(admission->cluster_queue);
    VEC_FOR_EACH (assigned, &admission->pod_sets) {
        struct pod_set_assignment *pod_set = VEC_ADD(&copy->pod_sets);

        *pod_set = (struct pod_set_assignment){
            atom_ref(assigned->name), assigned->has_count, assigned->count,
            .topology = assignment_copy(&assigned->topology), .delay = assigned->delay};
        VEC_FOR_EACH (flavor, &assigned->flavors)
            VEC_PUSH(&pod_set->flavors,
                     (struct label){atom_ref(flavor->key), atom_ref(flavor->value)});
        resources_add(&pod_set->usage, &assigned->usage);
    }
    return copy;
}

cJSON *admission_to_json(const struct admission *admission)
{
    cJSON *json = cJSON_CreateObject();

    json_add_string(json, "clusterQueue", admission->cluster_queue);
    cJSON *list = cJSON_AddArrayToObject(json, "podSetAssignments");
    VEC_FOR_EACH (pod_set, &admission->pod_sets) {
        cJSON *item = json_append_object(list, pod_set->name);

        if (pod_set->has_count)
            json_add_int(item, "count", pod_set->count);
        VEC_FOR_EACH (flavor, &pod_set->flavors)
            json_add_string(json_ensure_object(item, "flavors"), flavor->key, flavor->value);
        VEC_FOR_EACH (usage, &pod_set->usage)
            json_add_amount(json_ensure_object(item, "resourceUsage"), usage->name, usage->name,
                            usage->value);
        if (pod_set->topology.levels.count)
            json_set(item, "topologyAssignment", assignment_to_json(&pod_set->topology));
        if (pod_set->delay)
            json_add_string(item, "delayedTopologyRequest",
                            choice_name(delay_choices, pod_set->delay));
    }
    return json;
}

bool admission_equal(const struct admission *a, const struct admission *b)
{
    if (a->cluster_queue != b->cluster_queue || a->pod_sets.count != b->pod_sets.count)
        return false;
    for (size_t i = 0; i < a->pod_sets.count; i++) {
        const struct pod_set_assignment *left = &a->pod_sets.items[i],
                                        *right = &b->pod_sets.items[i];

        if (left->name != right->name || left->has_count != right->has_count ||
            left->count != right->count || !labels_equal(&left->flavors, &right->flavors) ||
            !resources_equal(&left->usage, &right->usage) || left->delay != right->delay ||
            !assignments_equal(&left->topology, &right->topology))
            return false;
    }
    return true;
}

void admission_destroy(struct admission *admission)
{
    schema_free(admission_fields, admission);
}

cJSON *checks_to_json(const check_vec *checks)
{
    cJSON *list = cJSON_CreateArray();

    VEC_FOR_EACH (check, checks) {
        cJSON *item = json_append_object(list, check->name);

        json_add_string(item, "state", choice_name(check_choices, check->state));
        json_add_string(item, "message", or_empty(check->message));
        json_add_time(item, "lastTransitionTime", check->since);
        if (check->retry_count)
            json_add_int(item, "retryCount", check->retry_count);
        if (check->requeue_after)
            json_add_int(item, "requeueAfterSeconds", check->requeue_after);
        if (check->pod_set_updates)
            cJSON_AddRawToObject(item, "podSetUpdates", check->pod_set_updates);
    }
    return list;
}

static const struct field update_fields[] = {
    {FIELD("nodeSelector", LABELS, struct placement, node_selector)},
    {FIELD_ITEMS("tolerations", struct placement, tolerations, toleration_fields)},
    {0},
};

struct placement checks_placement(const check_vec *checks, atom pod_set)
{
    struct placement placement = {0};
    cJSON *sum = cJSON_CreateObject();

    VEC_FOR_EACH (check, checks) {
        cJSON *updates = json_parse(span_of(or_empty(check->pod_set_updates)));
        const cJSON *update = json_find_named(updates, pod_set);
        const cJSON *toleration, *tolerations = json_get(update, "tolerations");

        json_merge_into(sum, "nodeSelector", json_get(update, "nodeSelector"));
        cJSON_ArrayForEach (toleration, tolerations)
            cJSON_AddItemToArray(json_ensure_array(sum, "tolerations"),
                                 cJSON_Duplicate(toleration, true));
        cJSON_Delete(updates);
    }
    free(schema_decode(update_fields, sum, &placement)); /* The job's start reports any fault. */
    cJSON_Delete(sum);
    return placement;
}

void placement_destroy(struct placement *placement)
{
    schema_free(update_fields, placement);
}

enum kind_id workload_priority_kind(const struct api_workload *workload)
{
    bool is_kueues = string_equal(workload->priority_class_kind, "WorkloadPriorityClass") ||
                     starts_with(or_empty(workload->annex->priority_class_source), KUEUE_GROUP);
    return is_kueues ? KIND_WORKLOAD_PRIORITY_CLASS : KIND_PRIORITY_CLASS;
}

bool workload_is_finished(const struct api_workload *workload)
{
    return conditions_hold(&workload->object.conditions, "Finished");
}

bool workload_finished_as(const struct api_workload *workload, const char *reason)
{
    return workload_is_finished(workload) &&
           string_equal(conditions_find(&workload->object.conditions, "Finished")->reason, reason);
}

bool workload_is_retired(const struct api_workload *workload)
{
    return workload->annex->first_slice && (workload_finished_as(workload, SLICE_REPLACED) ||
                                            workload_finished_as(workload, OUT_OF_SYNC));
}

bool workload_has_reservation(const struct api_workload *workload)
{
    const struct api_condition *reserved =
        conditions_find(&workload->object.conditions, "QuotaReserved");
    return workload->has_admission && (!reserved || reserved->status != TRUTH_FALSE);
}

const struct check_state *workload_find_check(const struct api_workload *workload,
                                              enum check_status state)
{
    VEC_FOR_EACH (check, &workload->annex->checks)
        if (check->state == state)
            return check;
    return NULL;
}

/* One that failed by its own fault goes to the back. One that was preempted keeps its place. */
int64_t workload_queued_at(const struct api_workload *workload,
                           const struct pods_ready_policy *policy)
{
    const struct api_condition *evicted = conditions_find(&workload->object.conditions, "Evicted");

    if (evicted && evicted->status == TRUTH_TRUE &&
        ((string_equal(evicted->reason, "PodsReadyTimeout") && !policy->requeues_by_creation) ||
         string_equal(evicted->reason, "AdmissionCheck") ||
         string_equal(evicted->reason, "FailedToStart")))
        return evicted->since;
    return workload->object.created;
}

int64_t workload_time_limit(const struct api_workload *workload, const struct time_policy *policy)
{
    int64_t most = policy->max_limit > 0 ? policy->max_limit : INT64_MAX;

    if (workload->annex->max_execution_seconds)
        return workload->annex->max_execution_seconds * SECOND;
    return policy->default_limit > 0 ? MIN(policy->default_limit, most) : most;
}

/* A second is added to these times, since they were rounded down to one. */
int64_t workload_ready_deadline(const struct api_workload *workload,
                                const struct pods_ready_policy *policy)
{
    const struct api_condition *admitted =
        conditions_find(&workload->object.conditions, "Admitted");
    const struct api_condition *ready = conditions_find(&workload->object.conditions, "PodsReady");

    if (!policy->timeout || !admitted || admitted->status != TRUTH_TRUE ||
        (ready && ready->status == TRUTH_TRUE))
        return INT64_MAX;
    if (ready && string_equal(ready->reason, "WaitForRecovery"))
        return policy->recovery_timeout ? ready->since + SECOND + policy->recovery_timeout
                                        : INT64_MAX;
    return admitted->since + SECOND + policy->timeout;
}

int64_t workload_expiry(const struct api_workload *workload,
                        const struct configuration *configuration)
{
    const struct api_condition *evicted = conditions_find(&workload->object.conditions, "Evicted");

    if (workload_is_finished(workload))
        return configuration->after_finished.is_set
                   ? conditions_find(&workload->object.conditions, "Finished")->since +
                         configuration->after_finished.time
                   : INT64_MAX;
    if (!configuration->after_deactivated.is_set || workload->active || workload->has_admission ||
        !evicted || evicted->status != TRUTH_TRUE ||
        !starts_with(or_empty(evicted->reason), "DeactivatedDueTo"))
        return INT64_MAX;
    return evicted->since + configuration->after_deactivated.time;
}

const struct owner *workload_owner_of_kind(const struct api_workload *workload, enum kind_id kind)
{
    VEC_FOR_EACH (owner, &workload->owners)
        if (owner_kind(owner) == kind)
            return owner;
    return NULL;
}

bool workload_is_for_one_pod(const struct api_workload *workload)
{
    return !workload->annex->is_group && workload_owner_of_kind(workload, KIND_QUEUED_POD);
}

char *workload_name_for(const char *api_version, const char *kind, const char *name,
                        const char *uid)
{
    const char *slash = strchr(api_version, '/');
    unsigned char hash[SHA_DIGEST_LENGTH];
    struct buf text = {0};

    buf_printf(&text, "%s\n%.*s\n%s\n%s", kind, slash ? (int)(slash - api_version) : 0, api_version,
               or_empty(name), or_empty(uid));
    SHA1((const unsigned char *)text.data, text.size, hash);

    buf_truncate(&text, 0);
    for (const char *c = kind; *c; c++)
        buf_printf(&text, "%c", tolower((unsigned char)*c));
    buf_printf(&text, "-%s", or_empty(name));
    buf_truncate(&text, NAME_MAX_LENGTH - 1 - NAME_HASH_LENGTH);
    while (ends_with(text.data, "."))
        buf_truncate(&text, text.size - 1);
    buf_printf(&text, "-%02x%02x%x", hash[0], hash[1], hash[2] >> 4);
    return buf_take(&text);
}
