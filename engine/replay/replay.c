#include "cohortd/replay.h"

/* Some deadlines recur for ever. The furthest that can help is the end of a budget's month. */
#define HORIZON (32 * DAY)

struct run {
    struct map_entry entry;
    const struct workload_record *workload;
    struct deadline end;
};

cJSON *workload_to_json(const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    cJSON *object = cJSON_CreateObject(), *metadata = cJSON_AddObjectToObject(object, "metadata");
    cJSON *fields = cJSON_AddObjectToObject(object, "spec"),
          *status = cJSON_AddObjectToObject(object, "status");

    json_add_string(metadata, "name", spec->object.key.name);
    json_add_string(metadata, "namespace", spec->object.key.namespace);
    json_add_string(metadata, "uid", spec->object.uid);
    json_add_string(metadata, "creationTimestamp",
                    time_format_micro(workload->core.queued_at).text);
    json_add_string(fields, "queueName", spec->queue_name);
    json_add_int(fields, "priority", workload->core.priority);
    json_add_int(fields, "maximumExecutionTimeSeconds", spec->annex->max_execution_seconds);
    json_add_int(status, "accumulatedPastExecutionTimeSeconds",
                 spec->annex->past_execution_seconds);
    if (spec->pod_sets)
        json_set(fields, "podSets", json_parse(span_of(spec->pod_sets)));
    if (spec->annex->reclaimable)
        json_set(status, "reclaimablePods", json_parse(span_of(spec->annex->reclaimable)));
    return object;
}

static void remove_pods(struct store *store, const struct workload_record *workload)
{
    VEC(struct key) pods = {0};

    /* In two steps, since a route goes with its last pod. */
    LIST_FOR_EACH (link, &workload->routes, struct route_link, link)
        LIST_FOR_EACH (pod, &link->route->pods, struct pod_record, route_link)
            VEC_PUSH(&pods, pod->record.key);
    VEC_FOR_EACH (pod, &pods)
        store_forget(store, KIND_POD, *pod);
    vec_free(&pods);
}

void store_remove_workload(struct store *store, const struct workload_record *workload)
{
    remove_pods(store, workload);
    store_forget(store, KIND_WORKLOAD, workload->record.key);
}

/* ---- Runs ---- */

static struct run *run_of(const struct replay *replay, const struct workload_record *workload)
{
    return map_find(&replay->runs, &workload, sizeof(void *));
}

static void start_run(struct replay *replay, const struct workload_record *workload)
{
    int64_t now = replay->store->now, end = workload_ends_at(&workload->core, now);
    int64_t needed =
        replay->hooks.started ? replay->hooks.started(replay->context, workload) : NEVER;
    struct run *run = xcalloc(1, sizeof *run);

    run->workload = workload;
    map_insert(&replay->runs, &run->entry, &run->workload, sizeof(void *));
    deadlines_set(&replay->ends, &run->end,
                  MAX(now, needed == NEVER ? end : MIN(end, now + needed)));
}

static void free_run(struct replay *replay, struct run *run)
{
    deadlines_set(&replay->ends, &run->end, NEVER);
    map_remove(&replay->runs, &run->entry);
    free(run);
}

static void end_run(struct replay *replay, struct run *run, bool is_evicted)
{
    if (replay->hooks.ended)
        replay->hooks.ended(replay->context, run->workload, is_evicted);
    replay->active_at = replay->store->now;
    free_run(replay, run);
}

/* The time that it has run counts against its limit, as on a cluster. */
static void requeue(struct store *store, const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    int64_t ran = workload->core.started_at ? store->now - workload->core.started_at : 0;

    if (!spec->active || spec->object.deleted) {
        store_remove_workload(store, workload);
        return;
    }

    cJSON *object = workload_to_json(workload);
    int64_t seconds = spec->annex->past_execution_seconds + ran / SECOND;
    json_set_at(object, "status.accumulatedPastExecutionTimeSeconds",
                cJSON_CreateNumber((double)seconds));

    char *json = json_finish(object);
    remove_pods(store, workload);
    store_put(store, KIND_WORKLOAD, span_of(json));
    free(json);
}

static void on_changed(void *replay_, const struct record *record)
{
    const struct workload_record *workload = (const struct workload_record *)record;
    struct replay *replay = replay_;

    if (record->kind != KIND_WORKLOAD)
        return;

    struct run *run = run_of(replay, workload);
    if (workload->admission && !run)
        start_run(replay, workload);
    else if (run && !workload->admission)
        free_run(replay, run); /* A slice that was replaced. */
    if (workload->admission && workload->core.evicted)
        VEC_PUSH(&replay->evicted, workload);
}

/* Returns whether any has gone back to its queue. */
static bool follow_evictions(struct replay *replay)
{
    bool any = replay->evicted.count > 0;

    VEC_FOR_EACH (workload, &replay->evicted) {
        if ((*workload)->admission) {
            end_run(replay, run_of(replay, *workload), true);
            requeue(replay->store, *workload);
        }
    }
    vec_free(&replay->evicted);
    return any;
}

void replay_decide(struct replay *replay)
{
    struct store *store = replay->store;

    do {
        store_settle(store, store->now);
        while (store_is_undecided(store))
            store_decide(store, SIZE_MAX);
        store_take_changes(store, on_changed, replay);
    } while (follow_evictions(replay));
}

int64_t replay_next(const struct replay *replay)
{
    return MIN(deadlines_next(&replay->ends), store_deadline(replay->store));
}

bool replay_is_over(const struct replay *replay)
{
    return deadlines_next(&replay->ends) == NEVER &&
           replay_next(replay) - HORIZON > replay->active_at;
}

void replay_advance(struct replay *replay, int64_t time)
{
    store_settle(replay->store, MAX(time, replay->store->now));
    for (struct deadline *due; (due = deadlines_pop(&replay->ends, time));) {
        struct run *run = CONTAINER_OF(due, struct run, end);
        const struct workload_record *workload = run->workload;

        end_run(replay, run, false);
        store_remove_workload(replay->store, workload);
    }
}

void replay_begin(struct replay *replay, struct store *store, struct replay_hooks hooks,
                  void *context)
{
    *replay = (struct replay){store, hooks, context, .active_at = store->now};
    deadlines_init(&replay->ends);
    store_rehearse(store);
}

void replay_end(struct replay *replay)
{
    MAP_FOR_EACH (run, &replay->runs, struct run)
        free_run(replay, run);
}
