/* What is spent of each budget: the sum of the meters that are, or were, below its member. */
#include <math.h>
#include <stdio.h>

#include "meters.h"

/* What a status shows has two digits, or more for a step of about a hundredth of the budget. */
#define SMALLEST_STEP 0.001

struct time_text hours_format(double hours)
{
    struct time_text result;

    snprintf(result.text, sizeof result.text, "%.12gh",
             hours < 1e9 ? round(hours * 1e6) / 1e6 : hours);
    return result;
}

static struct budget_line *line_for(const struct budget *budget, atom resource)
{
    if (budget)
        VEC_FOR_EACH (line, &budget->lines)
            if (line->resource == resource)
                return line;
    return NULL;
}

const struct budget *budget_exhausted_at(const struct member *member, atom resource)
{
    for (; member; member = member->parent) {
        const struct budget *budget = member_record_of(member)->budget;
        const struct budget_line *line = line_for(budget, resource);

        if (line && line->is_exhausted)
            return budget;
    }
    return NULL;
}

static void advance(struct budget *budget, int64_t now)
{
    int64_t start = period_start(budget->period, now);

    VEC_FOR_EACH (line, &budget->lines) {
        if (budget->time < start)
            line->spent = 0;
        line->spent += line->rate * (double)MAX(0, now - MAX(budget->time, start)) / SECOND;
    }
    budget->time = MAX(budget->time, now);
}

/* ---- From the meters ---- */

/* `spent` is by period. */
static void post_to(struct store *store, enum kind_id kind, atom name, atom resource,
                    const double *spent, double rate)
{
    const struct member_record *member = record_find(store, kind, cluster_key(name));
    struct budget_line *line = member ? line_for(member->budget, resource) : NULL;

    if (line) {
        advance(member->budget, store->now);
        line->spent += spent[member->budget->period];
        line->rate += rate;
        list_append(&store->metering.to_review, &member->budget->review_link);
    }
}

static void post(struct store *store, const struct meter *meter, const double *spent, double rate)
{
    char *cohorts = xstrdup(meter->key.series.cohorts);

    post_to(store, KIND_CLUSTER_QUEUE, meter->key.book->queue, meter->key.series.resource, spent,
            rate);
    for (char *rest = cohorts; rest;)
        post_to(store, KIND_COHORT, atom_find(strsep(&rest, "/")), meter->key.series.resource,
                spent, rate);
    free(cohorts);
}

void budgets_charge(struct store *store, const struct meter *meter, int64_t from, double held,
                    bool lasts)
{
    double spent[PERIOD_COUNT];

    if (!held || !store_has_budgets(store) || store->metering.budgets_are_stale)
        return;
    for (enum period period = 0; period < PERIOD_COUNT; period++)
        spent[period] =
            held * (double)(store->now - MAX(from, period_start(period, store->now))) / SECOND;
    post(store, meter, spent, lasts ? held : 0);
}

static void count_afresh(struct store *store)
{
    LIST_FOR_EACH (budget, &store->metering.budgets, struct budget, link) {
        budget->time = store->now;
        VEC_FOR_EACH (line, &budget->lines)
            line->spent = line->rate = 0;
        list_append(&store->metering.to_review, &budget->review_link);
    }
    MAP_FOR_EACH (meter, &store->metering.meters, struct meter) {
        struct usage_line line = usage_line_at(&meter->line, store->now);

        if (meter->key.series.resource)
            post(store, meter, line.spent, line.rates[USAGE_HELD]);
        vec_free(&line.days);
    }
}

/* ---- Reviews ---- */

static void place_all_below(struct store *store, struct member *member)
{
    SUBTREE_FOR_EACH (below, member)
        queue_place_workloads(store, member_record_of(below));
}

static double step_of(const struct budget_line *line)
{
    double scale = in_hours(MIN(line->spent / 10, MAX(line->spent, line->limit) / 100));

    return scale > SMALLEST_STEP ? pow(10, floor(log10(scale) + 1e-9)) : SMALLEST_STEP;
}

/* Returns in how many seconds it will next be shown otherwise, or be exhausted. */
static double review_line(struct budget_line *line)
{
    double step = step_of(line), steps = floor(MAX(0, in_hours(line->spent)) / step + 1e-9);
    double next = (steps + 1) * step * HOUR / SECOND;

    line->is_exhausted = line->spent >= line->limit;
    line->shown = line->is_exhausted ? MAX(steps * step, in_hours(line->limit)) : steps * step;
    if (!line->is_exhausted)
        next = MIN(next, line->limit);
    return line->rate > 1e-9 ? (next - line->spent) / line->rate : INFINITY;
}

static void review(struct store *store, struct budget *budget)
{
    int64_t due = period_end(budget->period, store->now);
    bool has_flipped = false;

    advance(budget, store->now);
    VEC_FOR_EACH (line, &budget->lines) {
        bool was_exhausted = line->is_exhausted;
        double left = review_line(line) * SECOND;

        if (left < (double)(due - store->now))
            due = store->now + MAX(1, (int64_t)ceil(left));
        has_flipped |= line->is_exhausted != was_exhausted;
    }
    deadlines_set(&store->deadlines, &budget->deadline, due);
    record_changed(store, &member_record_of(budget->member)->record);
    if (has_flipped)
        place_all_below(store, budget->member);
}

void budgets_settle(struct store *store)
{
    if (store->metering.budgets_are_stale && store_has_budgets(store))
        count_afresh(store);
    store->metering.budgets_are_stale = false;
    LIST_FOR_EACH (budget, &store->metering.to_review, struct budget, review_link) {
        list_remove(&budget->review_link);
        review(store, budget);
    }
}

/* ---- From the annotation ---- */

/* Returns whether anything was exhausted. */
static bool drop(struct store *store, struct budget *budget)
{
    bool was_exhausted = false;

    VEC_FOR_EACH (line, &budget->lines) {
        was_exhausted |= line->is_exhausted;
        atom_unref(line->resource);
    }
    vec_free(&budget->lines);
    list_remove(&budget->link);
    list_remove(&budget->review_link);
    deadlines_set(&store->deadlines, &budget->deadline, NEVER);
    free(budget);
    return was_exhausted;
}

void budget_follow_spec(struct store *store, struct member_record *member)
{
    const struct time_settings *settings = member_settings(&member->member);
    bool was_exhausted = member->budget && drop(store, member->budget);

    member->budget = NULL;
    if (settings && settings->budget.count) {
        member->budget = xmalloc(sizeof *member->budget);
        *member->budget =
            (struct budget){&member->member, settings->period, .deadline.type = DEADLINE_BUDGET};
        VEC_FOR_EACH (allowance, &settings->budget)
            VEC_PUSH(&member->budget->lines, (struct budget_line){atom_ref(allowance->resource),
                                                                  .limit = allowance->seconds});
        list_append(&store->metering.budgets, &member->budget->link);
        store->metering.budgets_are_stale = true;
    }
    if (was_exhausted)
        place_all_below(store, &member->member);
}
