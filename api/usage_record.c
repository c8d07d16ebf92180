/* UsageRecords, as they are stored. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "cohortd/usage.h"
#include "fields.h"

#define LONGEST_QUEUE_NAME 230
#define LARGEST_FIGURE 1e30

/* Beyond this, a day's figure keeps only six digits. */
#define LARGEST_EXACT 1e9

#define KEY(json, member) FIELD(json, ATOM, struct usage_series, key.member)
#define RECORD(json, type, member) FIELD(json, type, struct api_usage_record, member)

static const struct field series_fields[] = {
    {KEY("cohorts", cohorts)},
    {KEY("namespace", namespace)},
    {KEY("flavor", flavor)},
    {KEY("resource", resource)},
    {0},
};

static void release_series(void *series)
{
    vec_free(&((struct usage_series *)series)->line.days);
}

static const struct field record_fields[] = {
    {FIELD_NESTED("metadata", IDENTITY_FIELDS,
                  {FIELD_NESTED("labels", {RECORD(USAGE_OPEN_LABEL, PRESENCE, is_open)})})},
    {RECORD("clusterQueue", ATOM, cluster_queue)},
    {RECORD("cohorts", ATOM, cohorts)},
    {RECORD("month", ATOM, month_name)},
    {RECORD("time", TIME, time)},
    {FIELD_ITEMS("series", struct api_usage_record, series, series_fields),
     .release = release_series},
    {RECORD("running", JSON, running)},
    {0},
};

/* ---- Reading ---- */

/* Reads up to `count` numbers, and stops at whatever else comes next. */
static const char *read_numbers(const char *text, double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *rest;
        double number = strtod(text, &rest);
        bool is_sound = fabs(number) < LARGEST_FIGURE;

        numbers[i] = is_sound ? number : 0;
        text = is_sound ? rest : text;
    }
    return text;
}

bool usage_read_day(const char **text, double figures[USAGE_FIGURES])
{
    if (!**text)
        return false;
    *text = read_numbers(*text, figures, USAGE_FIGURES);
    if (**text && **text != ';')
        return false;
    *text += **text == ';';
    return true;
}

static bool read_line(const cJSON *json, const struct api_usage_record *record,
                      struct usage_line *line)
{
    const cJSON *day, *days = json_get(json, "days");
    bool is_sound =
        !*read_numbers(or_empty(json_get_string(json, "rates")), line->rates, USAGE_RATES) &&
        !*read_numbers(or_empty(json_get_string(json, "spent")), line->spent, PERIOD_COUNT);

    cJSON_ArrayForEach (day, days) {
        int64_t time;

        is_sound = is_sound && cJSON_IsString(day) && date_parse(or_empty(day->string), &time) &&
                   time >= record->month && time <= record->time &&
                   !*read_numbers(day->valuestring, usage_line_day(line, time), USAGE_FIGURES);
    }
    return is_sound;
}

static char *finish_usage_record(struct object *object)
{
    struct api_usage_record *record = (struct api_usage_record *)object;
    cJSON *running = json_parse(span_of(or_empty(record->running)));
    const cJSON *next = cJSON_IsArray(running) ? running->child : NULL;
    char *first_day = xasprintf("%s-01", or_empty(record->month_name)), *error = NULL;

    if (!record->cluster_queue || !date_parse(first_day, &record->month) ||
        record->time < record->month)
        error = xstrdup(
            "it needs a clusterQueue, a month such as 2026-03, and a time in or after that");
    VEC_FOR_EACH (series, &record->series) {
        series->line.time = record->time;
        if (!error && !(series->key.namespace && read_line(next, record, &series->line)))
            error = xasprintf("series[%td], or its item of running, is malformed",
                              series - record->series.items);
        next = next ? next->next : NULL;
    }
    atom_assign(&record->running, NULL);
    cJSON_Delete(running);
    free(first_day);
    return error;
}

const struct kind usage_record_kind = {
    .name = "UsageRecord",
    .plural = "usagerecords",
    .api_version = "cohortd.io/v1",
    .selector = USAGE_OPEN_LABEL,
    .role = ROLE_USAGE,
    .optional = true,
    .size = sizeof(struct api_usage_record),
    .fields = record_fields,
    .finish = finish_usage_record,
};

/* ---- Writing ---- */

char *usage_record_name(const char *queue, int64_t month)
{
    if (strlen(queue) <= LONGEST_QUEUE_NAME)
        return xasprintf("%s.%s", queue, period_format(PERIOD_MONTH, month).text);
    return xasprintf("%.200s%016" PRIx64 ".%s", queue, hash_bytes(queue, strlen(queue), 0),
                     period_format(PERIOD_MONTH, month).text);
}

struct time_text usage_month_label(int64_t month)
{
    struct time_text label = period_format(PERIOD_MONTH, month);

    memmove(label.text + 4, label.text + 5, 3);
    return label;
}

/* Zeroes at the end are left out. */
static void put_numbers(struct buf *text, const double *numbers, size_t count, bool is_archived)
{
    while (count && fabs(numbers[count - 1]) < 1e-6)
        count--;
    for (size_t i = 0; i < count; i++) {
        double number = MAX(0, numbers[i]);
        int digits = number < 1e4 || number >= LARGEST_EXACT ? 6 : (int)log10(number) + 1;

        buf_printf(text, "%s%.*g", i ? " " : "", is_archived ? digits : 15, number);
    }
}

static void add_numbers(cJSON *object, const char *name, const double *numbers, size_t count)
{
    struct buf text = {0};

    put_numbers(&text, numbers, count, false);
    json_add_string(object, name, text.data);
    buf_free(&text);
}

static void write_line(cJSON *json, const struct usage_line *line, int64_t first_open)
{
    add_numbers(json, "rates", line->rates, USAGE_RATES);
    add_numbers(json, "spent", line->spent, PERIOD_COUNT);
    VEC_FOR_EACH (day, &line->days)
        if (day->day >= first_open)
            add_numbers(json_ensure_object(json, "days"), period_format(PERIOD_DAY, day->day).text,
                        day->figures, USAGE_FIGURES);
}

static void archive_day(cJSON *record, const series_vec *all, int64_t time)
{
    struct buf text = {0};
    size_t size = 0;

    VEC_FOR_EACH (series, all) {
        size_t before = text.size;

        VEC_FOR_EACH (day, &series->line.days)
            if (day->day == time)
                put_numbers(&text, day->figures, USAGE_FIGURES, true);
        size = text.size > before ? text.size : size;
        buf_put_char(&text, ';');
    }
    buf_truncate(&text, size);
    if (size)
        json_add_string(json_ensure_object(record, "days"),
                        period_format(PERIOD_DAY, time).text + strlen("2026-03-"), text.data);
    buf_free(&text);
}

void usage_write_series(cJSON *record, const series_vec *all, int64_t first_open)
{
    cJSON *keys = cJSON_AddArrayToObject(record, "series"),
          *running = cJSON_AddArrayToObject(record, "running");
    int64_t first = first_open;

    VEC_FOR_EACH (series, all) {
        cJSON *key = json_append_object(keys, NULL);

        json_add_string(key, "cohorts", series->key.cohorts);
        json_add_string(key, "namespace", series->key.namespace);
        json_add_string(key, "flavor", series->key.flavor);
        json_add_string(key, "resource", series->key.resource);
        write_line(json_append_object(running, NULL), &series->line, first_open);
        if (series->line.days.count)
            first = MIN(first, series->line.days.items[0].day);
    }
    for (int64_t day = first; day < first_open; day += DAY)
        archive_day(record, all, day);
}
