#include "cohortd/monitor.h"

#include <stdio.h>

#include "cohortd/clock.h"
#include "cohortd/log.h"
#include "cohortd/server.h"
#include "cohortd/version.h"
#include "metrics.h"

static const double lag_bounds[] = {0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 0};

struct monitor {
    struct manager *manager;
    const struct webhook *webhook;
    struct server *servers[2]; /* For metrics, and for health if that has its own address. */
    struct http_route routes[4];
    char *paths[2];
    uv_prepare_t turn;
    uint64_t busy; /* Nanoseconds on a clock that stands still while the loop waits. */
    struct histogram lag;
    int64_t started;
};

static uint64_t busy_clock(uv_loop_t *loop)
{
    return uv_hrtime() - uv_metrics_idle_time(loop);
}

/* The work of one turn is how long input could have had to wait. Measuring it needs no timer. */
static void on_turn(uv_prepare_t *turn)
{
    struct monitor *monitor = turn->data;
    uint64_t busy = busy_clock(turn->loop);

    histogram_observe(&monitor->lag, lag_bounds, (double)(busy - monitor->busy) / 1e9);
    monitor->busy = busy;
}

static void expose_watches(struct exposition *out, const struct manager *manager)
{
    const struct store *store = engine_store(manager_engine(manager));
    static const char *const families[][3] = {
        {"cohortd_watch_current", "gauge", "1 while the kind is listed and being watched."},
        {"cohortd_watch_events_total", "counter", "Watch events received, bookmarks included."},
        {"cohortd_watch_lists_total", "counter", "Complete lists."},
        {"cohortd_watch_errors_total", "counter", "Lists and watches that failed or expired."},
        {"cohortd_cached_objects", "gauge",
         "Records in memory, those of objects that are only referred to included."},
    };

    for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
        expose_family(out, families[i][0], families[i][1], families[i][2]);
        KIND_FOR_EACH (kind) {
            bool is_derived = kind == KIND_QUEUED_POD && store->options.derives_queued_pods;
            const struct watch_state *state =
                informers_state(manager_informers(manager), is_derived ? KIND_POD : kind);
            if (!state || (kind_of(kind)->optional && store_sync(store, kind) == SYNC_PENDING))
                continue;

            uint64_t values[] = {state->current, state->events, state->lists, state->errors,
                                 map_count(&store->tables[kind].records)};
            expose(out, LABELS("kind", kind == KIND_QUEUED_POD ? "QueuedPod" : kind_of(kind)->name),
                   (double)values[i]);
        }
    }
}

static void expose_writes(struct exposition *out, const struct engine *engine)
{
    struct write_queue_stats stats = *write_queue_stats(engine_write_queue(engine));
    static const char *const results[WRITE_RESULT_COUNT] = {"success", "conflict", "error"};
    static const char *const classes[URGENCY_COUNT] = {
        "decision",       "condition", "explanation", "cohort_news",
        "cohort_figures", "figures",   "ripple",      "event"};

    stats.queued[URGENCY_EXPLANATION] += engine_count_unexplained(engine);
    expose_family(out, "cohortd_writes_total", "counter", "Writes to the API server.");
    for (int result = 0; result < WRITE_RESULT_COUNT; result++)
        expose(out, LABELS("result", results[result]), (double)stats.results[result]);
    expose_family(out, "cohortd_writes_queued", "gauge",
                  "Writes that wait for a connection or for budget.");
    for (int urgency = 0; urgency < URGENCY_COUNT; urgency++)
        expose(out, LABELS("class", classes[urgency]), (double)stats.queued[urgency]);
    expose_family(out, "cohortd_writes_in_flight", "gauge", "Writes that wait for an answer.");
    expose(out, NULL, (double)stats.in_flight);
    expose_family(out, "cohortd_events_dropped_total", "counter", "Events that were given up.");
    expose(out, NULL, (double)stats.events_dropped);
}

/* It has no replica_role, and what is not known of a C program is empty. */
static void expose_kueue_build(const struct exposition *out)
{
    struct exposition plain = {.text = out->text};
    uv_utsname_t system = {0};

    uv_os_uname(&system);

    char *platform = xasprintf("%s/%s", system.sysname, system.machine);
    string_lower(platform);
    expose_family(&plain, "kueue_build_info", "gauge", "Always 1.");
    expose(&plain,
           LABELS("git_version", ("cohortd-" COHORTD_VERSION), "git_commit", "", "build_date", "",
                  "go_version", "", "compiler", __VERSION__, "platform", platform),
           1);
    free(platform);
}

