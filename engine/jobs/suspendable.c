/* Starts and stops any kind that has an adapter. */
#include "elastic.h"

static bool is_active(const struct draft *draft)
{
    return adapter_is_active(draft->view.adapter, draft->view.status);
}

static bool is_ready(const struct draft *draft, const struct workload_record *workload)
{
    const struct job_view *view = &draft->view;
    bool is_resizable = draft_is_resizable(draft, workload);

    VEC_FOR_EACH (part, &view->parts) {
        struct part granted = is_resizable ? elastic_granted_part(workload, part) : *part;

        if (!job_view_progress(view, &granted).ready)
            return false;
    }
    return !view->suspended &&
           (!view->adapter->ready.values || status_test_holds(&view->adapter->ready, view->status));
}

static bool has_pods(const struct draft *draft, const struct workload_record *workload)
{
    if (is_active(draft))
        return true;
    return draft->view.adapter->counts_pending_pods ? workload_live_pods(workload, NULL) > 0
                                                    : workload_has_pods(workload);
}

/* How many pods of a pod set the reservation no longer covers. */
static int64_t reclaimed(const struct workload_record *workload, const char *name)
{
    const struct pod_set *pod_set =
        workload->admission ? pod_sets_find(&workload->core.shape->pod_sets, atom_find(name))
                            : NULL;
    return pod_set ? pod_set_reclaimed(pod_set) : 0;
}

static void describe_part(const struct draft *draft, const struct part *part, cJSON *pod_set,
                          struct job_report *report)
{
    int64_t least = parse_count(draft->view.job->min_parallelism);
    int64_t reclaimable = job_view_progress(&draft->view, part).reclaimable;

    if (draft_may_shrink(draft) && least <= json_get_int(pod_set, "count", 0))
        json_add_int(pod_set, "minCount", least);
    add_reclaimable(report, part_pod_set(part), reclaimable);
    if (draft->view.suspended || draft->view.adapter->can_restart)
        report->outgrown |= reclaimable < reclaimed(report->lead->workload, part_pod_set(part));
}

/* A suspended job runs nothing, so a template that cannot be restored must not hold quota. */
static bool is_halted(const struct draft *draft, const struct job_record *job)
{
    bool is_restored = !draft->view.started && !draft->view.job->stopping;
    return draft->view.suspended && (is_restored || job_is_refused(job)) &&
           !job_may_start_late(job);
}

/* Kueue derives templates in its own way, which must not stop a job that it started. */
static bool differs(const struct draft *draft, const struct job_report *report)
{
    const struct job_view *view = &draft->view;
    const struct api_workload *workload = workload_spec(report->lead->workload);

    if (!view->started || !view->adapter->restore || !workload || !workload->has_admission ||
        view->job->prebuilt)
        return report_differs(report);
    return view->job->queue_name != workload->queue_name ||
           !(view->adapter->is_fixed_once_started ||
             pod_sets_equivalent(report->pod_sets, workload->pod_sets, MATCH_SIZE));
}

static void describe(struct draft *draft, struct job_report *report)
{
    const struct job_view *view = &draft->view;

    draft_restore(draft);
    report->problem = job_view_check(view);
    if (view->problem)
        return;
    if (view->adapter->priority_class)
        report->pods_class =
            xstrdup(cJSON_GetStringValue(json_at(view->spec, view->adapter->priority_class)));
    report->pod_sets = job_view_pod_sets(view);

    cJSON *pod_set = report->pod_sets->child;
    for (size_t i = 0; pod_set; i++, pod_set = pod_set->next)
        describe_part(draft, &view->parts.items[i], pod_set, report);
    if (draft_is_resizable(draft, report->lead->workload))
        elastic_describe(draft, report);
    report->differs = differs(draft, report);
}

struct job_report suspendable_report(const struct job_record *job)
{
    struct draft draft = draft_open(job);
    enum ending ending = adapter_ending(draft.view.adapter, draft.view.status);
    struct job_report report = {
        .lead = job,
        .priority_class = draft.view.job->priority_class,
        .halted = is_halted(&draft, job),
        .pods_ready = is_ready(&draft, job->workload),
    };

    report.pods_gone = report.halted && !has_pods(&draft, job->workload);
    if (ending) {
        report.outcome = ending == ENDED_WELL ? "Succeeded" : "Failed";
        report.ended_at = status_ended_at(draft.view.status);
    } else {
        describe(&draft, &report);
        report.unstarted = draft.view.suspended && !report.differs ? job : NULL;
    }
    draft_close(&draft);
    return report;
}

struct start_failure suspendable_start_failure(const struct store *store,
                                               const struct job_record *job)
{
    struct draft draft = draft_open(job);
    cJSON *undos = cJSON_CreateObject();

    draft_restore(&draft);
    struct start_failure failure = draft_start(&draft, store, workload_spec(job->workload), undos);
    cJSON_Delete(undos);
    draft_close(&draft);
    return failure;
}

/* ---- Steps ---- */

