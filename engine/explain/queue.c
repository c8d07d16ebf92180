/* What waits in the queues, in order, and what runs from them. */
#include "cohortd/json_walk.h"
#include "expected.h"

typedef VEC(const struct workload_record *) workload_vec;

/* ---- Order ---- */

/* Those that can have quota now, then those in the queue, then those that are kept out of it. */
static int stage_of(const struct workload_record *workload)
{
    return workload->admission ? 0 : 1 + !workload->core.class;
}

static int in_order(const void *a_, const void *b_)
{
    const struct workload_record *a = *(const struct workload_record *const *)a_,
                                 *b = *(const struct workload_record *const *)b_;
    bool share_a_queue = a->core.queue && a->core.queue == b->core.queue;
    int order = share_a_queue ? 0
                              : strcmp(or_empty(workload_cluster_queue(a)),
                                       or_empty(workload_cluster_queue(b)));

    if (!order)
        order = COMPARE(stage_of(a), stage_of(b));
    if (!order && a != b)
        order = workload_before(&a->core, &b->core) ? -1 : 1;
    return order;
}

static int by_end(const void *a_, const void *b_)
{
    const struct workload *a = &(*(const struct workload_record *const *)a_)->core,
                          *b = &(*(const struct workload_record *const *)b_)->core;
    int order = COMPARE(workload_ends_at(a, a->reserved_at), workload_ends_at(b, b->reserved_at));

    return order ? order : key_compare(*a->key, *b->key);
}

static bool is_in_queue(const struct workload_record *workload, const struct queue_query *query)
{
    return !query->cluster_queue ||
           string_equal(workload_cluster_queue(workload), query->cluster_queue);
}

static bool is_in_namespace(const struct workload_record *workload, const struct queue_query *query)
{
    return !query->namespace || string_equal(workload->record.key.namespace, query->namespace);
}

static bool is_on_page(size_t index, size_t offset, size_t limit)
{
    return index >= offset && (!limit || index - offset < limit);
}

/* ---- Items ---- */

static cJSON *add_item(cJSON *list, const struct workload_record *workload)
{
    cJSON *item = workload_item(workload), *requests = cJSON_AddObjectToObject(item, "requests");
    resource_vec total = {0};

    VEC_FOR_EACH (pod_set, &workload->core.shape->pod_sets)
        VEC_FOR_EACH (request, &pod_set->requests)
            *resources_at(&total, request->name) +=
                request->value * (workload->admission
                                      ? pod_set_granted(pod_set, workload->admission)
                                      : pod_set->count);
    VEC_FOR_EACH (request, &total)
        json_add_int(requests, request->name, amount_clamp(request->value));
    resources_free(&total);
    json_add_string(item, "clusterQueue", workload_cluster_queue(workload));
    json_add_string(item, "queue", workload_spec(workload)->queue_name);
    if (workload_total_limit(workload) != NEVER)
        json_add_int(item, "timeLimitSeconds", workload_total_limit(workload) / SECOND);
    cJSON_AddItemToArray(list, item);
    return item;
}

/* ---- What runs ---- */

static const char *running_state(const struct workload *workload)
{
    if (workload->evicted)
        return "Evicted";
    return workload->admitted ? "Admitted" : "QuotaReserved";
}

static void add_running(cJSON *answer, const struct store *store, const struct queue_query *query)
{
    cJSON *list = cJSON_AddArrayToObject(answer, "running");
    workload_vec running = {0};

    TABLE_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record)
        if (workload->admission && is_in_queue(workload, query) && is_in_namespace(workload, query))
            VEC_PUSH(&running, workload);
    VEC_SORT(&running, by_end);
    for (size_t i = 0; i < running.count && is_on_page(i, 0, query->limit); i++) {
        const struct workload *workload = &running.items[i]->core;
        cJSON *item = add_item(list, running.items[i]);
        int64_t end = workload_ends_at(workload, store->now);

        json_add_string(item, "state", running_state(workload));
        if (workload->started_at)
            json_add_time(item, "startedAt", workload->started_at);
        if (end != NEVER)
            json_add_time(item, "endsAt", end);
    }
    json_add_int(answer, "totalRunning", running.count);
    vec_free(&running);
}

/* ---- What waits ---- */

static struct condition cause_of(const struct inquiry *inquiry,
                                 const struct workload_record *workload)
{
    const struct api_condition *written =
        conditions_find(&workload->record.object->conditions, "QuotaReserved");

    if (workload->admission)
        return condition_make(TRUTH_TRUE, "Fits", "It can have its quota now");
    if (!inquiry->is_partial)
        return workload_standing(inquiry->store, workload);
    if (written)
        return condition_make(TRUTH_FALSE, written->reason, "%s", or_empty(written->message));
    return condition_make(TRUTH_UNKNOWN, "Unknown", "No controller has written why it waits");
}

static void add_waiter(cJSON *list, const struct inquiry *inquiry,
                       const struct workload_record *record, int64_t position)
{
    const struct workload *workload = &record->core;
    struct condition cause = cause_of(inquiry, record);
    cJSON *item = add_item(list, record);

    if (workload->class && !inquiry->is_partial) {
        json_add_int(item, "position", position);
        if (queue_backfills(workload->queue) && queue_first(workload->queue) == workload)
            cJSON_AddTrueToObject(item, "promised");
    }
    json_add_int(item, "waitedSeconds", MAX(0, inquiry->store->now - workload->queued_at) / SECOND);
    json_add_string(item, "reason", cause.reason);
    json_add_string(item, "message", cause.message);
    free(cause.message);
}

