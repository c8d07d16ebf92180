/* The steps that changes to a Workload's status are made of. */
#include "cohortd/clock.h"
#include "workload.h"

#define FIRST_START_BACKOFF (15 * SECOND)
#define LONGEST_START_BACKOFF (3600 * SECOND)

void edit_begin(struct edit *edit, const struct engine *engine,
                const struct workload_record *record, struct write *write)
{
    *edit =
        (struct edit){.record = record, .spec = workload_spec(record), .now = engine->store->now};
    status_begin(&edit->status, engine, KIND_WORKLOAD, record->record.object, write);
    edit->status.fields_all_differ = true;
    VEC_FOR_EACH (check, &edit->spec->annex->checks)
        VEC_PUSH(&edit->checks, *check);
}

static cJSON *requests_to_json(const struct shape *shape)
{
    cJSON *list = cJSON_CreateArray();

    VEC_FOR_EACH (pod_set, &shape->pod_sets) {
        cJSON *resources =
            cJSON_AddObjectToObject(json_append_object(list, pod_set->name), "resources");

        VEC_FOR_EACH (request, &pod_set->requests)
            json_add_amount(resources, request->name, request->name,
                            request->value * (pod_set->count + pod_set->held));
    }
    return list;
}

bool edit_finish(struct edit *edit, enum urgency urgency)
{
    /* What it asks for goes with the news of why it waits, and costs no write of its own. */
    if (edit->status.conditions_changed && scheduler_wait(&edit->record->core))
        json_set(edit->status.fields, "resourceRequests",
                 requests_to_json(edit->record->core.shape));
    if (edit->checks_changed)
        json_set(edit->status.fields, "admissionChecks", checks_to_json(&edit->checks));
    vec_free(&edit->checks);
    atoms_free(&edit->kept);

    bool needed = status_finish(&edit->status, urgency);
    edit->status.write->urgency = urgency;
    return needed;
}

bool edit_condition(struct edit *edit, const char *type, struct condition condition)
{
    const struct api_condition *old = conditions_find(&edit->status.conditions, type);

    if (!old || old->status != condition.status || !string_equal(old->reason, condition.reason))
        return status_set(&edit->status, type, condition);
    free(condition.message);
    return false;
}

static bool applies(const struct check_rule *rule, const struct api_cluster_queue *queue,
                    const struct admission *admission)
{
    if (check_rule_covers_all(rule, queue))
        return true;
    if (admission)
        VEC_FOR_EACH (pod_set, &admission->pod_sets)
            VEC_FOR_EACH (flavor, &pod_set->flavors)
                if (atoms_contain(&rule->flavors, flavor->value))
                    return true;
    return false;
}

static const struct check_state *find_check(const check_vec *checks, atom name)
{
    VEC_FOR_EACH (check, checks)
        if (check->name == name)
            return check;
    return NULL;
}

void edit_sync_checks(struct edit *edit, const struct api_cluster_queue *queue,
                      const struct admission *admission)
{
    check_vec wanted = {0};

    if (!queue)
        return;
    VEC_FOR_EACH (rule, &queue->checks) {
        const struct check_state *known = find_check(&edit->checks, rule->name);

        if (applies(rule, queue, admission) && !find_check(&wanted, rule->name)) {
            VEC_PUSH(&wanted,
                     known ? *known : (struct check_state){rule->name, .since = edit->now});
            edit->checks_changed |= !known;
        }
    }
    edit->checks_changed |= wanted.count != edit->checks.count;
    vec_free(&edit->checks);
    edit->checks = wanted;
}

void edit_reset_checks(struct edit *edit)
{
    int64_t requeue_at = 0;

    VEC_FOR_EACH (check, &edit->checks) {
        bool retry = check->state == CHECK_RETRY;

        if (check->state == CHECK_PENDING)
            continue;
        if (retry && check->requeue_after)
            requeue_at = MAX(requeue_at, check->since + check->requeue_after * SECOND);
        *check = (struct check_state){
            .name = check->name,
            .message = "Set back to Pending when the Workload was evicted",
            .since = edit->now,
            .retry_count = retry ? MIN(check->retry_count + 1, INT32_MAX) : 0,
            .requeue_after = check->requeue_after,
        };
        edit->checks_changed = true;
    }
    if (requeue_at > MAX(edit->now, edit->spec->annex->requeue_at) && edit->spec->active)
        json_add_time(json_ensure_object(edit->status.fields, "requeueState"), "requeueAt",
                      requeue_at);
}

bool edit_checks_are_ready(const struct edit *edit)
{
    VEC_FOR_EACH (check, &edit->checks)
        if (check->state != CHECK_READY)
            return false;
    return true;
}

void edit_await_pods(struct edit *edit)
{
    edit_condition(edit, "PodsReady",
                   condition_make(TRUTH_FALSE, "WaitForStart", "Not all pods are ready yet"));
}

void edit_reset_pods_ready(struct edit *edit)
{
    if (conditions_find(&edit->status.conditions, "PodsReady"))
        edit_await_pods(edit);
}

