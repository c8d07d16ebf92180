#include "answer.h"

#include "cohortd/watch.h"

/* Any tenant can ask, so less than the plugin takes of its own user's time. */
#define TIME_FOR_A_FORECAST (2 * SECOND)

/* Takes over `message`. */
static int refuse(struct buf *out, int code, char *message)
{
    put_status(out, code, message);
    free(message);
    return code;
}

static void begin_object(struct buf *out, const struct question *question, const char *kind,
                         const char *member)
{
    buf_printf(out, "{\"kind\":\"%s\",\"apiVersion\":\"%s/%s\",\"metadata\":{},\"%s\":", kind,
               question->api->group, question->api->version, member);
}

/* Takes over `answer`. */
static int give(struct buf *out, const struct question *question, cJSON *answer)
{
    char *text = json_finish(answer);

    begin_object(out, question, "Answer", "answer");
    buf_printf(out, "%s}", text);
    free(text);
    return 200;
}

/* NULL unless it has an object. */
static const void *find_named(const struct store *store, enum kind_id kind,
                              const struct question *question)
{
    const struct record *record =
        store_find(store, kind, (struct key){question->namespace, question->name});

    return record && record->exists ? record : NULL;
}

static int not_found(struct buf *out, enum kind_id kind, const struct question *question)
{
    return refuse(out, 404, xasprintf("%s \"%s\" not found", kind_of(kind)->name, question->name));
}

static int list_pending(const struct question *question, const struct store *store, struct buf *out)
{
    enum kind_id kind = question->namespace ? KIND_LOCAL_QUEUE : KIND_CLUSTER_QUEUE;
    const void *queue = find_named(store, kind, question);
    const struct local_queue_record *local = question->namespace ? queue : NULL;

    if (!queue)
        return not_found(out, kind, question);
    begin_object(out, question, "PendingWorkloadsSummary", "items");
    put_pending_workloads(out, store, local ? local->cluster_queue : queue, local,
                          question->queue.offset, question->queue.limit);
    buf_put_char(out, '}');
    return 200;
}

/* ---- Usage ---- */

/* The store does not keep the days that are archived. */
struct reading {
    struct loop loop;
    struct usage_survey *survey;
    bool is_done;
    char *error;
};

static void on_record(void *reading, struct span record)
{
    usage_survey_add(((struct reading *)reading)->survey, record);
}

static void on_begin(void *reading UNUSED)
{
}

static void on_end(void *reading)
{
    ((struct reading *)reading)->is_done = true;
}

/* A retry could show a record twice. */
static void on_progress(void *reading_, const struct kube_response *failure)
{
    struct reading *reading = reading_;

    if (failure && !reading->is_done) {
        reading->error = xasprintf("cohortd cannot list UsageRecords: %s", failure->error);
        reading->is_done = true;
    }
}

static char *read_records(struct usage_survey *survey, const struct kube_client *parent)
{
    static const struct watch_handler handler = {on_begin, on_end, on_record,
                                                 .progress = on_progress};
    struct reading reading = {.survey = survey};
    char *path = kind_path(kind_of(KIND_USAGE_RECORD), (struct key){0}, NULL);
    char *months = usage_survey_selector(survey);

    loop_init(&reading.loop);

    struct watch *watch = watch_start(
        http_client_inherit(&reading.loop, parent),
        &(struct watch_options){path, months, .timeout = 30 * SECOND, &handler, &reading});
    while (!reading.is_done)
        uv_run(&reading.loop.uv, UV_RUN_ONCE);
    watch_free(watch);
    free(months);
    free(path);
    return reading.error;
}

static int add_up_usage(const struct question *question, struct store *store,
                        const struct kube_client *client, struct buf *out)
{
    struct usage_survey *survey;

    if (!store_is_current(store, KIND_USAGE_RECORD))
        return refuse(out, 503,
                      xstrdup("cohortd cannot watch UsageRecords; its log has the cause"));

    char *error = usage_survey_begin(store, &question->usage, &survey);
    if (error)
        return refuse(out, 400, error);
    error = read_records(survey, client);
    return error ? refuse(out, 503, error) : give(out, question, usage_survey_finish(survey));
}

/* ---- Any question ---- */

int answer(const struct question *question, const struct engine *engine,
           const struct kube_client *client, struct buf *out)
{
    struct store *store = (struct store *)engine_store(engine); /* This process has its own. */
    struct inquiry inquiry = {store, .tenant = question->namespace, .clock = clock_now,
                              .forecast_time = question->wants_forecast ? TIME_FOR_A_FORECAST : 0};

    if (!engine_trusts_ledger(engine))
        return refuse(out, 503, xstrdup("cohortd's view of the cluster is not up to date"));
    store_set_slice(store, 0);
    store_settle(store, MAX(store->now, clock_now()));

    /* A standby does not meter, and budgets decide who is in a queue. */
    if (!store->metering.is_on)
        metering_start(store, store_is_current(store, KIND_USAGE_RECORD));
    if (question->type == ASKS_PENDING_WORKLOADS)
        return list_pending(question, store, out);
    if (question->type == ASKS_QUEUE)
        return give(out, question, explain_queue(&inquiry, &question->queue));
    if (question->type == ASKS_USAGE)
        return add_up_usage(question, store, client, out);

    const struct workload_record *workload = find_named(store, KIND_WORKLOAD, question);
    return workload ? give(out, question, explain_workload(&inquiry, workload))
                    : not_found(out, KIND_WORKLOAD, question);
}
