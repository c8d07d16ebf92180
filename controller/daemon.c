#include "daemon.h"

#include <inttypes.h>

#include "cohortd/monitor.h"
#include "cohortd/version.h"
#include "cohortd/visibility.h"
#include "publisher.h"

struct daemon {
    struct loop loop;
    uv_signal_t signals[2];
    struct kube_client *client;
    struct manager *manager;
    struct monitor *monitor;
    struct webhook *webhook;
    struct visibility *visibility;
    struct publisher *publisher;
    char *webhook_address, *webhook_url; /* If they come from the configuration. */
    bool failed;
};

static void on_stopped(void *daemon_, bool failed)
{
    struct daemon *daemon = daemon_;

    daemon->failed = failed;
    uv_stop(&daemon->loop.uv);
}

static void on_duties_changed(void *daemon_)
{
    struct daemon *daemon = daemon_;

    webhook_refresh(daemon->webhook);
    publisher_refresh(daemon->publisher);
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

/* Outside the cluster no Service leads here, and a webhook that cannot be reached would refuse
 * every job. */
static void place_webhook(struct daemon *daemon, struct config *config, bool in_cluster)
{
    const struct configuration *file = config->configuration;
    const char *host = or_empty(file->webhook_host);

    if (string_equal(config->webhook.address, "0")) {
        config->webhook.address = NULL;
        return;
    }
    if (config->webhook.address || !file->webhook_port)
        return;
    if (config->mode != MODE_ENFORCE) {
        LOG_INFO("a setting has no meaning in this mode", "setting", "webhook");
        return;
    }
    config->webhook.address = daemon->webhook_address =
        xasprintf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, (int)file->webhook_port);
    if (in_cluster || config->webhook.url)
        return;
    config->webhook.is_unreachable =
        !*host || strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
    if (config->webhook.is_unreachable)
        LOG_WARN("the webhook is not registered, since the API server could not find it", "hint",
                 "set webhook.host or --webhook-url");
    else
        config->webhook.url = daemon->webhook_url =
            xasprintf("https://%s", config->webhook.address);
}

static char *start(struct daemon *daemon, const struct config *config,
                   const struct settings *settings, struct kube_config *kubeconfig)
{
    struct manager_options options = {
        {http_client_connect, &daemon->loop}, on_duties_changed, on_stopped, daemon, uv_hrtime};
    char *error = NULL;

    loop_init(&daemon->loop);
    for (size_t i = 0; i < ARRAY_SIZE(daemon->signals); i++) {
        uv_signal_init(&daemon->loop.uv, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, i ? SIGTERM : SIGINT);
    }
    daemon->client = http_client_create(&daemon->loop, kubeconfig);
    daemon->manager = manager_start(config, daemon->client, &options);
    if (config->mode != MODE_SHADOW)
        daemon->publisher = publisher_start(daemon->client, daemon->manager, settings->published);
    if (config->visibility && !config->webhook.address)
        return xstrdup("--visibility needs --webhook, whose certificate it shares");
    if (config->visibility)
        daemon->visibility = visibility_start(&daemon->loop, daemon->client, daemon->manager);

    struct certificate_user guest = {daemon->visibility ? visibility_serve : NULL,
                                     daemon->visibility};
    if (config->webhook.address)
        error =
            webhook_start(&daemon->loop, daemon->client, daemon->manager, guest, &daemon->webhook);
    return error ? error
                 : monitor_start(&daemon->loop, daemon->manager, daemon->webhook, &daemon->monitor);
}

static void tear_down(struct daemon *daemon)
{
    monitor_free(daemon->monitor);
    webhook_free(daemon->webhook);
    visibility_free(daemon->visibility);
    publisher_free(daemon->publisher);
    manager_free(daemon->manager);
    kube_client_free(daemon->client);
    for (size_t i = 0; i < ARRAY_SIZE(daemon->signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    loop_destroy(&daemon->loop);
    free(daemon->webhook_address);
    free(daemon->webhook_url);
}

int daemon_run(struct config *config, struct settings *settings, struct kube_config *kubeconfig)
{
    struct daemon daemon = {0};
    char *identity = make_identity();

    if (!config->namespace && kubeconfig->in_cluster)
        config->namespace = kubeconfig->namespace;
    if (!config->namespace)
        config->namespace =
            config->configuration->is_given ? config->kueue_namespace : "cohortd-system";
    if (settings->published)
        json_add_string(settings->published, SETTINGS_OWN_NAMESPACE, config->namespace);
    place_webhook(&daemon, config, kubeconfig->in_cluster);
    config->identity = identity;
    LOG_INFO("starting", "version", COHORTD_VERSION, "mode", mode_names[config->mode], "server",
             kubeconfig->server);

    char *error = start(&daemon, config, settings, kubeconfig);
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
