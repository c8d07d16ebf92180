#include "cohortd/worker_cache.h"

#include "cohortd/job_adapter.h"

#define FORECAST_BUDGET 1000

static const enum kind_id capacity_kinds[] = {KIND_COHORT,
                                              KIND_CLUSTER_QUEUE,
                                              KIND_LOCAL_QUEUE,
                                              KIND_RESOURCE_FLAVOR,
                                              KIND_ADMISSION_CHECK,
                                              KIND_LIMIT_RANGE,
                                              KIND_RUNTIME_CLASS,
                                              KIND_NAMESPACE,
                                              KIND_NODE,
                                              KIND_POD,
                                              KIND_NONE};

bool kind_can_be_dispatched(enum kind_id kind)
{
    return kind == KIND_LEADER_WORKER_GROUP ||
           (kind_adapter(kind) && kind_adapter(kind)->managed_by);
}

enum kind_id kind_on_worker(enum kind_id kind)
{
    return kind == KIND_LEADER_WORKER_GROUP ? KIND_LEADER_WORKER_SET : kind;
}

static void on_watch_event(void *cache_, const struct watch_event *event)
{
    struct worker_cache *cache = cache_;

    store_apply(cache->store, event);
    cache->sync_changed |= event->type == WATCH_SYNC_CHANGED;
    cache->options.changed(cache->options.context);
}

struct worker_cache *worker_cache_create(struct kube_client *client,
                                         const struct worker_cache_options *options)
{
    struct worker_cache *cache = xmalloc(sizeof *cache);

    *cache = (struct worker_cache){.options = *options};
    cache->store =
        store_create(&(struct store_options){.namespace_label = options->namespace_label});
    cache->informers =
        informers_create(client, &(struct informers_options){options->watch_timeout, on_watch_event,
                                                             .context = cache});
    KIND_FOR_EACH (kind) {
        bool is_sent = kind_can_be_dispatched(kind) &&
                       (kind == KIND_JOB || kind_is_external(kind) ||
                        configuration_queues(options->configuration, kind_on_worker(kind)));

        if (kind == KIND_WORKLOAD || is_sent ||
            ((kind == KIND_NODE || kind == KIND_TOPOLOGY) && options->with_capacity))
            informers_follow(cache->informers, kind_on_worker(kind), NULL);
    }
    return cache;
}

void worker_cache_free(struct worker_cache *cache)
{
    if (cache) {
        informers_free(cache->informers);
        store_free(cache->store);
        free(cache);
    }
}

bool worker_cache_is_current(const struct worker_cache *cache, enum kind_id job_kind)
{
    return cache && store_are_current(cache->store, KINDS(KIND_WORKLOAD, kind_on_worker(job_kind)));
}

const struct supply *worker_cache_supply(const struct worker_cache *cache)
{
    return cache && store_are_current(cache->store, KINDS(KIND_NODE, KIND_POD))
               ? &cache->store->all_nodes
               : NULL;
}

struct condition worker_cache_capacity(const struct worker_cache *cache)
{
    bool lacks_topologies =
        !store_is_current(cache->store, KIND_TOPOLOGY) && store_uses_topology(cache->store);

    if (store_are_current(cache->store, capacity_kinds) && !lacks_topologies)
        return condition_make(TRUTH_TRUE, "Watched", "Jobs go first to where they fit now");
    KIND_FOR_EACH (kind)
        if ((kinds_contain(capacity_kinds, kind) || (kind == KIND_TOPOLOGY && lacks_topologies)) &&
            informers_trouble(cache->informers, kind))
            return condition_make(TRUTH_FALSE, "Unreadable",
                                  "Jobs are offered here without regard to idle capacity: %s",
                                  informers_trouble(cache->informers, kind));
    return (struct condition){0};
}

struct listener {
    void (*changed)(void *context, struct key workload);
    void *context;
};

static void pass_on(void *listener_, const struct record *record)
{
    const struct listener *listener = listener_;

    if (record->kind == KIND_WORKLOAD)
        listener->changed(listener->context, record->key);
}

