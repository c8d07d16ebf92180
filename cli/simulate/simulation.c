#include "simulation.h"

#include <inttypes.h>

#include "../manifest/input.h"
#include "../output/terminal.h"
#include "cohortd/dry_run.h"

/* A trace that counts from 0 starts on Monday, 1 January 2024, with every budget whole. */
#define FIRST_OF_2024 (INT64_C(1704067200) * SECOND)
#define FIRST_UNIX_TIME (INT64_C(100000000) * SECOND)

#define REASONS_TOLD 5

/* ---- Quotas ---- */

static bool is_setup(enum kind_id kind)
{
    return kind != KIND_NONE && kind_of(kind)->role == ROLE_QUOTA && kind != KIND_WORKLOAD &&
           kind != KIND_POD;
}

static void put_manifest(struct store *store, const struct manifest *manifest)
{
    char *text = manifest_text(manifest, "default");
    cJSON *object = json_parse(span_of(text));

    /* Here a check is always there, and passes at once. */
    if (manifest->kind == KIND_ADMISSION_CHECK)
        json_set(
            object, "status",
            json_parse(span_of("{\"conditions\":[{\"type\":\"Active\",\"status\":\"True\"}]}")));
    string_replace(&text, json_finish(object));
    store_put(store, manifest->kind, span_of(text));
    free(text);
}

static struct store *make_store(const struct manifest_set *set, const struct options *options,
                                int64_t now)
{
    struct store *store = store_create(&(struct store_options){
        .namespace_label = "",
        .fair_sharing = options->fair_sharing ? options->fair_sharing == TOGGLE_ON
                                              : set->configuration.fair_sharing,
        .configuration = &set->configuration,
    });

    store_settle(store, now);
    VEC_FOR_EACH (manifest, &set->manifests)
        if (is_setup(manifest->kind))
            put_manifest(store, manifest);
    store_settle(store, now);
    if (store_has_budgets(store))
        metering_start(store, false);
    return store;
}

/* ---- Queues ---- */

/* `name` is NAMESPACE/NAME; or a name alone, or NULL, if only one queue answers to that. */
static char *find_queue(const struct store *store, const char *name,
                        const struct local_queue_record **found)
{
    size_t count = 0;

    TABLE_FOR_EACH (queue, store, KIND_LOCAL_QUEUE, struct local_queue_record) {
        char *full = key_format(queue->record.key);

        if (queue->record.exists &&
            (!name || strcmp(name, strchr(name, '/') ? full : queue->record.key.name) == 0)) {
            *found = queue;
            count++;
        }
        free(full);
    }
    if (count == 1)
        return NULL;
    if (!name)
        return xstrdup(count ? "the job names no queue; add --queue NAMESPACE/LOCALQUEUE"
                             : "the quotas have no LocalQueue for the job");
    return xasprintf(count ? "several LocalQueues are called \"%.100s\"; write NAMESPACE/NAME"
                           : "the quotas have no LocalQueue \"%.100s\"",
                     name);
}

struct known_queue {
    struct map_entry entry;
    atom name;
    const struct local_queue_record *queue;
};

static char *find_queues(struct simulation *simulation, const struct options *options)
{
    const struct trace *trace = simulation->trace;
    struct map known = {0};
    char *error = NULL;

    simulation->queues = xcalloc(trace->jobs.count, sizeof(void *));
    for (size_t i = 0; !error && i < trace->jobs.count; i++) {
        const struct trace_job *job = &trace->jobs.items[i];
        struct known_queue *entry = map_find(&known, &job->queue, sizeof job->queue);

        if (!entry) {
            entry = xcalloc(1, sizeof *entry);
            entry->name = job->queue;
            map_insert(&known, &entry->entry, &entry->name, sizeof entry->name);
            error = error_wrap(find_queue(simulation->store,
                                          job->queue ? job->queue : options->queue, &entry->queue),
                               "%s: line %zu", input_name(options->trace), job->line);
        }
        simulation->queues[i] = entry->queue;
    }
    MAP_FOR_EACH (entry, &known, struct known_queue) {
        map_remove(&known, &entry->entry);
        free(entry);
    }
    return error;
}

/* ---- Jobs ---- */