static bool awaits_placement(const struct edit *edit)
{
    return !(edit->status.write->flags & WROTE_REVISION) &&
           admission_is_delayed(edit->record->admission);
}

/* Its figures may move, and the message stays. */
static void explain_delay(struct edit *edit)
{
    const struct placed *placed = edit->record->placed;
    struct condition why =
        condition_make(TRUTH_FALSE, "PendingDelayedTopologyRequests", "%s", or_empty(placed->news));

    if (!placed->news)
        free(why.message);
    else if (edit_condition(edit, "Admitted", why))
        status_event(&edit->status, true, why.reason, placed->news);
}

static void carry_execution_time(struct edit *edit, const struct api_workload *from)
{
    const struct api_condition *admitted = conditions_find(&from->object.conditions, "Admitted");
    int64_t seconds = from->annex->past_execution_seconds;

    if (admitted && admitted->status == TRUTH_TRUE)
        seconds += MAX(0, edit->now - admitted->since) / SECOND;
    json_add_int(edit->status.fields, "accumulatedPastExecutionTimeSeconds",
                 MIN(seconds, INT32_MAX));
}

void edit_sync_admitted(struct edit *edit, bool reserved)
{
    const struct api_condition *admitted = conditions_find(&edit->status.conditions, "Admitted");

    if (reserved && edit_checks_are_ready(edit) && awaits_placement(edit)) {
        explain_delay(edit);
        return;
    }
    if (reserved && edit_checks_are_ready(edit)) {
        if (edit_condition(edit, "Admitted",
                           condition_make(TRUTH_TRUE, "Admitted", "The Workload is admitted"))) {
            char *note =
                xasprintf("Admitted by ClusterQueue %s", edit->record->admission->cluster_queue);
            status_event(&edit->status, false, "Admitted", note);
            edit->status.write->flags |= WROTE_ADMISSION;
            free(note);
            /* Growing buys no more time. */
            if (slice_base(edit->record))
                carry_execution_time(edit, workload_spec(slice_base(edit->record)));
        }
        return;
    }
    if (admitted && admitted->status == TRUTH_TRUE) {
        carry_execution_time(edit, edit->spec);
        edit_reset_pods_ready(edit);
    }
    if (reserved)
        edit_condition(edit, "Admitted",
                       condition_make(TRUTH_FALSE, "UnsatisfiedAdmissionChecks",
                                      "Not every admission check is Ready"));
    else
        edit_condition(edit, "Admitted",
                       condition_make(TRUTH_FALSE, "NoReservation", "The Workload holds no quota"));
}

static int64_t count_eviction(struct edit *edit, const char *reason, const char *cause)
{
    cJSON *list = json_parse(
              span_of(edit->spec->annex->evictions ? edit->spec->annex->evictions : "[]")),
          *entry;

    cJSON_ArrayForEach (entry, list)
        if (string_equal(json_get_string(entry, "reason"), reason) &&
            string_equal(json_get_string(entry, "underlyingCause"), cause))
            break;
    if (!entry) {
        entry = json_append_object(list, NULL);
        json_add_string(entry, "reason", reason);
        json_add_string(entry, "underlyingCause", cause);
    }

    int64_t count = MAX(0, MIN(json_get_int(entry, "count", 0), INT32_MAX - 1)) + 1;
    json_set(entry, "count", cJSON_CreateNumber((double)count));
    json_set(json_ensure_object(edit->status.fields, "schedulingStats"), "evictions", list);
    return count;
}

int64_t edit_evict(struct edit *edit, const char *reason, const char *cause, char *message)
{
    bool names_cause = cause && strcmp(reason, "Deactivated") == 0;
    char *full = names_cause ? xasprintf("%sDueTo%s", reason, cause) : xstrdup(reason);
    char *event = xasprintf("EvictedDueTo%s", full);

    if (edit->record->admission) {
        status_event(&edit->status, false, event, message);
        edit->status.write->flags |= WROTE_EVICTION;
    }
    status_set(&edit->status, "Evicted", (struct condition){TRUTH_TRUE, full, message});
    edit_reset_checks(edit);
    free(event);
    free(full);
    return count_eviction(edit, reason, or_empty(cause));
}

void edit_back_off(struct edit *edit, int64_t first, int64_t longest, int64_t tries)
{
    int64_t backoff = MIN(first, longest) << MIN(tries - 1, 20);
    cJSON *state = json_ensure_object(edit->status.fields, "requeueState");

    cJSON_DeleteItemFromObjectCaseSensitive(state, "requeueAt");
    json_add_time(state, "requeueAt", edit->now + MIN(backoff, longest));
}

void edit_fail_start(struct edit *edit, char *message)
{
    edit_back_off(edit, FIRST_START_BACKOFF, LONGEST_START_BACKOFF,
                  edit_evict(edit, "FailedToStart", NULL, message));
}

void edit_deactivate(struct edit *edit, const char *reason, char *message)
{
    status_event(&edit->status, true,
                 strcmp(reason, "AdmissionCheck") == 0 ? "AdmissionCheckRejected" : reason,
                 message);
    status_set(&edit->status, "DeactivationTarget",
               (struct condition){TRUTH_TRUE, reason, message});
}
