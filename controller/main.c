/* Flags and wiring. */
#include <inttypes.h>

#include "cohortd/flags.h"
#include "cohortd/log.h"
#include "cohortd/reconciler.h"
#include "cohortd/timer.h"
#include "cohortd/version.h"

#define EXIT_USAGE 2

struct settings {
    const char *kubeconfig, *context;
    struct reconciler_options reconciler;
    enum log_level log_level;
    enum log_format log_format;
    bool help, version;
};

#define SETTING(name, type, member) name, FLAG_##type, offsetof(struct settings, member)

static const struct flag flags[] = {
    {SETTING("kubeconfig", TEXT, kubeconfig), "FILE",
     .help = "Without it: $KUBECONFIG, then the pod's service account, then ~/.kube/config."},
    {SETTING("context", TEXT, context), "NAME",
     .help = "The kubeconfig context to use, if not the current one."},
    {SETTING("namespace", TEXT, reconciler.namespace), "NS",
     .help = "Where its Secrets live. Default: the pod's own, else cohortd-system."},
    {SETTING("namespace-label", TEXT, reconciler.namespace_label), "KEY", "cohortd.io/cohort",
     .help = "The Namespace label that names a cohort."},
    {SETTING("kubeconfig-dir", TEXT, reconciler.kubeconfig_dir), "DIR",
     "/etc/multikueue/kubeconfigs",
     .help = "The only folder that a worker's kubeconfig Path may lead to."},
    {SETTING("status-qps", COUNT, reconciler.write_rate), "N", "50",
     .help = "Writes a second for figures and Events."},
    {SETTING("status-burst", COUNT, reconciler.write_burst), "N", "200",
     .help = "How many of those may go at once after a quiet time."},
    {SETTING("watch-timeout", DURATION, reconciler.watch_timeout), "DURATION", "30s",
     .help = "How often watches are renewed. A silent one is noticed within twice this."},
    {SETTING("log-level", CHOICE, log_level), .fallback = "info",
     .help = "The least severity that is logged.", .choices = log_level_names},
    {SETTING("log-format", CHOICE, log_format), .fallback = "text",
     .help = "logfmt or JSON, on stderr.", .choices = log_format_names},
    {SETTING("version", SWITCH, version), .help = "Print the version and exit."},
    {SETTING("help", SWITCH, help), .help = "Print this help and exit.", .letter = 'h'},
    {0},
};

struct daemon {
    uv_loop_t loop;
    uv_signal_t signals[2];
    struct kube_client *client;
    struct reconciler *reconciler;
    int exit_code;
};

static void on_failed(void *daemon_)
{
    struct daemon *daemon = daemon_;

    daemon->exit_code = EXIT_FAILURE;
    uv_stop(&daemon->loop);
}

static void on_signal(uv_signal_t *handle, int number)
{
    LOG_INFO("stopping", "signal", number == SIGINT ? "SIGINT" : "SIGTERM");
    uv_stop(handle->loop);
}

static char *make_identity(void)
{
    char host[UV_MAXHOSTNAMESIZE] = "cohortd";
    size_t size = sizeof host;

    uv_os_gethostname(host, &size);
    return xasprintf("%.64s_%016" PRIx64, host, random_number());
}

static int run(struct settings *settings, struct kube_config *config)
{
    struct reconciler_options *options = &settings->reconciler;
    struct daemon daemon = {0};
    char *identity = make_identity();

    if (!options->namespace)
        options->namespace =
            config->in_cluster && config->namespace ? config->namespace : "cohortd-system";
    options->identity = identity;
    options->failed = on_failed;
    options->context = &daemon;
    LOG_INFO("starting", "version", COHORTD_VERSION, "server", config->server);

    uv_loop_init(&daemon.loop);
    for (size_t i = 0; i < ARRAY_SIZE(daemon.signals); i++) {
        uv_signal_init(&daemon.loop, &daemon.signals[i]);
        uv_signal_start(&daemon.signals[i], on_signal, i ? SIGTERM : SIGINT);
    }
    daemon.client = kube_client_create(&daemon.loop, config);
    daemon.reconciler = reconciler_create(daemon.client, options);
    uv_run(&daemon.loop, UV_RUN_DEFAULT);

    reconciler_free(daemon.reconciler);
    kube_client_free(daemon.client);
    for (size_t i = 0; i < ARRAY_SIZE(daemon.signals); i++)
        uv_close((uv_handle_t *)&daemon.signals[i], NULL);
    uv_run(&daemon.loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon.loop);
    free(identity);
    return daemon.exit_code;
}

int main(int argc, char **argv)
{
    struct settings settings = {0};
    int first_operand;
    char *error = flags_parse(flags, argc, argv, &settings, &first_operand);

    if (error || first_operand < argc) {
        fprintf(stderr, "cohortd: %s. See cohortd --help.\n",
                error ? error : "it takes only flags");
        free(error);
        return EXIT_USAGE;
    }
    if (settings.help) {
        puts("Usage: cohortd [FLAG]...\n\nA Kubernetes controller for Kueue-style quotas.\n");
        flags_print_help(flags, stdout);
        return EXIT_SUCCESS;
    }
    if (settings.version) {
        puts("cohortd " COHORTD_VERSION);
        return EXIT_SUCCESS;
    }

    struct kube_config *config;
    log_configure(settings.log_level, settings.log_format);
    kube_init();
    error = kube_config_load(settings.kubeconfig, settings.context, &config);
    if (error) {
        LOG_ERROR("cannot start", "error", error);
        free(error);
        return EXIT_FAILURE;
    }
    return run(&settings, config);
}
