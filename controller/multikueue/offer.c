/* Chooses the workers that get a copy, and the one that gets the job. */
#include "cohortd/clock.h"
#include "internal.h"

/* How long a worker that has just been connected is given to show its objects. */
#define LOADING_PATIENCE (2 * SECOND)

#define INCREMENTAL_ROUND (300 * SECOND)

static bool is_refused(struct dispatch *dispatch, atom worker)
{
    const struct remote_workload *remote = remote_workload_for(dispatch, worker);

    if (remote->refused_until > dispatch->dispatcher->now)
        dispatch_wake_at(dispatch, remote->refused_until);
    return remote->refused_until > dispatch->dispatcher->now;
}

static const struct api_condition *why_it_waits(const struct api_workload *copy)
{
    const struct api_condition *reserved =
        copy ? conditions_find(&copy->object.conditions, "QuotaReserved") : NULL;
    return reserved && reserved->status == TRUTH_FALSE ? reserved : NULL;
}

/* Whether waiting would not help: only a change to the worker's set-up would. */
static bool is_hopeless(struct dispatch *dispatch, atom worker)
{
    const struct api_condition *why = why_it_waits(look_at(dispatch, worker).copy);
    const char *reason = why ? or_empty(why->reason) : "";

    return remote_workload_for(dispatch, worker)->refusal || strcmp(reason, "Misconfigured") == 0 ||
           strcmp(reason, "ExceedsMaxQuota") == 0 || strcmp(reason, "NoMatchingFlavor") == 0 ||
           strcmp(reason, "Inadmissible") == 0;
}

static void add_offer(struct dispatch *dispatch, atom worker)
{
    if (!atoms_contain(&dispatch->offered, worker))
        VEC_PUSH(&dispatch->offered, atom_ref(worker));
    if (!dispatch->offered_at)
        dispatch->offered_at = dispatch->dispatcher->now;
}

static bool has_live_offer(struct dispatch *dispatch)
{
    VEC_FOR_EACH (worker, &dispatch->offered)
        if (look_at(dispatch, *worker).cache && !is_hopeless(dispatch, *worker))
            return true;
    return false;
}

static bool is_loading(struct dispatch *dispatch, atom worker)
{
    const struct worker_report *report = workers_report(dispatch->dispatcher->workers, worker);
    int64_t until = report ? report->connecting_since + LOADING_PATIENCE : 0;

    if (until <= dispatch->dispatcher->now)
        return false;
    dispatch_wake_at(dispatch, until);
    return true;
}

/* Offers it to the first worker where it fits now. Returns false if it is time to try them all. */
static bool offer_by_capacity(struct dispatch *dispatch, const struct api_workload *workload,
                              const atom_vec *clusters)
{
    bool loading = false;

    VEC_FOR_EACH (worker, clusters) {
        struct remote_objects objects = look_at(dispatch, *worker);
        struct condition capacity =
            objects.cache ? worker_cache_capacity(objects.cache) : (struct condition){0};

        free(capacity.message);
        loading |= capacity.status == TRUTH_UNKNOWN && is_loading(dispatch, *worker);
        if (capacity.status != TRUTH_TRUE || objects.copy || objects.is_foreign ||
            is_refused(dispatch, *worker))
            continue;

        struct condition fit = worker_cache_try(objects.cache, workload);
        if (fit.status == TRUTH_FALSE)
            remote_workload_refuse(remote_workload_for(dispatch, *worker), fit.message);
        if (fit.status == TRUTH_TRUE) {
            add_offer(dispatch, *worker);
            return true;
        }
    }
    return loading;
}

/* A few more in each round, in the order of the MultiKueueConfig. */
static void offer_incrementally(struct dispatch *dispatch, const atom_vec *clusters)
{
    const struct dispatcher *dispatcher = dispatch->dispatcher;
    int64_t left = dispatcher->options.config->step_size;

    if (!dispatch->offered.count ||
        (dispatch->widened_at && dispatcher->now >= dispatch->widened_at + INCREMENTAL_ROUND)) {
        dispatch->widened_at = 0;
        VEC_FOR_EACH (worker, clusters)
            if (!atoms_contain(&dispatch->offered, *worker) && left-- > 0)
                add_offer(dispatch, *worker);
    }
    if (!dispatch->widened_at)
        dispatch->widened_at = dispatcher->now;
    dispatch_wake_at(dispatch, dispatch->widened_at + INCREMENTAL_ROUND);
}

static void choose_offers(struct dispatch *dispatch, const struct api_workload *workload,
                          const atom_vec *clusters)
{
    const struct dispatcher *dispatcher = dispatch->dispatcher;

    enum dispatch_policy policy =
        dispatch->shares_job ? DISPATCH_ALL_AT_ONCE : dispatcher->options.config->policy;

    if (policy == DISPATCH_EXTERNAL)
        atoms_free(&dispatch->offered);
    VEC_FOR_EACH (worker, &workload->annex->nominated)
        add_offer(dispatch, *worker);
    if (policy == DISPATCH_INCREMENTAL)
        offer_incrementally(dispatch, clusters);
    if (policy == DISPATCH_INCREMENTAL || policy == DISPATCH_EXTERNAL)
        return;

    int64_t widen_at = (dispatch->offered_at ? dispatch->offered_at : dispatcher->now) +
                       dispatcher->options.config->widen_after;
    if (policy == DISPATCH_CAPACITY && dispatcher->now < widen_at) {
        dispatch_wake_at(dispatch, widen_at);
        if (has_live_offer(dispatch) || offer_by_capacity(dispatch, workload, clusters))
            return;
    }
    VEC_FOR_EACH (worker, clusters)
        add_offer(dispatch, *worker);
}

