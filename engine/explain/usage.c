/* Resource-hours over some days. What is archived comes from the records, and the rest from the
 * meters, so it is true up to this moment. */
#include <math.h>

#include "cohortd/explain.h"
#include "cohortd/json_walk.h"

#define NO_COHORT "(none)"
#define MAX_DAILY_DAYS 400

const char *const usage_grouping_names[] = {"queue", "cohort", "namespace", NULL};

/* With no resource, it has the counts of its name. */
struct total {
    struct map_entry entry;
    struct total_key {
        atom name, flavor, resource;
    } key;
    double figures[USAGE_FIGURES];
    double *daily; /* What was held, by day. NULL unless that was asked for. */
};

struct usage_survey {
    struct usage_query query;
    const struct store *store;
    int64_t from, until;
    struct map totals;
    cJSON *gaps;
};

static size_t count_days(const struct usage_survey *survey)
{
    return (size_t)((survey->until - survey->from) / DAY);
}

/* Takes over `text`. */
static void note_gap(struct usage_survey *survey, char *text)
{
    cJSON_AddItemToArray(survey->gaps, cJSON_CreateString(text));
    free(text);
}

/* ---- Adding up ---- */

static void add_to(struct usage_survey *survey, const char *name, struct usage_key series,
                   const struct usage_day *day)
{
    struct total_key key = {atom_intern(name), series.flavor, series.resource};
    struct total *total = map_find(&survey->totals, &key, sizeof key);

    if (!total) {
        total = xcalloc(1, sizeof *total);
        total->key =
            (struct total_key){atom_ref(key.name), atom_ref(key.flavor), atom_ref(key.resource)};
        if (survey->query.is_daily)
            total->daily = xcalloc(count_days(survey), sizeof *total->daily);
        map_insert(&survey->totals, &total->entry, &total->key, sizeof total->key);
    }
    for (int i = 0; i < USAGE_FIGURES; i++)
        total->figures[i] += MAX(0, day->figures[i]);
    if (total->daily)
        total->daily[(day->day - survey->from) / DAY] += MAX(0, day->figures[USAGE_HELD]);
    atom_unref(key.name);
}

static void add_day(struct usage_survey *survey, atom queue, struct usage_key series,
                    const struct usage_day *day)
{
    const char *namespace = survey->query.namespace;

    if (day->day < survey->from || day->day >= survey->until ||
        (namespace && !string_equal(namespace, series.namespace)))
        return;
    if (survey->query.by != BY_COHORT) {
        add_to(survey, survey->query.by == BY_QUEUE ? queue : series.namespace, series, day);
        return;
    }

    char *cohorts = xstrdup(series.cohorts ? series.cohorts : NO_COHORT);
    for (char *rest = cohorts; rest;)
        add_to(survey, strsep(&rest, "/"), series, day);
    free(cohorts);
}

/* Returns false if any of them is malformed. */
static bool add_archived_days(struct usage_survey *survey, const struct api_usage_record *record,
                              const cJSON *json, int64_t first_open)
{
    JSON_FOR_EACH (entry, json, "days") {
        struct usage_day day = {.day = record->month + (parse_count(entry->string) - 1) * DAY};
        const char *text = cJSON_GetStringValue(entry);

        if (!text || period_start(PERIOD_MONTH, day.day) != record->month)
            return false;
        VEC_FOR_EACH (series, &record->series)
            if (usage_read_day(&text, day.figures) && day.day < first_open)
                add_day(survey, record->cluster_queue, series->key, &day);
        if (*text)
            return false;
    }
    return true;
}

static bool may_hide(const struct api_usage_record *record, const char *namespace)
{
    bool has_others = false, has_own = false;

    VEC_FOR_EACH (series, &record->series) {
        has_others |= string_equal(series->key.namespace, OTHER_NAMESPACES);
        has_own |= string_equal(series->key.namespace, namespace);
    }
    return has_others && !has_own;
}

/* A tenant is not told of another's queue. */
static bool concerns(const struct usage_survey *survey, const struct api_usage_record *record)
{
    const struct member_record *queue =
        store_find(survey->store, KIND_CLUSTER_QUEUE, cluster_key(record->cluster_queue));
    const char *namespace = survey->query.namespace;
    bool found = !namespace;

    VEC_FOR_EACH (series, &record->series)
        found |= string_equal(series->key.namespace, namespace);
    if (queue)
        LIST_FOR_EACH (local, &queue->local_queues, struct local_queue_record, cluster_queue_link)
            found |= string_equal(local->record.key.namespace, namespace);
    return found;
}

/* The controller may have archived more since the meters started, and those have it too. */
void usage_survey_add(void *survey_, struct span text)
{
    struct usage_survey *survey = survey_;
    struct api_usage_record *record = (void *)object_decode(kind_of(KIND_USAGE_RECORD), text);
    const struct usage_book *book = metering_find_book(survey->store, record->cluster_queue);
    cJSON *json = json_parse(text);
    const char *name = or_empty(record->object.key.name), *namespace = survey->query.namespace;
    bool is_sound = !record->object.error &&
                    add_archived_days(survey, record, json,
                                      book && book->first_open ? book->first_open : NEVER);

    if (!is_sound && concerns(survey, record))
        note_gap(survey, xasprintf("UsageRecord %s cannot be read in full: %s", name,
                                   record->object.error ? record->object.error
                                                        : "one of its days is malformed"));
    else if (namespace && may_hide(record, namespace) && concerns(survey, record))
        note_gap(survey,
                 xasprintf("UsageRecord %s has no room for every namespace, and may count %s "
                           "under " OTHER_NAMESPACES,
                           name, namespace));
    cJSON_Delete(json);
    object_free(kind_of(KIND_USAGE_RECORD), &record->object);
}

