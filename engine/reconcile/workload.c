/* The next write that a Workload needs. Each follows from the object and the store alone, so it
 * is the same after a crash. */

#include <inttypes.h>

#include "cohortd/clock.h"
#include "cohortd/scan.h"
#include "owned.h"

#define REFUSAL_BACKOFF (30 * SECOND)
#define WAIT_MESSAGE_MAX_BYTES (STATUS_MESSAGE_MAX_BYTES - 100)

static const struct api_condition *condition_of(const struct edit *edit, const char *type)
{
    return conditions_find(&edit->status.conditions, type);
}

static bool holds(const struct edit *edit, const char *type)
{
    return conditions_hold(&edit->status.conditions, type);
}

static void list_ignored(struct edit *edit)
{
    const struct job_record *job = workload_first_job(edit->record);
    struct buf ignored = {0};

    list_field(&ignored, workload_shape(edit->record)->is_estimate,
               "the selectors of its claims, and charges each device as its driver's largest");
    list_field(&ignored, edit->spec->has_preemption_gates, "spec.preemptionGates");
    if (job && job_asks_to_be_elastic(job_spec(job)) && !workload_is_elastic(edit->spec)) {
        const char *why = job_why_inelastic(edit->status.engine->store, job);
        char *field = xasprintf("the annotation " ELASTIC_ANNOTATION ", since its job %s",
                                why ? why : "got its quota without it");

        list_field(&ignored, true, field);
        free(field);
    }
    status_list_ignored(&edit->status, &ignored);
}

/* For a Workload that is back in its queue. */
static void note_requeued(struct edit *edit)
{
    static const char *const reasons[][2] = {
        {"Deactivated", "Reactivated"},
        {"ClusterQueueStopped", "ClusterQueueRestarted"},
        {"LocalQueueStopped", "LocalQueueRestarted"},
    };
    const struct api_condition *requeued = condition_of(edit, "Requeued");
    const char *reason = "BackoffFinished";

    if (edit->spec->annex->requeue_at)
        cJSON_AddNullToObject(json_ensure_object(edit->status.fields, "requeueState"), "requeueAt");
    if (!requeued || requeued->status == TRUTH_TRUE)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
        if (starts_with(or_empty(requeued->reason), reasons[i][0]))
            reason = reasons[i][1];
    status_set(&edit->status, "Requeued",
               condition_make(TRUTH_TRUE, reason, "The Workload is back in its queue"));
}

static void clear_condition(struct edit *edit, const char *type)
{
    if (holds(edit, type))
        status_set(&edit->status, type,
                   condition_make(TRUTH_FALSE, "QuotaReserved", "Previously: %s",
                                  or_empty(condition_of(edit, type)->message)));
}

static void reserve(struct edit *edit)
{
    const struct workload_record *record = edit->record;

    /* An owner that gave quota back may have left these True, and their times must start anew. */
    if (holds(edit, "QuotaReserved"))
        status_drop(&edit->status, "QuotaReserved");
    if (holds(edit, "Admitted")) {
        status_drop(&edit->status, "Admitted");
        edit_reset_pods_ready(edit);
    }

    json_set(edit->status.fields, "admission", admission_to_json(record->assumed));
    status_set(&edit->status, "QuotaReserved",
               condition_make(TRUTH_TRUE, "QuotaReserved", "Quota reserved in ClusterQueue %s",
                              record->assumed->cluster_queue));
    status_event(&edit->status, false, "QuotaReserved",
                 condition_of(edit, "QuotaReserved")->message);
    edit->status.write->flags |= WROTE_RESERVATION;
    edit->status.write->must_be_quick = edit->status.engine->config->leader_elect;
    clear_condition(edit, "Evicted");
    clear_condition(edit, "Preempted");
    note_requeued(edit);
    edit_sync_checks(edit, record->core.queue->spec, record->assumed);
    edit_sync_admitted(edit, true);
}

static bool says_the_same(const struct edit *edit, const char *old, const char *message)
{
    const struct wait *wait = scheduler_wait(&edit->record->core);

    /* A clipped message may end a few bytes short of the limit. */
    return wait ? wait_is_described_by(wait, old, WAIT_MESSAGE_MAX_BYTES - 8)
                : strcmp(old, message) == 0;
}

