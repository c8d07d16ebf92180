/* The life of a Workload that was made for a job. */
#include "owned.h"

static void job_event(const struct reconciler *reconciler, struct write *write,
                      const struct job_record *job, const char *reason, const char *name)
{
    char *note =
        xasprintf("%.*s Workload %s", (int)(strlen(reason) - strlen("Workload")), reason, name);

    VEC_PUSH(&write->events,
             event_make(reconciler, job->record.kind, job->record.object, false, reason, note));
    free(note);
}

static uint32_t digest_of(const char *problem)
{
    return (uint32_t)hash_bytes(problem, strlen(problem), 0) | 1;
}

/* With no Workload to carry a condition, an Event on the job is the only way to tell. */
static bool plan_complaint(const struct reconciler *reconciler,
                           const struct workload_record *record, const struct job_record *job,
                           const char *problem, struct write *write)
{
    if (!problem || record->complaint == digest_of(problem))
        return false;
    write->method = "POST";
    write->content_type = NULL;
    write->path = event_path(job->record.key.namespace);
    write->body = event_make(reconciler, job->record.kind, job->record.object, true,
                             "Misconfigured", problem);
    write->kind = KIND_COUNT;
    write->flags = WROTE_COMPLAINT;
    write->memo = digest_of(problem);
    write->urgency = URGENCY_EXPLANATION;
    return true;
}

static bool plan_creation(const struct reconciler *reconciler, const struct workload_record *record,
                          const struct job_report *report, struct write *write)
{
    char *problem = xstrdup(report->problem);

    if (!report->lead || report->outcome) {
        free(problem);
        return false;
    }
    if (job_spec(report->lead)->prebuilt)
        string_replace(&problem, xasprintf("Waiting for the prebuilt Workload %s to exist",
                                           record->record.key.name));

    cJSON *workload = report->pod_sets && !problem
                          ? job_make_workload(reconciler->store, report, &problem)
                          : NULL;
    bool planned = workload || plan_complaint(reconciler, record, report->lead, problem, write);
    free(problem);
    if (!workload)
        return planned;

    write->method = "POST";
    write->content_type = NULL;
    write->path =
        kind_path(kind_of(KIND_WORKLOAD), (struct key){record->record.key.namespace, NULL}, NULL);
    write->body = json_finish(workload);
    write->kind = KIND_WORKLOAD;
    write->flags = WROTE_CREATION;
    job_event(reconciler, write, report->lead, "CreatedWorkload", record->record.key.name);
    return true;
}

/* Whether it was made, by cohortd or by Kueue, for a kind of job that is being watched. */
static bool is_ours(const struct reconciler *reconciler, const struct api_workload *workload)
{
    const struct owner *owner = owners_controller(&workload->owners);
    enum kind_id kind = owner ? owner_kind(owner) : KIND_QUEUED_POD;

    if (workload->annex->origin || (!workload->has_job_uid && !workload->annex->is_group))
        return false;
    return kind != KIND_COUNT && mirror_is_current(reconciler->mirror, KIND_BIT(kind));
}

static bool plan_release(const struct api_workload *workload, struct write *write)
{
    cJSON *patch = cJSON_CreateObject();

    object_patch_finalizer(patch, &workload->object, IN_USE_FINALIZER, false);
    return patch_plan(write, KIND_WORKLOAD, &workload->object, NULL, patch);
}

static bool has_other_class(const struct api_job *job, const struct api_workload *workload)
{
    bool has_own_class = workload->priority_class &&
                         workload_priority_kind(workload) == KIND_WORKLOAD_PRIORITY_CLASS;
    return job->priority_class != (has_own_class ? workload->priority_class : NULL);
}

