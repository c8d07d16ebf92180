#include "member.h"

static void list_ignored(struct status *status, const struct api_cluster_queue *spec)
{
    struct buf ignored = {0};

    list_field(&ignored,
               queue_orders_by_usage(spec) && !status->engine->config->configuration->usage.is_on,
               "spec.admissionScope");
    list_field(&ignored, spec->has_concurrent_admission, "spec.concurrentAdmissionPolicy");
    status_list_ignored(status, &ignored);
}

static void add_total(cJSON *flavors, const struct cell *cell, wide total)
{
    cJSON *entry = resource_entry(flavors, cell->own.fr);

    json_add_amount(entry, "total", cell->own.fr.resource, total);
    json_add_amount(entry, "borrowed", cell->own.fr.resource,
                    cell->parent ? total - cell->own.nominal : 0);
}

/* Kueue's fields, which count Workloads only. */
static void add_reservations(struct status *status, const struct member *queue)
{
    cJSON *reservation = cJSON_AddArrayToObject(status->fields, "flavorsReservation");
    cJSON *usage = cJSON_AddArrayToObject(status->fields, "flavorsUsage");
    ordered_cells cells = queue_cells_in_order(queue);

    VEC_FOR_EACH (cell, &cells) {
        if ((*cell)->has_quota || (*cell)->reserved) {
            add_total(reservation, *cell, (*cell)->reserved);
            add_total(usage, *cell, (*cell)->admitted);
        }
    }
    vec_free(&cells);
    status_add_workload_counts(status, queue->tallies[TALLY_WORKLOADS_PENDING],
                               queue->tallies[TALLY_WORKLOADS_RESERVING],
                               queue->tallies[TALLY_WORKLOADS_ADMITTED]);
}

/* summary.state speaks only of quota, which a stopped queue still lends. */
static void add_inactivity(cJSON *fields, const struct store *store, const struct member *queue)
{
    struct condition inactivity = member_inactivity(store, queue);

    if (inactivity.reason && member_state(store, queue) != STATE_INVALID)
        json_add_string(cJSON_AddObjectToObject(fields, "inactive"), "state", inactivity.reason);
    else
        cJSON_AddNullToObject(fields, "inactive");
    free(inactivity.message);
}

static bool has_holders(const struct store *store, atom name)
{
    const struct member_record *queue = store_find(store, KIND_CLUSTER_QUEUE, cluster_key(name));
    return !list_is_empty(&queue->queue.holders);
}

static bool plan_cluster_queue(const struct engine *engine, struct key key, struct write *write)
{
    const struct member_record *queue = store_find(engine->store, KIND_CLUSTER_QUEUE, key);
    struct status status;

    if (!queue || !queue->record.exists)
        return false;
    if (patch_plan_guard(engine, write, KIND_CLUSTER_QUEUE, queue->record.object, has_holders))
        return true;
    status_begin(&status, engine, KIND_CLUSTER_QUEUE, queue->record.object, write);
    status_add_member(&status, &queue->member);
    add_reservations(&status, &queue->member);
    add_inactivity(status.fields, engine->store, &queue->member);
    list_ignored(&status, queue->queue.spec);
    return status_finish(&status, URGENCY_FIGURES);
}

const struct reconciler cluster_queue_reconciler = {.plan = plan_cluster_queue};
