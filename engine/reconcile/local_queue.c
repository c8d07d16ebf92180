#include "member.h"

static struct condition find_active(const struct store *store,
                                    const struct local_queue_record *queue)
{
    const struct api_local_queue *spec = (const struct api_local_queue *)queue->record.object;

    if (spec->object.error)
        return condition_make(TRUTH_FALSE, "InvalidSpec", "%s", spec->object.error);
    if (spec->stop != STOP_NONE)
        return condition_make(TRUTH_FALSE, "Stopped", "The LocalQueue is stopped");
    if (!queue->cluster_queue || !queue->cluster_queue->record.exists)
        return condition_make(TRUTH_FALSE, "ClusterQueueDoesNotExist",
                              "ClusterQueue %s does not exist", or_empty(spec->cluster_queue));

    struct condition above = member_active(store, &queue->cluster_queue->member);
    free(above.message);
    if (above.status != TRUTH_TRUE)
        return condition_make(TRUTH_FALSE, "ClusterQueueIsInactive",
                              "ClusterQueue %s is inactive (%s)", spec->cluster_queue,
                              above.reason);
    return condition_make(TRUTH_TRUE, "Ready", "The queue is ready for Workloads");
}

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
    status_set(&status, "Active", find_active(engine->store, queue));
    list_field(&ignored, spec->has_weight && spec->weight != QUANTITY_ONE, "spec.fairSharing");
    status_list_ignored(&status, &ignored);
    return status_finish(&status, URGENCY_FIGURES);
}

const struct reconciler local_queue_reconciler = {.plan = plan_local_queue};
