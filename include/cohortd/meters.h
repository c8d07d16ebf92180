/* Counts what each ClusterQueue uses, and what that leaves of budgets.
 *
 * The meters hold only the days that are not archived. They start from the open UsageRecords, and
 * work out from the Workloads what has happened since those were written. What they hold is then
 * written as it is, and never as a difference, so a write can be repeated. */
#ifndef COHORTD_METERS_H
#define COHORTD_METERS_H

#include "cohortd/heap.h"
#include "cohortd/ledger.h"
#include "cohortd/usage.h"

struct store;

struct meter {
    struct map_entry entry;
    struct meter_key {
        struct usage_book *book;
        struct usage_key series;
    } key;
    struct list book_link, changed_link;
    struct usage_line line;
    double next_rates[USAGE_RATES]; /* From when the store next settles. */
    double guessed[USAGE_RATES];    /* What was taken to run until the start, with no object to show
                                       for it. */
    double totals[USAGE_FIGURES];   /* Since the start, up to the line's time. They never fall. */
};

/* The meters of one ClusterQueue, which may have been deleted. */
struct usage_book {
    struct map_entry entry;
    atom queue, cohorts;
    struct list meters, due_link;
    struct deadline deadline;
    int64_t first_open; /* The first day that is not archived. */
    int64_t month;      /* Of the record that was last read or written; or 0. */
    int64_t superseded; /* The month of a record that is yet to be closed; or 0. */
    int64_t read_at;    /* The time up to which the record accounted for everything. */
    bool is_due;        /* To be written. */
};

struct budget_line {
    atom resource;
    double limit, spent; /* In seconds times units. */
    double rate;
    double shown; /* `spent` in hours, and in steps, so that a status is seldom out of date. */
    bool is_exhausted;
};

struct budget {
    struct member *member;
    enum period period;
    int64_t time; /* Of `spent`. */
    VEC(struct budget_line) lines;
    struct list link, review_link;
    struct deadline deadline;
};

struct metered_event {
    enum metered_event_type { METERED_ADMISSION, METERED_EVICTION, METERED_END } type;
    struct meter *meter;
    int64_t time;
    double amount; /* Seconds waited, seconds lost, or what was held. */
};

struct metering {
    bool is_on;
    bool is_recorded; /* UsageRecords could be read at the start. */
    int64_t started_at;
    struct map books, meters;
    struct list changed, due;
    VEC(struct metered_event) events; /* Until the store settles, and so knows the time. */

    struct list budgets, to_review;
    bool budgets_are_stale;
};

/* On a settled store. It starts anew if it was on. */
void metering_start(struct store *store, bool is_recorded);
void metering_stop(struct store *store);

/* NULL if the queue has none. */
struct usage_book *metering_find_book(const struct store *store, atom queue);

/* The next book that has come to need a write, or NULL. */
const struct usage_book *metering_take_due(struct store *store);

/* The day before which a write at this time archives a book's days. */
int64_t usage_book_archives_until(const struct usage_book *book, int64_t time);

void usage_book_set_due(struct store *store, const struct usage_book *book, bool is_due);

/* Its record was written, as of that time. */
void usage_book_written(struct store *store, const struct usage_book *book, int64_t time);

/* Its superseded record was closed. The book may go with it. */
void usage_book_closed(struct store *store, const struct usage_book *book);

/* The first budget at or above a member that has nothing left of a resource, or NULL. */
const struct budget *budget_exhausted_at(const struct member *member, atom resource);

/* Such as 12.5h. */
struct time_text hours_format(double hours);

static inline double in_hours(double seconds)
{
    return seconds * SECOND / HOUR;
}

/* In hours, beside what is shown as spent. */
static inline double budget_line_left(const struct budget_line *line)
{
    return MAX(0, in_hours(line->limit) - line->shown);
}

#endif