static void add_meters(struct usage_survey *survey, const struct store *store)
{
    MAP_FOR_EACH (meter, &store->metering.meters, const struct meter) {
        struct usage_line line = usage_line_at(&meter->line, store->now);

        VEC_FOR_EACH (day, &line.days)
            add_day(survey, meter->key.book->queue, meter->key.series, day);
        vec_free(&line.days);
    }
}

char *usage_survey_selector(const struct usage_survey *survey)
{
    return xasprintf(USAGE_MONTH_LABEL ">%s," USAGE_MONTH_LABEL "<%s",
                     usage_month_label(period_start(PERIOD_MONTH, survey->from) - 1).text,
                     usage_month_label(period_end(PERIOD_MONTH, survey->until - 1)).text);
}

/* ---- The report ---- */

static int by_key(const void *a_, const void *b_)
{
    const struct total_key *a = &(*(struct total *const *)a_)->key,
                           *b = &(*(struct total *const *)b_)->key;
    int order = strcmp(a->name, b->name);

    if (!order)
        order = strcmp(or_empty(a->flavor), or_empty(b->flavor));
    return order ? order : strcmp(or_empty(a->resource), or_empty(b->resource));
}

static cJSON *describe(const struct usage_survey *survey, const struct total *total)
{
    const struct total *counts =
        map_find(&survey->totals, &(struct total_key){.name = total->key.name}, sizeof total->key);
    const double *figures = counts ? counts->figures : (double[USAGE_FIGURES]){0};
    cJSON *item = cJSON_CreateObject();

    json_add_string(item, "name", or_empty(total->key.name));
    json_add_string(item, "flavor", or_empty(total->key.flavor));
    json_add_string(item, "resource", total->key.resource);
    cJSON_AddNumberToObject(item, "hours", round(in_hours(total->figures[USAGE_HELD]) * 1e6) / 1e6);
    cJSON_AddNumberToObject(item, "liveHours",
                            round(in_hours(total->figures[USAGE_LIVE]) * 1e6) / 1e6);
    cJSON_AddNumberToObject(item, "admissions", round(figures[USAGE_ADMISSIONS]));
    cJSON_AddNumberToObject(item, "evictions", round(figures[USAGE_EVICTIONS]));
    cJSON_AddNumberToObject(item, "waitedSeconds", round(figures[USAGE_WAITED]));
    cJSON_AddNumberToObject(item, "lostSeconds", round(figures[USAGE_LOST]));
    for (size_t i = 0; total->daily && i < count_days(survey); i++)
        cJSON_AddItemToArray(json_ensure_array(item, "dailyHours"),
                             cJSON_CreateNumber(round(in_hours(total->daily[i]) * 1e3) / 1e3));
    return item;
}

cJSON *usage_survey_finish(struct usage_survey *survey)
{
    cJSON *answer = cJSON_CreateObject(), *items = cJSON_AddArrayToObject(answer, "items");
    VEC(struct total *) sorted = {0};

    add_meters(survey, survey->store);
    MAP_FOR_EACH (total, &survey->totals, struct total)
        VEC_PUSH(&sorted, total);
    VEC_SORT(&sorted, by_key);
    VEC_FOR_EACH (total, &sorted)
        if ((*total)->key.resource &&
            ((*total)->figures[USAGE_HELD] || (*total)->figures[USAGE_LIVE]))
            cJSON_AddItemToArray(items, describe(survey, *total));
    VEC_FOR_EACH (total, &sorted) {
        map_remove(&survey->totals, &(*total)->entry);
        atom_unref((*total)->key.name);
        atom_unref((*total)->key.flavor);
        atom_unref((*total)->key.resource);
        free((*total)->daily);
        free(*total);
    }
    vec_free(&sorted);
    json_add_string(answer, "from", period_format(PERIOD_DAY, survey->from).text);
    json_set(answer, "gaps", survey->gaps);
    free(survey);
    return answer;
}

/* ---- Which days ---- */

/* Gives the start of a day or a month, or with `is_last` its end. */
static char *parse_bound(const char *flag, const char *text, bool is_last, int64_t *time)
{
    enum period period = strlen(text) <= strlen("2026-03") ? PERIOD_MONTH : PERIOD_DAY;
    char *day = xasprintf("%s%s", text, period == PERIOD_MONTH ? "-01" : "");
    bool parsed = date_parse(day, time) && *time == period_start(PERIOD_DAY, *time);

    free(day);
    if (!parsed)
        return xasprintf("%s must be a day or a month in UTC, such as 2026-03-15 or 2026-03", flag);
    *time = is_last ? period_end(period, *time) : *time;
    return NULL;
}

static char *find_days(struct usage_survey *survey, int64_t now)
{
    const struct usage_query *query = &survey->query;
    char *error = NULL;

    survey->until = period_end(PERIOD_DAY, now);
    if (query->to)
        error = parse_bound("--to", query->to, true, &survey->until);
    survey->from = period_start(PERIOD_MONTH, MIN(now, survey->until - 1));
    if (!error && query->from)
        error = parse_bound("--from", query->from, false, &survey->from);
    if (!error && survey->from >= survey->until)
        error = xasprintf("--from is after %s", query->to ? "--to" : "today");
    if (!error && query->is_daily && count_days(survey) > MAX_DAILY_DAYS)
        error = xasprintf("at most %d days can be shown one by one", MAX_DAILY_DAYS);
    return error;
}

char *usage_survey_begin(const struct store *store, const struct usage_query *query,
                         struct usage_survey **result)
{
    struct usage_survey survey = {*query, .store = store};
    char *error = find_days(&survey, store->now);

    if (error)
        return error;
    survey.gaps = cJSON_CreateArray();
    *result = xmalloc(sizeof survey);
    **result = survey;
    return NULL;
}
