/* Wires the workers and the dispatcher to the store and the write queue. */
#include "marks.h"

static void on_worker_changed(void *reconciler_, atom name)
{
    struct reconciler *reconciler = reconciler_;

    mark(reconciler, store_find(reconciler->store, KIND_MULTIKUEUE_CLUSTER, cluster_key(name)),
         URGENCY_FIGURES);
    TABLE_FOR_EACH (config, reconciler->store, KIND_MULTIKUEUE_CONFIG, struct record)
        if (config->exists &&
            atoms_contain(&((struct api_multikueue_config *)config->object)->clusters, name))
            mark(reconciler, config, URGENCY_FIGURES);
    mark_all(reconciler, KIND_ADMISSION_CHECK);
}

/* Whether a worker can be reached, or since when it cannot, decides what happens to its jobs. */
static void on_worker_report(void *reconciler_, atom name)
{
    struct reconciler *reconciler = reconciler_;

    reconciler->workers_changed = true;
    on_worker_changed(reconciler, name);
    writer_wake(reconciler->writer);
}

static void on_worker_disconnecting(void *reconciler, atom name)
{
    dispatcher_drop_worker(((struct reconciler *)reconciler)->dispatcher, name);
}

static void on_workload_news(void *reconciler_, struct key key)
{
    struct reconciler *reconciler = reconciler_;

    if (enforces(reconciler))
        dispatcher_mark(reconciler->dispatcher, key);
}

static void on_wished(void *reconciler_, struct key key)
{
    struct reconciler *reconciler = reconciler_;
    mark(reconciler, store_find(reconciler->store, KIND_WORKLOAD, key), URGENCY_FIGURES);
}

static void on_sent_to_worker(void *reconciler_, atom queue, atom worker, bool is_job)
{
    struct reconciler *reconciler = reconciler_;
    activity_note(&reconciler->activities,
                  (struct activity_key){is_job ? ACTIVITY_DISPATCHED : ACTIVITY_OFFERED, queue,
                                        .worker = worker},
                  0);
}

void fleet_note_change(struct reconciler *reconciler, const struct record *record)
{
    if (record->kind == KIND_MULTIKUEUE_CLUSTER && reconciler->options.mode != MODE_SHADOW) {
        workers_update(reconciler->workers, record->key.name);
        on_worker_changed(reconciler, record->key.name);
    }
    if (record->kind == KIND_WORKLOAD)
        on_workload_news(reconciler, record->key);
    if (record->kind == KIND_MULTIKUEUE_CONFIG)
        mark_all(reconciler, KIND_ADMISSION_CHECK);
    if (record->kind == KIND_MULTIKUEUE_CLUSTER)
        reconciler->workers_changed |=
            !record->exists || !conditions_hold(&record->object->conditions, "Active");
    reconciler->workers_changed |= record->kind == KIND_MULTIKUEUE_CONFIG ||
                                   (record->kind == KIND_ADMISSION_CHECK &&
                                    store_multikueue_check(reconciler->store, record->key.name));
}

void fleet_run(struct reconciler *reconciler)
{
    int64_t now = reconciler->store->now;

    TABLE_FOR_EACH (cluster, reconciler->store, KIND_MULTIKUEUE_CLUSTER, struct record) {
        struct replica *replica = workers_replica(reconciler->workers, cluster->key.name);
        unsigned news = replica ? replica_update(replica, now, on_workload_news, reconciler) : 0;

        if (news)
            mark(reconciler, cluster, URGENCY_FIGURES);
        reconciler->workers_changed |= news & NEWS_OF_WATCHES;
    }
    if (!enforces(reconciler) || !mirror_is_current(reconciler->mirror, WORKER_KINDS))
        return;
    if (reconciler->workers_changed)
        dispatcher_mark_all(reconciler->dispatcher);
    reconciler->workers_changed = false;
    dispatcher_run(reconciler->dispatcher, now);
}

void fleet_start(struct reconciler *reconciler, struct kube_client *client)
{
    const struct reconciler_options *options = &reconciler->options;
    struct workers_options workers = {
        options->namespace, options->kubeconfig_dir,
        on_worker_report,   on_worker_disconnecting,
        reconciler,         options->mode == MODE_ENFORCE ? &reconciler->replica : NULL};
    struct dispatch_options dispatch = options->dispatch;

    reconciler->workers =
        workers_create(reconciler->loop, reconciler->store, reconciler->mirror, &workers);
    reconciler->replica =
        (struct replica_options){options->watch_timeout, options->namespace_label,
                                 dispatch.policy == DISPATCH_CAPACITY, wake, reconciler};
    dispatch.wake = wake;
    dispatch.wished = on_wished;
    dispatch.sent = on_sent_to_worker;
    dispatch.context = reconciler;
    reconciler->dispatcher =
        dispatcher_create(client, reconciler->store, reconciler->workers, &dispatch);
}
