/* Starts and stops any kind that has an adapter. */
#include "draft.h"
#include "internal.h"

static struct progress total_progress(const struct draft *draft)
{
    struct progress total = {.ready = true};

    VEC_FOR_EACH (part, &draft->parts) {
        struct progress progress = draft_progress(draft, part);
        total.active += progress.active;
        total.ready &= progress.ready;
    }
    return total;
}

/* How many pods of a pod set the reservation no longer covers. */
static int64_t reclaimed(const struct workload_record *workload, const char *name)
{
    const struct pod_set *pod_set =
        workload->admission ? pod_sets_find(&workload->core.shape->pod_sets, atom_find(name))
                            : NULL;
    return pod_set ? pod_set->full_count - pod_set->count : 0;
}

static void describe_part(const struct draft *draft, const struct part *part,
                          struct job_report *report)
{
    int64_t count = MIN(part->replicas * part->pods_each, INT32_MAX);
    int64_t least = parse_count(draft->job->min_parallelism);
    int64_t reclaimable = draft_progress(draft, part).reclaimable;
    const cJSON *annotation, *annotations = json_at(part->template, "metadata.annotations");
    cJSON *pod_set =
        add_pod_set(report->pod_sets, part->name, count, json_get(part->template, "metadata"),
                    json_get(part->template, "spec"));

    cJSON_ArrayForEach (annotation, annotations)
        report->has_topology_annotations |=
            starts_with(or_empty(annotation->string), KUEUE_NAME("podset-"));
    if (draft_may_shrink(draft) && least <= count)
        json_add_int(pod_set, "minCount", least);
    add_reclaimable(report, part_pod_set(part), reclaimable);
    if (draft->suspended || draft->adapter->can_restart)
        report->outgrown |= reclaimable < reclaimed(report->lead->workload, part_pod_set(part));
}

/* A suspended job runs nothing, so a template that cannot be restored must not hold quota. */
static bool is_halted(const struct draft *draft, const struct job_record *job)
{
    bool is_restored = !draft->started && !draft->job->stopping;
    return draft->suspended && (is_restored || job_is_refused(job)) && !job_may_start_late(job);
}

struct job_report suspendable_report(const struct job_record *job)
{
    struct draft draft = draft_open(job);
    struct progress progress = total_progress(&draft);
    const char *ending = adapter_ending(draft.adapter, draft.status);
    struct job_report report = {
        .lead = job,
        .priority_class = draft.job->priority_class,
        .halted = is_halted(&draft, job),
        .pods_ready = !draft.suspended && progress.ready,
    };

    report.pods_gone =
        report.halted && !progress.active && !workload_live_pods(job->workload, NULL);
    if (ending) {
        report.outcome = ending == draft.adapter->succeeded ? "Succeeded" : "Failed";
    } else {
        draft_restore(&draft);
        report.pod_sets = cJSON_CreateArray();
        VEC_FOR_EACH (part, &draft.parts)
            describe_part(&draft, part, &report);
        report.differs = report_differs(&report);
        report.unstarted = draft.suspended && !report.differs ? job : NULL;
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

    json_set_at(draft->spec, draft->adapter->suspend, cJSON_CreateTrue());
    cJSON *patch = draft_patch(draft, &annotations);
    if (must_restore)
        json_add_string(annotations, STOPPING_ANNOTATION, "true");
    return (struct job_step){JOB_PATCH, patch,
                             must_restore && draft->started ? "Stopped" : "Suspended",
                             .note = xstrdup(why)};
}

static struct job_step clear_start_time(const struct draft *draft)
{
    cJSON *patch = cJSON_CreateObject();

    cJSON_AddNullToObject(cJSON_AddObjectToObject(patch, "status"), draft->adapter->start_time);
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

/* Stopping takes three writes, since a template may change only in a job that is suspended and
 * has no start time. */
static struct job_step own_step(const struct store *store, struct draft *draft,
                                const struct job_record *job)
{
    const char *why = why_not(job);

    if (!draft->suspended)
        return why ? suspend(draft, why, true) : (struct job_step){0};
    if (why && job_may_start_late(job))
        return fence_step(job);

    bool must_restore = draft->job->stopping || (why && draft->started);
    if (why && !must_restore)
        return unusable_workload_step(job);
    if (total_progress(draft).active)
        return (struct job_step){0};
    if (draft->adapter->start_time && json_get(draft->status, draft->adapter->start_time))
        return clear_start_time(draft);
    if (must_restore)
        return finish_stopping(draft);
    if (job_must_adopt(job))
        return (struct job_step){0};
    return start(store, draft, workload_spec(job->workload));
}

/* As in Kueue, it is for the owner to resume its child. */
static struct job_step child_step(struct draft *draft, const struct workload_record *workload)
{
    if (draft->suspended || workload->core.admitted ||
        (workload->record.exists && workload_is_finished(workload_spec(workload))))
        return (struct job_step){0};
    return suspend(draft, "The Workload of its owner is not admitted", false);
}

struct job_step suspendable_step(const struct store *store, const struct job_record *job)
{
    struct draft draft = draft_open(job);
    struct job_step step = {0};

    if (!draft.job->object.deleted && draft.parts.count &&
        !adapter_ending(draft.adapter, draft.status))
        step =
            job->workload ? own_step(store, &draft, job) : child_step(&draft, job->owners_workload);
    draft_close(&draft);
    return step;
}
