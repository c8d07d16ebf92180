/* The status of MultiKueueClusters and MultiKueueConfigs. */
#include "status.h"

static const struct workers *workers_of(const struct engine *engine)
{
    return ((const struct multikueue *)engine_check_controller(engine, MULTIKUEUE_CONTROLLER))
        ->workers;
}

/* Figures that are being loaded again are left as they are, so that a restart changes nothing. */
static void add_capacity(struct status *status, const struct worker_cache *cache, bool is_active)
{
    struct condition known = cache && cache->options.with_capacity ? worker_cache_capacity(cache)
                                                                   : (struct condition){0};
    const struct supply *supply = is_active ? worker_cache_supply(cache) : NULL;
    bool is_wanted =
        is_active && engine_config(status->engine)->multikueue.policy == DISPATCH_CAPACITY;

    if (is_wanted && known.status != TRUTH_UNKNOWN)
        status_announce(status, "CapacityKnown", known);
    else
        free(known.message);
    if (!is_wanted)
        status_drop(status, "CapacityKnown");
    if (!supply) {
        if (!is_wanted || known.status == TRUTH_FALSE) {
            cJSON_AddNullToObject(status->fields, "nodes");
            cJSON_AddNullToObject(status->fields, "resources");
        }
        return;
    }

    cJSON *resources = cJSON_AddArrayToObject(status->fields, "resources");
    json_add_int(status->fields, "nodes", supply->nodes);
    VEC_FOR_EACH (resource, &supply->capacity) {
        cJSON *item = json_append_object(resources, resource->name);

        json_add_amount(item, "capacity", resource->name, resource->value);
        json_add_amount(item, "idle", resource->name, resources_get(&supply->idle, resource->name));
    }
}

static bool plan_cluster(const struct engine *engine, struct key key, struct write *write)
{
    const struct object *cluster = store_object(engine_store(engine), KIND_MULTIKUEUE_CLUSTER, key);
    const struct worker_report *report = workers_report(workers_of(engine), key.name);
    struct status status;

    if (!cluster || !report || report->active.status == TRUTH_UNKNOWN)
        return false;
    status_begin(&status, engine, KIND_MULTIKUEUE_CLUSTER, cluster, write);
    status_announce(
        &status, "Active",
        condition_make(report->active.status, report->active.reason, "%s", report->active.message));
    json_set(status.fields, "serverVersion",
             report->server_version ? cJSON_CreateString(report->server_version)
                                    : cJSON_CreateNull());
    add_capacity(&status, workers_cache(workers_of(engine), key.name),
                 report->active.status == TRUTH_TRUE);
    return status_finish(&status, URGENCY_FIGURES);
}

/* Until a worker has been tried, its stored condition stands, so that a restart changes nothing. */
static const char *why_not_active(const struct engine *engine, atom name)
{
    const struct object *cluster =
        store_object(engine_store(engine), KIND_MULTIKUEUE_CLUSTER, cluster_key(name));
    const struct worker_report *report = workers_report(workers_of(engine), name);

    if (!cluster)
        return "does not exist";
    if (report && report->active.status != TRUTH_UNKNOWN)
        return report->active.status == TRUTH_TRUE ? NULL : "is not active";
    return conditions_hold(&cluster->conditions, "Active") ? NULL : "is not active";
}

/* Adds "; NAME why" to `absent` for each of the others. */
static unsigned count_active_clusters(const struct engine *engine,
                                      const struct api_multikueue_config *config,
                                      struct buf *absent)
{
    unsigned active = 0;

    VEC_FOR_EACH (name, &config->clusters) {
        const char *why = why_not_active(engine, *name);
        if (why)
            buf_printf(absent, "; %s %s", *name, why);
        active += !why;
    }
    return active;
}

static bool plan_config(const struct engine *engine, struct key key, struct write *write)
{
    const struct api_multikueue_config *config =
        store_object(engine_store(engine), KIND_MULTIKUEUE_CONFIG, key);
    struct buf absent = {0}, ignored = {0};
    struct status status;

    if (!config || !store_is_current(engine_store(engine), KIND_MULTIKUEUE_CLUSTER))
        return false;

    unsigned active = count_active_clusters(engine, config, &absent);

    status_begin(&status, engine, KIND_MULTIKUEUE_CONFIG, &config->object, write);
    json_add_int(status.fields, "activeClusters", active);
    json_add_int(status.fields, "totalClusters", config->clusters.count);
    status_announce(&status, "Active",
                    condition_make(active ? TRUTH_TRUE : TRUTH_FALSE,
                                   active ? "Active" : "NoActiveClusters",
                                   "%u of %u clusters are active%s", active, config->clusters.count,
                                   buf_text(&absent)));
    list_field(&ignored, string_equal(config->quota_management, "Automated"),
               "spec.quotaManagement");
    status_list_ignored(&status, &ignored);
    buf_free(&absent);
    return status_finish(&status, URGENCY_FIGURES);
}

const struct reconciler *multikueue_reconciler_for(enum kind_id kind)
{
    static const struct reconciler clusters = {.plan = plan_cluster},
                                   configs = {.plan = plan_config};

    if (kind == KIND_MULTIKUEUE_CLUSTER)
        return &clusters;
    return kind == KIND_MULTIKUEUE_CONFIG ? &configs : NULL;
}

struct condition multikueue_check_active(const struct check_controller *multikueue,
                                         const struct api_admission_check *check)
{
    const struct engine *engine = ((const struct multikueue *)multikueue)->engine;
    const struct store *store = engine_store(engine);
    const struct api_multikueue_config *config = check_config(store, check);

    if (!store_are_current(store, KINDS(KIND_MULTIKUEUE_CLUSTER, KIND_MULTIKUEUE_CONFIG)))
        return (struct condition){0};
    if (!config)
        return condition_make(TRUTH_FALSE, "BadConfig",
                              "spec.parameters must name a MultiKueueConfig that exists");

    struct buf absent = {0};
    unsigned active = count_active_clusters(engine, config, &absent);
    const char *reason = absent.size ? "SomeActiveClusters" : "Active";
    struct condition condition = condition_make(
        active ? TRUTH_TRUE : TRUTH_FALSE, active ? reason : "NoUsableClusters",
        "%u of %u clusters are active%s", active, config->clusters.count, buf_text(&absent));

    buf_free(&absent);
    return condition;
}
