/* The birth and the end of a Workload that is made for a job. */
#include "owned.h"

bool owner_is_unsynced(const struct engine *engine, const owner_vec *owners)
{
    const struct owner *owner = owners_controller(owners);
    enum kind_id kind = owner ? owner_kind(owner) : KIND_NONE;

    return kind != KIND_NONE && store_sync(engine->store, kind) == SYNC_PENDING;
}

static bool plan_creation(const struct engine *engine, const struct workload_record *record,
                          const struct job_report *report, struct write *write)
{
    if (!report->lead || report->outcome ||
        owner_is_unsynced(engine, &job_spec(report->lead)->owners))
        return false;

    char *problem;
    cJSON *workload = job_workload_to_create(engine->store, report, &problem);

    if (!workload) {
        bool planned =
            problem ? plan_job_warning(engine, record, report, "Misconfigured", problem, write)
                    : plan_job_warning(engine, record, report, "ErrWorkloadCompose",
                                       report->incomplete, write);
        free(problem);
        return planned;
    }

    write->flags = WROTE_CREATION;
    job_event_on_workload(engine, report->lead, "CreatedWorkload", write);
    return patch_plan_create(write, KIND_WORKLOAD, record->record.key.namespace, workload);
}

/* One that has no owner and no finalizer was prebuilt, and its pods have yet to come. */
static bool is_our_group(const struct api_workload *workload)
{
    VEC_FOR_EACH (owner, &workload->owners)
        if (owner_kind(owner) != KIND_QUEUED_POD && owner_kind(owner) != KIND_STATEFUL_SET &&
            owner_kind(owner) != KIND_LEADER_WORKER_SET)
            return false;
    return workload->owners.count || workload_is_finished(workload) ||
           atoms_contain(&workload->object.finalizers, IN_USE_FINALIZER);
}

/* Whether it was made or adopted, by cohortd or by Kueue, for a kind that is being watched. */
static bool is_ours(const struct engine *engine, const struct workload_record *record)
{
    const struct api_workload *workload = workload_spec(record);
    const struct owner *owner = owners_controller(&workload->owners);
    enum kind_id kind = owner ? owner_kind(owner) : KIND_QUEUED_POD;

    if (workload->annex->origin ||
        !(workload->annex->is_group ? is_our_group(workload) : workload->has_job_uid))
        return false;
    if (workload_owner_of_kind(workload, KIND_LEADER_WORKER_SET))
        kind = KIND_LEADER_WORKER_SET;
    if (!engine_queues(engine, kind))
        return false;

    /* Once a CRD has gone, the garbage collector can no longer tell that the job went with it. */
    return store_is_current(engine->store, kind) ||
           (store_sync(engine->store, kind) == SYNC_ABSENT && record->had_job);
}

static bool plan_release(const struct api_workload *workload, struct write *write)
{
    cJSON *patch = cJSON_CreateObject();

    object_patch_finalizer(patch, &workload->object, IN_USE_FINALIZER, false);
    return patch_plan(write, KIND_WORKLOAD, &workload->object, NULL, patch);
}

/* Whether the user has edited a job that had failed to start, so that it deserves another try. */
static bool is_mended(const struct store *store, const struct api_workload *workload,
                      const struct job_report *report)
{
    if (!workload_finished_as(workload, "FailedToStart") || report->is_group ||
        !workload->has_admission)
        return false;

    struct start_failure failure = job_start_failure(store, report);
    bool mended = report->differs || (report->unstarted && !failure.message);

    free(failure.message);
    return mended;
}

/* One that is on its way out of its quota is updated afterwards, and keeps what was decided. */
static bool is_being_evicted(const struct workload_record *record)
{
    const struct api_workload *workload = workload_spec(record);

    return record->core.evicted || !workload->active ||
           conditions_hold(&workload->object.conditions, "DeactivationTarget");
}

