/* Keeps a dispatch for each Workload that has dealings with a worker, and steps those that are
 * marked. */
#include "cohortd/clock.h"
#include "internal.h"

static void forget_desired_status(struct dispatch *dispatch)
{
    atom_unref(dispatch->desired.check);
    atom_unref(dispatch->desired.cluster);
    atoms_free(&dispatch->desired.nominated);
    free(dispatch->desired.message);
    dispatch->desired = (struct desired_status){0};
}

static void free_dispatch(struct dispatch *dispatch)
{
    LIST_FOR_EACH (remote, &dispatch->remotes, struct remote_workload, link)
        remote_workload_free(remote);
    copies_forget(dispatch);
    forget_desired_status(dispatch);
    map_remove(&dispatch->dispatcher->dispatches, &dispatch->entry);
    heap_remove(&dispatch->dispatcher->deadlines, &dispatch->deadline.node);
    list_remove(&dispatch->marked_link);
    atoms_free(&dispatch->offered);
    atom_unref(dispatch->job_name);
    key_unref(dispatch->key);
    free(dispatch->attempt);
    free(dispatch->desired_for_version);
    free(dispatch);
}

void dispatch_wake(struct dispatch *dispatch)
{
    struct dispatcher *dispatcher = dispatch->dispatcher;

    if (!list_is_linked(&dispatch->marked_link))
        list_append(&dispatcher->marked, &dispatch->marked_link);
    dispatcher->options.wake(dispatcher->options.context);
}

void dispatch_wake_at(struct dispatch *dispatch, int64_t time)
{
    deadlines_hasten(&dispatch->dispatcher->deadlines, &dispatch->deadline, time);
}

/* Spares the Workloads that have nothing to do with workers, which are most, an allocation. */
static bool is_of_interest(const struct dispatcher *dispatcher, struct key key)
{
    const struct api_workload *workload = store_object(dispatcher->store, KIND_WORKLOAD, key);

    if (workload && !workload_is_finished(workload)) {
        if (workload->annex->cluster_name || workload->annex->nominated.count)
            return true;
        VEC_FOR_EACH (check, &workload->annex->checks)
            if (workload->has_admission && store_multikueue_check(dispatcher->store, check->name))
                return true;
    }
    TABLE_FOR_EACH (cluster, dispatcher->store, KIND_MULTIKUEUE_CLUSTER, struct record) {
        struct remote_objects objects =
            look_at(&(struct dispatch){.key = key, .dispatcher = (struct dispatcher *)dispatcher},
                    cluster->key.name);
        if (objects.copy || objects.job)
            return true;
    }
    return false;
}

void dispatcher_mark(struct dispatcher *dispatcher, struct key key)
{
    struct dispatch *dispatch = map_find(&dispatcher->dispatches, &key, sizeof key);

    if (!dispatch && is_of_interest(dispatcher, key)) {
        dispatch = xcalloc(1, sizeof *dispatch);
        dispatch->key = key_ref(key);
        dispatch->dispatcher = dispatcher;
        dispatch->job_kind = KIND_JOB;
        list_init(&dispatch->remotes);
        map_insert(&dispatcher->dispatches, &dispatch->entry, &dispatch->key, sizeof dispatch->key);
    }
    if (dispatch)
        dispatch_wake(dispatch);
}

static void mark_store(struct dispatcher *dispatcher, const struct store *store)
{
    TABLE_FOR_EACH (workload, store, KIND_WORKLOAD, struct record)
        dispatcher_mark(dispatcher, workload->key);
}

void dispatcher_mark_all(struct dispatcher *dispatcher)
{
    MAP_FOR_EACH (dispatch, &dispatcher->dispatches, struct dispatch)
        dispatch_wake(dispatch);
    mark_store(dispatcher, dispatcher->store);
    TABLE_FOR_EACH (cluster, dispatcher->store, KIND_MULTIKUEUE_CLUSTER, struct record) {
        const struct worker_cache *cache = workers_cache(dispatcher->workers, cluster->key.name);
        if (cache)
            mark_store(dispatcher, cache->store);
    }
}

void dispatcher_drop_worker(struct dispatcher *dispatcher, atom worker)
{
    MAP_FOR_EACH (dispatch, &dispatcher->dispatches, struct dispatch) {
        LIST_FOR_EACH (remote, &dispatch->remotes, struct remote_workload, link)
            if (remote->worker == worker)
                remote_workload_free(remote);
        dispatch_wake(dispatch);
    }
}

static void step(struct dispatch *dispatch)
{
    struct dispatcher *dispatcher = dispatch->dispatcher;
    const struct object *workload = store_object(dispatcher->store, KIND_WORKLOAD, dispatch->key);

    list_remove(&dispatch->marked_link);
    heap_remove(&dispatcher->deadlines, &dispatch->deadline.node);
    forget_desired_status(dispatch);
    string_replace(&dispatch->desired_for_version, workload ? xstrdup(workload->version) : NULL);

    bool goes_on = dispatch_step(dispatch);
    dispatcher->options.status_changed(dispatcher->options.context, dispatch->key);
    if (!goes_on)
        free_dispatch(dispatch);
}

void dispatcher_run(struct dispatcher *dispatcher, int64_t now)
{
    dispatcher->now = now;
    for (struct deadline *due; (due = deadlines_pop(&dispatcher->deadlines, now));)
        dispatch_wake(CONTAINER_OF(due, struct dispatch, deadline));
    LIST_FOR_EACH (dispatch, &dispatcher->marked, struct dispatch, marked_link)
        step(dispatch);
    if (deadlines_next(&dispatcher->deadlines) != NEVER)
        timer_start(dispatcher->timer, deadlines_next(&dispatcher->deadlines) - now + 1);
}

const struct desired_status *dispatcher_desired_status(const struct dispatcher *dispatcher,
                                                       const struct api_workload *workload)
{
    const struct dispatch *dispatch =
        map_find(&dispatcher->dispatches, &workload->object.key, sizeof workload->object.key);
    return dispatch && string_equal(dispatch->desired_for_version, workload->object.version)
               ? &dispatch->desired
               : NULL;
}

void dispatcher_clear(struct dispatcher *dispatcher)
{
    MAP_FOR_EACH (dispatch, &dispatcher->dispatches, struct dispatch)
        free_dispatch(dispatch);
}

struct dispatcher *dispatcher_create(struct kube_client *manager, const struct store *store,
                                     struct workers *workers,
                                     const struct dispatch_options *options)
{
    struct dispatcher *dispatcher = xmalloc(sizeof *dispatcher);

    *dispatcher = (struct dispatcher){manager->env, manager, store, workers, .options = *options};
    dispatcher->timer = timer_new(manager->env, options->wake, options->context);
    list_init(&dispatcher->marked);
    deadlines_init(&dispatcher->deadlines);
    return dispatcher;
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    if (dispatcher) {
        dispatcher_clear(dispatcher);
        timer_free(dispatcher->timer);
        free(dispatcher);
    }
}