/* Takes over the condition. A message whose figures alone have moved is left as it is. */
static void explain(struct edit *edit, struct condition why)
{
    const struct api_condition *old = condition_of(edit, "QuotaReserved");
    char *message = utf8_clip(why.message, WAIT_MESSAGE_MAX_BYTES);

    string_replace(&why.message, message);
    if (edit->spec->has_admission)
        cJSON_AddNullToObject(edit->status.fields, "admission");
    if (old && old->status == TRUTH_FALSE && string_equal(old->reason, why.reason) &&
        says_the_same(edit, or_empty(old->message), message))
        free(message);
    else if (status_set(&edit->status, "QuotaReserved", why))
        status_event(&edit->status, true, why.reason, condition_of(edit, "QuotaReserved")->message);
    edit_sync_admitted(edit, false);
}

static void follow_deactivation(struct edit *edit)
{
    const struct api_condition *target =
        holds(edit, "DeactivationTarget") ? condition_of(edit, "DeactivationTarget") : NULL;

    if (!holds(edit, "Evicted"))
        edit_evict(edit, "Deactivated", target ? target->reason : NULL,
                   xasprintf("The Workload is deactivated%s%s", target ? ": " : "",
                             target ? or_empty(target->message) : ""));
    else
        edit_reset_checks(edit);
    status_drop(&edit->status, "DeactivationTarget");
    if (edit->spec->has_requeue_state)
        json_set(edit->status.fields, "requeueState", cJSON_CreateNull());
    if (!edit->record->admission)
        explain(edit, condition_make(TRUTH_FALSE, "Deactivated", "spec.active is false"));
}

/* The preemptor's owner has no right to the names in another namespace. */
static void tell_preemptor(struct edit *edit, struct key key)
{
    const struct engine *engine = edit->status.engine;
    const struct object *preemptor = store_object(engine->store, KIND_WORKLOAD, key);
    const struct object *victim = &edit->spec->object;

    if (!preemptor)
        return;

    char *note = xasprintf("Preempted %s (UID %s) in ClusterQueue %s",
                           victim->key.namespace == key.namespace ? victim->key.name : "a Workload",
                           or_empty(victim->uid), edit->record->admission->cluster_queue);
    VEC_PUSH(&edit->status.write->events,
             event_make(engine, KIND_WORKLOAD, preemptor, false, "PreemptedWorkload", note));
    free(note);
}

static void preempt(struct edit *edit)
{
    const struct eviction *eviction = edit->record->eviction;

    if (!eviction->preemptor.name) {
        edit_evict(edit, eviction->reason, NULL, xstrdup(eviction->message));
        return;
    }
    status_set(&edit->status, "Preempted",
               condition_make(TRUTH_TRUE, eviction->reason, "%s", eviction->message));
    status_event(&edit->status, false, "Preempted", eviction->message);
    edit->status.write->remark = key_format(eviction->preemptor);
    tell_preemptor(edit, eviction->preemptor);
    edit_evict(edit, "Preempted", NULL, xstrdup(eviction->message));
}

static char *describe_check(const struct check_state *check, const char *verdict)
{
    return xasprintf("AdmissionCheck %s %s%s%s", check->name, verdict, check->message ? ": " : "",
                     or_empty(check->message));
}

/* Which of its queues is stopped at least as firmly as `policy`, as an eviction reason; or NULL. */
static const char *stopped_queue(const struct workload_record *record, enum stop_policy policy)
{
    const struct api_local_queue *local =
        record->local_queue ? (const void *)record->local_queue->record.object : NULL;
    const struct api_cluster_queue *queue = record->core.queue->spec;

    if (local && local->stop >= policy)
        return "LocalQueueStopped";
    return queue && queue->stop >= policy ? "ClusterQueueStopped" : NULL;
}

/* A reservation whose pods have not started is simply taken back when its queue stops. */
static bool must_give_back(const struct workload_record *record)
{
    const struct api_cluster_queue *queue = record->core.queue->spec;

    return stopped_queue(record, STOP_HOLD) || !queue || queue->member.object.deleted ||
           !record->local_queue || !record->local_queue->record.exists;
}

static void revise(struct edit *edit)
{
    const struct placed *placed = edit->record->placed;

    json_set(edit->status.fields, "admission", admission_to_json(placed->revised));
    edit->status.write->flags |= WROTE_REVISION;
    edit->status.write->must_be_quick = edit->status.engine->config->leader_elect;
    if (placed->news)
        status_event(&edit->status, false, "NodeReplaced", placed->news);
}