/* Sorting a long line costs more than deciding on it, so what comes after the page is left out.
 * Returns how many there were in the namespace. */
static size_t cut_after_page(workload_vec *waiting, const struct queue_query *query)
{
    size_t total = 0, kept = 0, needed = query->limit ? query->offset + query->limit : 0;
    const struct workload_record *last = NULL;
    workload_vec first = {0};

    VEC_FOR_EACH (workload, waiting) {
        if (!is_in_namespace(*workload, query))
            continue;
        total++;
        if (needed && (!last || in_order(workload, &last) < 0))
            VEC_PUSH(&first, *workload);
        if (needed && first.count / 2 >= needed) {
            VEC_SORT(&first, in_order);
            first.count = (uint32_t)needed;
            last = first.items[needed - 1];
        }
    }
    VEC_FOR_EACH (workload, waiting)
        if (!last || in_order(workload, &last) <= 0)
            waiting->items[kept++] = *workload;
    waiting->count = (uint32_t)kept;
    vec_free(&first);
    return total;
}

static workload_vec find_waiting(const struct inquiry *inquiry, const struct queue_query *query)
{
    workload_vec waiting = {0};

    TABLE_FOR_EACH (workload, inquiry->store, KIND_WORKLOAD, struct workload_record)
        if (workload->pending && is_in_queue(workload, query))
            VEC_PUSH(&waiting, workload);
    if (!inquiry->is_partial)
        dry_run_decisions(inquiry->store);
    return waiting;
}

static void add_waiting(cJSON *answer, const struct inquiry *inquiry,
                        const struct queue_query *query)
{
    cJSON *list = cJSON_AddArrayToObject(answer, "items");
    workload_vec waiting = find_waiting(inquiry, query);
    const struct queue *last = NULL;
    int64_t position = 0;
    size_t index = 0, total = cut_after_page(&waiting, query);

    VEC_SORT(&waiting, in_order);
    VEC_FOR_EACH (item, &waiting) {
        const struct workload_record *workload = *item;

        if (workload->core.class) {
            position = workload->core.queue == last ? position + 1 : 1;
            last = workload->core.queue;
        }
        if (is_in_namespace(workload, query) && is_on_page(index++, query->offset, query->limit))
            add_waiter(list, inquiry, workload, position);
    }
    json_add_int(answer, "total", (int64_t)total);
    vec_free(&waiting);
}

cJSON *explain_queue(const struct inquiry *inquiry, const struct queue_query *query)
{
    cJSON *answer = cJSON_CreateObject();
    int64_t now = inquiry->store->now, start;

    if (query->with_running)
        add_running(answer, inquiry->store, query);
    add_waiting(answer, inquiry, query);
    add_expected_starts(inquiry, first_at(answer, "items"));
    JSON_FOR_EACH (item, answer, "items")
        if (time_parse(text_at(item, "expectedStart"), &start))
            json_add_int(item, "startsInSeconds", MAX(0, start - now + SECOND - 1) / SECOND);
    return answer;
}

/* ---- As Kueue lists them ---- */

struct local_count {
    struct map_entry entry;
    const struct local_queue_record *queue;
    size_t count;
};

static size_t take_local_position(struct map *counts, const struct local_queue_record *queue)
{
    struct local_count *found = map_find(counts, &queue, sizeof(void *));

    if (!found) {
        found = xcalloc(1, sizeof *found);
        found->queue = queue;
        map_insert(counts, &found->entry, &found->queue, sizeof(void *));
    }
    return found->count++;
}

static char *pending_workload(const struct workload_record *workload, size_t position,
                              size_t local_position)
{
    const struct api_workload *spec = workload_spec(workload);
    cJSON *item = cJSON_CreateObject(), *metadata = cJSON_AddObjectToObject(item, "metadata");

    json_add_string(metadata, "name", spec->object.key.name);
    json_add_string(metadata, "namespace", spec->object.key.namespace);
    json_add_time(metadata, "creationTimestamp", spec->object.created);
    VEC_FOR_EACH (owner, &spec->owners)
        owner_append(
            json_ensure_array(metadata, "ownerReferences"),
            &(struct owner){owner->api_version, owner->kind, owner->name, .uid = owner->uid});
    json_add_int(item, "priority", workload->core.priority);
    json_add_string(item, "localQueueName", spec->queue_name);
    json_add_int(item, "positionInClusterQueue", (int64_t)position);
    json_add_int(item, "positionInLocalQueue", (int64_t)local_position);
    return json_finish(item);
}

void put_pending_workloads(struct buf *out, const struct store *store,
                           const struct member_record *queue,
                           const struct local_queue_record *local, size_t offset, size_t limit)
{
    workload_vec waiting = {0};
    struct map counts = {0};

    TABLE_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record)
        if (queue && workload->pending_in == queue)
            VEC_PUSH(&waiting, workload);
    VEC_SORT(&waiting, in_order);
    buf_put_char(out, '[');
    for (size_t i = 0; i < waiting.count; i++) {
        const struct workload_record *workload = waiting.items[i];
        size_t local_position = take_local_position(&counts, workload->local_queue);
        size_t index = local ? local_position : i;

        if ((!local || workload->local_queue == local) && is_on_page(index, offset, limit)) {
            char *item = pending_workload(workload, i, local_position);

            buf_printf(out, "%s%s", index == offset ? "" : ",", item);
            free(item);
        }
    }
    buf_put_char(out, ']');
    MAP_FOR_EACH (count, &counts, struct local_count) {
        map_remove(&counts, &count->entry);
        free(count);
    }
    vec_free(&waiting);
}