static bool is_obsolete(const struct store *store, const struct workload_record *record,
                        const struct job_report *report)
{
    const struct api_workload *workload = workload_spec(record);
    const struct api_condition *reserved =
        conditions_find(&workload->object.conditions, "QuotaReserved");

    /* The slices that a job has had are kept, as in Kueue. */
    if (record->role != SLICE_IS_NEXT && current_slice(record) != record)
        return false;
    if (!report->lead)
        return !report->lacks_pods;
    if (job_spec(report->lead)->prebuilt || !report->halted)
        return false;
    if (workload_is_finished(workload))
        return (report->is_group && report->has_newcomers) || workload_is_retired(workload) ||
               is_mended(store, workload, report);
    /* Kueue parks the Workload of a StatefulSet that is scaled to 0. */
    if (report->is_group && workload->active && reserved &&
        string_equal(reserved->reason, "OnHold"))
        return starts_with(workload->object.key.name, STATEFUL_SET_PARENT "-");
    return workload->has_admission && report->differs && !is_being_evicted(record);
}

/* Pods that are still there stay charged through their own labels. But only this Workload tells on
 * which worker a job runs, and its successor would start the job a second time. */
static bool has_let_go(const struct api_workload *workload, const struct job_report *report)
{
    return !report->lead || report->outcome || (report->halted && !workload->annex->cluster_name);
}

/* One that is deactivated goes with its job, which would otherwise just get another. */
static bool has_expired(const struct store *store, const struct api_workload *workload,
                        const struct job_report *report)
{
    return workload_expiry(workload, store->configuration) <= store->now &&
           (workload_is_finished(workload) ? !report->lead || report->outcome
                                           : !report->lead && !workload->annex->origin);
}

bool owned_plan_object(const struct engine *engine, const struct workload_record *record,
                       const struct job_report *report, struct write *write)
{
    const struct api_workload *workload = workload_spec(record);

    write->urgency = URGENCY_DECISION;
    if (!workload)
        return plan_creation(engine, record, report, write);
    if (owner_is_unsynced(engine, &workload->owners) && !workload_is_finished(workload) &&
        !workload->object.deleted)
        return false;

    bool is_over = workload_is_finished(workload) ||
                   (workload->object.deleted && has_let_go(workload, report));
    if (is_over && (workload->has_job_uid || workload->annex->is_group || report->lead) &&
        atoms_contain(&workload->object.finalizers, IN_USE_FINALIZER))
        return plan_release(workload, write);
    if (workload->object.deleted || record->assumed)
        return false;
    if (has_expired(engine->store, workload, report))
        return patch_plan_delete(write, KIND_WORKLOAD, &workload->object, true);

    bool ours = is_ours(engine, record);
    if (ours && is_obsolete(engine->store, record, report)) {
        if (report->lead)
            job_event_on_workload(engine, report->lead, "DeletedWorkload", write);
        return patch_plan_delete(write, KIND_WORKLOAD, &workload->object, true);
    }
    return report->lead && !is_over && (ours || job_spec(report->lead)->prebuilt) &&
           owned_plan_update(engine, record, report, write);
}

void owned_written(struct engine *engine, const struct workload_record *record,
                   const struct write *write, const struct kube_response *response)
{
    /* An Event that is refused must not stand in the way of other writes. */
    if (write->flags & WROTE_WARNING && (!response->error || write_is_rejected(response)))
        store_set_last_warning(engine->store, &record->record, write->memo);
    if (write->flags & WROTE_CREATION && !response->error && workload_first_job(record))
        tally_creation(engine, workload_first_job(record));
    if (write->flags & WROTE_UPDATE && !response->error)
        store_set_last_warning(engine->store, &record->record, 0);
    if (!(write->flags & (WROTE_CREATION | WROTE_UPDATE)) || write->failures ||
        !write_is_rejected(response))
        return;

    const struct job_record *job = workload_first_job(current_slice(record));
    const char *reason =
        write->flags & WROTE_CREATION ? "FailedCreateWorkload" : "FailedUpdateWorkload";
    if (job)
        write_queue_post_event(engine->queue,
                               event_make(engine, job->record.kind, job->record.object, true,
                                          reason, response->error));
}