/* Kueue lists the nodes that it is about to replace. cohortd finds them itself, and replaces them
 * in one write, so it only clears what it has inherited. */
static void clear_unhealthy_nodes(struct edit *edit)
{
    const struct placed *placed = edit->record->placed;

    if (edit->spec->annex->has_unhealthy_nodes &&
        (!placed || has_decision(&edit->record->record) || !list_is_linked(&placed->review_link)))
        cJSON_AddNullToObject(edit->status.fields, "unhealthyNodes");
}

static void follow_reservation(struct edit *edit)
{
    const struct workload_record *record = edit->record;
    const struct check_state *retry = workload_find_check(edit->spec, CHECK_RETRY);
    const char *draining = stopped_queue(record, STOP_HOLD_AND_DRAIN);

    if (holds(edit, "Evicted"))
        return;
    if (record->eviction) {
        preempt(edit);
    } else if (retry) {
        edit_evict(edit, "AdmissionCheck", NULL, describe_check(retry, "asks for a retry"));
    } else if (!holds(edit, "Admitted") && !edit_checks_are_ready(edit) && must_give_back(record)) {
        explain(edit,
                condition_make(TRUTH_FALSE, "PendingEvaluation",
                               "Its queue was stopped or removed before its checks had passed"));
        edit_reset_checks(edit);
    } else if (draining) {
        edit_evict(edit, draining, NULL, xstrdup("Its queue is stopped with HoldAndDrain"));
    } else if (record->placed && record->placed->failure == LEADER_IS_MISPLACED) {
        edit_fail_start(edit, xstrdup(record->placed->news));
    } else if (record->placed && record->placed->failure) {
        edit_evict(edit, NODE_FAILURES, NULL, xstrdup(record->placed->news));
    } else if (workload_execution_deadline(record) <= edit->now) {
        edit_deactivate(edit, "MaximumExecutionTimeExceeded",
                        xasprintf("It has run for its maximum of %" PRId64 " s",
                                  workload_total_limit(record) / SECOND));
        cJSON_AddNullToObject(edit->status.fields, "accumulatedPastExecutionTimeSeconds");
    } else {
        if (record->placed && record->placed->revised)
            revise(edit);
        edit_sync_checks(edit, record->core.queue->spec, record->admission);
        if (!holds(edit, "Admitted"))
            edit_sync_admitted(edit, true);
    }
}

/* Returns false if there is nothing to say until the scheduler has tried it. */
static bool follow_wait(struct edit *edit)
{
    const struct workload_record *record = edit->record;
    const struct wait *wait = scheduler_wait(&record->core);

    if (!record->pending || (record->core.class && !wait))
        return false;
    if (wait || (edit->spec->annex->requeue_at && edit->spec->annex->requeue_at <= edit->now))
        note_requeued(edit);
    if (wait)
        edit_sync_checks(edit, record->core.queue->spec, NULL);
    explain(edit, workload_wait_reason(edit->status.engine->store, record));
    return true;
}

/* Returns how urgent the change is. */
static enum urgency edit_status(struct edit *edit, const struct job_report *report)
{
    const struct check_state *rejected = workload_find_check(edit->spec, CHECK_REJECTED);

    if (slice_edit_retirement(edit))
        return URGENCY_DECISION;
    if (report->lead && edit->status.engine->config->pods_ready.timeout &&
        !condition_of(edit, "PodsReady"))
        edit_await_pods(edit);
    if (owned_edit_status(edit, report) || edit_follow_check_controllers(edit))
        return URGENCY_DECISION;
    clear_unhealthy_nodes(edit);
    if (edit->record->assumed) {
        reserve(edit);
    } else if (!edit->spec->active) {
        follow_deactivation(edit);
    } else if (rejected) {
        edit_deactivate(edit, "AdmissionCheck", describe_check(rejected, "rejected it"));
    } else if (edit->record->admission) {
        follow_reservation(edit);
    } else if (workload_find_check(edit->spec, CHECK_RETRY)) {
        edit_reset_checks(edit);
    } else {
        if (follow_wait(edit))
            list_ignored(edit);
        owned_tell_job(edit, report);
        return URGENCY_EXPLANATION;
    }
    list_ignored(edit);
    return URGENCY_DECISION;
}

