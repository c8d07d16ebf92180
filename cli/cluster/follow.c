#include "follow.h"

#include <signal.h>

#include "cohortd/informers.h"

#define WATCH_TIMEOUT (15 * SECOND)

struct follower {
    struct cluster *cluster;
    const struct follow_options *options;
    struct informers *informers; /* NULL while lists are repeated instead. */
    struct timer *timer;
    bool due, stopped, is_lost, cannot_watch;
};

static void notify(struct follower *follower, enum following state, const char *trouble)
{
    follower->stopped |= !follower->options->notify(follower->options->context, state, trouble);
}

static void on_timer(void *follower_)
{
    struct follower *follower = follower_;

    follower->due = true;
    uv_stop(&follower->cluster->loop->uv);
}

static void on_changed(void *follower_, const struct watch_event *event)
{
    struct follower *follower = follower_;

    cluster_apply(follower->cluster, event);
    if (event->type == WATCH_LIST_BEGUN && !follower->is_lost)
        notify(follower, FOLLOWING_BUSY, NULL);
    timer_hasten(follower->timer, follower->options->delay);
}

static void on_failed(void *follower_, enum kind_id kind UNUSED, const char *advice, bool lasting)
{
    struct follower *follower = follower_;

    follower->cannot_watch |= lasting;
    if (!follower->is_lost)
        notify(follower, FOLLOWING_LOST, advice);
    follower->is_lost = true;
    timer_hasten(follower->timer, follower->options->delay);
}

static void on_signal(uv_signal_t *handle, int number UNUSED)
{
    ((struct follower *)handle->data)->stopped = true;
}

static bool is_current(const struct cluster *cluster)
{
    KIND_FOR_EACH (kind)
        if (cluster->kinds[kind].served && !store_is_current(cluster->store, kind) &&
            store_sync(cluster->store, kind) != SYNC_ABSENT)
            return false;
    return true;
}

static void announce(struct follower *follower)
{
    struct store *store = follower->cluster->store;

    store_settle(store, MAX(store->now, clock_now()));
    store_take_changes(store, NULL, NULL);
    follower->is_lost = false;
    notify(follower, FOLLOWING_CURRENT, NULL);
}

static void list_again(struct follower *follower)
{
    if (!follower->is_lost)
        notify(follower, FOLLOWING_BUSY, NULL);

    int64_t started = clock_now();
    char *error = cluster_load_quotas(follower->cluster);

    follower->is_lost = error != NULL;
    if (error)
        notify(follower, FOLLOWING_FAILED, error);
    else
        announce(follower);
    free(error);

    /* A large cluster is left in peace for most of the time. */
    timer_start(follower->timer,
                MAX(follower->options->relist_interval, 3 * (clock_now() - started)));
}

static void refresh(struct follower *follower)
{
    follower->due = false;
    if (follower->cannot_watch) {
        informers_free(follower->informers);
        follower->informers = NULL;
    }
    if (!follower->informers) {
        list_again(follower);
        return;
    }
    if (is_current(follower->cluster))
        announce(follower);
    timer_hasten(follower->timer, follower->options->relist_interval);
}

static void start_watches(struct follower *follower)
{
    const struct cluster *cluster = follower->cluster;

    follower->informers = informers_create(
        cluster->client,
        &(struct informers_options){WATCH_TIMEOUT, on_changed, on_failed, .context = follower});
    KIND_FOR_EACH (kind)
        if (cluster->kinds[kind].served)
            informers_follow_from(follower->informers, kind, cluster->kinds[kind].version);
}

void cluster_keep_current(struct cluster *cluster, const struct follow_options *options)
{
    static const int stop_signals[] = {SIGINT, SIGTERM};
    struct follower follower = {.cluster = cluster, .options = options};
    uv_signal_t handles[ARRAY_SIZE(stop_signals)];

    for (size_t i = 0; i < ARRAY_SIZE(handles); i++) {
        uv_signal_init(&cluster->loop->uv, &handles[i]);
        handles[i].data = &follower;
        uv_signal_start(&handles[i], on_signal, stop_signals[i]);
    }
    follower.timer = timer_new(&cluster->loop->env, on_timer, &follower);
    timer_start(follower.timer, options->relist_interval);
    if (!cluster_is_partial(cluster) && !cluster->has_old_api)
        start_watches(&follower);

    announce(&follower);
    cluster_warn_if_partial(cluster);
    while (!follower.stopped) {
        uv_run(&cluster->loop->uv, UV_RUN_ONCE);
        if (follower.due)
            refresh(&follower);
    }

    informers_free(follower.informers);
    timer_free(follower.timer);
    for (size_t i = 0; i < ARRAY_SIZE(handles); i++)
        uv_close((uv_handle_t *)&handles[i], NULL);
    uv_run(&cluster->loop->uv, UV_RUN_NOWAIT);
}
