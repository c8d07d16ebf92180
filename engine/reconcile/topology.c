/* Guards Topologies that are in use, and carries out the steps of the gated pods of jobs. */
#include "owned.h"

static bool is_named_by_a_flavor(const struct store *store, atom name)
{
    TABLE_FOR_EACH (flavor, store, KIND_RESOURCE_FLAVOR, struct record)
        if (flavor->exists && ((const struct api_flavor *)flavor->object)->topology == name)
            return true;
    return false;
}

static bool plan_topology(const struct engine *engine, struct key key, struct write *write)
{
    const struct object *topology = store_object(engine->store, KIND_TOPOLOGY, key);

    return topology &&
           patch_plan_guard(engine, write, KIND_TOPOLOGY, topology, is_named_by_a_flavor);
}

const struct reconciler topology_reconciler = {.plan = plan_topology};

/* ---- Pods ---- */

enum {
    STEP_UNGATES = 1 << 0,
    STEP_WAS_IN_DOUBT = 1 << 1,
    STEP_WARNS = 1 << 2,
    STEP_IS_ELASTIC = 1 << 3
};

static bool plan_pod(const struct engine *engine, struct key key, struct write *write)
{
    const struct topology_pod_record *pod = store_find(engine->store, KIND_TOPOLOGY_POD, key);
    if (!pod || !pod->record.exists)
        return false;

    struct job_step step = topology_pod_step(engine->store, pod);
    bool planned = false;

    if (step.action == JOB_WARN) {
        write->flags = STEP_WARNS;
        planned =
            plan_warning(engine, &pod->record, step.event, step.note, pod->last_warning, write);
    } else if (step.action != JOB_WAIT) {
        write->urgency = URGENCY_DECISION;
        write->flags = (step.starts ? STEP_UNGATES : 0) | (pod->sent_to ? STEP_WAS_IN_DOUBT : 0);
        if (pod_has_gate((const struct api_topology_pod *)pod->record.object, ELASTIC_GATE))
            write->flags |= STEP_IS_ELASTIC;
        write->domain = step.domain;
        if (step.event)
            VEC_PUSH(&write->events,
                     event_make(engine, KIND_POD, pod->record.object, true, step.event, step.note));
        if (step.action == JOB_PATCH_STATUS)
            write->content_type = "application/strategic-merge-patch+json";
        planned = patch_plan(write, KIND_TOPOLOGY_POD, pod->record.object,
                             step.action == JOB_PATCH_STATUS ? "status" : NULL, step.patch);
    }
    free(step.note);
    return planned;
}

/* The place is the pod's from now until the write is refused, or the pod has a new version. */
static void on_pod_sent(struct engine *engine, struct key key, const struct write *write)
{
    if (write->flags & STEP_UNGATES)
        store_set_sent_to(engine->store, store_find(engine->store, KIND_TOPOLOGY_POD, key),
                          write->domain);
}

static void on_pod_answered(struct engine *engine, struct key key, const struct write *write,
                            const struct kube_response *response)
{
    const struct record *pod = store_find(engine->store, KIND_TOPOLOGY_POD, key);
    const struct pod_record *whole = store_find(engine->store, KIND_POD, key);

    if (!response->error && write->flags & STEP_UNGATES && whole && whole->route)
        tally_ungating(engine, whole->route->key.workload,
                       write->flags & STEP_IS_ELASTIC ? ELASTIC_GATE : TOPOLOGY_GATE, false);
    if (!pod || !pod->exists)
        return;
    if (write->flags & STEP_WARNS) {
        if (!response->error || write_is_rejected(response))
            store_set_last_warning(engine->store, pod, write->memo);
    } else if (response->error && write_is_rejected(response)) {
        if (!(write->flags & STEP_WAS_IN_DOUBT))
            store_set_sent_to(engine->store, pod, NULL);
        if (!write->failures)
            write_queue_post_event(engine->queue, event_make(engine, KIND_POD, pod->object, true,
                                                             "FailedUpdate", response->error));
    }
}

const struct reconciler topology_pod_reconciler = {plan_pod, on_pod_sent, on_pod_answered};