/* A Workload with no quota follows edits to its job, and keeps its place in the queue. */
static bool plan_update(const struct reconciler *reconciler, const struct workload_record *record,
                        const struct job_report *report, struct write *write)
{
    const struct api_workload *workload = workload_spec(record);
    const struct api_job *job = job_spec(report->lead);

    if (!report->pod_sets ||
        !(job_report_differs(report, workload) || has_other_class(job, workload) ||
          job->gated_by != workload->annex->gated_by ||
          parse_count(job->max_execution) != workload->annex->max_execution_seconds))
        return false;

    char *problem;
    cJSON *wanted = job_make_workload(reconciler->store, report, &problem);
    if (!wanted) {
        bool planned = plan_complaint(reconciler, record, report->lead, problem, write);
        free(problem);
        return planned;
    }

    cJSON *patch = cJSON_CreateObject(), *spec = cJSON_DetachItemFromObject(wanted, "spec");
    cJSON_AddItemToObject(patch, "spec", spec);
    if (!json_get(spec, "priorityClassRef"))
        cJSON_AddNullToObject(spec, "priorityClassRef");
    if (!job->max_execution)
        cJSON_AddNullToObject(spec, "maximumExecutionTimeSeconds");
    json_set(json_ensure_object(json_ensure_object(patch, "metadata"), "annotations"),
             GATED_BY_ANNOTATION,
             job->gated_by ? cJSON_CreateString(job->gated_by) : cJSON_CreateNull());
    cJSON_Delete(wanted);
    job_event(reconciler, write, report->lead, "UpdatedWorkload", record->record.key.name);
    return patch_plan(write, KIND_WORKLOAD, &workload->object, NULL, patch);
}

/* Otherwise a prebuilt Workload would hold its quota after its job had gone. */
static bool plan_adoption(const struct reconciler *reconciler, const struct api_workload *workload,
                          const struct job_report *report, struct write *write)
{
    if (workload->owners.count || workload->annex->origin || report->is_group ||
        report->lead->record.object->deleted || job_report_differs(report, workload))
        return false;

    char *problem;
    cJSON *wanted = job_make_workload(reconciler->store, report, &problem);
    free(problem);
    if (!wanted)
        return false;

    cJSON *patch = cJSON_CreateObject(), *metadata = cJSON_AddObjectToObject(patch, "metadata");
    json_set(metadata, "ownerReferences",
             cJSON_Duplicate(json_at(wanted, "metadata.ownerReferences"), true));
    json_set(metadata, "labels", cJSON_Duplicate(json_at(wanted, "metadata.labels"), true));
    cJSON_Delete(wanted);
    return patch_plan(write, KIND_WORKLOAD, &workload->object, NULL, patch);
}

static bool is_obsolete(const struct workload_record *record, const struct job_report *report)
{
    const struct api_workload *workload = workload_spec(record);

    if (!report->lead)
        return true;
    if (workload_is_finished(workload))
        return report->is_group && report->has_newcomers && report->halted;
    return workload->has_admission && report->halted && job_report_differs(report, workload);
}

bool owned_plan_object(const struct reconciler *reconciler, const struct workload_record *record,
                       const struct job_report *report, struct write *write)
{
    const struct api_workload *workload = workload_spec(record);

    write->urgency = URGENCY_DECISION;
    if (!workload)
        return plan_creation(reconciler, record, report, write);

    /* Pods that are still there stay charged through their own labels. */
    bool is_over =
        workload_is_finished(workload) ||
        (workload->object.deleted && (!report->lead || report->halted || report->outcome));
    if (is_over && (workload->has_job_uid || workload->annex->is_group || report->lead) &&
        atoms_contain(&workload->object.finalizers, IN_USE_FINALIZER))
        return plan_release(workload, write);
    if (workload->object.deleted || record->assumed)
        return false;
    if (report->lead && job_spec(report->lead)->prebuilt)
        return !is_over && plan_adoption(reconciler, workload, report, write);
    if (!is_ours(reconciler, workload))
        return false;
    if (is_obsolete(record, report)) {
        if (report->lead)
            job_event(reconciler, write, report->lead, "DeletedWorkload", record->record.key.name);
        return patch_plan_delete(write, KIND_WORKLOAD, &workload->object);
    }
    return !is_over && !workload->has_admission && plan_update(reconciler, record, report, write);
}

void owned_written(struct reconciler *reconciler, struct workload_record *record,
                   const struct write *write, const struct kube_response *response)
{
    const struct job_record *job = LIST_FRONT(&record->jobs, struct job_record, workload_link);

    if (write->flags & WROTE_COMPLAINT && !response->error)
        record->complaint = write->memo;
    if (write->flags & WROTE_CREATION && job && write_is_first_rejection(write, response))
        writer_post_event(reconciler->writer,
                          event_make(reconciler, job->record.kind, job->record.object, true,
                                     "FailedCreateWorkload", response->error));
}
