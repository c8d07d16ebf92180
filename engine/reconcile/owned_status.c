/* What a job has to say in its Workload's status. */
#include <assert.h>

#include "cohortd/clock.h"
#include "owned.h"

#define RESTARTED "JobRestarted"

static void job_event(struct edit *edit, const struct job_record *job, bool warning,
                      const char *reason, const char *note)
{
    assert(job);
    VEC_PUSH(&edit->status.write->events, event_make(edit->status.engine, job->record.kind,
                                                     job->record.object, warning, reason, note));
}

static void finish(struct edit *edit, const struct job_report *report, const char *reason,
                   const char *message)
{
    const struct api_condition *admitted = conditions_find(&edit->status.conditions, "Admitted");
    bool ended_in_this_run = admitted && report->ended_at >= admitted->since;

    status_set(&edit->status, "Finished", condition_make(TRUTH_TRUE, reason, "%s", message));
    /* It may have ended long ago, while cohortd was down, and usage is counted by this. */
    if (ended_in_this_run)
        status_backdate(&edit->status, "Finished", report->ended_at);
    job_event(edit, report->lead, false, "FinishedWorkload", message);
}

/* While the quota is `held` a count never falls, since that part may have gone to others. */
static void update_reclaimable(struct edit *edit, const cJSON *counts, bool held)
{
    cJSON *list = cJSON_CreateArray();
    bool changed = false;

    VEC_FOR_EACH (pod_set, &edit->record->core.shape->pod_sets) {
        int64_t known = pod_set_reclaimed(pod_set);
        int64_t count = MIN(json_get_int(counts, pod_set->name, 0), pod_set->full_count);

        if (held)
            count = MAX(count, known);
        changed |= count != known;
        if (count)
            json_add_int(json_append_object(list, pod_set->name), "count", count);
    }
    if (changed)
        json_set(edit->status.fields, "reclaimablePods",
                 list->child ? cJSON_Duplicate(list, true) : cJSON_CreateNull());
    cJSON_Delete(list);
}

/* `reason` is why the pods went. It stays for as long as any is missing. */
static void update_replacement(struct edit *edit, const struct job_report *report,
                               const char *reason)
{
    if (report->lacks_pods)
        edit_condition(edit, "WaitingForReplacementPods",
                       condition_make(TRUTH_TRUE, reason,
                                      "Some pods have failed or gone, and must be replaced"));
    else if (conditions_find(&edit->status.conditions, "WaitingForReplacementPods"))
        edit_condition(edit, "WaitingForReplacementPods",
                       condition_make(TRUTH_FALSE, "PodsReady", "No pod is missing"));
}

static void give_quota_back(struct edit *edit, const struct job_report *report,
                            const struct api_condition *evicted)
{
    bool at_once = string_equal(evicted->reason, "Preempted") ||
                   string_equal(evicted->reason, QUOTA_REDUCED) ||
                   string_equal(evicted->reason, RESTARTED) ||
                   string_equal(evicted->reason, NODE_FAILURES);

    cJSON_AddNullToObject(edit->status.fields, "admission");
    status_set(&edit->status, "Requeued",
               condition_make(at_once ? TRUTH_TRUE : TRUTH_FALSE, evicted->reason, "%s",
                              or_empty(evicted->message)));
    status_set(&edit->status, "QuotaReserved",
               condition_make(TRUTH_FALSE, "PendingEvaluation", "%s", or_empty(evicted->message)));
    edit_sync_admitted(edit, false);
    update_reclaimable(edit, report->reclaimable, false);
    update_replacement(edit, report, evicted->reason);
}

static void update_pods_ready(struct edit *edit, bool ready)
{
    const struct api_condition *old = conditions_find(&edit->status.conditions, "PodsReady");
    bool has_started = old && !string_equal(old->reason, "WaitForStart");

    if (old && (old->status == TRUTH_TRUE) == ready)
        return;
    if (ready)
        edit_condition(edit, "PodsReady",
                       condition_make(TRUTH_TRUE, has_started ? "Recovered" : "Started",
                                      "All pods are ready or have succeeded"));
    else
        edit_condition(edit, "PodsReady",
                       condition_make(TRUTH_FALSE, has_started ? "WaitForRecovery" : "WaitForStart",
                                      "Not all pods are ready yet"));
}

