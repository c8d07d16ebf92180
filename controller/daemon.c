#include "daemon.h"

#include <inttypes.h>

#include "cohortd/clock.h"
#include "cohortd/lease.h"
#include "cohortd/log.h"
#include "cohortd/monitor.h"
#include "cohortd/rival.h"
#include "cohortd/timer.h"
#include "cohortd/version.h"

#define LEASE_NAME "cohortd"
#define DRAIN_POLL 10
#define LONGEST_DRAIN (WRITE_TIMEOUT + 2 * SECOND)

struct daemon {
    const struct daemon_options *options;
    uv_loop_t loop;
    uv_signal_t signals[2];
    struct kube_client *client;
    struct reconciler *reconciler;
    struct rival_check *rival_check;
    struct lease *lease;
    struct monitor *monitor;
    struct webhook *webhook;
    struct timer *timer;
    bool clear_of_rival, stopping;
    int64_t drain_until;
    int exit_status;
};

static void quit(void *daemon)
{
    uv_stop(&((struct daemon *)daemon)->loop);
}

static void lead(struct daemon *daemon, bool leading)
{
    reconciler_lead(daemon->reconciler, leading);
    webhook_refresh(daemon->webhook);
}

static void on_lease_changed(void *daemon_, bool held)
{
    struct daemon *daemon = daemon_;

    LOG_INFO(held ? "leading" : "lost the Lease; standing by", "identity",
             daemon->options->reconciler.identity);
    lead(daemon, held);
}

/* The next leader must not start while a write of ours can still land. */
static void drain(struct daemon *daemon)
{
    const struct writer *writer = daemon->reconciler->writer;
    bool quiet = daemon->lease ? writer_is_quiet(writer) : !writer_stats(writer)->in_flight;

    if (!quiet && (int64_t)uv_now(&daemon->loop) < daemon->drain_until)
        timer_start(daemon->timer, DRAIN_POLL);
    else if (quiet && daemon->lease)
        lease_release(daemon->lease, quit);
    else
        quit(daemon);
}

/* Only a replica that could start work at once stands for election. */
static void stand(struct daemon *daemon)
{
    const struct reconciler_options *options = &daemon->options->reconciler;
    struct lease_options lease = {options->namespace, LEASE_NAME, options->identity,
                                  on_lease_changed, daemon};

    if (!daemon->clear_of_rival || !daemon->reconciler->started || daemon->lease)
        return;
    if (options->leader_elect)
        daemon->lease = lease_start(daemon->client, &lease);
    lead(daemon, !options->leader_elect);
}

static void on_timer(void *daemon_)
{
    struct daemon *daemon = daemon_;

    if (daemon->stopping)
        drain(daemon);
    else
        stand(daemon);
}

static void stop(struct daemon *daemon, int exit_status)
{
    if (daemon->stopping)
        return;
    daemon->stopping = true;
    daemon->exit_status = exit_status;
    daemon->drain_until = (int64_t)uv_now(&daemon->loop) + LONGEST_DRAIN;
    reconciler_stop(daemon->reconciler);
    timer_start(daemon->timer, 0);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;

    LOG_INFO("stopping", "signal", number == SIGINT ? "SIGINT" : "SIGTERM");
    if (daemon->stopping)
        quit(daemon);
    stop(daemon, EXIT_SUCCESS);
}

static void on_failed(void *daemon_, const char *advice)
{
    struct daemon *daemon = daemon_;

    if (!daemon->stopping)
        LOG_ERROR(daemon->reconciler->leading ? "cannot go on" : "cannot start", "error", advice);
    stop(daemon, EXIT_FAILURE);
}

static void on_synced(void *daemon_)
{
    struct daemon *daemon = daemon_;

    if (!daemon->stopping)
        timer_start(daemon->timer, 0);
}

static void on_clear_of_rival(void *daemon)
{
    ((struct daemon *)daemon)->clear_of_rival = true;
    on_synced(daemon);
}

static char *make_identity(void)
{
    char host[UV_MAXHOSTNAMESIZE] = "cohortd";
    size_t size = sizeof host;

    uv_os_gethostname(host, &size);
    return xasprintf("%.64s_%016" PRIx64, host, random_number());
}

static char *start(struct daemon *daemon, struct kube_config *config)
{
    const struct daemon_options *options = daemon->options;
    struct rival_options rival = {options->reconciler.watch_timeout,
                                  options->kueue_namespace,
                                  options->reconciler.namespace,
                                  on_clear_of_rival,
                                  on_failed,
                                  daemon};

    uv_loop_init(&daemon->loop);
    for (size_t i = 0; i < ARRAY_SIZE(daemon->signals); i++) {
        uv_signal_init(&daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, i ? SIGTERM : SIGINT);
    }
    daemon->timer = timer_new(&daemon->loop, on_timer, daemon);
    daemon->client = kube_client_create(&daemon->loop, config);
    daemon->reconciler = reconciler_create(daemon->client, &options->reconciler);
    if (options->reconciler.mode != MODE_SHADOW)
        daemon->rival_check = rival_check_start(daemon->client, &rival);
    char *error = options->webhook.address ? webhook_start(daemon->client, daemon->reconciler,
                                                           &options->webhook, &daemon->webhook)
                                           : NULL;
    if (error || !options->http)
        return error;
    return error_wrap(monitor_start(daemon->reconciler, options->http, &daemon->monitor),
                      "--http %s", options->http);
}

static void tear_down(struct daemon *daemon)
{
    monitor_free(daemon->monitor);
    webhook_free(daemon->webhook);
    lease_free(daemon->lease);
    rival_check_free(daemon->rival_check);
    reconciler_free(daemon->reconciler);
    kube_client_free(daemon->client);
    timer_free(daemon->timer);
    for (size_t i = 0; i < ARRAY_SIZE(daemon->signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
}

int daemon_run(struct daemon_options *options, struct kube_config *config)
{
    struct reconciler_options *reconciler = &options->reconciler;
    struct daemon daemon = {.options = options};
    char *identity = make_identity();

    if (!reconciler->namespace)
        reconciler->namespace =
            config->in_cluster && config->namespace ? config->namespace : "cohortd-system";
    reconciler->identity = identity;
    reconciler->synced = on_synced;
    reconciler->failed = on_failed;
    reconciler->context = &daemon;
    options->webhook.failed = on_failed;
    options->webhook.context = &daemon;
    LOG_INFO("starting", "version", COHORTD_VERSION, "mode", mode_names[reconciler->mode], "server",
             config->server);

    char *error = start(&daemon, config);
    if (error)
        on_failed(&daemon, error);
    else
        uv_run(&daemon.loop, UV_RUN_DEFAULT);
    tear_down(&daemon);
    free(error);
    free(identity);
    return daemon.exit_status;
}
