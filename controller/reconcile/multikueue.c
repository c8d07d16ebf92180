/* The status of MultiKueueClusters and MultiKueueConfigs. */
#include "status.h"

/* Figures that are being loaded again are left as they are, so that a restart changes nothing. */
static void add_capacity(struct status *status, const struct replica *replica, bool is_active)
{
    struct finding known =
        replica && replica->options.with_capacity ? replica_capacity(replica) : (struct finding){0};
    const struct supply *supply = is_active ? replica_supply(replica) : NULL;
    bool is_wanted = is_active && status->reconciler->options.dispatch.policy == DISPATCH_CAPACITY;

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

static bool plan_cluster(void *reconciler_, struct key key, struct write *write)
{
    const struct reconciler *reconciler = reconciler_;
    const struct object *cluster = store_object(reconciler->store, KIND_MULTIKUEUE_CLUSTER, key);
    const struct worker_report *report = workers_report(reconciler->workers, key.name);
    struct status status;

    if (!cluster || !report || report->active.status == TRUTH_UNKNOWN)
        return false;
    status_begin(&status, reconciler, KIND_MULTIKUEUE_CLUSTER, cluster, write);
    status_announce(
        &status, "Active",
        finding_make(report->active.status, report->active.reason, "%s", report->active.message));
    json_set(status.fields, "serverVersion",
             report->server_version ? cJSON_CreateString(report->server_version)
                                    : cJSON_CreateNull());
    add_capacity(&status, workers_replica(reconciler->workers, key.name),
                 report->active.status == TRUTH_TRUE);
    return status_finish(&status, URGENCY_FIGURES);
}

const struct write_class multikueue_cluster_writes = {"MultiKueueCluster", plan_cluster,
                                                      .done = patch_written};

/* Until a worker has been tried, its stored condition stands, so that a restart changes nothing. */
static const char *why_not_active(const struct reconciler *reconciler, atom name)
{
    const struct object *cluster =
        store_object(reconciler->store, KIND_MULTIKUEUE_CLUSTER, cluster_key(name));
    const struct worker_report *report = workers_report(reconciler->workers, name);

    if (!cluster)
        return "does not exist";
    if (report && report->active.status != TRUTH_UNKNOWN)
        return report->active.status == TRUTH_TRUE ? NULL : "is not active";
    return conditions_hold(&cluster->conditions, "Active") ? NULL : "is not active";
}

unsigned count_active_clusters(const struct reconciler *reconciler,
                               const struct api_multikueue_config *config, struct buf *absent)
{
    unsigned active = 0;

    VEC_FOR_EACH (name, &config->clusters) {
        const char *why = why_not_active(reconciler, *name);
        if (why)
            buf_printf(absent, "; %s %s", *name, why);
        active += !why;
    }
    return active;
}

static bool plan_config(void *reconciler_, struct key key, struct write *write)
{
    const struct reconciler *reconciler = reconciler_;
    const struct api_multikueue_config *config =
        store_object(reconciler->store, KIND_MULTIKUEUE_CONFIG, key);
    struct buf absent = {0}, ignored = {0};
    struct status status;

    if (!config || !mirror_is_current(reconciler->mirror, KIND_BIT(KIND_MULTIKUEUE_CLUSTER)))
        return false;

    unsigned active = count_active_clusters(reconciler, config, &absent);

    status_begin(&status, reconciler, KIND_MULTIKUEUE_CONFIG, &config->object, write);
    json_add_int(status.fields, "activeClusters", active);
    json_add_int(status.fields, "totalClusters", config->clusters.count);
    status_announce(&status, "Active",
                    finding_make(active ? TRUTH_TRUE : TRUTH_FALSE,
                                 active ? "Active" : "NoActiveClusters",
                                 "%u of %u clusters are active%s", active, config->clusters.count,
                                 buf_text(&absent)));
    list_field(&ignored, string_equal(config->quota_management, "Automated"),
               "spec.quotaManagement");
    status_list_ignored(&status, &ignored);
    buf_free(&absent);
    return status_finish(&status, URGENCY_FIGURES);
}

const struct write_class multikueue_config_writes = {"MultiKueueConfig", plan_config,
                                                     .done = patch_written};
