#include "options.h"

#define OPTION(name, type, member) name, FLAG_##type, offsetof(struct options, member)

static const char *const output_names[] = {"table", "wide", "json", "yaml", NULL};
static const char *const usage_output_names[] = {"table", "wide", "json", "yaml", "csv", NULL};
static const char *const dry_run_names[] = {"none", "client", "server", NULL};
const char *const decision_filter_names[] = {"all", "admissions", "preemptions", "evictions", NULL};

/* A flag in no group goes with every command. */
static const struct {
    unsigned group;
    struct flag flag;
} catalogue[] = {
    {FLAGS_FILES,
     {OPTION("filename", WORDS, files), "FILE|DIR|-", .letter = 'f',
      .help = "The manifests to read. May be repeated."}},
    {FLAGS_FILES,
     {OPTION("recursive", SWITCH, recursive), .letter = 'R',
      .help = "Read the folders within a folder too."}},
    {FLAGS_TRACE, {OPTION("trace", TEXT, trace), "FILE|-", .help = "The jobs, as SWF or CSV."}},
    {FLAGS_TRACE,
     {OPTION("queue", TEXT, queue), "NAMESPACE/LOCALQUEUE",
      .help = "For the jobs that name none. Default: the only one."}},
    {FLAGS_TRACE,
     {OPTION("column", WORDS, columns), "HEADER=MEANING",
      .help = "Read a CSV column as a resource, or as name, submit, duration, queue, limit or "
              "priority."}},
    {FLAGS_TRACE,
     {OPTION("compare", SWITCH, compare), .help = "Take each -f as a configuration of its own."}},
    {FLAGS_TRACE,
     {OPTION("jobs-out", TEXT, jobs_out), "FILE", .help = "Write each run to this CSV file."}},
    {FLAGS_USAGE,
     {OPTION("from", TEXT, from), "DATE",
      .help = "The first day or month, in UTC. Default: the first of the month of --to."}},
    {FLAGS_USAGE,
     {OPTION("to", TEXT, to), "DATE", .help = "The last day or month. Default: today."}},
    {FLAGS_USAGE,
     {OPTION("by", CHOICE, by), .choices = usage_grouping_names, .help = "What to add up by."}},
    {FLAGS_USAGE,
     {OPTION("output", CHOICE, output), .letter = 'o', .choices = usage_output_names,
      .help = "The format."}},
    {FLAGS_EVENTS,
     {OPTION("type", CHOICE, decisions), .choices = decision_filter_names,
      .help = "Which to list. A preemption is also an eviction."}},
    {FLAGS_EVENTS,
     {OPTION("since", DURATION, since), "DURATION",
      .help = "Only those this recent, such as 30m."}},
    {FLAGS_STOP,
     {OPTION("keep-already-running", SWITCH, keeps_running),
      .help = "For a queue: admit nothing more, and evict nothing."}},
    {FLAGS_WRITE,
     {OPTION("dry-run", CHOICE, dry_run), .choices = dry_run_names,
      .help = "client only finds the object. server also checks your right to change it."}},
    {FLAGS_UI,
     {OPTION("port", TEXT, port), "N",
      .help = "Where to listen, on loopback; 0 for any. Default: 7460 if that is free."}},
    {FLAGS_UI, {OPTION("no-open", SWITCH, no_open), .help = "Do not open a browser."}},
    {FLAGS_WATCH,
     {OPTION("watch", SWITCH, watch), .letter = 'w',
      .help = "Print it again whenever it changes."}},
    {FLAGS_COHORT,
     {OPTION("cohort", TEXT, cohort), "NAME",
      .help = "Only what is charged to this cohort or queue, or below it. Implies -A."}},
    {FLAGS_PROJECT,
     {OPTION("project", TEXT, project), "ID",
      .help = "Only the namespaces of this Rancher project. Implies -A."}},
    {FLAGS_RENDER,
     {OPTION("api-version", TEXT, api_version), "VERSION", "v1beta2",
      .help = "Any served version, with or without the group."}},
    {FLAGS_RENDER, {OPTION("label", WORDS, labels), "KEY=VALUE", .help = "May be repeated."}},
    {FLAGS_RENDER,
     {OPTION("annotation", WORDS, annotations), "KEY=VALUE", .help = "May be repeated."}},
    {FLAGS_RENDER,
     {OPTION("parent", TEXT, parent), "NAME", .help = "cohort: the cohort above it."}},
    {FLAGS_RENDER,
     {OPTION("quota", WORDS, quotas), "FLAVOR:RESOURCE=QUANTITY",
      .help = "cohort: a nominal quota. May be repeated."}},
    {FLAGS_RENDER,
     {OPTION("borrowing-limit", WORDS, borrowing_limits), "FLAVOR:RESOURCE=QUANTITY",
      .help = "cohort: the most that it may borrow. May be repeated."}},
    {FLAGS_RENDER,
     {OPTION("lending-limit", WORDS, lending_limits), "FLAVOR:RESOURCE=QUANTITY",
      .help = "cohort: the most that it lends. May be repeated."}},
    {FLAGS_RENDER,
     {OPTION("weight", TEXT, weight), "QUANTITY",
      .help = "cohort: its weight under fair sharing."}},
    {FLAGS_RENDER,
     {OPTION("location", TEXT, location), "SECRET|PATH",
      .help = "multikueuecluster: where the worker's kubeconfig is."}},
    {FLAGS_RENDER,
     {OPTION("location-type", TEXT, location_type), "Secret|Path",
      .help = "multikueuecluster: what --location names. Default: Secret."}},
    {FLAGS_RENDER,
     {OPTION("cluster", WORDS, clusters), "NAME",
      .help = "multikueueconfig: a worker. May be repeated."}},
    {FLAGS_NAMESPACE,
     {OPTION("namespace", OR_EMPTY, namespace), "NS", .letter = 'n',
      .help = "The namespace, if not that of the context."}},
    {FLAGS_ALL_NAMESPACES,
     {OPTION("all-namespaces", SWITCH, all_namespaces), .letter = 'A',
      .help = "Look in every namespace."}},
    {FLAGS_LIST,
     {OPTION("selector", OR_EMPTY, selector), "SELECTOR", .letter = 'l',
      .help = "Only objects with these labels."}},
    {FLAGS_LIST,
     {OPTION("sort-by", TEXT, sort_by), "FIELD",
      .help = "A field of the JSON output, or a column. With a leading -, largest first."}},
    {FLAGS_OUTPUT,
     {OPTION("output", CHOICE, output), .letter = 'o', .choices = output_names,
      .help = "The format."}},
    {FLAGS_OUTPUT | FLAGS_USAGE,
     {OPTION("no-headers", SWITCH, no_headers), .help = "Leave out a table's headings and total."}},
    {FLAGS_SCHEDULER,
     {OPTION("fair-sharing", TOGGLE, fair_sharing),
      .help = "Decide by weighted share. Default: whether any status has fairSharing."}},
    {FLAGS_LEDGER,
     {OPTION("namespace-label", TEXT, namespace_label), "KEY", "cohortd.io/cohort",
      .help = "The Namespace label that names a cohort."}},
    {FLAGS_CLUSTER,
     {OPTION("request-timeout", TIMEOUT, request_timeout), "DURATION", "30s",
      .help = "How long the API server may be silent; 0 for any time."}},
    {FLAGS_CLUSTER,
     {OPTION("as", OR_EMPTY, kubectl.as), "USER", .help = "The user to impersonate."}},
    {FLAGS_CLUSTER,
     {OPTION("as-group", WORDS, kubectl.as_groups), "GROUP",
      .help = "A group to impersonate. May be repeated."}},
    {FLAGS_CLUSTER,
     {OPTION("as-uid", OR_EMPTY, kubectl.as_uid), "UID", .help = "The UID to impersonate."}},
    {FLAGS_CLUSTER,
     {OPTION("as-user-extra", WORDS, kubectl.as_user_extras), "KEY=VALUE",
      .help = "An extra to impersonate. May be repeated."}},
    {FLAGS_CLUSTER,
     {OPTION("cluster", OR_EMPTY, kubectl.cluster), "NAME",
      .help = "The kubeconfig cluster to use, if not the context's."}},
    {FLAGS_CLUSTER,
     {OPTION("user", OR_EMPTY, kubectl.user), "NAME",
      .help = "The kubeconfig user to use, if not the context's."}},
    {FLAGS_CLUSTER,
     {OPTION("server", OR_EMPTY, kubectl.server), "URL", .letter = 's', .help = "The API server."}},
    {FLAGS_CLUSTER,
     {OPTION("tls-server-name", OR_EMPTY, kubectl.tls_server_name), "NAME",
      .help = "The name to verify in the server's certificate."}},
    {FLAGS_CLUSTER,
     {OPTION("certificate-authority", OR_EMPTY, kubectl.certificate_authority), "FILE",
      .help = "What the server's certificate is verified against."}},
    {FLAGS_CLUSTER,
     {OPTION("insecure-skip-tls-verify", SWITCH, kubectl.insecure),
      .help = "Do not verify the server's certificate."}},
    {FLAGS_CLUSTER,
     {OPTION("client-certificate", OR_EMPTY, kubectl.client_certificate), "FILE",
      .help = "A client certificate for TLS."}},
    {FLAGS_CLUSTER,
     {OPTION("client-key", OR_EMPTY, kubectl.client_key), "FILE", .help = "Its key."}},
    {FLAGS_CLUSTER, {OPTION("token", OR_EMPTY, kubectl.token), "TOKEN", .help = "A bearer token."}},
    {FLAGS_CLUSTER,
     {OPTION("username", OR_EMPTY, kubectl.username), "NAME", .help = "For basic authentication."}},
    {FLAGS_CLUSTER,
     {OPTION("password", OR_EMPTY, kubectl.password), "PASSWORD",
      .help = "For basic authentication."}},
    {FLAGS_CLUSTER,
     {OPTION("cache-dir", OR_EMPTY, cache_dir), "DIR",
      .help = "Has no effect: nothing is cached."}},
    {FLAGS_CLUSTER,
     {OPTION("disable-compression", SWITCH, disable_compression),
      .help = "Has no effect: nothing is compressed."}},
    {0,
     {OPTION("kubeconfig", OR_EMPTY, kubectl.kubeconfig), "FILE",
      .help = "Without it: $KUBECONFIG, else ~/.kube/config; then the pod's service account."}},
    {0,
     {OPTION("context", OR_EMPTY, kubectl.context), "NAME",
      .help = "The kubeconfig context to use, if not the current one."}},
    {0, {OPTION("version", SWITCH, version), .help = "Print the version and exit."}},
    {0, {OPTION("help", SWITCH, help), .letter = 'h', .help = "Print this help and exit."}},
};

struct flag *options_flags(unsigned groups)
{
    struct flag *flags = xcalloc(ARRAY_SIZE(catalogue) + 1, sizeof *flags), *next = flags;

    for (size_t i = 0; i < ARRAY_SIZE(catalogue); i++)
        if (!catalogue[i].group || catalogue[i].group & groups)
            *next++ = catalogue[i].flag;
    return flags;
}

char *options_parse(unsigned groups, int argc, char **argv, struct options *options)
{
    struct flag *flags = options_flags(groups);
    int first_operand;

    *options = (struct options){0};
    char *error = flags_parse(flags, argc, argv, options, &first_operand);
    options->operands = argv + MIN(first_operand, argc);
    free(flags);
    return error;
}

void options_destroy(struct options *options)
{
    for (size_t i = 0; i < ARRAY_SIZE(catalogue); i++)
        if (catalogue[i].flag.type == FLAG_WORDS)
            vec_free((char *)options + catalogue[i].flag.offset);
}
