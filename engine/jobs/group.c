/* What the pods of one Workload have to tell it. A StatefulSet's pods are a group that never
 * finishes, and whose size is the StatefulSet's. */
#include <inttypes.h>

#include "group_member.h"
#include "internal.h"

typedef VEC(const struct job_record *) pod_vec;

struct group_state {
    const struct workload_record *workload;
    const struct job_record *lead, *stateful_set;
    pod_vec active; /* Oldest first. */
    int64_t present, running, ready, succeeded, failed, failed_for_good;
    bool is_serving, is_unretriable, may_start_late;
};

static int oldest_first(const void *a, const void *b)
{
    return job_compare(*(const struct job_record *const *)a, *(const struct job_record *const *)b);
}

static void count_pod(struct group_state *state, const struct job_record *record)
{
    const struct api_job *pod = job_spec(record);

    if (!state->lead || job_compare(record, state->lead) < 0)
        state->lead = record;
    state->present += !pod->object.deleted;
    state->is_serving |= pod_is_serving(pod);
    if (pod_is_active(record)) {
        VEC_PUSH(&state->active, record);
        state->running += !pod->gated;
        state->ready += conditions_hold(&pod->object.conditions, "Ready");
        state->may_start_late |= job_may_start_late(record);
    } else if (pod_has_ended(pod) && pod_is_of_this_run(record)) {
        bool is_unretriable = !pod->group || string_equal(pod->retriable, "false");

        state->succeeded += pod_has_succeeded(pod);
        state->failed += !pod_has_succeeded(pod);
        state->failed_for_good += !pod_has_succeeded(pod) && is_unretriable;
        state->is_unretriable |= is_unretriable;
    }
}

static struct group_state read_group(const struct workload_record *workload)
{
    struct group_state state = {.workload = workload};

    OWN_JOBS_FOR_EACH (record, workload) {
        if (record->record.kind == KIND_QUEUED_POD)
            count_pod(&state, record);
        else if (record->record.kind == KIND_STATEFUL_SET)
            state.stateful_set = record;
    }
    VEC_SORT(&state.active, oldest_first);
    if (state.active.count)
        state.lead = state.active.items[0];
    if (state.lead && !state.stateful_set)
        state.stateful_set = pod_current_stateful_set(state.lead);
    if (state.stateful_set && state.stateful_set->record.object->deleted)
        state.stateful_set = NULL;
    return state;
}

static bool is_of_stateful_set(const struct group_state *state)
{
    return state->stateful_set || pod_serves_stateful_set(state->lead);
}

/* How many pods there should be. 0 if no more are to come, or if the pods do not say. */
static int64_t size_of(const struct group_state *state)
{
    if (state->stateful_set)
        return job_spec(state->stateful_set)->replicas;
    if (is_of_stateful_set(state))
        return 0;
    return job_spec(state->lead)->group ? parse_count(job_spec(state->lead)->group_size) : 1;
}

static bool starts_with_one_pod(const struct group_state *state)
{
    const struct api_job *lead = job_spec(state->lead);
    return lead->group && string_equal(lead->fast_admission, "true");
}

/* ---- Composing a Workload ---- */

static char *check_group(const struct group_state *state)
{
    const struct api_job *lead = job_spec(state->lead);

    if (is_of_stateful_set(state))
        return NULL;
    if (!size_of(state))
        return xstrdup("The annotation " GROUP_SIZE_ANNOTATION " must be a whole number above 0");
    VEC_FOR_EACH (record, &state->active) {
        const struct api_job *pod = job_spec(*record);

        if (pod->queue_name != lead->queue_name || pod->group_size != lead->group_size)
            return xasprintf("Pods %s and %s are in one group, but differ in their queue or "
                             "in " GROUP_SIZE_ANNOTATION,
                             lead->object.key.name, pod->object.key.name);
    }
    return NULL;
}

struct role {
    const struct api_job *largest;
    int64_t count;
};

typedef VEC(struct role) role_vec;

/* Users may name roles themselves, so the pods of one need not be alike. */
static char *add_to_role(role_vec *roles, const struct api_job *pod, int64_t count)
{
    VEC_FOR_EACH (role, roles) {
        if (strcmp(pod_role(role->largest), pod_role(pod)) != 0)
            continue;
        role->count += count;
        if (requests_within(&pod->requests, &role->largest->requests))
            return NULL;
        if (!requests_within(&role->largest->requests, &pod->requests))
            return xasprintf("Pods %s and %s have the same " ROLE_ANNOTATION
                             ", but each asks for more of something than the other",
                             role->largest->object.key.name, pod->object.key.name);
        role->largest = pod;
        return NULL;
    }
    VEC_PUSH(roles, (struct role){pod, count});
    return NULL;
}

static int by_role_name(const void *a, const void *b)
{
    return strcmp(pod_role(((const struct role *)a)->largest),
                  pod_role(((const struct role *)b)->largest));
}