static void send_copy(struct dispatch *dispatch, const struct api_workload *workload, atom worker,
                      const struct remote_objects *objects)
{
    struct remote_workload *remote = remote_workload_for(dispatch, worker);

    if (informers_trouble(objects->cache->informers, dispatch->job_kind))
        remote_workload_refuse(
            remote, xstrdup(informers_trouble(objects->cache->informers, dispatch->job_kind)));
    if (objects->is_foreign)
        remote_workload_refuse(
            remote, xasprintf("it has a Workload named %s that is not ours", dispatch->key.name));
    /* Such a copy is never admitted. A refusal has it removed, and a new one sent later. */
    if (objects->copy && !remote->refusal &&
        (!objects->copy->active || workload_is_finished(objects->copy)))
        remote_workload_refuse(remote,
                               xasprintf("it has %s the Workload",
                                         objects->copy->active ? "finished" : "deactivated"));
    if (is_refused(dispatch, worker))
        worker_cache_withdraw(objects->cache, dispatch->key);
    else if (!objects->copy)
        remote_workload_create_copy(remote);
    else if (!remote->refusal)
        remote_workload_sync_priority(remote, workload, objects->copy);
}

void put_refusals(const struct dispatch *dispatch, struct buf *text)
{
    LIST_FOR_EACH (remote, &dispatch->remotes, struct remote_workload, link) {
        if (remote->refusal)
            buf_printf(text, "; %s is skipped, as %s", remote->worker, remote->refusal);
        else if (remote->priority_error)
            buf_printf(text, "; %s " OLD_PRIORITY ": %.500s", remote->worker,
                       remote->priority_error);
    }
}

static void describe_wait(struct dispatch *dispatch, const atom_vec *clusters)
{
    struct buf text = {0};
    bool hopeless = true;

    VEC_FOR_EACH (worker, clusters) {
        /* The old message stands, so that a restart changes nothing. */
        if (!look_at(dispatch, *worker).cache && is_loading(dispatch, *worker))
            return;
        hopeless &= is_hopeless(dispatch, *worker);
    }
    buf_puts(&text, hopeless ? "No worker can ever admit it as they are set up now"
                             : "Waiting for a worker to admit it");
    VEC_FOR_EACH (worker, clusters) {
        struct remote_objects objects = look_at(dispatch, *worker);
        const struct api_condition *why = why_it_waits(objects.copy);

        if (!objects.cache)
            buf_printf(&text, "; %s cannot be watched", *worker);
        else if (why)
            buf_printf(&text, "; on %s (%s): %.500s", *worker, or_empty(why->reason),
                       or_empty(why->message));
    }
    put_refusals(dispatch, &text);
    dispatch->desired.is_warning = hopeless;
    dispatch->desired.message = buf_take(&text);
}

static bool has_admitted(const struct api_workload *copy)
{
    return copy && !copy->object.deleted && conditions_hold(&copy->object.conditions, "Admitted") &&
           !conditions_hold(&copy->object.conditions, "Evicted");
}

static int64_t admitted_at(const struct api_workload *copy)
{
    return conditions_find(&copy->object.conditions, "Admitted")->since;
}

/* An earlier attempt's copy may have a job that the watch has yet to show. */
static bool may_run_there(const struct remote_objects *objects)
{
    return objects->job || (objects->is_stale && objects->copy && objects->copy->has_admission);
}

static bool is_nominated_by_another(const struct dispatch *dispatch)
{
    return dispatch->dispatcher->options.config->policy == DISPATCH_EXTERNAL &&
           !dispatch->shares_job;
}

void offer_to_workers(struct dispatch *dispatch, const struct api_workload *workload,
                      const atom_vec *clusters)
{
    const struct api_workload *first = NULL;
    atom winner = NULL;
    bool runs_somewhere = false;

    choose_offers(dispatch, workload, clusters);
    VEC_FOR_EACH (worker, clusters) {
        struct remote_objects objects = look_at(dispatch, *worker);

        if (atoms_contain(&dispatch->offered, *worker) &&
            !atoms_contain(&dispatch->desired.nominated, *worker))
            VEC_PUSH(&dispatch->desired.nominated, atom_ref(*worker));
        runs_somewhere |= may_run_there(&objects);
        if (!objects.cache || objects.is_stale || objects.job ||
            !atoms_contain(&dispatch->offered, *worker))
            continue;
        send_copy(dispatch, workload, *worker, &objects);
        if (has_admitted(objects.copy) && !remote_workload_for(dispatch, *worker)->refusal &&
            (!first || admitted_at(objects.copy) < admitted_at(first))) {
            first = objects.copy;
            winner = *worker;
        }
    }
    if (is_nominated_by_another(dispatch)) {
        atoms_free(&dispatch->desired.nominated);
        VEC_FOR_EACH (worker, &workload->annex->nominated)
            VEC_PUSH(&dispatch->desired.nominated, atom_ref(*worker));
    }
    if (is_nominated_by_another(dispatch) && !workload->annex->nominated.count) {
        dispatch->desired.message =
            xstrdup("Waiting for the external dispatcher to set status.nominatedClusterNames");
        return;
    }
    if (!winner || runs_somewhere) {
        describe_wait(dispatch, clusters);
        return;
    }
    atoms_free(&dispatch->desired.nominated);
    dispatch->desired.cluster = atom_ref(winner);
    dispatch->desired.message = xasprintf("Admitted on worker %s", winner);
}
