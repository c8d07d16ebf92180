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

    /* A CRD drops what it does not know, and the job would run with no flavor. */
    write->is_strict = step->action == JOB_PATCH && kind_of(kind)->optional;
    return patch_plan(write, kind, object, step->action == JOB_PATCH_STATUS ? "status" : NULL,
                      step->patch);
}

static cJSON *status_from_check_controllers(const struct engine *engine,
                                            const struct job_record *job)
{
    VEC_FOR_EACH (controller, &engine->check_controllers) {
        cJSON *patch =
            (*controller)->job_status ? (*controller)->job_status(*controller, job) : NULL;

        if (patch)
            return patch;
    }
    return NULL;
}

static bool plan_step(const struct engine *engine, struct key key, struct write *write)
{
    enum kind_id kind = write->subject;
    const struct job_record *job = store_find(engine->store, kind, key);
    if (!job || !job->record.exists || !store_is_current(engine->store, kind) ||
        job_awaits_runtime(engine->store, job) || owner_is_unsynced(engine, &job_spec(job)->owners))
        return false;

    cJSON *status = status_from_check_controllers(engine, job);
    struct job_step step = status ? (struct job_step){JOB_PATCH_STATUS, .patch = status}
                                  : job_next_step(engine->store, job);
    bool planned = false;

    if (step.action == JOB_WARN) {
        write->flags = STEP_WARNS;
        planned =
            plan_warning(engine, &job->record, step.event, step.note, job->last_warning, write);
    } else if (step.action != JOB_WAIT) {
        write->urgency = URGENCY_DECISION;
        write->domain = step.domain;
        write->flags =
            (step.starts ? STEP_STARTS : 0) | (job->start_in_doubt ? STEP_WAS_IN_DOUBT : 0);
        if (step.event)
            VEC_PUSH(&write->events,
                     event_make(engine, kind, job->record.object, false, step.event, step.note));
        planned = plan_action(kind, job->record.object, &step, write);
    }
    free(step.note);
    return planned;
}

/* A start is in doubt from now until it is refused, or the job has a new version. */
static void on_step_sent(struct engine *engine, struct key key, const struct write *write)
{
    const struct job_record *job = store_find(engine->store, write->subject, key);

    if (write->flags & STEP_STARTS) {
        store_set_start_in_doubt(engine->store, job, true);
        store_set_sent_to(engine->store, &job->record, write->domain);
    }
}

static void note_failure(struct engine *engine, const struct job_record *job,
                         const struct write *write, const struct kube_response *response)
{
    bool is_rejection = write_is_rejected(response);

    /* After a conflict the job has a version that is not known yet, and may be running. */
    if (write->flags & STEP_STARTS && !(write->flags & STEP_WAS_IN_DOUBT) &&
        kube_refused(response) && response->status != 409)
        store_set_start_in_doubt(engine->store, job, false);
    if (is_rejection)
        store_count_refusal(engine->store, job);
    if ((is_rejection || (!kube_refused(response) && write->failures >= QUIET_FAILURES)) &&
        !string_equal(job->refusals.error, response->error)) {
        store_set_write_error(engine->store, job, response->error);
        write_queue_post_event(engine->queue,
                               event_make(engine, job->record.kind, job->record.object, true,
                                          "FailedUpdate", response->error));
    }
}

static void on_step_answered(struct engine *engine, struct key key, const struct write *write,
                             const struct kube_response *response)
{
    const struct job_record *job = store_find(engine->store, write->subject, key);

    if (!job || !job->record.exists)
        return;
    if (write->flags & STEP_WARNS) {
        if (!response->error || write_is_rejected(response))
            store_set_last_warning(engine->store, &job->record, write->memo);
    } else if (response->error) {
        note_failure(engine, job, write, response);
    } else {
        store_set_write_error(engine->store, job, NULL);
        if (write->flags & STEP_STARTS && write->subject == KIND_QUEUED_POD)
            tally_ungating(engine, job->workload, ADMISSION_GATE, job_spec(job)->group != NULL);
    }
    /* Its Workload may have been waiting for this write to end. */
    if (job->workload)
        write_queue_mark(engine->queue, KIND_WORKLOAD, job->workload->record.key, URGENCY_FIGURES);
}

const struct reconciler job_reconciler = {plan_step, on_step_sent, on_step_answered};
