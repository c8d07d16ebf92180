/* `usage`: resource-hours over some days. What is archived comes from the records, and the rest
 * from meters that start from them as the controller's do, so it is true up to this moment. */
#include <math.h>

#include "../command.h"
#include "../json_walk.h"
#include "../output/report.h"
#include "../output/terminal.h"

#define NO_COHORT "(none)"

static const struct column columns[] = {
    {"NAME", .path = "name"},
    {"FLAVOR", .path = "flavor"},
    {"RESOURCE", .path = "resource"},
    {"HOURS", "hours", .unit = UNIT_HOURS},
    {"LIVE-HOURS", "liveHours", .unit = UNIT_HOURS},
    {"ADMISSIONS", .path = "admissions"},
    {"EVICTIONS", .path = "evictions"},
    {"WAITED", "waitedSeconds", .unit = UNIT_SECONDS},
    {"LOST", "lostSeconds", .unit = UNIT_SECONDS},
    {0},
};

/* With no resource, it has the counts of its name. */
struct total {
    struct map_entry entry;
    struct total_key {
        atom name, flavor, resource;
    } key;
    double figures[USAGE_FIGURES];
};

struct survey {
    const struct options *options;
    const struct store *store;
    int64_t from, until;
    struct map totals;
    bool is_partial;
};

/* ---- Adding up ---- */

static void add_to(struct survey *survey, const char *name, struct usage_key series,
                   const double *figures)
{
    struct total_key key = {atom_intern(name), series.flavor, series.resource};
    struct total *total = map_find(&survey->totals, &key, sizeof key);

    if (!total) {
        total = xcalloc(1, sizeof *total);
        total->key =
            (struct total_key){atom_ref(key.name), atom_ref(key.flavor), atom_ref(key.resource)};
        map_insert(&survey->totals, &total->entry, &total->key, sizeof total->key);
    }
    for (int i = 0; i < USAGE_FIGURES; i++)
        total->figures[i] += MAX(0, figures[i]);
    atom_unref(key.name);
}

static void add_day(struct survey *survey, atom queue, struct usage_key series,
                    const struct usage_day *day)
{
    const char *namespace = survey->options->namespace;

    if (day->day < survey->from || day->day >= survey->until ||
        (namespace && !string_equal(namespace, series.namespace)))
        return;
    if (survey->options->by != BY_COHORT) {
        add_to(survey, survey->options->by == BY_QUEUE ? queue : series.namespace, series,
               day->figures);
        return;
    }

    char *cohorts = xstrdup(series.cohorts ? series.cohorts : NO_COHORT);
    for (char *rest = cohorts; rest;)
        add_to(survey, strsep(&rest, "/"), series, day->figures);
    free(cohorts);
}

