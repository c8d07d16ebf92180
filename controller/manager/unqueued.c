#include "cohortd/unqueued.h"

#include "cohortd/clock.h"
#include "cohortd/log.h"
#include "cohortd/watch.h"

#define ROUND_INTERVAL (5 * SECOND)
#define GRACE (2 * SECOND) /* For the job's own controller to make a Workload. */
#define DENIALS_UNTIL_WARNING 4

struct seen_job {
    struct map_entry entry;
    atom uid;
    struct object *job;
    bool is_stale, was_told;
};

struct feed {
    struct unqueued *unqueued;
    struct kind kind;    /* It owns its api_version. */
    struct watch *watch; /* NULL unless the kind is served, and is not queued. */
    struct map jobs;     /* By UID. */
};

struct unqueued {
    struct kube_client *client;
    const struct engine *engine;
    const struct informers *informers;
    struct unqueued_options options;
    struct timer *round, *review;
    struct feed feeds[]; /* By kind. */
};

/* ---- The jobs of one kind ---- */

/* In any version. */
static bool is_known_kind(const struct owner *owner)
{
    return kind_is_job(kind_named(or_empty(owner->kind))) || owner_kind(owner) != KIND_NONE;
}

/* Another controller may queue it, or its owner. Of a job and its parts, only the job counts. */
static bool is_unqueued(const struct feed *feed, const struct object *job)
{
    const struct store *store = engine_store(feed->unqueued->engine);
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

    if (failure && failure->status == 403 &&
        watch_state(feed->watch)->failures == DENIALS_UNTIL_WARNING)
        LOG_WARN("cannot warn of jobs that are not queued", "kind", feed->kind.name, "hint",
                 "grant cohortd's user the rules of its ClusterRole");
}

static void follow(struct unqueued *unqueued, enum kind_id kind, const char *api_version)
{
    static const struct watch_handler handler = {on_begin_list, on_end_list, on_put, on_remove,
                                                 on_progress};
    struct feed *feed = &unqueued->feeds[kind];

    /* Of a Deployment, too, only the metadata is read. */
    *feed = (struct feed){unqueued, .kind = *kind_of(KIND_DEPLOYMENT)};
    feed->kind.name = kind_of(kind)->name;
    feed->kind.plural = kind_of(kind)->plural;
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

    for (struct feed *feed = unqueued->feeds; feed < unqueued->feeds + kind_count(); feed++)
        MAP_FOR_EACH (seen, &feed->jobs, struct seen_job)
            if (!seen->was_told && is_unqueued(feed, seen->job))
                seen->was_told =
                    unqueued->options.found(unqueued->options.context, &feed->kind, seen->job);
}

/* ---- Which kinds ---- */

/* The version in which it is served but not queued, or NULL. Pods are charged whatever they are. */
static const char *unqueued_version(const struct unqueued *unqueued, enum kind_id kind)
{
    const char *served = informers_served_version(unqueued->informers, kind);

    if (!kind_is_job(kind) || kind == KIND_QUEUED_POD || kind_is_external(kind))
        return NULL;
    return engine_queues(unqueued->engine, kind) && string_equal(served, kind_of(kind)->api_version)
               ? NULL
               : served;
}

static void do_round(void *unqueued_)
{
    struct unqueued *unqueued = unqueued_;

    KIND_FOR_EACH (kind) {
        struct feed *feed = &unqueued->feeds[kind];
        const char *api_version = unqueued_version(unqueued, kind);

        if (string_equal(api_version, feed->kind.api_version))
            continue;
        unfollow(feed);
        if (api_version)
            follow(unqueued, kind, api_version);
        if (api_version && engine_queues(unqueued->engine, kind))
            LOG_WARN("jobs of one kind cannot be queued", "kind", kind_of(kind)->name, "served",
                     api_version, "needed", kind_of(kind)->api_version);
    }
    KIND_FOR_EACH (kind)
        if (map_count(&unqueued->feeds[kind].jobs))
            timer_hasten(unqueued->review, GRACE);
    timer_start(unqueued->round, ROUND_INTERVAL);
}

struct unqueued *unqueued_start(struct kube_client *client, const struct engine *engine,
                                const struct informers *informers,
                                const struct unqueued_options *options)
{
    struct unqueued *unqueued =
        xcalloc(1, sizeof *unqueued + kind_count() * sizeof *unqueued->feeds);

    unqueued->client = client;
    unqueued->engine = engine;
    unqueued->informers = informers;
    unqueued->options = *options;
    unqueued->round = timer_new(client->env, do_round, unqueued);
    unqueued->review = timer_new(client->env, review, unqueued);
    timer_start(unqueued->round, SECOND);
    return unqueued;
}

void unqueued_free(struct unqueued *unqueued)
{
    if (!unqueued)
        return;
    KIND_FOR_EACH (kind)
        unfollow(&unqueued->feeds[kind]);
    timer_free(unqueued->round);
    timer_free(unqueued->review);
    free(unqueued);
}

void unqueued_count(const struct unqueued *unqueued,
                    void (*visit)(void *context, const char *kind, size_t count), void *context)
{
    for (size_t i = 0; unqueued && i < kind_count(); i++) {
        const struct feed *feed = &unqueued->feeds[i];
        size_t count = 0;

        MAP_FOR_EACH (seen, &feed->jobs, struct seen_job)
            count += is_unqueued(feed, seen->job);
        if (feed->watch && watch_state(feed->watch)->listed)
            visit(context, feed->kind.name, count);
    }
}