static const char *index_label(const struct api_job *pod)
{
    if (!pod->group)
        return NULL;
    return pod_stateful_set(pod) ? "apps.kubernetes.io/pod-index" : GROUP_INDEX_LABEL;
}

static char *add_role(cJSON *pod_sets, const struct role *role)
{
    const struct api_job *pod = role->largest;
    cJSON *spec = json_parse(span_of(pod->spec)), *annotations = entries_to_json(&pod->annotations);
    char *error = topology_annotations_check(annotations, pod->group ? role->count : INT32_MAX);

    cJSON_DeleteItemFromObjectCaseSensitive(spec, "schedulingGates");
    pod_set_add_topology_request(add_pod_set(pod_sets, pod_role(pod), role->count, NULL, spec),
                                 annotations, (struct rank_labels){.index = index_label(pod)});
    cJSON_Delete(annotations);
    cJSON_Delete(spec);
    return error_wrap(error, "Pod %s", pod->object.key.name);
}

static void describe_roles(role_vec *roles, struct job_report *report)
{
    cJSON *pod_sets = cJSON_CreateArray();

    VEC_SORT(roles, by_role_name);
    for (size_t i = 0; i < roles->count && !report->problem; i++)
        report->problem = add_role(pod_sets, &roles->items[i]);
    if (!report->problem)
        report->problem = pod_set_groups_check(pod_sets);
    if (report->problem)
        cJSON_Delete(pod_sets);
    else
        report->pod_sets = pod_sets;
}

static char *why_incomplete(const struct group_state *state)
{
    const char *group = state->workload->record.key.name;

    if (state->running)
        return xasprintf("Group %s has pods that run without a Workload. Delete them", group);
    if (!size_of(state))
        return xasprintf("The StatefulSet of group %s has no queue label, or has gone", group);
    return xasprintf("Waiting for all %" PRId64 " pods of group %s to exist", size_of(state),
                     group);
}

/* That takes all the pods, or the first of a group that does not wait for the rest. */
static void compose(const struct group_state *state, struct job_report *report)
{
    int64_t size = size_of(state), needed = starts_with_one_pod(state) ? 1 : size;
    role_vec roles = {0};

    if (!size || state->running || state->active.count < needed) {
        /* The pods of a StatefulSet that is known do not stay in a group that cannot form. */
        bool may_leave = state->stateful_set || pod_is_outdated(state->lead);

        if (state->running < state->active.count && !may_leave)
            report->incomplete = why_incomplete(state);
        return;
    }
    for (int64_t i = 0; i < needed && !report->problem; i++)
        report->problem = add_to_role(&roles, job_spec(state->active.items[i]), size / needed);
    if (!report->problem)
        describe_roles(&roles, report);
    vec_free(&roles);
}

/* ---- Following a Workload ---- */

static int64_t count_reclaimable(const struct group_state *state, const struct pod_set *pod_set)
{
    if (is_of_stateful_set(state) && state->workload->admission)
        return pod_set->full_count - MAX(size_of(state), state->running);
    if (state->is_serving)
        return 0;

    /* A pod that succeeded may have been deleted since. It counts until another takes its place. */
    struct pod_tally tally = pod_set_tally(state->workload, pod_set);
    int64_t known = pod_set->full_count - pod_set->count;
    return MAX(tally.succeeded, MIN(known, pod_set->full_count - tally.active));
}

/* Returns how many pods the Workload still has a place for. */
static int64_t find_reclaimable(const struct group_state *state, struct job_report *report)
{
    int64_t places = 0;

    VEC_FOR_EACH (pod_set, &state->workload->core.shape->pod_sets) {
        int64_t reclaimable = MAX(0, count_reclaimable(state, pod_set));
        int64_t most = state->workload->admission ? pod_set->count : pod_set->full_count;

        add_reclaimable(report, pod_set->name, reclaimable);
        places += MAX(0, MIN(most, pod_set->full_count - reclaimable));
    }
    return places;
}

static bool lacks_pods(const struct group_state *state, int64_t places)
{
    const struct workload_record *workload = state->workload;
    const struct api_job *lead = job_spec(state->lead);

    if (!lead->group || is_of_stateful_set(state) || !workload->record.exists)
        return false;
    if (workload->admission)
        return state->active.count < places;
    /* A prebuilt Workload may be admitted before its pods exist. */
    if (lead->prebuilt && !conditions_hold(&workload->record.object->conditions, "Evicted"))
        return false;
    /* New pods of another size or shape will be written to the Workload first. */
    return state->active.count < MIN(places, starts_with_one_pod(state) ? 1 : size_of(state));
}

