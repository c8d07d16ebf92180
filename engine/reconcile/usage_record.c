/* Writes each queue's meters to its UsageRecord. A write's key has the name of the queue. */
#include "internal.h"

/* With the longest names and a month of figures, a record then stays under the API server's limit.
 */
#define MAX_SERIES 800

enum { WROTE_FIGURES = 1, WROTE_CLOSURE };

/* A write's `memo` is its time, in hours. That tells its day. */
static int64_t time_of(const struct write *write)
{
    return write->memo * HOUR;
}

/* ---- Series ---- */

static struct usage_series *find_series(const series_vec *all, struct usage_key key)
{
    VEC_FOR_EACH (series, all)
        if (memcmp(&series->key, &key, sizeof key) == 0)
            return series;
    return NULL;
}

static struct usage_series *series_for(series_vec *all, struct usage_key key, atom others)
{
    struct usage_series *series = find_series(all, key);

    if (!series && all->count >= MAX_SERIES) {
        key.namespace = others;
        series = find_series(all, key);
    }
    if (!series) {
        series = VEC_ADD(all);
        series->key = key;
    }
    return series;
}

/* Those that are stored keep their places, since the archived days go by them. */
static void add_series(cJSON *json, const struct usage_book *book,
                       const struct api_usage_record *stored, int64_t now)
{
    atom others = atom_intern(OTHER_NAMESPACES);
    series_vec all = {0};

    if (stored)
        VEC_FOR_EACH (series, &stored->series)
            VEC_PUSH(&all, (struct usage_series){.key = series->key});
    LIST_FOR_EACH (meter, &book->meters, const struct meter, book_link) {
        struct usage_line line = usage_line_at(&meter->line, now);

        if (!usage_line_is_idle(&line))
            usage_line_merge(&series_for(&all, meter->key.series, others)->line, &line);
        vec_free(&line.days);
    }
    usage_write_series(json, &all, usage_book_archives_until(book, now));
    VEC_FOR_EACH (series, &all)
        vec_free(&series->line.days);
    vec_free(&all);
    atom_unref(others);
}

/* ---- Writes ---- */

static cJSON *new_record(const char *name, int64_t month)
{
    cJSON *json = cJSON_CreateObject(), *metadata = cJSON_AddObjectToObject(json, "metadata");
    cJSON *labels = cJSON_AddObjectToObject(metadata, "labels");

    json_add_string(json, "apiVersion", kind_of(KIND_USAGE_RECORD)->api_version);
    json_add_string(json, "kind", kind_of(KIND_USAGE_RECORD)->name);
    json_add_string(metadata, "name", name);
    json_add_string(labels, USAGE_MONTH_LABEL, usage_month_label(month).text);
    json_add_string(labels, USAGE_OPEN_LABEL, "true");
    return json;
}

static bool plan_figures(const struct store *store, const struct usage_book *book,
                         struct write *write)
{
    int64_t month = period_start(PERIOD_MONTH, book->first_open),
            now = MAX(store->now, book->first_open);
    char *name = usage_record_name(book->queue, month);
    const struct api_usage_record *stored =
        store_object(store, KIND_USAGE_RECORD, cluster_key(atom_find(name)));
    cJSON *json = stored ? cJSON_CreateObject() : new_record(name, month);

    json_add_string(json, "clusterQueue", book->queue);
    json_add_string(json, "cohorts", or_empty(book->cohorts));
    json_add_string(json, "month", period_format(PERIOD_MONTH, month).text);
    json_add_string(json, "time", time_format_micro(now).text);
    add_series(json, book, stored, now);
    free(name);
    write->flags = WROTE_FIGURES;
    write->memo = (uint32_t)(now / HOUR);
    return stored ? patch_plan(write, KIND_USAGE_RECORD, &stored->object, NULL, json)
                  : patch_plan_create(write, KIND_USAGE_RECORD, NULL, json);
}