/* A start that fails is the Workload's to report. */
static struct job_step start(const struct store *store, struct draft *draft,
                             const struct api_workload *workload)
{
    cJSON *undos = cJSON_CreateObject(), *annotations;
    struct job_step step = {0};

    draft_restore(draft);
    struct start_failure failure = draft_start(draft, store, workload, undos);
    if (!failure.message) {
        char *text = json_print(undos);

        step = (struct job_step){
            JOB_PATCH, draft_patch(draft, &annotations), "Started",
            xasprintf("Admitted by ClusterQueue %s", workload->annex->admission.cluster_queue),
            .starts = true};
        json_set(annotations, ADDED_METADATA_ANNOTATION,
                 undos->child ? cJSON_CreateString(text) : cJSON_CreateNull());
        cJSON_AddNullToObject(annotations, FENCE_ANNOTATION);
        free(text);
    }
    free(failure.message);
    cJSON_Delete(undos);
    return step;
}

static struct job_step suspend(struct draft *draft, const char *why, bool must_restore)
{
    cJSON *annotations;

    json_set_at(draft->view.spec, draft->view.adapter->suspend, cJSON_CreateTrue());
    cJSON *patch = draft_patch(draft, &annotations);
    if (must_restore)
        json_add_string(annotations, STOPPING_ANNOTATION, "true");
    return (struct job_step){JOB_PATCH, patch,
                             must_restore && draft->view.started ? "Stopped" : "Suspended",
                             .note = xstrdup(why)};
}

static struct job_step clear_start_time(const struct draft *draft)
{
    cJSON *patch = cJSON_CreateObject();

    cJSON_AddNullToObject(cJSON_AddObjectToObject(patch, "status"),
                          draft->view.adapter->start_time);
    return (struct job_step){JOB_PATCH_STATUS, .patch = patch};
}

static struct job_step finish_stopping(struct draft *draft)
{
    cJSON *annotations;

    draft_restore(draft);
    cJSON *patch = draft_patch(draft, &annotations);
    cJSON_AddNullToObject(annotations, STOPPING_ANNOTATION);
    cJSON_AddNullToObject(annotations, ADDED_METADATA_ANNOTATION);
    return (struct job_step){JOB_PATCH, .patch = patch};
}

static const char *why_not(const struct job_record *job)
{
    if (lead_job(job->workload) != job)
        return "Its Workload belongs to another job";
    if (why_not_running(job->workload))
        return why_not_running(job->workload);

    struct job_report report = suspendable_report(job);
    const char *why = NULL;

    if (report.differs)
        why = "It no longer matches its Workload";
    else if (report.outgrown)
        why = "It needs pods again whose quota it had given back";
    job_report_destroy(&report);
    return why;
}

static bool job_has_expired(const struct store *store, const struct job_record *job)
{
    const struct api_workload *workload = workload_spec(job->workload);

    return workload && !workload_is_finished(workload) && !workload->annex->origin &&
           lead_job(job->workload) == job &&
           workload_expiry(workload, store->configuration) <= store->now;
}

/* Stopping takes three writes, since a template may change only in a job that is suspended and
 * has no start time. */
static struct job_step own_step(const struct store *store, struct draft *draft,
                                const struct job_record *job)
{
    const char *why = why_not(job);

    if (!draft->view.suspended)
        return why ? suspend(draft, why, true) : (struct job_step){0};
    if (job_has_expired(store, job))
        return (struct job_step){
            JOB_DELETE, .event = "Deleted",
            .note = xstrdup("Its Workload was deactivated, and is not kept any longer")};
    if (why && job_may_start_late(job))
        return fence_step(job);

    bool must_restore = draft->view.job->stopping || (why && draft->view.started);
    if (why && !must_restore)
        return unusable_workload_step(job);
    if (is_active(draft))
        return (struct job_step){0};
    if (draft->view.adapter->start_time &&
        json_get(draft->view.status, draft->view.adapter->start_time))
        return clear_start_time(draft);
    if (must_restore)
        return finish_stopping(draft);
    if (job_must_adopt(job))
        return (struct job_step){0};
    return start(store, draft, workload_spec(job->workload));
}

/* One that is suspended lacks the flavor of this admission, and KubeRay gets no further while it is
 * there. Once it is deleted, the operator makes another from the spec as it is now. */
static struct job_step follow_parent(struct draft *draft, const struct job_record *job)
{
    struct draft parent = draft_open(job->parent);
    const char *why =
        parent.view.suspended ? "Its owner is suspended" : why_not_running(job->owners_workload);

    draft_close(&parent);
    if (why && !draft->view.suspended)
        return suspend(draft, why, false);
    if (!why && draft->view.suspended)
        return (struct job_step){JOB_DELETE, .event = "Superseded",
                                 .note = xstrdup("Its owner has been started, and makes another")};
    return (struct job_step){0};
}

/* As in Kueue, it is otherwise for the owner to resume its child. */
static struct job_step child_step(struct draft *draft, const struct job_record *job)
{
    const struct workload_record *workload = job->owners_workload;

    if (job_follows_parent(job))
        return follow_parent(draft, job);
    if (draft->view.suspended || workload->core.admitted ||
        (workload->record.exists && workload_is_finished(workload_spec(workload))))
        return (struct job_step){0};
    return suspend(draft, "The Workload of its owner is not admitted", false);
}

struct job_step suspendable_step(const struct store *store, const struct job_record *job)
{
    struct draft draft = draft_open(job);
    struct job_step step = {0};

    if (!job->record.object->deleted && !adapter_ending(draft.view.adapter, draft.view.status))
        step = job->workload ? own_step(store, &draft, job) : child_step(&draft, job);
    draft_close(&draft);
    return step;
}
