#include "cohortd/workers.h"

#include "cohortd/clock.h"
#include "cohortd/file.h"
#include "cohortd/kubeconfig.h"

/* Together these make a silent worker inactive within 15 s. */
#define PROBE_INTERVAL (4 * SECOND)
#define PROBE_TIMEOUT (8 * SECOND)

#define SOURCE_INTERVAL SECOND
#define SOURCE_STARTUP_INTERVAL 50
#define WORKER_KUBECONFIG_MAX_BYTES (1 << 20)

struct worker {
    struct map_entry entry;
    atom name;
    struct workers *workers;
    struct worker_report report;
    struct timer *source_timer, *probe_timer;
    bool has_source;
    uint64_t source_digest;
    struct kube_client *client;
    struct worker_cache *cache;
};

struct workers {
    struct env *env;
    const struct store *store;
    struct informers *informers;
    struct workers_options options;
    struct map by_name;
};

/* Takes over the condition and the version. */
static void report(struct worker *worker, struct condition active, char *version)
{
    struct worker_report *old = &worker->report;
    bool same = old->active.status == active.status &&
                string_equal(old->active.reason, active.reason) &&
                string_equal(old->active.message, active.message) &&
                string_equal(old->server_version, version);

    free(old->active.message);
    free(old->server_version);
    *old = (struct worker_report){active, version, old->connecting_since};
    if (!same)
        worker->workers->options.changed(worker->workers->options.context, worker->name);
}

static const char *failure_reason(const struct kube_response *response)
{
    static const char *const reasons[] = {
        [KUBE_ANSWERED] = "UnexpectedResponse",
        [KUBE_NO_CREDENTIALS] = "BadKubeConfig",
        [KUBE_TLS_FAILED] = "TLSVerificationFailed",
        [KUBE_TIMED_OUT] = "Timeout",
        [KUBE_CONNECTION_FAILED] = "ClientConnectionFailed",
    };

    if (response->status == 401)
        return "Unauthorized";
    return response->status == 403 ? "Forbidden" : reasons[response->failure];
}

static void report_failure(struct worker *worker, const struct kube_response *response)
{
    const char *error =
        response->error ? response->error : "the answer is not that of a Kubernetes API server";

    report(worker,
           condition_make(TRUTH_FALSE, failure_reason(response), "%s: %s", worker->client->server,
                          error),
           NULL);
    timer_start(worker->probe_timer, PROBE_INTERVAL / 2);
}

static void ask(struct worker *worker, const char *path,
                void (*done)(void *, const struct kube_response *))
{
    kube_send(worker->client,
              &(struct kube_call){
                  .path = path, .timeout = PROBE_TIMEOUT, .done = done, .context = worker});
}

static void on_version(void *worker_, const struct kube_response *response)
{
    struct worker *worker = worker_;
    cJSON *answer = response->error ? NULL : json_parse(response->body);
    const char *version = json_get_string(answer, "gitVersion");

    if (version && !worker->cache && worker->workers->options.cache)
        worker->cache = worker_cache_create(worker->client, worker->workers->options.cache);
    if (version) {
        report(worker, condition_make(TRUTH_TRUE, "Active", "Connected"), utf8_clip(version, 100));
        timer_start(worker->probe_timer, PROBE_INTERVAL);
    } else {
        report_failure(worker, response);
    }
    cJSON_Delete(answer);
}

static void on_discovery(void *worker, const struct kube_response *response)
{
    if (response->error)
        report_failure(worker, response);
    else
        ask(worker, "/version", on_version);
}

/* Anyone may read /version, so it proves nothing about the credentials. /api does. */
static void probe(void *worker)
{
    ask(worker, "/api", on_discovery);
}

static void disconnect(struct worker *worker)
{
    if (worker->cache)
        worker->workers->options.disconnecting(worker->workers->options.context, worker->name);
    worker_cache_free(worker->cache);
    worker->cache = NULL;
    kube_client_free(worker->client);
    worker->client = NULL;
    worker->has_source = false;
    timer_stop(worker->probe_timer);
}

static void connect_with(struct worker *worker, struct span text)
{
    uint64_t digest = hash_bytes(text.data, text.size, 0);
    if (worker->has_source && worker->source_digest == digest)
        return;

    const struct kube_connector *connector = &worker->workers->options.connector;
    char *error = NULL;
    bool is_insecure = false;

    disconnect(worker);
    worker->has_source = true;
    worker->source_digest = digest;
    worker->client = connector->connect(connector->context, text, &error, &is_insecure);
    if (worker->client) {
        report(worker, (struct condition){0}, NULL);
        worker->report.connecting_since = env_wall(worker->workers->env);
        probe(worker);
    } else {
        report(worker,
               condition_make(TRUTH_FALSE, is_insecure ? "InsecureKubeConfig" : "BadKubeConfig",
                              "%s", error),
               NULL);
    }
    free(error);
}

/* Each reader gives TRUTH_TRUE with the text, TRUTH_FALSE with the cause, or TRUTH_UNKNOWN. */

static struct condition read_secret(const struct workers *workers, atom name, struct buf *text)
{
    const char *namespace = workers->options.namespace;