/* A Workload is named by its job's place in the trace, which settles ties as a name would. */
static size_t job_of(const struct workload_record *workload)
{
    return strtoul(workload->record.key.name, NULL, 10);
}

static void submit(struct simulation *simulation, size_t index, struct buf *json)
{
    const struct trace_job *job = &simulation->trace->jobs.items[index];
    struct key queue = simulation->queues[index]->record.key;

    /* The names were checked with the manifests, so they need no escapes. */
    buf_truncate(json, 0);
    buf_printf(
        json,
        "{\"metadata\":{\"name\":\"%010zu\",\"namespace\":\"%s\",\"creationTimestamp\":\"%s\"},"
        "\"spec\":{\"queueName\":\"%s\",\"priority\":%d,\"maximumExecutionTimeSeconds\":%" PRId64
        ","
        "\"podSets\":[{\"name\":\"main\",\"count\":%d,\"template\":{\"spec\":{\"containers\":[{"
        "\"resources\":{\"requests\":%s}}]}}}]}}",
        index, queue.namespace, time_format_micro(simulation->store->now).text, queue.name,
        job->priority, (job->limit + SECOND - 1) / SECOND, job->pods, job->requests);
    store_put(simulation->store, KIND_WORKLOAD, buf_span(json));
}

static int64_t on_started(void *simulation, const struct workload_record *workload)
{
    return ((struct simulation *)simulation)->trace->jobs.items[job_of(workload)].duration;
}

static void on_ended(void *simulation_, const struct workload_record *workload, bool is_evicted)
{
    struct simulation *simulation = simulation_;

    VEC_PUSH(&simulation->runs,
             (struct job_run){job_of(workload), workload->core.started_at - simulation->epoch,
                              simulation->store->now - simulation->epoch, is_evicted});
}

static void replay_trace(struct simulation *simulation)
{
    const struct trace *trace = simulation->trace;
    struct replay replay;
    struct buf json = {0};
    size_t next = 0;

    replay_begin(&replay, simulation->store, (struct replay_hooks){on_started, on_ended},
                 simulation);
    while (next < trace->jobs.count || !replay_is_over(&replay)) {
        int64_t arrival =
            next < trace->jobs.count ? simulation->epoch + trace->jobs.items[next].submit : NEVER;
        int64_t now = MIN(arrival, replay_next(&replay));

        replay_advance(&replay, now);
        while (next < trace->jobs.count &&
               simulation->epoch + trace->jobs.items[next].submit == now)
            submit(simulation, next++, &json);
        if (now == arrival)
            replay.active_at = now;
        replay_decide(&replay);
    }
    replay_end(&replay);
    buf_free(&json);
}

static int by_start(const void *a_, const void *b_)
{
    const struct job_run *a = a_, *b = b_;

    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->job != b->job ? COMPARE(a->job, b->job) : COMPARE(b->was_evicted, a->was_evicted);
}

char *simulation_run(struct simulation *simulation, const struct manifest_set *set,
                     const struct trace *trace, const struct options *options)
{
    int64_t first = trace->jobs.items[0].submit;

    *simulation = (struct simulation){trace, .epoch = first < FIRST_UNIX_TIME ? FIRST_OF_2024 : 0};
    simulation->store = make_store(set, options, simulation->epoch + first);

    char *error = find_queues(simulation, options);
    if (error)
        return error;
    replay_trace(simulation);
    VEC_SORT(&simulation->runs, by_start);
    return NULL;
}

void simulation_tell_of_those_left(const struct simulation *simulation)
{
    const char *told[REASONS_TOLD];
    size_t count = 0;

    TABLE_FOR_EACH (workload, simulation->store, KIND_WORKLOAD, struct workload_record) {
        if (!workload->pending || count == REASONS_TOLD)
            continue;

        struct condition why = workload_standing(simulation->store, workload);
        size_t known = 0;

        while (known < count && strcmp(told[known], why.reason) != 0)
            known++;
        if (known == count) {
            told[count++] = why.reason;
            tell("Warning: job %.100s is left waiting (%s): %s",
                 simulation->trace->jobs.items[job_of(workload)].name, why.reason, why.message);
        }
        free(why.message);
    }
}

void simulation_destroy(struct simulation *simulation)
{
    store_free(simulation->store);
    free(simulation->queues);
    vec_free(&simulation->runs);
}
