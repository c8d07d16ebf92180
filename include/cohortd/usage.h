/* The usage record: what one ClusterQueue has used in one month, by day. See docs/time.md. */
#ifndef COHORTD_USAGE_H
#define COHORTD_USAGE_H

#include "cohortd/clock.h"
#include "cohortd/object.h"

#define USAGE_OPEN_LABEL "cohortd.io/open"
#define USAGE_MONTH_LABEL "cohortd.io/month" /* Such as 202603, which a selector can compare. */

/* Stands for the namespaces that a record has no room for. */
#define OTHER_NAMESPACES "(other)"

/* The figures of a series that has a resource, in seconds times units, which are cores for cpu. */
enum { USAGE_HELD, USAGE_LIVE, USAGE_RATES };

/* Those of a series that has none: two counts, and two sums of seconds. */
enum { USAGE_ADMISSIONS, USAGE_EVICTIONS, USAGE_WAITED, USAGE_LOST, USAGE_FIGURES };

struct usage_key {
    atom cohorts; /* Those above the queue at the time, from its own up, with a / between. */
    atom namespace, flavor, resource;
};

struct usage_key usage_key_ref(struct usage_key key);
void usage_key_unref(struct usage_key key);

struct usage_day {
    int64_t day;
    double figures[USAGE_FIGURES];
};

/* A total, a rate and a time. */
struct usage_line {
    int64_t time;
    double rates[USAGE_RATES];
    double spent[PERIOD_COUNT]; /* What was held, in each period that `time` is in. */
    VEC(struct usage_day) days; /* Those that are not archived yet, in order. */
};

/* The figures of the day that a time is in. Valid until the line next changes. */
double *usage_line_day(struct usage_line *line, int64_t time) NEVER_NULL;

/* Adds what `rates` come to between two times, which are not after the line's. */
void usage_line_add(struct usage_line *line, int64_t from, int64_t to,
                    const double rates[USAGE_RATES]);

/* Lets its own rates run until `time`. */
void usage_line_advance(struct usage_line *line, int64_t time);

/* Adds another line of the same time. */
void usage_line_merge(struct usage_line *sum, const struct usage_line *line);

/* A copy that is advanced to `time`. The caller frees its days. */
struct usage_line usage_line_at(const struct usage_line *line, int64_t time);

/* Drops the days before `day`. */
void usage_line_forget(struct usage_line *line, int64_t day);

/* Whether it has no rate, no days, and nothing spent. */
bool usage_line_is_idle(const struct usage_line *line);

struct usage_series {
    struct usage_key key;
    struct usage_line line;
};

typedef VEC(struct usage_series) series_vec;

/* The days that are archived are not decoded: see usage_read_day(). */
struct api_usage_record {
    struct object object;
    atom cluster_queue, cohorts;
    atom month_name, running; /* The second is JSON, and only there during decoding. */
    int64_t month, time;
    bool is_open;
    series_vec series;
};

char *usage_record_name(const char *cluster_queue, int64_t month) NEVER_NULL;

/* The value of USAGE_MONTH_LABEL. */
struct time_text usage_month_label(int64_t month);

/* Adds `series`, `running` and `days` to a record or a merge patch. The days before `first_open`
 * are archived. */
void usage_write_series(cJSON *record, const series_vec *series, int64_t first_open);

/* Reads the next series' figures from the text of a day, and moves on. False at the end, or at
 * something that is not a number, which *text is then left at. */
bool usage_read_day(const char **text, double figures[USAGE_FIGURES]);

#endif
