#include "follow.h"

#include <signal.h>

#include "../output/terminal.h"
#include "cohortd/clock.h"
#include "cohortd/env.h"
#include "cohortd/informers.h"

#define WATCH_TIMEOUT (30 * SECOND)
#define REDRAW_DELAY 200
#define RELIST_INTERVAL (5 * SECOND)

struct watch_loop {
    struct cluster *cluster;
    draw_function *draw;
    struct informers
        *informers; /* NULL where watches would not do, and lists are repeated instead. */
    struct timer *timer;
    struct buf shown;
    bool due, stopped, warned, cannot_watch;
    char *error;
};

static void on_timer(void *watch_)
{
    struct watch_loop *watch = watch_;

    watch->due = true;
    uv_stop(&watch->cluster->loop.uv);
}

static void on_changed(void *watch_, const struct watch_event *event)
{
    struct watch_loop *watch = watch_;

    store_apply(watch->cluster->store, event);
    timer_hasten(watch->timer, REDRAW_DELAY);
}

static bool is_current(const struct cluster *cluster)
{
    KIND_FOR_EACH (kind)
        if (cluster->kinds[kind].served && !store_is_current(cluster->store, kind))
            return false;
    return true;
}

static void on_failed(void *watch_, enum kind_id kind UNUSED, const char *advice, bool lasting)
{
    struct watch_loop *watch = watch_;

    watch->cannot_watch |= lasting;
    if (!watch->warned)
        tell("Warning: this may be out of date: %s", advice);
    watch->warned = true;
}

static void on_signal(uv_signal_t *handle, int number UNUSED)
{
    ((struct watch_loop *)handle->data)->stopped = true;
}

static void redraw(struct watch_loop *watch)
{
    const struct options *options = watch->cluster->options;
    struct buf frame = {0};

    store_settle(watch->cluster->store, clock_now());
    store_take_changes(watch->cluster->store, NULL, NULL);
    watch->draw(watch->cluster, &frame);
    if (watch->warned || strcmp(buf_text(&frame), buf_text(&watch->shown)) != 0) {
        if (output_is_table(options) && is_terminal(stdout))
            fputs("\033[H\033[2J", stdout);
        else if (watch->shown.size)
            fputs(options->output == OUTPUT_YAML ? "---\n" : "\n", stdout);
        fputs(buf_text(&frame), stdout);
        watch->stopped |= fflush(stdout) != 0;
    }
    watch->warned = false;
    buf_free(&watch->shown);
    watch->shown = frame;
}

static void refresh(struct watch_loop *watch)
{
    struct cluster *cluster = watch->cluster;

    watch->due = false;
    if (watch->cannot_watch) {
        informers_free(watch->informers);
        watch->informers = NULL;
    }
    if (!watch->informers)
        watch->error = cluster_load_quotas(cluster);
    if (!watch->error && (!watch->informers || is_current(cluster)))
        redraw(watch);
    timer_hasten(watch->timer, RELIST_INTERVAL);
}

char *cluster_follow(struct cluster *cluster, draw_function *draw)
{
    static const int stop_signals[] = {SIGINT, SIGTERM};
    struct watch_loop watch = {.cluster = cluster, .draw = draw};
    uv_signal_t handles[ARRAY_SIZE(stop_signals)];

    for (size_t i = 0; i < ARRAY_SIZE(handles); i++) {
        uv_signal_init(&cluster->loop.uv, &handles[i]);
        handles[i].data = &watch;
        uv_signal_start(&handles[i], on_signal, stop_signals[i]);
    }
    watch.timer = timer_new(&cluster->loop.env, on_timer, &watch);
    timer_start(watch.timer, RELIST_INTERVAL);
    if (!cluster_is_partial(cluster) && !cluster->has_old_api)
        watch.informers = informers_create(
            cluster->client,
            &(struct informers_options){WATCH_TIMEOUT, on_changed, on_failed, .context = &watch});
    for (enum kind_id kind = 0; watch.informers && (size_t)kind < kind_count(); kind++)
        if (cluster->kinds[kind].served)
            informers_follow(watch.informers, kind, NULL);

    redraw(&watch);
    cluster_warn_if_partial(cluster);
    while (!watch.stopped && !watch.error) {
        uv_run(&cluster->loop.uv, UV_RUN_ONCE);
        if (watch.due)
            refresh(&watch);
    }

    informers_free(watch.informers);
    timer_free(watch.timer);
    for (size_t i = 0; i < ARRAY_SIZE(handles); i++)
        uv_close((uv_handle_t *)&handles[i], NULL);
    uv_run(&cluster->loop.uv, UV_RUN_NOWAIT);
    buf_free(&watch.shown);
    return watch.error;
}