static uint64_t digest_supply(const struct supply *supply)
{
    uint64_t digest = (uint64_t)supply->nodes;

    VEC_FOR_EACH (resource, &supply->capacity) {
        wide figures[] = {resource->value, resources_get(&supply->idle, resource->name)};
        digest = hash_bytes(figures, sizeof figures, digest);
    }
    return digest;
}

unsigned worker_cache_update(struct worker_cache *cache, int64_t now,
                             void (*changed)(void *context, struct key workload), void *context)
{
    /* Credentials that may not read nodes are spared nine more refusals. */
    if (cache->sync_changed && store_is_current(cache->store, KIND_NODE))
        for (const enum kind_id *kind = capacity_kinds; *kind != KIND_NONE; kind++)
            informers_follow(cache->informers, *kind, NULL);
    store_settle(cache->store, now);
    store_take_changes(cache->store, pass_on, &(struct listener){changed, context});

    struct condition capacity = worker_cache_capacity(cache);
    uint64_t digest = digest_supply(&cache->store->all_nodes) + capacity.status;
    unsigned news = (cache->sync_changed ? NEWS_OF_WATCHES : 0) |
                    (digest != cache->supply_digest ? NEWS_OF_CAPACITY : 0);

    free(capacity.message);
    cache->sync_changed = false;
    cache->supply_digest = digest;
    return news;
}

const struct api_workload *worker_cache_workload(const struct worker_cache *cache, struct key key)
{
    const struct api_workload *workload = store_object(cache->store, KIND_WORKLOAD, key);
    return workload && workload->object.uid ? workload : NULL; /* A stand-in has no UID. */
}

static char *stand_in(const struct api_workload *workload, int64_t now)
{
    cJSON *json = cJSON_CreateObject(), *metadata = cJSON_AddObjectToObject(json, "metadata");
    cJSON *spec = cJSON_AddObjectToObject(json, "spec");

    json_add_string(metadata, "namespace", workload->object.key.namespace);
    json_add_string(metadata, "name", workload->object.key.name);
    json_add_time(metadata, "creationTimestamp", now);
    json_add_string(spec, "queueName", workload->queue_name);
    json_add_int(spec, "priority", workload->priority);
    cJSON_AddRawToObject(spec, "podSets", workload->pod_sets ? workload->pod_sets : "[]");
    return json_finish(json);
}

void worker_cache_withdraw(struct worker_cache *cache, struct key key)
{
    if (!worker_cache_workload(cache, key))
        store_forget(cache->store, KIND_WORKLOAD, key);
}

/* Only the worker's own controller knows what they cost there. */
static bool claims_devices(const struct workload_record *workload)
{
    VEC_FOR_EACH (pod_set, &workload->core.shape->pod_sets)
        if (pod_set->claims.count)
            return true;
    return false;
}

/* The worker's own controller is expected to decide as ours would, so what waits there already
 * gets its share first, and a burst of jobs is not sent to the same free GPU. */
struct condition worker_cache_try(struct worker_cache *cache, const struct api_workload *workload)
{
    struct store *store = cache->store;
    struct key key = workload->object.key;

    if (!store_object(store, KIND_NAMESPACE, cluster_key(key.namespace)))
        return condition_make(TRUTH_FALSE, "Misconfigured", "namespace %s does not exist",
                              key.namespace);

    char *json = stand_in(workload, store->now);
    store_put(store, KIND_WORKLOAD, span_of(json));
    free(json);
    store_settle(store, store->now);
    store_decide(store, FORECAST_BUDGET);

    const struct workload_record *record = store_find(store, KIND_WORKLOAD, key);
    struct condition condition = record->admission || record->core.class || claims_devices(record)
                                     ? (struct condition){0}
                                     : workload_inadmissible_reason(store, record);
    if (record->admission && store_nodes_hold(store, key))
        condition.status = TRUTH_TRUE;
    else
        worker_cache_withdraw(cache, key);
    /* A trial is no news from the worker. Passed on, it would cause the next trial at once. */
    store_take_changes(store, NULL, NULL);
    return condition;
}
