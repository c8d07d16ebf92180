/* Carries out the steps that start and stop jobs. */
#include "owned.h"

/* A write that times out or meets a server error may just be unlucky, for so many times. */
#define QUIET_FAILURES 2

enum { STEP_STARTS = 1 << 0, STEP_WAS_IN_DOUBT = 1 << 1, STEP_WARNS = 1 << 2 };

static bool plan_action(enum kind_id kind, const struct object *object, const struct job_step *step,
                        struct write *write)
{
    /* A pod's conditions are the kubelet's, so ours is merged into the list. */
    if (step->action == JOB_PATCH_STATUS && kind == KIND_QUEUED_POD)
        write->content_type = "application/strategic-merge-patch+json";
    if (step->action == JOB_DELETE)
        return patch_plan_delete(write, kind, object, false);
    return patch_plan(write, kind, object, step->action == JOB_PATCH_STATUS ? "status" : NULL,
                      step->patch);
}

static bool plan_step(const struct reconciler *reconciler, enum kind_id kind, struct key key,
                      struct write *write)
{
    const struct job_record *job = store_find(reconciler->store, kind, key);
    if (!job || !job->record.exists || !mirror_is_current(reconciler->mirror, KIND_BIT(kind)) ||
        owner_is_unsynced(reconciler, &job_spec(job)->owners))
        return false;

    cJSON *mirrored = dispatcher_mirror(reconciler->dispatcher, job);
    struct job_step step = mirrored ? (struct job_step){JOB_PATCH_STATUS, .patch = mirrored}
                                    : job_next_step(reconciler->store, job);
    bool planned = false;

    if (step.action == JOB_WARN) {
        write->kind = kind;
        write->flags = STEP_WARNS;
        planned = plan_warning(reconciler, job, step.event, step.note, job->complaint, write);
    } else if (step.action != JOB_WAIT) {
        write->urgency = URGENCY_DECISION;
        write->flags =
            (step.starts ? STEP_STARTS : 0) | (job->start_in_doubt ? STEP_WAS_IN_DOUBT : 0);
        if (step.event)
            VEC_PUSH(&write->events, event_make(reconciler, kind, job->record.object, false,
                                                step.event, step.note));
        planned = plan_action(kind, job->record.object, &step, write);
    }
    free(step.note);
    return planned;
}

/* A start is in doubt from now until it is refused, or the job has a new version. */
static void on_step_sent(void *reconciler_, struct key key, const struct write *write)
{
    struct reconciler *reconciler = reconciler_;

    if (write->flags & STEP_STARTS)
        ((struct job_record *)store_find(reconciler->store, write->kind, key))->start_in_doubt =
            true;
}

static void note_failure(struct reconciler *reconciler, struct job_record *job,
                         const struct write *write, const struct kube_response *response)
{
    bool is_rejection = write_is_rejected(response);

    /* After a conflict the job has a version that is not known yet, and may be running. */
    if (write->flags & STEP_STARTS && !(write->flags & STEP_WAS_IN_DOUBT) &&
        kube_refused(response) && response->status != 409)
        job->start_in_doubt = false;
    if (is_rejection && job->workload) {
        if (job->refusals.reserved_at != job->workload->core.reserved_at)
            job->refusals.count = 0;
        job->refusals.reserved_at = job->workload->core.reserved_at;
        job->refusals.count++;
    }
    if ((is_rejection || (!kube_refused(response) && write->failures >= QUIET_FAILURES)) &&
        !string_equal(job->refusals.error, response->error)) {
        string_replace(&job->refusals.error, xstrdup(response->error));
        writer_post_event(reconciler->writer,
                          event_make(reconciler, job->record.kind, job->record.object, true,
                                     "FailedUpdate", response->error));
    }
}

static void on_step_written(void *reconciler_, struct key key, const struct write *write,
                            const struct kube_response *response)
{
    struct reconciler *reconciler = reconciler_;

    if (!(write->flags & STEP_WARNS))
        patch_written(reconciler, key, write, response);

    struct job_record *job = store_find(reconciler->store, write->kind, key);
    if (!job || !job->record.exists)
        return;
    if (write->flags & STEP_WARNS) {
        if (!response->error || write_is_rejected(response))
            job->complaint = write->memo;
    } else if (response->error) {
        note_failure(reconciler, job, write, response);
    } else {
        job->refusals.count = 0;
        string_replace(&job->refusals.error, NULL);
    }
    /* Its Workload may have been waiting for this write to end. */
    if (job->workload)
        writer_mark(reconciler->writer, &workload_writes, job->workload->record.key,
                    URGENCY_FIGURES);
}

static bool plan_job(void *reconciler, struct key key, struct write *write)
{
    return plan_step(reconciler, KIND_JOB, key, write);
}

static bool plan_job_set(void *reconciler, struct key key, struct write *write)
{
    return plan_step(reconciler, KIND_JOB_SET, key, write);
}

static bool plan_pod(void *reconciler, struct key key, struct write *write)
{
    return plan_step(reconciler, KIND_QUEUED_POD, key, write);
}

const struct write_class *job_writes(enum kind_id kind)
{
    static const struct write_class classes[KIND_COUNT] = {
        [KIND_JOB] = {"Job", plan_job, on_step_written, .sent = on_step_sent},
        [KIND_JOB_SET] = {"JobSet", plan_job_set, on_step_written, .sent = on_step_sent},
        [KIND_QUEUED_POD] = {"Pod", plan_pod, on_step_written, .sent = on_step_sent},
    };
    return classes[kind].plan ? &classes[kind] : NULL;
}
