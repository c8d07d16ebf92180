#include "cohortd/config.h"

const char *const mode_names[] = {"enforce", "audit", "shadow", NULL};
static const char *const dispatch_policy_names[] = {"capacity", "all-at-once", NULL};

#define SETTING(name, type, member) name, FLAG_##type, offsetof(struct config, member)

const struct flag config_flags[] = {
    {SETTING("kubeconfig", TEXT, kubeconfig), "FILE",
     .help = "Without it: $KUBECONFIG, then the pod's service account, then ~/.kube/config."},
    {SETTING("context", TEXT, context), "NAME",
     .help = "The kubeconfig context to use, if not the current one."},
    {SETTING("mode", CHOICE, mode), .fallback = "enforce",
     .help = "enforce: status and admission. audit: status only. shadow: metrics only, safe beside "
             "Kueue.",
     .choices = mode_names},
    {SETTING("fair-sharing", SWITCH, fair_sharing), .help = "Order and preempt by weighted share."},
    {SETTING("leader-elect", SWITCH, leader_elect), .help = "Hold a Lease before writing."},
    {SETTING("http", TEXT, http), "HOST:PORT",
     .help = "Serve /metrics, /healthz and /readyz there."},
    {SETTING("webhook", TEXT, webhook.address), "HOST:PORT",
     .help = "Serve the admission webhook there, over TLS, and register it."},
    {SETTING("webhook-url", TEXT, webhook.url), "URL",
     .help = "Where the API server finds the webhook, if cohortd runs outside the cluster."},
    {SETTING("webhook-service", TEXT, webhook.service), "NAME", "cohortd",
     .help = "Otherwise, the Service in front of it, on port 443."},
    {SETTING("webhook-cert-rotation", DURATION, webhook.rotation), "DURATION", "2160h",
     .help = "How long each of the webhook's certificates is used."},
    {SETTING("pods-ready-timeout", DURATION, pods_ready.timeout), "DURATION",
     .help = "Evict and requeue a job whose pods are not all ready this long after admission."},
    {SETTING("pods-ready-backoff", DURATION, pods_ready.backoff), "DURATION", "60s",
     .help = "How long it then waits. This doubles each time, up to an hour."},
    {SETTING("pods-ready-retries", COUNT, pods_ready.retries), "N", "5",
     .help = "How often it is requeued before it is deactivated."},
    {SETTING("kueue-namespace", TEXT, kueue_namespace), "NS", "kueue-system",
     .help = "Where to look for the Lease of a running Kueue."},
    {SETTING("namespace", TEXT, namespace), "NS",
     .help = "Where its Secrets and Lease live. Default: the pod's own, else cohortd-system."},
    {SETTING("namespace-label", TEXT, namespace_label), "KEY", "cohortd.io/cohort",
     .help = "The Namespace label that names a cohort."},
    {SETTING("kubeconfig-dir", TEXT, multikueue.kubeconfig_dir), "DIR",
     "/etc/multikueue/kubeconfigs",
     .help = "The only folder that a worker's kubeconfig Path may lead to."},
    {SETTING("dispatch", CHOICE, multikueue.policy), .fallback = "capacity",
     .help = "Offer a job first to a worker where it fits now, or to all workers.",
     .choices = dispatch_policy_names},
    {SETTING("dispatch-timeout", DURATION, multikueue.widen_after), "DURATION", "30s",
     .help = "How long that first worker has, before all are offered the job."},
    {SETTING("worker-lost-timeout", DURATION, multikueue.worker_lost_timeout), "DURATION", "15m",
     .help = "How long a worker may be lost before its jobs are requeued."},
    {SETTING("multikueue-origin", TEXT, multikueue.origin), "NAME", "multikueue",
     .help = "Marks this manager's objects on workers. Managers that share one must differ."},
    {SETTING("status-qps", COUNT, write_rate), "N", "50",
     .help = "Writes a second for figures and Events."},
    {SETTING("status-burst", COUNT, write_burst), "N", "200",
     .help = "How many of those may go at once after a quiet time."},
    {SETTING("watch-timeout", DURATION, watch_timeout), "DURATION", "30s",
     .help = "How often watches are renewed. A silent one is noticed within twice this."},
    {SETTING("log-level", CHOICE, log_level), .fallback = "info",
     .help = "The least severity that is logged.", .choices = log_level_names},
    {SETTING("log-format", CHOICE, log_format), .fallback = "text",
     .help = "logfmt or JSON, on stderr.", .choices = log_format_names},
    {SETTING("version", SWITCH, version), .help = "Print the version and exit."},
    {SETTING("help", SWITCH, help), .help = "Print this help and exit.", .letter = 'h'},
    {0},
};

static char *check(const struct config *config)
{
    if (config->webhook.url && !config->webhook.address)
        return xstrdup("--webhook-url needs --webhook");
    if (config->webhook.address && config->mode != MODE_ENFORCE)
        return xstrdup("--webhook needs --mode enforce, since nothing else would start the jobs "
                       "that it holds back");
    return NULL;
}

char *config_parse(struct config *config, int argc, char **argv)
{
    int first_operand;

    *config = (struct config){0};
    char *error = flags_parse(config_flags, argc, argv, config, &first_operand);
    if (!error)
        error = check(config);
    if (!error && first_operand < argc)
        error = xstrdup("it takes only flags");
    return error;
}
