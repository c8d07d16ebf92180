#include "cohortd/unqueued.h"

#include "cohortd/clock.h"
#include "cohortd/log.h"
#include "cohortd/watch.h"

#define DISCOVERY_INTERVAL (10 * SECOND)
#define DISCOVERY_TIMEOUT (10 * SECOND)
#define GRACE (2 * SECOND) /* For the job's own controller to make a Workload. */
#define DENIALS_UNTIL_WARNING 4

/* The chart's ClusterRole lists the same. */
static const struct {
    const char *group, *name, *plural;
} known_kinds[] = {
    {"kubeflow.org", "JAXJob", "jaxjobs"},
    {"kubeflow.org", "MPIJob", "mpijobs"},
    {"kubeflow.org", "PaddleJob", "paddlejobs"},
    {"kubeflow.org", "PyTorchJob", "pytorchjobs"},
    {"kubeflow.org", "TFJob", "tfjobs"},
    {"kubeflow.org", "XGBoostJob", "xgboostjobs"},
    {"leaderworkerset.x-k8s.io", "LeaderWorkerSet", "leaderworkersets"},
    {"ray.io", "RayCluster", "rayclusters"},
    {"ray.io", "RayJob", "rayjobs"},
    {"ray.io", "RayService", "rayservices"},
    {"sparkoperator.k8s.io", "SparkApplication", "sparkapplications"},
    {"trainer.kubeflow.org", "TrainJob", "trainjobs"},
    {"workload.codeflare.dev", "AppWrapper", "appwrappers"},
};

#define KNOWN_KINDS ARRAY_SIZE(known_kinds)

struct seen_job {
    struct map_entry entry;
    atom uid;
    struct object *job;
    bool is_stale, was_told;
};

struct feed {
    struct unqueued *unqueued;
    struct kind kind;    /* It owns its api_version. */
    struct watch *watch; /* NULL until the kind is served. */
    struct map jobs;     /* By UID. */
    bool is_gone;
};

struct unqueued {
    struct kube_client *client;
    const struct store *store;
    struct unqueued_options options;
    struct timer *discovery, *review;
    struct kube_request *request;
    VEC(char *) versions; /* Of groups, whose resources are yet to be listed. */
    struct feed feeds[KNOWN_KINDS];
};

static bool is_in_group(const char *api_version, size_t kind)
{
    const char *group = known_kinds[kind].group;
    return starts_with(api_version, group) && api_version[strlen(group)] == '/';
}

/* ---- The jobs of one kind ---- */

static bool is_known_kind(const struct owner *owner)
{
    for (size_t i = 0; i < KNOWN_KINDS; i++)
        if (string_equal(owner->kind, known_kinds[i].name) &&
            is_in_group(or_empty(owner->api_version), i))
            return true;
    return false;
}

/* Another controller may queue it, or its owner. Of a job and its parts, only the job counts. */
static bool is_unqueued(const struct feed *feed, const struct object *job)
{
    const struct store *store = feed->unqueued->store;
    const struct owner *owner = owners_controller(&((const struct api_job *)job)->owners);
    struct owner self = {feed->kind.api_version, feed->kind.name, job->key.name, job->uid, true};

    if (job->deleted || store_exempts(store, job->key.namespace) ||
        store_workload_of(store, job->key.namespace, &self))
        return false;
    return !owner || !(is_known_kind(owner) || store_workload_of(store, job->key.namespace, owner));
}

static void forget(struct feed *feed, struct seen_job *seen)
{
    map_remove(&feed->jobs, &seen->entry);
    object_free(&feed->kind, seen->job);
    free(seen);
}

static void on_put(void *feed_, struct span json)
{
    struct feed *feed = feed_;
    struct object *job = object_decode(&feed->kind, json);

    if (!job->key.namespace || !job->key.name || !job->uid) {
        object_free(&feed->kind, job);
        return;
    }

    struct seen_job *seen = map_find(&feed->jobs, &job->uid, sizeof job->uid);
    if (!seen) {
        seen = xcalloc(1, sizeof *seen);
        seen->uid = job->uid;
        map_insert(&feed->jobs, &seen->entry, &seen->uid, sizeof seen->uid);
        timer_hasten(feed->unqueued->review, GRACE);
    }
    object_free(&feed->kind, seen->job);
    seen->job = job;
    seen->is_stale = false;
}

static void on_remove(void *feed_, struct span json)
{
    struct feed *feed = feed_;
    struct object *job = object_decode(&feed->kind, json);
    struct seen_job *seen = map_find(&feed->jobs, &job->uid, sizeof job->uid);

    if (seen)
        forget(feed, seen);
    object_free(&feed->kind, job);
}

static void on_begin_list(void *feed)
{
    MAP_FOR_EACH (seen, &((struct feed *)feed)->jobs, struct seen_job)
        seen->is_stale = true;
}

static void on_end_list(void *feed)
{
    MAP_FOR_EACH (seen, &((struct feed *)feed)->jobs, struct seen_job)
        if (seen->is_stale)
            forget(feed, seen);
}

static void on_progress(void *feed_, const struct kube_response *failure)
{
    struct feed *feed = feed_;

    feed->is_gone = failure && failure->status == 404;
    if (failure && failure->status == 403 &&
        watch_state(feed->watch)->failures == DENIALS_UNTIL_WARNING)
        LOG_WARN("cannot warn of jobs that are not queued", "kind", feed->kind.name, "hint",
                 "grant cohortd's user the rules of its ClusterRole");
}