static bool plan_spec(const struct workload_record *record, struct write *write)
{
    const struct api_workload *spec = workload_spec(record);
    bool deactivate =
        spec->active && conditions_hold(&spec->object.conditions, "DeactivationTarget");

    if (record->assumed || !(deactivate || record->follows_class))
        return false;

    cJSON *patch = cJSON_CreateObject(), *fields = cJSON_AddObjectToObject(patch, "spec");
    if (deactivate)
        cJSON_AddFalseToObject(fields, "active");
    else
        json_add_int(fields, "priority", record->core.priority);
    write->urgency = deactivate ? URGENCY_DECISION : URGENCY_EXPLANATION;
    return patch_plan(write, KIND_WORKLOAD, &spec->object, NULL, patch);
}

static bool plan_with_report(const struct engine *engine, const struct workload_record *record,
                             const struct job_report *report, struct write *write)
{
    struct edit edit;

    if (owned_plan_object(engine, record, report, write))
        return true;
    if (!record->core.shape)
        return false;
    if (plan_spec(record, write))
        return true;
    edit_begin(&edit, engine, record, write);
    return edit_finish(&edit, edit_status(&edit, report)) ||
           slice_plan_shrink(engine, record, report, write);
}

static bool plan_workload(const struct engine *engine, struct key key, struct write *write)
{
    const struct workload_record *record = store_find(engine->store, KIND_WORKLOAD, key);
    if (!record || slice_awaits_retirement(record))
        return false;
    OWN_JOBS_FOR_EACH (job, record)
        if (job_awaits_runtime(engine->store, job))
            return false;

    struct job_report report = record->role == SLICE_IS_NEXT
                                   ? next_slice_report(engine->store, record)
                                   : jobs_report(record);
    bool planned = plan_with_report(engine, record, &report, write);
    job_report_destroy(&report);
    return planned;
}

static void note_decision(struct engine *engine, const struct api_workload *workload,
                          const struct write *write)
{
    tally_write(engine, workload, write);
    log_decision(workload, write);
}

/* The watch may have shown the Workload changed again, or gone, before the answer was read. */
static void note_answer(struct engine *engine, struct key key, const struct write *write,
                        struct span answer)
{
    if (!(write->flags & (WROTE_RESERVATION | WROTE_ADMISSION | WROTE_EVICTION)))
        return;

    const struct object *stored = store_object(engine->store, KIND_WORKLOAD, key);
    struct span version = scan_string(scan_member(answer, "metadata"), "resourceVersion");
    if (stored && span_is(version, or_empty(stored->version))) {
        note_decision(engine, (const struct api_workload *)stored, write);
        return;
    }

    struct object *decoded = object_decode(kind_of(KIND_WORKLOAD), answer);
    note_decision(engine, (const struct api_workload *)decoded, write);
    object_free(kind_of(KIND_WORKLOAD), decoded);
}

/* A reservation stands until it is certain that its write failed. A conflict settles nothing by
 * itself: the newer version does, when it arrives. Without an answer the same write is sent again.
 */
static void on_reservation_failed(struct engine *engine, const struct workload_record *record,
                                  const struct kube_response *response)
{
    int status = response->status;

    if (!kube_refused(response))
        store_doubt_reservation(engine->store, record);
    if (!record->in_doubt && status != 401 && status != 404 && status != 409 && status != 429)
        store_withdraw(engine->store, record, engine->now.wall + REFUSAL_BACKOFF);
}

static void on_workload_sent(struct engine *engine, struct key key, const struct write *write)
{
    if (write->flags & WROTE_SHRINK)
        store_set_shrink_in_doubt(engine->store, store_find(engine->store, KIND_WORKLOAD, key),
                                  true);
}

static void on_workload_written(struct engine *engine, struct key key, const struct write *write,
                                const struct kube_response *response)
{
    const struct workload_record *record = store_find(engine->store, KIND_WORKLOAD, key);
    if (record)
        owned_written(engine, record, write, response);
    if (record && write->flags & WROTE_SHRINK && !(write->flags & WROTE_IN_DOUBT) &&
        write_is_rejected(response))
        store_set_shrink_in_doubt(engine->store, record, false);
    if (!response->error)
        note_answer(engine, key, write, response->body);
    else if (record &&
             ((record->assumed && write->flags & WROTE_RESERVATION) ||
              (record->placed && record->placed->revised && write->flags & WROTE_REVISION)))
        on_reservation_failed(engine, record, response);
}

const struct reconciler workload_reconciler = {plan_workload, on_workload_sent,
                                               on_workload_written};
