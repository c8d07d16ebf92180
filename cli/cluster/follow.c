#include "follow.h"

#include <signal.h>

#include "../output/terminal.h"
#include "cohortd/clock.h"
#include "cohortd/mirror.h"
#include "cohortd/timer.h"

#define WATCH_TIMEOUT (30 * SECOND)
#define REDRAW_DELAY 200
#define RELIST_INTERVAL (5 * SECOND)

struct vigil {
    struct cluster *cluster;
    draw_function *draw;
    struct mirror *mirror; /* NULL where watches would not do, and lists are repeated instead. */
    struct timer *timer;
    struct buf shown;
    bool due, stopped, warned, cannot_watch;
    char *error;
};

static void on_timer(void *vigil_)
{
    struct vigil *vigil = vigil_;

    vigil->due = true;
    uv_stop(&vigil->cluster->loop);
}

static void on_changed(void *vigil)
{
    timer_hasten(((struct vigil *)vigil)->timer, REDRAW_DELAY);
}

static void on_failed(void *vigil_, enum kind_id kind UNUSED, const char *advice, bool lasting)
{
    struct vigil *vigil = vigil_;

    vigil->cannot_watch |= lasting;
    if (!vigil->warned)
        tell("Warning: this may be out of date: %s", advice);
    vigil->warned = true;
}

static void on_signal(uv_signal_t *handle, int number UNUSED)
{
    ((struct vigil *)handle->data)->stopped = true;
}

static void redraw(struct vigil *vigil)
{
    const struct options *options = vigil->cluster->options;
    struct buf frame = {0};

    store_settle(vigil->cluster->store, clock_now());
    store_take_changes(vigil->cluster->store, NULL, NULL);
    vigil->draw(vigil->cluster, &frame);
    if (vigil->warned || strcmp(buf_text(&frame), buf_text(&vigil->shown)) != 0) {
        if (output_is_table(options) && is_terminal(stdout))
            fputs("\033[H\033[2J", stdout);
        else if (vigil->shown.size)
            fputs(options->output == OUTPUT_YAML ? "---\n" : "\n", stdout);
        fputs(buf_text(&frame), stdout);
        vigil->stopped |= fflush(stdout) != 0;
    }
    vigil->warned = false;
    buf_free(&vigil->shown);
    vigil->shown = frame;
}

static void refresh(struct vigil *vigil)
{
    struct cluster *cluster = vigil->cluster;

    vigil->due = false;
    if (vigil->cannot_watch) {
        mirror_free(vigil->mirror);
        vigil->mirror = NULL;
    }
    if (!vigil->mirror)
        vigil->error = cluster_load_quotas(cluster);
    if (!vigil->error && (!vigil->mirror || mirror_is_current(vigil->mirror, cluster->served)))
        redraw(vigil);
    timer_hasten(vigil->timer, RELIST_INTERVAL);
}

char *cluster_follow(struct cluster *cluster, draw_function *draw)
{
    static const int stop_signals[] = {SIGINT, SIGTERM};
    struct vigil vigil = {.cluster = cluster, .draw = draw};
    uv_signal_t handles[ARRAY_SIZE(stop_signals)];

    for (size_t i = 0; i < ARRAY_SIZE(handles); i++) {
        uv_signal_init(&cluster->loop, &handles[i]);
        handles[i].data = &vigil;
        uv_signal_start(&handles[i], on_signal, stop_signals[i]);
    }
    vigil.timer = timer_new(&cluster->loop, on_timer, &vigil);
    timer_start(vigil.timer, RELIST_INTERVAL);
    if (!cluster_is_partial(cluster) && !cluster->has_old_api)
        vigil.mirror =
            mirror_create(cluster->client, cluster->store,
                          &(struct mirror_options){WATCH_TIMEOUT, on_changed, on_failed, &vigil});
    for (enum kind_id kind = 0; vigil.mirror && kind < KIND_COUNT; kind++)
        if (cluster->served & KIND_BIT(kind))
            mirror_follow(vigil.mirror, kind, NULL);

    redraw(&vigil);
    cluster_warn_if_partial(cluster);
    while (!vigil.stopped && !vigil.error) {
        uv_run(&cluster->loop, UV_RUN_ONCE);
        if (vigil.due)
            refresh(&vigil);
    }

    mirror_free(vigil.mirror);
    timer_free(vigil.timer);
    for (size_t i = 0; i < ARRAY_SIZE(handles); i++)
        uv_close((uv_handle_t *)&handles[i], NULL);
    uv_run(&cluster->loop, UV_RUN_NOWAIT);
    buf_free(&vigil.shown);
    return vigil.error;
}
