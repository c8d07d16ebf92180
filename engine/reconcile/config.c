#include "cohortd/config.h"
#include "cohortd/clock.h"

const char *const mode_names[] = {"enforce", "audit", "shadow", NULL};
static const char *const dispatch_policy_names[] = {"capacity", "all-at-once", "incremental",
                                                    "external", NULL};

#define SETTING(name, type, member) name, FLAG_##type, offsetof(struct config, member)

const struct flag config_flags[] = {
    {SETTING("kubeconfig", TEXT, kubeconfig), "FILE",
     .help = "Without it: $KUBECONFIG, then the pod's service account, then ~/.kube/config."},
    {SETTING("context", TEXT, context), "NAME",
     .help = "The kubeconfig context to use, if not the current one."},
    {SETTING("config", TEXT, configuration_file), "FILE",
     .help = "Kueue's Configuration. Its defaults replace those below, and flags win over it."},
    {SETTING("job-kinds", TEXT, job_kinds_file), "FILE",
     .help = "Declares more kinds of job to queue."},
    {SETTING("mode", CHOICE, mode), .fallback = "enforce",
     .help = "enforce: status and admission. audit: status only. shadow: metrics only, safe beside "
             "Kueue.",
     .choices = mode_names},
    {SETTING("fair-sharing", SWITCH, fair_sharing), .help = "Order and preempt by weighted share."},
    {SETTING("leader-elect", SWITCH, leader_elect), .help = "Hold a Lease before writing."},
    {SETTING("lease", TEXT, lease.name), "NAME", "cohortd", .help = "The name of that Lease."},
    {SETTING("http", TEXT, http), "HOST:PORT",
     .help = "Serve /metrics, /healthz and /readyz there."},
    {SETTING("webhook", TEXT, webhook.address), "HOST:PORT",
     .help = "Serve the admission webhook there, over TLS, and register it. 0 for none."},
    {SETTING("webhook-url", TEXT, webhook.url), "URL",
     .help = "Where the API server finds the webhook, if cohortd runs outside the cluster."},
    {SETTING("webhook-service", TEXT, webhook.service), "NAME", "cohortd",
     .help = "Otherwise, the Service in front of it, on port 443."},
    {SETTING("webhook-cert-rotation", DURATION, webhook.rotation), "DURATION", "2160h",
     .help = "How long each of the webhook's certificates is used."},
    {SETTING("visibility", TEXT, visibility), "HOST:PORT",
     .help = "Serve the visibility APIs there, with the webhook's certificate."},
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
     .help = "Offer a job first to a worker where it fits now, to all, to a few more at a time, or "
             "to those that another controller nominates.",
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
    {SETTING("usage-months", COUNT, usage_months), "N", "13",
     .help = "For how many months after its own a UsageRecord is kept."},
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
    if (config->webhook.url && !config->webhook.address && !config->configuration_file)
        return xstrdup("--webhook-url needs --webhook");
    if (config->webhook.address && strcmp(config->webhook.address, "0") != 0 &&
        config->mode != MODE_ENFORCE)
        return xstrdup("--webhook needs --mode enforce, since nothing else would start the jobs "
                       "that it holds back");
    return NULL;
}

char *config_parse(struct config *config, int argc, char **argv)
{
    static const struct configuration no_configuration;
    int first_operand;

    *config = (struct config){
        .configuration = &no_configuration,
        .pods_ready.longest_backoff = 3600 * SECOND,
        .lease = {.duration = 15 * SECOND,
                  .renew_deadline = 10 * SECOND,
                  .retry_period = 2 * SECOND},
        .multikueue.step_size = 3,
    };
    char *error = flags_parse(config_flags, argc, argv, config, &first_operand);
    if (!error)
        error = check(config);
    if (!error && first_operand < argc)
        error = xstrdup("it takes only flags");
    return error;
}

static enum dispatch_policy policy_named(const char *dispatcher)
{
    if (!dispatcher || strcmp(dispatcher, KUEUE_NAME("multikueue-dispatcher-all-at-once")) == 0)
        return DISPATCH_ALL_AT_ONCE;
    return strcmp(dispatcher, KUEUE_NAME("multikueue-dispatcher-incremental")) == 0
               ? DISPATCH_INCREMENTAL
               : DISPATCH_EXTERNAL;
}

char *config_adopt(struct config *config, const struct configuration *configuration, int argc,
                   char **argv)
{
    int first_operand;

    config->configuration = configuration;
    config->namespace = configuration->namespace;
    config->fair_sharing = configuration->fair_sharing;
    config->pods_ready = configuration->pods_ready;

    config->leader_elect = configuration->election.is_on;
    if (configuration->election.name)
        config->lease.name = configuration->election.name;
    config->lease.namespace = configuration->election.namespace;
    config->lease.duration = configuration->election.duration;
    config->lease.renew_deadline = configuration->election.renew_deadline;
    config->lease.retry_period = configuration->election.retry_period;

    config->multikueue.policy = policy_named(configuration->multikueue.dispatcher);
    if (configuration->multikueue.origin)
        config->multikueue.origin = configuration->multikueue.origin;
    config->multikueue.worker_lost_timeout = configuration->multikueue.worker_lost_timeout;
    config->multikueue.step_size = configuration->multikueue.step_size;

    char *error = flags_override(config_flags, argc, argv, config, &first_operand);

    /* The name in the file is for the namespace in the file. */
    if (config->lease.name != configuration->election.name)
        config->lease.namespace = NULL;
    if (!error && config->webhook.url && !config->webhook.address && !configuration->webhook_port)
        error = xstrdup("--webhook-url needs --webhook, or webhook.port in the configuration");
    return error;
}