/* Returns false if any of them is malformed. */
static bool add_archived_days(struct survey *survey, const struct api_usage_record *record,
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

/* The controller may have archived more since the meters started, and those have it too. */
static void add_record(void *survey_, struct span text)
{
    struct survey *survey = survey_;
    struct api_usage_record *record = (void *)object_decode(kind_of(KIND_USAGE_RECORD), text);
    const struct usage_book *book = metering_find_book(survey->store, record->cluster_queue);
    cJSON *json = json_parse(text);

    if (record->object.error ||
        !add_archived_days(survey, record, json,
                           book && book->first_open ? book->first_open : NEVER)) {
        tell("Warning: UsageRecord %s cannot be read in full: %s",
             or_empty(record->object.key.name),
             record->object.error ? record->object.error : "one of its days is malformed");
        survey->is_partial = true;
    }
    cJSON_Delete(json);
    object_free(kind_of(KIND_USAGE_RECORD), &record->object);
}

static void add_meters(struct survey *survey, const struct store *store)
{
    MAP_FOR_EACH (meter, &store->metering.meters, const struct meter) {
        struct usage_line line = usage_line_at(&meter->line, store->now);

        VEC_FOR_EACH (day, &line.days)
            add_day(survey, meter->key.book->queue, meter->key.series, day);
        vec_free(&line.days);
    }
}

static char *take_survey(struct survey *survey, struct cluster *cluster)
{
    char *error = cluster_load_quotas(cluster);
    char *months = xasprintf(USAGE_MONTH_LABEL ">%s," USAGE_MONTH_LABEL "<%s",
                             usage_month_label(period_start(PERIOD_MONTH, survey->from) - 1).text,
                             usage_month_label(period_end(PERIOD_MONTH, survey->until - 1)).text);
    struct listing records = {kind_of(KIND_USAGE_RECORD), .labels = months, .visit = add_record,
                              .context = survey, .required = true};

    if (!error)
        error = error_wrap(cluster_list(cluster, &records),
                           "usage needs cohortd's CRDs, and the role cohortd-view");
    if (!error)
        add_meters(survey, cluster->store);
    free(months);
    return error;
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

static cJSON *describe(const struct survey *survey, const struct total *total)
{
    const struct total *counts =
        map_find(&survey->totals, &(struct total_key){.name = total->key.name}, sizeof total->key);
    const double *figures = counts ? counts->figures : (double[USAGE_FIGURES]){0};
    cJSON *item = item_create(total->key.name, NULL);

    json_add_string(item, "flavor", or_empty(total->key.flavor));
    json_add_string(item, "resource", total->key.resource);
    cJSON_AddNumberToObject(item, "hours", round(in_hours(total->figures[USAGE_HELD]) * 1e6) / 1e6);
    cJSON_AddNumberToObject(item, "liveHours",
                            round(in_hours(total->figures[USAGE_LIVE]) * 1e6) / 1e6);
    cJSON_AddNumberToObject(item, "admissions", round(figures[USAGE_ADMISSIONS]));
    cJSON_AddNumberToObject(item, "evictions", round(figures[USAGE_EVICTIONS]));
    cJSON_AddNumberToObject(item, "waitedSeconds", round(figures[USAGE_WAITED]));
    cJSON_AddNumberToObject(item, "lostSeconds", round(figures[USAGE_LOST]));
    return item;
}

/* Frees the totals. */
static void report_totals(struct survey *survey, struct report *report)
{
    VEC(struct total *) sorted = {0};

    MAP_FOR_EACH (total, &survey->totals, struct total)
        VEC_PUSH(&sorted, total);
    VEC_SORT(&sorted, by_key);
    VEC_FOR_EACH (total, &sorted)
        if ((*total)->key.resource &&
            ((*total)->figures[USAGE_HELD] || (*total)->figures[USAGE_LIVE]))
            report_add(report, describe(survey, *total));
    VEC_FOR_EACH (total, &sorted) {
        map_remove(&survey->totals, &(*total)->entry);
        atom_unref((*total)->key.name);
        atom_unref((*total)->key.flavor);
        atom_unref((*total)->key.resource);
        free(*total);
    }
    vec_free(&sorted);
}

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

static char *find_days(struct survey *survey, int64_t now)
{
    const struct options *options = survey->options;
    char *error = NULL;

    survey->until = period_end(PERIOD_DAY, now);
    if (options->to)
        error = parse_bound("--to", options->to, true, &survey->until);
    survey->from = period_start(PERIOD_MONTH, MIN(now, survey->until - 1));
    if (!error && options->from)
        error = parse_bound("--from", options->from, false, &survey->from);
    if (!error && survey->from >= survey->until)
        error = xasprintf("--from is after %s", options->to ? "--to" : "today");
    return error;
}

static char *run(const struct options *options, struct cluster *cluster)
{
    struct report report = {options, columns, .keeps_order = true,
                            .nothing = "No usage is recorded for those days"};
    struct survey survey = {options, .store = cluster->store};
    char *error = find_days(&survey, cluster->store->now);

    if (!error)
        error = take_survey(&survey, cluster);
    report_totals(&survey, &report);
    report.partial = survey.is_partial || cluster_is_partial(cluster);
    return report_finish(&report, error);
}

const struct command usage_command = {
    .name = "usage",
    .summary = "Resource-hours by queue, cohort or namespace; this month so far, or any days",
    .flags = FLAGS_CLUSTER | FLAGS_NAMESPACE | FLAGS_USAGE | FLAGS_LEDGER,
    .run = run,
};
