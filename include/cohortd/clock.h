/* Wall-clock time, in milliseconds since the Unix epoch, and its RFC 3339 forms. */
#ifndef COHORTD_CLOCK_H
#define COHORTD_CLOCK_H

#include "cohortd/util.h"

#define SECOND INT64_C(1000)
#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)

/* Returned by value, so that `.text` can be used within the calling expression. */
struct time_text {
    char text[40];
};

/* One instant on both clocks. Deadlines that objects state are by the wall clock. Timeouts and
 * backoffs are by the steady one, which never goes back. */
struct moment {
    int64_t steady, wall;
};

/* For code that has no environment. */
int64_t clock_now(void);

bool time_parse(const char *text, int64_t *time);
struct time_text time_format(int64_t time);

/* With the six fractional digits that Leases and Events require. */
struct time_text time_format_micro(int64_t time);

/* As Go writes them: 0, 500ms, 1.5m, 1h30m. None is negative. */
bool duration_parse(const char *text, int64_t *duration);

/* The same, with d for 24 hours, and no upper bound. */
bool duration_parse_days(const char *text, double *duration);

/* Such as 45s, 3m20s or 2d5h: its two largest units. */
struct time_text duration_format(int64_t duration);

/* Of the calendar, in UTC. A week starts on Monday. */
enum period { PERIOD_DAY, PERIOD_WEEK, PERIOD_MONTH, PERIOD_COUNT };

extern const char *const period_names[PERIOD_COUNT];

/* Of the period that a time is in, and of the next. */
int64_t period_start(enum period period, int64_t time);
int64_t period_end(enum period period, int64_t time);

/* 2026-03-01 for a day, and 2026-03 for a month. */
struct time_text period_format(enum period period, int64_t time);

/* As people and spreadsheets write it: a day, or RFC 3339 with T or a space. With no zone, UTC. */
bool date_parse(const char *text, int64_t *time);

#endif