static void follow(struct unqueued *unqueued, size_t index, const char *api_version)
{
    static const struct watch_handler handler = {on_begin_list, on_end_list, on_put, on_remove,
                                                 on_progress};
    struct feed *feed = &unqueued->feeds[index];

    /* Of a Deployment, too, only the metadata is read. */
    *feed = (struct feed){unqueued, .kind = *kind_of(KIND_DEPLOYMENT)};
    feed->kind.name = known_kinds[index].name;
    feed->kind.plural = known_kinds[index].plural;
    feed->kind.api_version = xstrdup(api_version);

    char *path = kind_path(&feed->kind, (struct key){0}, NULL);
    struct watch_options options = {.path = path,
                                    .label_selector = QUEUE_LABEL,
                                    .timeout = unqueued->options.watch_timeout,
                                    .handler = &handler,
                                    .context = feed};
    feed->watch = watch_start(unqueued->client, &options);
    free(path);
}

static void unfollow(struct feed *feed)
{
    watch_free(feed->watch);
    MAP_FOR_EACH (seen, &feed->jobs, struct seen_job)
        forget(feed, seen);
    free((char *)feed->kind.api_version);
    *feed = (struct feed){0};
}

static void review(void *unqueued_)
{
    struct unqueued *unqueued = unqueued_;

    for (struct feed *feed = unqueued->feeds; feed < unqueued->feeds + KNOWN_KINDS; feed++)
        MAP_FOR_EACH (seen, &feed->jobs, struct seen_job)
            if (!seen->was_told && is_unqueued(feed, seen->job))
                seen->was_told =
                    unqueued->options.found(unqueued->options.context, &feed->kind, seen->job);
}

/* ---- Discovery ---- */

static void ask(struct unqueued *unqueued, const char *path,
                void (*done)(void *unqueued, const struct kube_response *response))
{
    struct kube_call call = {
        .path = path, .timeout = DISCOVERY_TIMEOUT, .done = done, .context = unqueued};

    unqueued->request = kube_send(unqueued->client, &call);
}

static bool lacks_watch(const struct unqueued *unqueued, const char *api_version, size_t kind)
{
    return is_in_group(api_version, kind) && !unqueued->feeds[kind].watch;
}

static void on_resources(void *unqueued, const struct kube_response *response);

static void ask_for_next_version(struct unqueued *unqueued)
{
    unqueued->request = NULL;
    if (!unqueued->versions.count) {
        timer_start(unqueued->discovery, DISCOVERY_INTERVAL);
        return;
    }

    char *path = xasprintf("/apis/%s", unqueued->versions.items[0]);
    ask(unqueued, path, on_resources);
    free(path);
}

static void on_resources(void *unqueued_, const struct kube_response *response)
{
    struct unqueued *unqueued = unqueued_;
    char *api_version = unqueued->versions.items[0];
    cJSON *list = response->error ? NULL : json_parse(response->body);

    for (size_t i = 0; i < KNOWN_KINDS; i++)
        if (lacks_watch(unqueued, api_version, i) &&
            json_find_named(json_get(list, "resources"), known_kinds[i].plural))
            follow(unqueued, i, api_version);
    cJSON_Delete(list);
    free(api_version);
    VEC_REMOVE(&unqueued->versions, 0);
    ask_for_next_version(unqueued);
}

static void note_version(struct unqueued *unqueued, const char *api_version)
{
    for (size_t i = 0; api_version && i < KNOWN_KINDS; i++) {
        if (lacks_watch(unqueued, api_version, i)) {
            VEC_PUSH(&unqueued->versions, xstrdup(api_version));
            return;
        }
    }
}

/* A group's versions come with the preferred one first. */
static void on_groups(void *unqueued, const struct kube_response *response)
{
    cJSON *list = response->error ? NULL : json_parse(response->body);
    const cJSON *group, *version, *groups = json_get(list, "groups");

    cJSON_ArrayForEach (group, groups) {
        const cJSON *versions = json_get(group, "versions");

        cJSON_ArrayForEach (version, versions)
            note_version(unqueued, json_get_string(version, "groupVersion"));
    }
    cJSON_Delete(list);
    ask_for_next_version(unqueued);
}

static void discover(void *unqueued_)
{
    struct unqueued *unqueued = unqueued_;

    for (size_t i = 0; i < KNOWN_KINDS; i++)
        if (unqueued->feeds[i].is_gone)
            unfollow(&unqueued->feeds[i]);
    timer_hasten(unqueued->review, GRACE);
    ask(unqueued, "/apis", on_groups);
}

struct unqueued *unqueued_start(struct kube_client *client, const struct store *store,
                                const struct unqueued_options *options)
{
    struct unqueued *unqueued = xcalloc(1, sizeof *unqueued);

    unqueued->client = client;
    unqueued->store = store;
    unqueued->options = *options;
    unqueued->discovery = timer_new(client->env, discover, unqueued);
    unqueued->review = timer_new(client->env, review, unqueued);
    timer_start(unqueued->discovery, 0);
    return unqueued;
}

void unqueued_free(struct unqueued *unqueued)
{
    if (!unqueued)
        return;
    kube_cancel(unqueued->request);
    for (size_t i = 0; i < KNOWN_KINDS; i++)
        unfollow(&unqueued->feeds[i]);
    VEC_FOR_EACH (version, &unqueued->versions)
        free(*version);
    vec_free(&unqueued->versions);
    timer_free(unqueued->discovery);
    timer_free(unqueued->review);
    free(unqueued);
}

void unqueued_count(const struct unqueued *unqueued,
                    void (*visit)(void *context, const char *kind, size_t count), void *context)
{
    for (size_t i = 0; unqueued && i < KNOWN_KINDS; i++) {
        const struct feed *feed = &unqueued->feeds[i];
        size_t count = 0;

        MAP_FOR_EACH (seen, &feed->jobs, struct seen_job)
            count += is_unqueued(feed, seen->job);
        if (feed->watch && watch_state(feed->watch)->listed)
            visit(context, feed->kind.name, count);
    }
}
