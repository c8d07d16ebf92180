/* Carries out the steps that start and stop jobs. */
#include "cohortd/jobs.h"
#include "status.h"

static bool plan_step(const struct reconciler *reconciler, enum kind_id kind, struct key key,
                      struct write *write)
{
    const struct job_record *job = store_find(reconciler->store, kind, key);
    if (!job || !job->record.exists || !mirror_is_current(reconciler->mirror, KIND_BIT(kind)))
        return false;

    cJSON *mirrored = dispatcher_mirror(reconciler->dispatcher, job);
    struct job_step step = mirrored ? (struct job_step){JOB_PATCH_STATUS, .patch = mirrored}
                                    : job_next_step(reconciler->store, job);
    const struct object *object = job->record.object;

    write->urgency = URGENCY_DECISION;
    if (step.event)
        VEC_PUSH(&write->events,
                 event_make(reconciler, kind, object, false, step.event, step.note));
    free(step.note);
    /* A pod's conditions are the kubelet's, so ours is merged into the list. */
    if (step.action == JOB_PATCH_STATUS && kind == KIND_QUEUED_POD)
        write->content_type = "application/strategic-merge-patch+json";
    if (step.action == JOB_DELETE)
        return patch_plan_delete(write, kind, object);
    return step.action != JOB_WAIT &&
           patch_plan(write, kind, object, step.action == JOB_PATCH_STATUS ? "status" : NULL,
                      step.patch);
}

static void on_step_written(void *reconciler_, struct key key, const struct write *write,
                            const struct kube_response *response)
{
    struct reconciler *reconciler = reconciler_;

    patch_written(reconciler, key, write, response);

    const struct job_record *job = store_find(reconciler->store, write->kind, key);
    if (!job || !job->workload)
        return;
    /* Its Workload may have been waiting for this write to end. */
    writer_mark(reconciler->writer, &workload_writes, job->workload->record.key, URGENCY_FIGURES);
    if (write_is_first_rejection(write, response))
        writer_post_event(reconciler->writer,
                          event_make(reconciler, write->kind, job->record.object, true,
                                     "FailedUpdate", response->error));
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
        [KIND_JOB] = {"Job", plan_job, on_step_written, NULL},
        [KIND_JOB_SET] = {"JobSet", plan_job_set, on_step_written, NULL},
        [KIND_QUEUED_POD] = {"Pod", plan_pod, on_step_written, NULL},
    };
    return classes[kind].plan ? &classes[kind] : NULL;
}
