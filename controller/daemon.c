#include "daemon.h"

#include <inttypes.h>

#include "cohortd/monitor.h"
#include "cohortd/version.h"

struct daemon {
    struct loop loop;
    uv_signal_t signals[2];
    struct kube_client *client;
    struct manager *manager;
    struct monitor *monitor;
    struct webhook *webhook;
    bool failed;
};

static void on_stopped(void *daemon_, bool failed)
{
    struct daemon *daemon = daemon_;

    daemon->failed = failed;
    uv_stop(&daemon->loop.uv);
}

static void on_leadership_changed(void *daemon)
{
    webhook_refresh(((struct daemon *)daemon)->webhook);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;

    LOG_INFO("stopping", "signal", number == SIGINT ? "SIGINT" : "SIGTERM");
    if (manager_is_stopping(daemon->manager))
        uv_stop(&daemon->loop.uv);
    manager_stop(daemon->manager);
}

static char *make_identity(void)
{
    char host[UV_MAXHOSTNAMESIZE] = "cohortd";
    size_t size = sizeof host;

    uv_os_gethostname(host, &size);
    return xasprintf("%.64s_%016" PRIx64, host, system_random());
}

static char *start(struct daemon *daemon, const struct config *config,
                   struct kube_config *kubeconfig)
{
    struct manager_options options = {
        {http_client_connect, &daemon->loop}, on_leadership_changed, on_stopped, daemon};
    char *error = NULL;

    loop_init(&daemon->loop);
    for (size_t i = 0; i < ARRAY_SIZE(daemon->signals); i++) {
        uv_signal_init(&daemon->loop.uv, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, i ? SIGTERM : SIGINT);
    }
    daemon->client = http_client_create(&daemon->loop, kubeconfig);
    daemon->manager = manager_start(config, daemon->client, &options);
    if (config->webhook.address)
        error = webhook_start(&daemon->loop, daemon->client, daemon->manager, &daemon->webhook);
    if (error || !config->http)
        return error;
    return error_wrap(
        monitor_start(&daemon->loop, daemon->manager, daemon->webhook, &daemon->monitor),
        "--http %s", config->http);
}

static void tear_down(struct daemon *daemon)
{
    monitor_free(daemon->monitor);
    webhook_free(daemon->webhook);
    manager_free(daemon->manager);
    kube_client_free(daemon->client);
    for (size_t i = 0; i < ARRAY_SIZE(daemon->signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    loop_destroy(&daemon->loop);
}

int daemon_run(struct config *config, struct kube_config *kubeconfig)
{
    struct daemon daemon = {0};
    char *identity = make_identity();

    if (!config->namespace && kubeconfig->in_cluster)
        config->namespace = kubeconfig->namespace;
    if (!config->namespace)
        config->namespace = "cohortd-system";
    config->identity = identity;
    LOG_INFO("starting", "version", COHORTD_VERSION, "mode", mode_names[config->mode], "server",
             kubeconfig->server);

    char *error = start(&daemon, config, kubeconfig);
    if (error)
        manager_fail(daemon.manager, error);
    else
        uv_run(&daemon.loop.uv, UV_RUN_DEFAULT);
    tear_down(&daemon);

    int status = error || daemon.failed ? EXIT_FAILURE : EXIT_SUCCESS;
    free(error);
    free(identity);
    return status;
}