    informers_follow(workers->informers, KIND_SECRET, namespace);
    if (!informers_state(workers->informers, KIND_SECRET)->listed) {
        const char *trouble = informers_trouble(workers->informers, KIND_SECRET);
        return trouble ? condition_make(TRUTH_FALSE, "SecretUnreadable", "%s", trouble)
                       : (struct condition){0};
    }

    const struct api_secret *secret =
        store_object(workers->store, KIND_SECRET, (struct key){atom_find(namespace), name});
    if (!secret)
        return condition_make(TRUTH_FALSE, "KubeConfigNotFound", "Secret %s/%s does not exist",
                              namespace, name);

    size_t size;
    char *decoded = secret->kubeconfig ? base64_decode(secret->kubeconfig, &size) : NULL;
    if (!decoded)
        return condition_make(TRUTH_FALSE, "BadKubeConfig",
                              "Secret %s/%s has no key \"kubeconfig\"", namespace, name);
    buf_append(text, decoded, size);
    free(decoded);
    return (struct condition){.status = TRUTH_TRUE};
}

static struct condition read_path(const struct workers *workers, const char *path, struct buf *text)
{
    bool refused;
    char *error = file_read_inside(workers->options.kubeconfig_dir, path,
                                   WORKER_KUBECONFIG_MAX_BYTES, text, &refused);

    if (!error)
        return (struct condition){.status = TRUTH_TRUE};
    return (struct condition){TRUTH_FALSE,
                              refused ? "InsecureKubeConfigPath" : "KubeConfigNotFound", error};
}

static struct condition read_source(const struct workers *workers,
                                    const struct api_multikueue_cluster *spec, struct buf *text)
{
    if (spec->object.error)
        return condition_make(TRUTH_FALSE, "InvalidSpec", "%s", spec->object.error);
    if (spec->profile)
        return condition_make(TRUTH_FALSE, "BadClusterProfile",
                              "clusterProfileRef is not supported: use kubeConfig");
    if (string_equal(spec->location_type, "Path"))
        return read_path(workers, spec->location, text);
    return read_secret(workers, spec->location, text);
}

/* Polls, because a mounted file changes by a swap of symlinks that no one path can be watched for.
 */
static void follow_source(void *worker_)
{
    struct worker *worker = worker_;
    const void *spec =
        store_object(worker->workers->store, KIND_MULTIKUEUE_CLUSTER, cluster_key(worker->name));
    if (!spec)
        return;

    struct buf text = {0};
    struct condition source = read_source(worker->workers, spec, &text);
    timer_start(worker->source_timer,
                source.status == TRUTH_UNKNOWN ? SOURCE_STARTUP_INTERVAL : SOURCE_INTERVAL);
    if (source.status == TRUTH_TRUE) {
        connect_with(worker, buf_span(&text));
    } else {
        disconnect(worker);
        report(worker, source, NULL);
    }
    buf_free(&text);
}

static void free_worker(struct worker *worker)
{
    disconnect(worker);
    map_remove(&worker->workers->by_name, &worker->entry);
    timer_free(worker->source_timer);
    timer_free(worker->probe_timer);
    free(worker->report.active.message);
    free(worker->report.server_version);
    atom_unref(worker->name);
    free(worker);
}

void workers_update(struct workers *workers, atom name)
{
    struct worker *worker = map_find(&workers->by_name, &name, sizeof name);

    if (!store_object(workers->store, KIND_MULTIKUEUE_CLUSTER, cluster_key(name))) {
        if (worker)
            free_worker(worker);
        return;
    }
    if (!worker) {
        worker = xcalloc(1, sizeof *worker);
        worker->name = atom_ref(name);
        worker->workers = workers;
        worker->report.connecting_since = env_wall(worker->workers->env);
        worker->source_timer = timer_new(workers->env, follow_source, worker);
        worker->probe_timer = timer_new(workers->env, probe, worker);
        map_insert(&workers->by_name, &worker->entry, &worker->name, sizeof worker->name);
    }
    follow_source(worker);
}

const struct worker_report *workers_report(const struct workers *workers, atom name)
{
    const struct worker *worker = map_find(&workers->by_name, &name, sizeof name);
    return worker ? &worker->report : NULL;
}

struct worker_cache *workers_cache(const struct workers *workers, atom name)
{
    const struct worker *worker = map_find(&workers->by_name, &name, sizeof name);
    return worker ? worker->cache : NULL;
}

struct kube_client *workers_client(const struct workers *workers, atom name)
{
    const struct worker *worker = map_find(&workers->by_name, &name, sizeof name);
    return worker ? worker->client : NULL;
}

struct workers *workers_create(struct env *env, const struct store *store,
                               struct informers *informers, const struct workers_options *options)
{
    struct workers *workers = xmalloc(sizeof *workers);

    *workers =
        (struct workers){.env = env, .store = store, .informers = informers, .options = *options};
    return workers;
}

void workers_free(struct workers *workers)
{
    if (!workers)
        return;
    MAP_FOR_EACH (worker, &workers->by_name, struct worker)
        free_worker(worker);
    free(workers);
}
