#include "member.h"

#include <inttypes.h>
#include <math.h>

static void add_local_usage(cJSON *reservation, cJSON *usage, struct local_usage local)
{
    atom resource = local.fr.resource;

    json_add_amount(resource_entry(reservation, local.fr), "total", resource, local.reserved);
    json_add_amount(resource_entry(usage, local.fr), "total", resource, local.admitted);
}

static void add_local_usages(cJSON *fields, const struct local_queue_record *queue)
{
    if (!queue->cluster_queue || !queue->cluster_queue->member.cells.count) {
        cJSON_AddNullToObject(fields, "flavorsReservation");
        cJSON_AddNullToObject(fields, "flavorsUsage");
        return;
    }

    cJSON *reservation = cJSON_AddArrayToObject(fields, "flavorsReservation");
    cJSON *usage = cJSON_AddArrayToObject(fields, "flavorsUsage");
    ordered_cells cells = queue_cells_in_order(&queue->cluster_queue->member);

    VEC_FOR_EACH (cell, &cells) {
        struct local_usage local = local_queue_usage(queue, (*cell)->own.fr);
        if ((*cell)->has_quota || local.reserved)
            add_local_usage(reservation, usage, local);
    }
    vec_free(&cells);
}

/* In thousandths, which is how Kueue keeps it, and in whole units where those would not fit. */
static void add_consumption(cJSON *resources, const struct consumption *consumption)
{
    bool is_large = consumption->units > 1e15;
    int64_t count =
        (int64_t)MIN(is_large ? consumption->units : round(consumption->units * 1000), 9e18);
    bool is_whole = is_large || count % 1000 == 0;
    char *text = xasprintf("%" PRId64 "%s", is_whole && !is_large ? count / 1000 : count,
                           is_whole ? "" : "m");

    json_add_string(resources, consumption->resource, text);
    free(text);
}

static void add_fair_sharing(cJSON *fields, const struct local_queue_record *queue)
{
    cJSON *fair_sharing = cJSON_AddObjectToObject(fields, "fairSharing");
    cJSON *state = cJSON_AddObjectToObject(fair_sharing, "admissionFairSharingStatus");
    cJSON *resources = cJSON_AddObjectToObject(state, "consumedResources");

    /* A merge patch cannot leave a resource out, so one that has faded stays, at 0. */
    VEC_FOR_EACH (known, &((const struct api_local_queue *)queue->record.object)->consumed)
        json_add_string(resources, known->name, "0");
    VEC_FOR_EACH (consumption, &queue->consumed) {
        cJSON_DeleteItemFromObjectCaseSensitive(resources, consumption->resource);
        add_consumption(resources, consumption);
    }
    json_add_time(state, "lastUpdate", queue->updated_at);
    json_add_int(fair_sharing, "weightedShare", 0);
}

static bool plan_local_queue(const struct engine *engine, struct key key, struct write *write)
{
    const struct local_queue_record *queue = store_find(engine->store, KIND_LOCAL_QUEUE, key);
    if (!queue || !queue->record.exists)
        return false;

    const struct api_local_queue *spec = (const struct api_local_queue *)queue->record.object;
    struct buf ignored = {0};
    struct status status;

    status_begin(&status, engine, KIND_LOCAL_QUEUE, &spec->object, write);
    status_add_workload_counts(&status, queue->pending, queue->reserving, queue->admitted);
    add_local_usages(status.fields, queue);
    status_set(&status, "Active", local_queue_active(engine->store, queue));
    if (engine->config->configuration->usage.is_on)
        add_fair_sharing(status.fields, queue);
    else
        list_field(&ignored, spec->has_weight && spec->weight != QUANTITY_ONE, "spec.fairSharing");
    status_list_ignored(&status, &ignored);
    return status_finish(&status, URGENCY_FIGURES);
}

const struct reconciler local_queue_reconciler = {.plan = plan_local_queue};
