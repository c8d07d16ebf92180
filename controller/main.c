/* Flags and wiring. */
#include "cohortd/flags.h"
#include "cohortd/log.h"
#include "cohortd/version.h"
#include "daemon.h"

#define EXIT_USAGE 2

struct settings {
    const char *kubeconfig, *context;
    struct daemon_options daemon;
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
    {SETTING("mode", CHOICE, daemon.reconciler.mode), .fallback = "enforce",
     .help = "enforce: status and admission. audit: status only. shadow: metrics only, safe beside "
             "Kueue.",
     .choices = mode_names},
    {SETTING("fair-sharing", SWITCH, daemon.reconciler.fair_sharing),
     .help = "Order and preempt by weighted share."},
    {SETTING("leader-elect", SWITCH, daemon.reconciler.leader_elect),
     .help = "Hold a Lease before writing."},
    {SETTING("http", TEXT, daemon.http), "HOST:PORT",
     .help = "Serve /metrics, /healthz and /readyz there."},
    {SETTING("webhook", TEXT, daemon.webhook.address), "HOST:PORT",
     .help = "Serve the admission webhook there, over TLS, and register it."},
    {SETTING("webhook-url", TEXT, daemon.webhook.url), "URL",
     .help = "Where the API server finds the webhook, if cohortd runs outside the cluster."},
    {SETTING("webhook-service", TEXT, daemon.webhook.service), "NAME", "cohortd",
     .help = "Otherwise, the Service in front of it, on port 443."},
    {SETTING("webhook-cert-rotation", DURATION, daemon.webhook.rotation), "DURATION", "2160h",
     .help = "How long each of the webhook's certificates is used."},
    {SETTING("pods-ready-timeout", DURATION, daemon.reconciler.pods_ready_timeout), "DURATION",
     .help = "Evict and requeue a job whose pods are not all ready this long after admission."},
    {SETTING("pods-ready-backoff", DURATION, daemon.reconciler.pods_ready_backoff), "DURATION",
     "60s", .help = "How long it then waits. This doubles each time, up to an hour."},
    {SETTING("pods-ready-retries", COUNT, daemon.reconciler.pods_ready_retries), "N", "5",
     .help = "How often it is requeued before it is deactivated."},
    {SETTING("kueue-namespace", TEXT, daemon.kueue_namespace), "NS", "kueue-system",
     .help = "Where to look for the Lease of a running Kueue."},
    {SETTING("namespace", TEXT, daemon.reconciler.namespace), "NS",
     .help = "Where its Secrets and Lease live. Default: the pod's own, else cohortd-system."},
    {SETTING("namespace-label", TEXT, daemon.reconciler.namespace_label), "KEY",
     "cohortd.io/cohort", .help = "The Namespace label that names a cohort."},
    {SETTING("kubeconfig-dir", TEXT, daemon.reconciler.kubeconfig_dir), "DIR",
     "/etc/multikueue/kubeconfigs",
     .help = "The only folder that a worker's kubeconfig Path may lead to."},
    {SETTING("dispatch", CHOICE, daemon.reconciler.dispatch.policy), .fallback = "capacity",
     .help = "Offer a job first to a worker where it fits now, or to all workers.",
     .choices = dispatch_policy_names},
    {SETTING("dispatch-timeout", DURATION, daemon.reconciler.dispatch.widen_after), "DURATION",
     "30s", .help = "How long that first worker has, before all are offered the job."},
    {SETTING("worker-lost-timeout", DURATION, daemon.reconciler.dispatch.worker_lost_timeout),
     "DURATION", "15m", .help = "How long a worker may be lost before its jobs are requeued."},
    {SETTING("multikueue-origin", TEXT, daemon.reconciler.dispatch.origin), "NAME", "multikueue",
     .help = "Marks this manager's objects on workers. Managers that share one must differ."},
    {SETTING("status-qps", COUNT, daemon.reconciler.write_rate), "N", "50",
     .help = "Writes a second for figures and Events."},
    {SETTING("status-burst", COUNT, daemon.reconciler.write_burst), "N", "200",
     .help = "How many of those may go at once after a quiet time."},
    {SETTING("watch-timeout", DURATION, daemon.reconciler.watch_timeout), "DURATION", "30s",
     .help = "How often watches are renewed. A silent one is noticed within twice this."},
    {SETTING("log-level", CHOICE, log_level), .fallback = "info",
     .help = "The least severity that is logged.", .choices = log_level_names},
    {SETTING("log-format", CHOICE, log_format), .fallback = "text",
     .help = "logfmt or JSON, on stderr.", .choices = log_format_names},
    {SETTING("version", SWITCH, version), .help = "Print the version and exit."},
    {SETTING("help", SWITCH, help), .help = "Print this help and exit.", .letter = 'h'},
    {0},
};

static char *check_settings(const struct daemon_options *options)
{
    if (options->webhook.url && !options->webhook.address)
        return xstrdup("--webhook-url needs --webhook");
    if (options->webhook.address && options->reconciler.mode != MODE_ENFORCE)
        return xstrdup("--webhook needs --mode enforce, since nothing else would start the jobs "
                       "that it holds back");
    return NULL;
}

int main(int argc, char **argv)
{
    struct settings settings = {0};
    int first_operand;
    char *error = flags_parse(flags, argc, argv, &settings, &first_operand);

    if (!error)
        error = check_settings(&settings.daemon);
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
    return daemon_run(&settings.daemon, config);
}