static bool plan_closure(const struct usage_book *book, struct write *write)
{
    char *name = usage_record_name(book->queue, book->superseded);

    write->flags = WROTE_CLOSURE;
    write->path = kind_path(kind_of(KIND_USAGE_RECORD), (struct key){NULL, name}, NULL);
    write->body =
        xstrdup("{\"metadata\":{\"labels\":{\"" USAGE_OPEN_LABEL "\":null}},\"running\":null}");
    free(name);
    return true;
}

/* By their label, since the closed ones are not known here. */
static bool plan_expiry(const struct engine *engine, struct write *write)
{
    int64_t oldest = period_start(PERIOD_MONTH, engine->store->now);
    char *collection = kind_path(kind_of(KIND_USAGE_RECORD), (struct key){0}, NULL);
    struct buf path = {0};

    for (int64_t kept = 0; kept < engine->config->usage_months && oldest > 0; kept++)
        oldest = period_start(PERIOD_MONTH, oldest - 1);

    char *selector =
        xasprintf("!" USAGE_OPEN_LABEL "," USAGE_MONTH_LABEL "<%s", usage_month_label(oldest).text);
    buf_printf(&path, "%s?labelSelector=", collection);
    buf_put_url_escaped(&path, selector);
    write->method = "DELETE";
    write->content_type = NULL;
    write->path = buf_take(&path);
    write->body = xstrdup("{}");
    free(selector);
    free(collection);
    return true;
}

/* A key with no name stands for the records that have expired. */
static bool plan_usage(const struct engine *engine, struct key key, struct write *write)
{
    const struct usage_book *book = metering_find_book(engine->store, key.name);

    write->urgency = URGENCY_FIGURES;
    if (!store_is_current(engine->store, KIND_USAGE_RECORD))
        return false;
    if (!key.name)
        return engine->usage_has_expired && plan_expiry(engine, write);
    if (book && book->superseded)
        return plan_closure(book, write);
    return book && book->is_due && plan_figures(engine->store, book, write);
}

static void on_usage_sent(struct engine *engine, struct key key, const struct write *write)
{
    if (write->flags == WROTE_FIGURES)
        usage_book_set_due(engine->store, metering_find_book(engine->store, key.name), false);
}

static void on_usage_answered(struct engine *engine, struct key key, const struct write *write,
                              const struct kube_response *response)
{
    const struct usage_book *book = metering_find_book(engine->store, key.name);

    if (!key.name) {
        engine->usage_has_expired = response->error && response->status != 404;
    } else if (book && write->flags == WROTE_CLOSURE &&
               (!response->error || response->status == 404)) {
        usage_book_closed(engine->store, book);
        engine->usage_has_expired = true;
        write_queue_mark(engine->queue, KIND_USAGE_RECORD, (struct key){0}, URGENCY_FIGURES);
    } else if (book && write->flags == WROTE_FIGURES && response->error) {
        usage_book_set_due(engine->store, book, true);
    } else if (book && write->flags == WROTE_FIGURES) {
        usage_book_written(engine->store, book, time_of(write));
    }
}

const struct reconciler usage_reconciler = {plan_usage, on_usage_sent, on_usage_answered};

/* ---- The meters ---- */

void usage_step(struct engine *engine)
{
    struct store *store = engine->store;
    bool can_record = store_is_current(store, KIND_USAGE_RECORD);

    if (store->metering.is_on ? can_record && !store->metering.is_recorded
                              : store_sync(store, KIND_USAGE_RECORD) != SYNC_PENDING)
        metering_start(store, can_record);
}

void usage_mark_due(struct engine *engine)
{
    if (store_is_current(engine->store, KIND_USAGE_RECORD))
        for (const struct usage_book *book; (book = metering_take_due(engine->store));)
            write_queue_mark(engine->queue, KIND_USAGE_RECORD, cluster_key(book->queue),
                             URGENCY_FIGURES);
}

void usage_mark_all(struct engine *engine)
{
    MAP_FOR_EACH (book, &engine->store->metering.books, const struct usage_book)
        if (book->is_due || book->superseded)
            write_queue_mark(engine->queue, KIND_USAGE_RECORD, cluster_key(book->queue),
                             URGENCY_FIGURES);
}