/* An eviction deletes a group's pods. The Workload stays, with its place and its backoff. */
static bool awaits_replacements(const struct api_workload *workload)
{
    const struct api_condition *waiting =
        conditions_find(&workload->object.conditions, "WaitingForReplacementPods");

    if (!workload->annex->is_group || owners_controller(&workload->owners) ||
        starts_with(workload->object.key.name, STATEFUL_SET_PARENT "-") ||
        !conditions_hold(&workload->object.conditions, "Evicted") || workload_is_finished(workload))
        return false;
    return workload->has_admission || (waiting && waiting->status == TRUTH_TRUE &&
                                       !string_equal(waiting->reason, "PodsFailed"));
}

static const char *outcome_of(const struct group_state *state, int64_t places)
{
    if (state->is_serving || state->active.count || !(state->succeeded || state->failed))
        return NULL;
    if (!places && (job_spec(state->lead)->group || !state->failed))
        return "Succeeded";
    return state->is_unretriable ? "Failed" : NULL;
}

static int64_t last_end(const struct workload_record *workload)
{
    int64_t last = 0;

    OWN_JOBS_FOR_EACH (pod, workload)
        VEC_FOR_EACH (end, &job_annex(job_spec(pod))->container_ends)
            last = MAX(last, *end);
    return last;
}

/* The pods that could not start are not new, or their Workload would be made again for ever. */
static bool has_newcomers(const struct group_state *state)
{
    const struct api_workload *workload = workload_spec(state->workload);
    const struct api_condition *finished =
        workload ? conditions_find(&workload->object.conditions, "Finished") : NULL;

    if (!finished || finished->status != TRUTH_TRUE)
        return false;
    VEC_FOR_EACH (pod, &state->active)
        if (job_spec(*pod)->gated && (!string_equal(finished->reason, "FailedToStart") ||
                                      (*pod)->record.object->created > finished->since))
            return true;
    return false;
}

static bool has_misfit(const struct group_state *state)
{
    if (state->workload->core.shape && !state->running)
        VEC_FOR_EACH (pod, &state->active)
            if (!pod_set_of(*pod))
                return true;
    return false;
}

/* A service that runs is not ended for the sake of one new pod. */
static const struct job_record *next_to_start(const struct group_state *state)
{
    if (state->workload->core.admitted && !(state->is_serving && state->running))
        VEC_FOR_EACH (pod, &state->active)
            if (job_spec(*pod)->gated && pod_set_of(*pod))
                return pod_find_place(*pod) ? *pod : NULL;
    return NULL;
}

/* A Deployment or a StatefulSet speaks for its pods, which it does not relabel. */
static atom priority_class_of(const struct group_state *state)
{
    const struct job_record *parent =
        state->stateful_set ? state->stateful_set : state->lead->parent;

    if (parent && parent->record.exists && job_spec(parent)->priority_class)
        return job_spec(parent)->priority_class;
    VEC_FOR_EACH (pod, &state->active)
        if (job_spec(*pod)->priority_class)
            return job_spec(*pod)->priority_class;
    return job_spec(state->lead)->priority_class;
}

static void describe_pods(const struct group_state *state, struct job_report *report)
{
    const struct workload_record *workload = state->workload;
    const struct api_job *lead = job_spec(state->lead);
    int64_t places = workload->core.shape ? find_reclaimable(state, report) : size_of(state);

    report->lead = state->lead;
    report->is_group = lead->group != NULL;
    report->priority_class = priority_class_of(state);
    report->outcome = outcome_of(state, places);
    report->ended_at = report->outcome ? last_end(workload) : 0;
    report->pods_ready = state->ready + state->failed_for_good >= places;
    report->lacks_pods = lacks_pods(state, places);
    report->has_newcomers = has_newcomers(state);
    report->problem = check_group(state);
    /* The pods of a group that holds quota come and go within it. */
    if (!report->problem && !(report->is_group && workload->admission))
        compose(state, report);
    report->differs =
        report->is_group && lead->prebuilt ? has_misfit(state) : report_differs(report);
    report->unstarted = report->differs ? NULL : next_to_start(state);
}

struct job_report group_report(const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    struct group_state state = read_group(workload);
    struct job_report report = {.halted = !state.running && !state.may_start_late};
    bool has_live_pods = workload_live_pods(workload, NULL) > 0;
    /* Scaling down to 0 and up again must not undo a deactivation. */
    bool set_goes_on = state.stateful_set && (size_of(&state) || (spec && !spec->active));

    report.pods_gone = report.halted && !has_live_pods;
    if (state.lead && (state.present || has_live_pods || set_goes_on)) {
        describe_pods(&state, &report);
    } else if (set_goes_on) {
        report.lead = state.stateful_set; /* Between one pod and the next. */
        report.is_group = true;
        report.priority_class = job_spec(report.lead)->priority_class;
    } else if (spec && awaits_replacements(spec)) {
        report.is_group = report.lacks_pods = true;
        if (workload->core.shape)
            VEC_FOR_EACH (pod_set, &workload->core.shape->pod_sets)
                add_reclaimable(&report, pod_set->name, pod_set->full_count - pod_set->count);
    }
    vec_free(&state.active);
    return report;
}