static void time_out(struct edit *edit)
{
    const struct config *config = edit->status.engine->config;
    const struct api_condition *ready =
        conditions_find(&edit->spec->object.conditions, "PodsReady");
    int64_t tries = MAX(0, edit->spec->annex->requeue_count) + 1;

    if (tries > config->pods_ready.retries) {
        edit_deactivate(edit, "RequeuingLimitExceeded",
                        xasprintf("Its pods did not become ready in %d tries", (int)tries));
        return;
    }
    if (ready && string_equal(ready->reason, "WaitForRecovery"))
        edit_evict(edit, "PodsReadyTimeout", "WaitForRecovery",
                   xasprintf("Its pods were not all ready again within %d s",
                             (int)(config->pods_ready.recovery_timeout / SECOND)));
    else
        edit_evict(edit, "PodsReadyTimeout", "WaitForStart",
                   xasprintf("Its pods were not all ready within %d s",
                             (int)(config->pods_ready.timeout / SECOND)));
    edit_back_off(edit, config->pods_ready.backoff, config->pods_ready.longest_backoff, tries);
    json_add_int(json_get(edit->status.fields, "requeueState"), "count", tries);
}

/* A job that cannot start must not keep its quota. */
static bool fail_start(struct edit *edit, const struct job_report *report)
{
    struct start_failure failure = job_start_failure(edit->status.engine->store, report);

    if (!failure.message)
        return false;
    job_event(edit, report->unstarted, true, "FailedToStart", failure.message);
    if (failure.is_final) {
        finish(edit, report, "FailedToStart", failure.message);
        free(failure.message);
    } else {
        edit_fail_start(edit, failure.message);
    }
    return true;
}

static bool follow_admission(struct edit *edit, const struct job_report *report)
{
    const struct pods_ready_policy *policy = &edit->status.engine->config->pods_ready;

    if (report->outgrown) {
        edit_evict(edit, RESTARTED, NULL,
                   xstrdup("The job needs pods again whose quota it had given back"));
        return true;
    }
    /* A job on a worker runs there, whatever is refused here. */
    if (!edit->spec->annex->cluster_name && fail_start(edit, report))
        return true;
    if (report->lead && policy->timeout)
        update_pods_ready(edit, report->pods_ready);
    if (report->lead)
        update_replacement(edit, report, "PodsFailed");
    if (report->pods_ready || workload_ready_deadline(edit->spec, policy) > edit->now ||
        conditions_hold(&edit->status.conditions, "DeactivationTarget"))
        return false;
    time_out(edit);
    return true;
}

/* Returns true if the scheduler must hear of it at once. */
static bool follow_waiting_job(struct edit *edit, const struct job_report *report)
{
    bool was_lacking = conditions_hold(&edit->status.conditions, "WaitingForReplacementPods");

    update_reclaimable(edit, report->reclaimable, false);
    if (was_lacking != report->lacks_pods)
        update_replacement(edit, report, "PodsFailed");
    return edit->status.fields->child || was_lacking != report->lacks_pods;
}

bool owned_edit_status(struct edit *edit, const struct job_report *report)
{
    const struct workload_record *record = edit->record;
    const struct api_condition *evicted =
        conditions_find(&edit->spec->object.conditions, "Evicted");

    if (record->assumed || owner_is_unsynced(edit->status.engine, &edit->spec->owners))
        return false;
    if (report->outcome) {
        finish(edit, report, report->outcome,
               strcmp(report->outcome, "Succeeded") == 0 ? "The job has succeeded"
                                                         : "The job has failed");
        return true;
    }
    if (report->differs && job_spec(report->lead)->prebuilt) {
        finish(edit, report, OUT_OF_SYNC, "The prebuilt Workload does not match its job");
        return true;
    }
    if (report->lead && !record->core.admitted)
        edit_reset_pods_ready(edit);
    if (!record->admission)
        return report->lead && follow_waiting_job(edit, report);
    if (evicted && evicted->status == TRUTH_TRUE && report->pods_gone &&
        !slice_is_built_on(record) && (report->lead || report->lacks_pods)) {
        give_quota_back(edit, report, evicted);
        return true;
    }
    update_reclaimable(edit, report->reclaimable, true);
    return record->core.admitted && !record->core.evicted && edit->spec->active &&
           follow_admission(edit, report);
}

void owned_tell_job(struct edit *edit, const struct job_report *report)
{
    const struct api_condition *before =
        conditions_find(&edit->spec->object.conditions, "QuotaReserved");
    const struct api_condition *after = conditions_find(&edit->status.conditions, "QuotaReserved");

    if (!report->lead || !after || after->status != TRUTH_FALSE ||
        (before && before->reason == after->reason))
        return;
    job_event(edit, report->lead, true, after->reason, after->message);

    const struct job_record *rollout = job_stalled_rollout(report->lead);
    if (rollout && (string_equal(after->reason, "WaitingForQuota") ||
                    string_equal(after->reason, "ExceedsMaxQuota"))) {
        char *note = xasprintf(
            "The rollout is stalled: new pod %s waits for quota while old pods hold theirs. %s",
            report->lead->record.key.name, or_empty(after->message));
        job_event(edit, rollout, true, "RolloutStalled", note);
        free(note);
    }
}
