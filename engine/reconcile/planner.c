/* Passes the write queue's calls on to the reconciler of each kind. */
#include "internal.h"

const struct reconciler *reconciler_for(const struct engine *engine, enum kind_id kind)
{
    static const struct reconciler *const built_in[] = {
        [KIND_COHORT] = &cohort_reconciler,
        [KIND_CLUSTER_QUEUE] = &cluster_queue_reconciler,
        [KIND_LOCAL_QUEUE] = &local_queue_reconciler,
        [KIND_RESOURCE_FLAVOR] = &flavor_reconciler,
        [KIND_ADMISSION_CHECK] = &admission_check_reconciler,
        [KIND_WORKLOAD] = &workload_reconciler,
        [KIND_QUEUED_POD] = &job_reconciler,
        [KIND_TOPOLOGY] = &topology_reconciler,
        [KIND_TOPOLOGY_POD] = &topology_pod_reconciler,
        [KIND_PROVISIONING_REQUEST] = &provisioning_reconciler,
        [KIND_USAGE_RECORD] = &usage_reconciler,
    };

    if (kind_adapter(kind))
        return &job_reconciler;
    if ((size_t)kind < ARRAY_SIZE(built_in) && built_in[kind])
        return built_in[kind];
    VEC_FOR_EACH (controller, &engine->check_controllers) {
        const struct reconciler *reconciler =
            (*controller)->reconciler_for ? (*controller)->reconciler_for(kind) : NULL;

        if (reconciler)
            return reconciler;
    }
    return NULL;
}

static bool plan(void *engine, struct write *write)
{
    bool was_brief = json_set_brief(true);
    bool planned = reconciler_for(engine, write->subject)->plan(engine, write->key, write);

    json_set_brief(was_brief);
    return planned;
}

static void on_sent(void *engine, const struct write *write)
{
    const struct reconciler *reconciler = reconciler_for(engine, write->subject);

    if (reconciler->sent)
        reconciler->sent(engine, write->key, write);
}

static void on_answered(void *engine, const struct write *write,
                        const struct kube_response *response)
{
    const struct reconciler *reconciler = reconciler_for(engine, write->subject);

    if (reconciler->answered)
        reconciler->answered(engine, write->key, write, response);
}

static bool put_off(void *engine_, const struct write *write)
{
    struct engine *engine = engine_;

    if (write->subject != KIND_WORKLOAD)
        return false;
    list_append(
        &engine->unexplained,
        store_line_link(engine->store, store_find(engine->store, KIND_WORKLOAD, write->key)));
    return true;
}

static const void *tree_of(void *engine_, enum kind_id kind, struct key key)
{
    const struct engine *engine = engine_;
    const void *record = store_find(engine->store, kind, key);
    const struct workload_record *workload = kind == KIND_WORKLOAD ? record : NULL;

    if (record && kind_is_job(kind))
        workload = ((const struct job_record *)record)->workload;
    if (kind == KIND_TOPOLOGY_POD) {
        const struct pod_record *pod = store_find(engine->store, KIND_POD, key);

        workload = pod && pod->route ? pod->route->key.workload : NULL;
    }

    /* A job that has no Workload yet is known only by its namespace. */
    if (!workload || !workload->core.queue)
        return key.namespace;

    /* A tree's jobs have a line of their own, so that a start need not wait for admissions. */
    const struct member *root = member_root(workload->core.queue->member);
    return kind_adapter(kind) ? (const void *)&root->tallies : root;
}

const struct write_planner engine_planner = {plan, on_sent, on_answered, put_off, tree_of};
