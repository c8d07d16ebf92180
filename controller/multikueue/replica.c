#include "cohortd/replica.h"

#include "cohortd/clock.h"

#define COPY_KINDS (KIND_BIT(KIND_WORKLOAD) | KIND_BIT(KIND_JOB) | KIND_BIT(KIND_JOB_SET))
#define CAPACITY_KINDS                                                                             \
    (KIND_BIT(KIND_NODE) | KIND_BIT(KIND_POD) | KIND_BIT(KIND_NAMESPACE) | KIND_BIT(KIND_COHORT) | \
     KIND_BIT(KIND_CLUSTER_QUEUE) | KIND_BIT(KIND_LOCAL_QUEUE) | KIND_BIT(KIND_RESOURCE_FLAVOR) |  \
     KIND_BIT(KIND_ADMISSION_CHECK) | KIND_BIT(KIND_LIMIT_RANGE) | KIND_BIT(KIND_RUNTIME_CLASS))

#define FORECAST_BUDGET 1000

static void follow(struct replica *replica, uint32_t kinds)
{
    for (enum kind_id kind = 0; kind < KIND_COUNT; kind++)
        if (kinds & KIND_BIT(kind))
            mirror_follow(replica->mirror, kind, NULL);
}

struct replica *replica_create(struct kube_client *client, const struct replica_options *options)
{
    struct replica *replica = xmalloc(sizeof *replica);

    *replica = (struct replica){.options = *options};
    replica->store =
        store_create(&(struct store_options){.namespace_label = options->namespace_label});
    replica->mirror = mirror_create(
        client, replica->store,
        &(struct mirror_options){options->watch_timeout, options->changed, NULL, options->context});
    follow(replica, COPY_KINDS | (options->with_capacity ? KIND_BIT(KIND_NODE) : 0));
    return replica;
}

void replica_free(struct replica *replica)
{
    if (replica) {
        mirror_free(replica->mirror);
        store_free(replica->store);
        free(replica);
    }
}

bool replica_is_current(const struct replica *replica, enum kind_id job_kind)
{
    return replica &&
           mirror_is_current(replica->mirror, KIND_BIT(KIND_WORKLOAD) | KIND_BIT(job_kind));
}

const struct supply *replica_supply(const struct replica *replica)
{
    return replica && mirror_is_current(replica->mirror, KIND_BIT(KIND_NODE) | KIND_BIT(KIND_POD))
               ? &replica->store->all_nodes
               : NULL;
}

struct finding replica_capacity(const struct replica *replica)
{
    if (mirror_is_current(replica->mirror, CAPACITY_KINDS))
        return finding_make(TRUTH_TRUE, "Watched", "Jobs go first to where they fit now");
    for (enum kind_id kind = 0; kind < KIND_COUNT; kind++)
        if (CAPACITY_KINDS & KIND_BIT(kind) && mirror_trouble(replica->mirror, kind))
            return finding_make(TRUTH_FALSE, "Unreadable",
                                "Jobs are offered here without regard to idle capacity: %s",
                                mirror_trouble(replica->mirror, kind));
    return (struct finding){0};
}

struct listener {
    void (*changed)(void *context, struct key workload);
    void *context;
};

static void pass_on(void *listener_, struct record *record)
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

unsigned replica_update(struct replica *replica, int64_t now,
                        void (*changed)(void *context, struct key workload), void *context)
{
    uint32_t kinds = mirror_current_kinds(replica->mirror);

    /* Credentials that may not read nodes are spared nine more refusals. */
    if (kinds & KIND_BIT(KIND_NODE))
        follow(replica, CAPACITY_KINDS);
    store_settle(replica->store, now);
    store_take_changes(replica->store, pass_on, &(struct listener){changed, context});

    struct finding capacity = replica_capacity(replica);
    uint64_t digest = digest_supply(&replica->store->all_nodes) + capacity.status;
    unsigned news = (kinds != replica->current_kinds ? NEWS_OF_WATCHES : 0) |
                    (digest != replica->supply_digest ? NEWS_OF_CAPACITY : 0);

    free(capacity.message);
    replica->current_kinds = kinds;
    replica->supply_digest = digest;
    return news;
}

const struct api_workload *replica_workload(const struct replica *replica, struct key key)
{
    const struct api_workload *workload = store_object(replica->store, KIND_WORKLOAD, key);
    return workload && workload->object.uid ? workload : NULL; /* A stand-in has no UID. */
}

static char *stand_in(const struct api_workload *workload)
{
    cJSON *json = cJSON_CreateObject(), *metadata = cJSON_AddObjectToObject(json, "metadata");
    cJSON *spec = cJSON_AddObjectToObject(json, "spec");

    json_add_string(metadata, "namespace", workload->object.key.namespace);
    json_add_string(metadata, "name", workload->object.key.name);
    json_add_time(metadata, "creationTimestamp", clock_now());
    json_add_string(spec, "queueName", workload->queue_name);
    json_add_int(spec, "priority", workload->priority);
    cJSON_AddRawToObject(spec, "podSets", workload->pod_sets ? workload->pod_sets : "[]");
    return json_finish(json);
}

void replica_withdraw(struct replica *replica, struct key key)
{
    if (!replica_workload(replica, key))
        store_forget(replica->store, KIND_WORKLOAD, key);
}

/* The worker's own controller is expected to decide as ours would, so what waits there already
 * gets its share first, and a burst of jobs is not sent to the same free GPU. */
struct finding replica_try(struct replica *replica, const struct api_workload *workload)
{
    struct store *store = replica->store;
    struct key key = workload->object.key;

    if (!store_object(store, KIND_NAMESPACE, cluster_key(key.namespace)))
        return finding_make(TRUTH_FALSE, "Misconfigured", "namespace %s does not exist",
                            key.namespace);

    char *json = stand_in(workload);
    store_put(store, KIND_WORKLOAD, span_of(json));
    free(json);
    store_settle(store, store->now);
    store_decide(store, FORECAST_BUDGET);

    const struct workload_record *record = store_find(store, KIND_WORKLOAD, key);
    struct finding finding =
        record->admission || record->core.class ? (struct finding){0}
                                                : workload_hindrance(store, record);
    if (record->admission && store_nodes_hold(store, key))
        finding.status = TRUTH_TRUE;
    else
        replica_withdraw(replica, key);
    return finding;
}