static void expose_process(struct exposition *out, const struct monitor *monitor)
{
    const struct engine *engine = manager_engine(monitor->manager);
    uv_rusage_t usage = {0};
    size_t resident = 0;

    uv_getrusage(&usage);
    uv_resident_set_memory(&resident);
    expose_family(out, "cohortd_build_info", "gauge", "Always 1.");
    expose(out, LABELS("version", COHORTD_VERSION, "mode", mode_names[engine_config(engine)->mode]),
           1);
    expose_kueue_build(out);
    expose_family(out, "cohortd_leader", "gauge", "1 on the replica that writes.");
    expose(out, NULL, engine_is_leading(engine));
    expose_family(out, "cohortd_loop_lag_seconds", "histogram",
                  "How long each turn of the event loop kept it busy.");
    expose_histogram(out, NULL, &monitor->lag, lag_bounds);
    expose_family(out, "process_cpu_seconds_total", "counter", "User and system CPU time.");
    expose(out, NULL,
           (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
               (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    expose_family(out, "process_resident_memory_bytes", "gauge", "Resident memory.");
    expose(out, NULL, (double)resident);
    expose_family(out, "process_start_time_seconds", "gauge",
                  "When the process started, in Unix time.");
    expose(out, NULL, (double)monitor->started / SECOND);
}

static void expose_unqueued(void *out, const char *kind, size_t count)
{
    expose(out, LABELS("kind", kind), (double)count);
}

static const char *role_of(const struct engine *engine)
{
    if (engine_config(engine)->mode == MODE_SHADOW)
        return "shadow";
    if (!engine_config(engine)->leader_elect)
        return "standalone";
    return engine_is_leading(engine) ? "leader" : "follower";
}

static void scrape(const struct monitor *monitor, const struct manager *manager, struct buf *text)
{
    const struct engine *engine = manager_engine(manager);
    struct exposition out = {text, .role = role_of(engine)};

    expose_process(&out, monitor);
    expose_watches(&out, manager);
    expose_writes(&out, engine);
    /* Figures from half of the first list would be wrong, and could set off alerts. */
    if (!engine_has_started(engine))
        return;
    expose_status(&out, engine, manager_workers(manager));
    expose_kueue(&out, engine);
    expose_admission(&out, engine);
    expose_activities(&out, engine, manager_attempt_seconds(manager));
    expose_local_queues(&out, engine_store(engine));
    expose_usage(&out, engine_store(engine), clock_now());
    expose_family(&out, "cohortd_unqueued_jobs", "gauge",
                  "Jobs with the queue label, of a kind or a version that is not queued.");
    unqueued_count(manager_unqueued(manager), expose_unqueued, &out);
}

static void get_metrics(void *monitor_, struct span body UNUSED, struct http_reply *reply)
{
    struct monitor *monitor = monitor_;

    manager_flush(monitor->manager);
    reply->content_type = "text/plain; version=0.0.4; charset=utf-8";
    scrape(monitor, monitor->manager, &reply->body);
}

/* An answer shows that the loop turns. A restart would cure nothing else. */
static void get_health(void *monitor UNUSED, struct span body UNUSED, struct http_reply *reply)
{
    buf_puts(&reply->body, "ok\n");
}

static void get_readiness(void *monitor_, struct span body UNUSED, struct http_reply *reply)
{
    const struct monitor *monitor = monitor_;
    const char *obstacle = manager_not_ready(monitor->manager);

    if (!obstacle && monitor->webhook && !webhook_is_serving(monitor->webhook))
        obstacle = "the webhook has no certificate yet";
    reply->status = obstacle ? 503 : 200;
    buf_printf(&reply->body, "%s\n", obstacle ? obstacle : "ok");
}

static void close_servers(struct monitor *monitor)
{
    for (size_t i = 0; i < ARRAY_SIZE(monitor->servers); i++) {
        server_free(monitor->servers[i]);
        free(monitor->paths[i]);
    }
}

/* `setting` is where the address came from. */
static char *open_server(struct monitor *monitor, struct loop *loop, const char *address,
                         const char *setting, bool with_metrics)
{
    struct server **server = &monitor->servers[!with_metrics];
    struct server_options options = {address, monitor->routes + !with_metrics, .context = monitor};
    char *error = address ? server_start(loop, &options, server) : NULL;
    char port[8];

    if (address && !error) {
        snprintf(port, sizeof port, "%d", server_port(*server));
        LOG_INFO(with_metrics ? "serving metrics and health" : "serving health", "port", port);
    }
    return error_wrap(error, "%s %s", setting, address);
}

static char *health_path(const char *name, const char *otherwise)
{
    return xasprintf("/%s", name ? name + (*name == '/') : otherwise);
}

static char *open_servers(struct monitor *monitor, struct loop *loop, const struct config *config)
{
    const struct configuration *file = config->configuration;

    monitor->paths[0] = health_path(config->http ? NULL : file->liveness_name, "healthz");
    monitor->paths[1] = health_path(config->http ? NULL : file->readiness_name, "readyz");
    monitor->routes[0] = (struct http_route){"GET", "/metrics", .handle = get_metrics};
    monitor->routes[1] = (struct http_route){"GET", monitor->paths[0], .handle = get_health};
    monitor->routes[2] = (struct http_route){"GET", monitor->paths[1], .handle = get_readiness};
    if (config->http)
        return open_server(monitor, loop, config->http, "--http", true);

    char *error = open_server(monitor, loop, file->metrics_address, "metrics.bindAddress", true);
    if (error || file->health_address == file->metrics_address)
        return error;
    return open_server(monitor, loop, file->health_address, "health.healthProbeBindAddress", false);
}

char *monitor_start(struct loop *loop, struct manager *manager, const struct webhook *webhook,
                    struct monitor **result)
{
    struct monitor *monitor = xcalloc(1, sizeof *monitor);
    char *error = open_servers(monitor, loop, engine_config(manager_engine(manager)));

    if (error || !(monitor->servers[0] || monitor->servers[1])) {
        close_servers(monitor);
        free(monitor);
        return error;
    }
    monitor->manager = manager;
    monitor->webhook = webhook;
    monitor->started = clock_now();
    uv_loop_configure(&loop->uv, UV_METRICS_IDLE_TIME);
    monitor->busy = busy_clock(&loop->uv);
    uv_prepare_init(&loop->uv, &monitor->turn);
    monitor->turn.data = monitor;
    uv_prepare_start(&monitor->turn, on_turn);

    *result = monitor;
    return NULL;
}

static void on_closed(uv_handle_t *turn)
{
    free(turn->data);
}

void monitor_free(struct monitor *monitor)
{
    if (monitor) {
        close_servers(monitor);
        uv_close((uv_handle_t *)&monitor->turn, on_closed);
    }
}
