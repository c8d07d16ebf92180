/* What a job has to say in its Workload's status. */
#include "cohortd/clock.h"
#include "owned.h"

#define LONGEST_REQUEUE_BACKOFF (3600 * SECOND)

static void job_event(struct edit *edit, const struct job_record *job, bool warning,
                      const char *reason, const char *note)
{
    VEC_PUSH(&edit->status.write->events, event_make(edit->status.reconciler, job->record.kind,
                                                     job->record.object, warning, reason, note));
}

static void finish(struct edit *edit, const struct job_report *report, const char *reason,
                   const char *message)
{
    status_set(&edit->status, "Finished", finding_make(TRUTH_TRUE, reason, "%s", message));
    job_event(edit, report->lead, false, "FinishedWorkload", message);
}

/* A write that starts the job may be on its way. */
static bool is_being_written(const struct edit *edit)
{
    LIST_FOR_EACH (job, &edit->record->jobs, struct job_record, workload_link)
        if (job_writes(job->record.kind) &&
            writer_is_busy(edit->status.reconciler->writer, job_writes(job->record.kind),
                           job->record.key))
            return true;
    return false;
}

static void give_quota_back(struct edit *edit, const struct condition *evicted)
{
    bool at_once = string_equal(evicted->reason, "Preempted");

    cJSON_AddNullToObject(edit->status.fields, "admission");
    status_set(&edit->status, "Requeued",
               finding_make(at_once ? TRUTH_TRUE : TRUTH_FALSE, evicted->reason, "%s",
                            or_empty(evicted->message)));
    status_set(&edit->status, "QuotaReserved",
               finding_make(TRUTH_FALSE, "PendingEvaluation", "%s", or_empty(evicted->message)));
    edit_sync_admitted(edit, false);
    status_drop(&edit->status, "WaitingForReplacementPods");
    if (conditions_find(&edit->status.conditions, "PodsReady"))
        edit_condition(edit, "PodsReady",
                       finding_make(TRUTH_FALSE, "WaitForStart", "Not all pods are ready yet"));
}

/* A count never falls: the quota may have gone to others already. */
static void update_reclaimable(struct edit *edit, const cJSON *counts)
{
    cJSON *list = cJSON_CreateArray();
    bool grew = false;

    VEC_FOR_EACH (pod_set, &edit->record->core.shape->pod_sets) {
        int64_t known = pod_set->full_count - pod_set->count,
                count = MIN(json_get_int(counts, pod_set->name, 0), pod_set->full_count);

        grew |= count > known;
        if (count || known)
            json_add_int(json_append_object(list, pod_set->name), "count", MAX(count, known));
    }
    if (grew)
        json_set(edit->status.fields, "reclaimablePods", list);
    else
        cJSON_Delete(list);
}

static void update_pods_ready(struct edit *edit, bool ready)
{
    const struct condition *old = conditions_find(&edit->status.conditions, "PodsReady");
    bool has_started = old && !string_equal(old->reason, "WaitForStart");

    if (old && (old->status == TRUTH_TRUE) == ready)
        return;
    if (ready)
        edit_condition(edit, "PodsReady",
                       finding_make(TRUTH_TRUE, has_started ? "Recovered" : "Started",
                                    "All pods are ready or have succeeded"));
    else
        edit_condition(edit, "PodsReady",
                       finding_make(TRUTH_FALSE, has_started ? "WaitForRecovery" : "WaitForStart",
                                    "Not all pods are ready yet"));
}

static void time_out(struct edit *edit)
{
    const struct reconciler_options *options = &edit->status.reconciler->options;
    int64_t tries = MAX(0, edit->spec->annex->requeue_count) + 1;

    if (tries > options->pods_ready_retries) {
        edit_deactivate(edit, "RequeuingLimitExceeded",
                        xasprintf("Its pods did not become ready in %d tries", (int)tries));
        return;
    }

    int64_t backoff = MIN(options->pods_ready_backoff, LONGEST_REQUEUE_BACKOFF)
                      << MIN(tries - 1, 20);
    edit_evict(edit, "PodsReadyTimeout", "WaitForStart",
               xasprintf("Its pods were not all ready within %d s",
                         (int)(options->pods_ready_timeout / SECOND)));

    cJSON *state = cJSON_CreateObject();
    json_add_int(state, "count", tries);
    json_add_time(state, "requeueAt", edit->now + MIN(backoff, LONGEST_REQUEUE_BACKOFF));
    json_set(edit->status.fields, "requeueState", state);
}

static void update_replacement(struct edit *edit, const struct job_report *report)
{
    if (report->lacks_pods)
        edit_condition(
            edit, "WaitingForReplacementPods",
            finding_make(
                TRUTH_TRUE, "PodsFailed",
                "Some pods have failed or gone, and their quota is kept for replacements"));
    else if (conditions_find(&edit->status.conditions, "WaitingForReplacementPods"))
        edit_condition(edit, "WaitingForReplacementPods",
                       finding_make(TRUTH_FALSE, "PodsReady", "No pod is missing"));
}

bool owned_edit_status(struct edit *edit, const struct job_report *report)
{
    const struct workload_record *record = edit->record;
    const struct condition *evicted = conditions_find(&edit->spec->object.conditions, "Evicted");
    int64_t timeout = edit->status.reconciler->options.pods_ready_timeout;

    if (record->assumed)
        return false;
    if (report->outcome) {
        finish(edit, report, report->outcome,
               strcmp(report->outcome, "Succeeded") == 0 ? "The job has succeeded"
                                                         : "The job has failed");
        return true;
    }
    if (report->lead && job_spec(report->lead)->prebuilt &&
        job_report_differs(report, edit->spec)) {
        finish(edit, report, "OutOfSync", "The prebuilt Workload does not match its job");
        return true;
    }
    if (report->lead && record->admission && evicted && evicted->status == TRUTH_TRUE &&
        report->pods_gone && !is_being_written(edit)) {
        give_quota_back(edit, evicted);
        return true;
    }

    update_reclaimable(edit, report->reclaimable);
    if (!record->core.admitted || record->core.evicted || !edit->spec->active)
        return false;
    if (report->lead && timeout)
        update_pods_ready(edit, report->pods_ready);
    update_replacement(edit, report);
    if (report->pods_ready || workload_start_deadline(edit->spec, timeout) > edit->now)
        return false;
    time_out(edit);
    return true;
}

void owned_tell_job(struct edit *edit, const struct job_report *report)
{
    const struct condition *before =
        conditions_find(&edit->spec->object.conditions, "QuotaReserved");
    const struct condition *after = conditions_find(&edit->status.conditions, "QuotaReserved");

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
