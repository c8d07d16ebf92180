#include "member.h"

static struct finding find_active(const struct store *store, const struct local_queue_record *queue)
{
    const struct api_local_queue *spec = (const struct api_local_queue *)queue->record.object;

    if (spec->object.error)
        return finding_make(TRUTH_FALSE, "InvalidSpec", "%s", spec->object.error);
    if (spec->stop != STOP_NONE)
        return finding_make(TRUTH_FALSE, "Stopped", "The LocalQueue is stopped");
    if (!queue->cluster_queue || !queue->cluster_queue->record.exists)
        return finding_make(TRUTH_FALSE, "ClusterQueueDoesNotExist",
                            "ClusterQueue %s does not exist", or_empty(spec->cluster_queue));

    struct finding above = member_active(store, &queue->cluster_queue->member);
    free(above.message);
    if (above.status != TRUTH_TRUE)
        return finding_make(TRUTH_FALSE, "ClusterQueueIsInactive",
                            "ClusterQueue %s is inactive (%s)", spec->cluster_queue, above.reason);
    return finding_make(TRUTH_TRUE, "Ready", "The queue is ready for Workloads");
}

static void add_booking(cJSON *reservation, cJSON *usage, struct booking booking)
{
    atom resource = booking.slot.resource;

    json_add_amount(resource_entry(reservation, booking.slot), "total", resource, booking.reserved);
    json_add_amount(resource_entry(usage, booking.slot), "total", resource, booking.admitted);
}

static void add_bookings(cJSON *fields, const struct local_queue_record *queue)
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
        struct booking booking = local_queue_booking(queue, (*cell)->own.slot);
        if ((*cell)->has_quota || booking.reserved)
            add_booking(reservation, usage, booking);
    }
    vec_free(&cells);
}

static bool plan_local_queue(void *reconciler_, struct key key, struct write *write)
{
    const struct reconciler *reconciler = reconciler_;
    const struct local_queue_record *queue = store_find(reconciler->store, KIND_LOCAL_QUEUE, key);
    if (!queue || !queue->record.exists)
        return false;

    const struct api_local_queue *spec = (const struct api_local_queue *)queue->record.object;
    struct buf ignored = {0};
    struct status status;

    status_begin(&status, reconciler, KIND_LOCAL_QUEUE, &spec->object, write);
    status_add_workload_counts(&status, queue->pending, queue->reserving, queue->admitted);
    add_bookings(status.fields, queue);
    status_set(&status, "Active", find_active(reconciler->store, queue));
    list_field(&ignored, spec->has_weight && spec->weight != QUANTITY_ONE, "spec.fairSharing");
    status_list_ignored(&status, &ignored);
    return status_finish(&status, URGENCY_FIGURES);
}

const struct write_class local_queue_writes = {"LocalQueue", plan_local_queue,
                                               .done = patch_written};
