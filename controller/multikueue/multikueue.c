/* Wires the workers and the dispatcher to the engine. */
#include "cohortd/multikueue.h"

#include "status.h"

static void wake(void *multikueue)
{
    timer_hasten(((struct multikueue *)multikueue)->wake, 0);
}

static void mark_worker(struct engine *engine, atom name)
{
    engine_mark(engine, KIND_MULTIKUEUE_CLUSTER, cluster_key(name));
    TABLE_FOR_EACH (config, engine_store(engine), KIND_MULTIKUEUE_CONFIG, struct record)
        if (config->exists &&
            atoms_contain(&((const struct api_multikueue_config *)config->object)->clusters, name))
            engine_mark(engine, KIND_MULTIKUEUE_CONFIG, config->key);
    engine_mark_all(engine, KIND_ADMISSION_CHECK);
}

/* Whether a worker can be reached, or since when it cannot, decides what happens to its jobs. */
static void on_worker_report(void *multikueue_, atom name)
{
    struct multikueue *multikueue = multikueue_;

    multikueue->workers_changed = true;
    mark_worker(multikueue->engine, name);
    wake(multikueue);
}

static void on_worker_disconnecting(void *multikueue, atom name)
{
    dispatcher_drop_worker(((struct multikueue *)multikueue)->dispatcher, name);
}

static void on_workload_changed(void *multikueue_, struct key key)
{
    struct multikueue *multikueue = multikueue_;

    if (engine_is_admitting(multikueue->engine))
        dispatcher_mark(multikueue->dispatcher, key);
}

static void on_status_changed(void *multikueue, struct key key)
{
    engine_mark(((struct multikueue *)multikueue)->engine, KIND_WORKLOAD, key);
}

static void on_sent_to_worker(void *multikueue, atom queue, atom worker, bool is_job)
{
    engine_note_activity(((struct multikueue *)multikueue)->engine,
                         (struct activity_key){is_job ? ACTIVITY_DISPATCHED : ACTIVITY_OFFERED,
                                               queue, .worker = worker});
}

/* ---- The check controller ---- */

static void on_record_changed(struct check_controller *controller, const struct record *record)
{
    struct multikueue *multikueue = (struct multikueue *)controller;
    struct engine *engine = multikueue->engine;

    if (record->kind == KIND_WORKLOAD) {
        on_workload_changed(multikueue, record->key);
    } else if (record->kind == KIND_MULTIKUEUE_CONFIG) {
        engine_mark_all(engine, KIND_ADMISSION_CHECK);
        multikueue->workers_changed = true;
    } else if (record->kind == KIND_ADMISSION_CHECK) {
        multikueue->workers_changed |=
            store_multikueue_check(engine_store(engine), record->key.name) != NULL;
    } else if (record->kind == KIND_MULTIKUEUE_CLUSTER &&
               engine_config(engine)->mode != MODE_SHADOW) {
        VEC_PUSH(&multikueue->changed_clusters, atom_ref(record->key.name));
        multikueue->workers_changed |=
            !record->exists || !conditions_hold(&record->object->conditions, "Active");
    }
}

static const struct desired_status *workload_status(const struct check_controller *multikueue,
                                                    const struct api_workload *workload)
{
    return dispatcher_desired_status(((const struct multikueue *)multikueue)->dispatcher, workload);
}

static cJSON *job_status(const struct check_controller *multikueue, const struct job_record *job)
{
    return dispatcher_job_status(((const struct multikueue *)multikueue)->dispatcher, job);
}

/* ---- Running ---- */

void multikueue_run(struct multikueue *multikueue)
{
    struct engine *engine = multikueue->engine;
    const struct store *store = engine_store(engine);

    VEC_FOR_EACH (name, &multikueue->changed_clusters) {
        workers_update(multikueue->workers, *name);
        mark_worker(engine, *name);
    }
    atoms_free(&multikueue->changed_clusters);
    TABLE_FOR_EACH (cluster, store, KIND_MULTIKUEUE_CLUSTER, struct record) {
        struct worker_cache *cache = workers_cache(multikueue->workers, cluster->key.name);
        unsigned news =
            cache ? worker_cache_update(cache, store->now, on_workload_changed, multikueue) : 0;

        if (news)
            engine_mark(engine, KIND_MULTIKUEUE_CLUSTER, cluster->key);
        multikueue->workers_changed |= news & NEWS_OF_WATCHES;
    }
    if (!engine_is_admitting(engine) || !engine_is_synced(engine))
        return;
    if (multikueue->workers_changed)
        dispatcher_mark_all(multikueue->dispatcher);
    multikueue->workers_changed = false;
    dispatcher_run(multikueue->dispatcher, store->now);
}

void multikueue_reset(struct multikueue *multikueue)
{
    dispatcher_clear(multikueue->dispatcher);
    multikueue->workers_changed = true;
}

struct multikueue *multikueue_start(struct kube_client *client, struct engine *engine,
                                    struct informers *informers, struct kube_connector connector,
                                    struct timer *timer)
{
    const struct config *config = engine_config(engine);
    struct multikueue *multikueue = xmalloc(sizeof *multikueue);

    *multikueue = (struct multikueue){
        .controller = {MULTIKUEUE_CONTROLLER, "MultiKueue", multikueue_check_active,
                       .workload_status = workload_status, .job_status = job_status,
                       .reconciler_for = multikueue_reconciler_for,
                       .record_changed = on_record_changed},
        .engine = engine,
        .cache_options = {config->watch_timeout, config->namespace_label,
                          config->multikueue.policy == DISPATCH_CAPACITY, wake, multikueue,
                          config->configuration},
        .wake = timer,
    };

    struct workers_options workers = {
        .namespace = config->namespace,
        .kubeconfig_dir = config->multikueue.kubeconfig_dir,
        .connector = connector,
        .changed = on_worker_report,
        .disconnecting = on_worker_disconnecting,
        .context = multikueue,
        .cache = config->mode == MODE_ENFORCE ? &multikueue->cache_options : NULL,
    };
    struct dispatch_options dispatch = {&config->multikueue, wake, on_status_changed,
                                        on_sent_to_worker, multikueue};

    multikueue->workers = workers_create(client->env, engine_store(engine), informers, &workers);
    multikueue->dispatcher =
        dispatcher_create(client, engine_store(engine), multikueue->workers, &dispatch);
    engine_add_check_controller(engine, &multikueue->controller);
    return multikueue;
}

void multikueue_free(struct multikueue *multikueue)
{
    if (!multikueue)
        return;
    workers_free(multikueue->workers);
    dispatcher_free(multikueue->dispatcher);
    atoms_free(&multikueue->changed_clusters);
    free(multikueue);
}

const struct workers *multikueue_workers(const struct multikueue *multikueue)
{
    return multikueue->workers;
}
