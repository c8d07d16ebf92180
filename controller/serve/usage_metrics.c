/* Usage and budgets. Only the leader counts them. */
#include "cohortd/views.h"
#include "metrics.h"

static void expose_totals(struct exposition *out, const struct store *store, int64_t now,
                          bool by_resource, int figure, const char *name, const char *help)
{
    expose_family(out, name, "counter", help);
    MAP_FOR_EACH (meter, &store->metering.meters, const struct meter) {
        const struct usage_key *key = &meter->key.series;
        double running = by_resource ? meter->line.rates[figure] *
                                           (double)MAX(0, now - meter->line.time) / SECOND
                                     : 0;

        /* A queue that has moved has taken its totals along. Its series go when it goes. */
        if (!key->resource != by_resource && key->cohorts == meter->key.book->cohorts &&
            store_object(store, KIND_CLUSTER_QUEUE, cluster_key(meter->key.book->queue)))
            expose(out,
                   LABELS("cluster_queue", meter->key.book->queue, "namespace", key->namespace,
                          "flavor", key->flavor, "resource", key->resource),
                   meter->totals[figure] + running);
    }
}

static void expose_budgets(struct exposition *out, const struct store *store, int64_t now,
                           bool is_spent, const char *name, const char *help)
{
    expose_family(out, name, "gauge", help);
    if (!store->metering.is_on)
        return;
    LIST_FOR_EACH (budget, &store->metering.budgets, const struct budget, link) {
        VEC_FOR_EACH (line, &budget->lines) {
            double spent = line->spent + line->rate * (double)MAX(0, now - budget->time) / SECOND;

            expose(out,
                   LABELS(MEMBER(budget->member), "resource", line->resource, "period",
                          period_names[budget->period]),
                   is_spent ? spent : line->limit);
        }
    }
}

void expose_usage(struct exposition *out, const struct store *store, int64_t now)
{
    expose_totals(out, store, now, true, USAGE_HELD, "cohortd_usage_held_seconds_total",
                  "Quota that Workloads have held, times seconds.");
    expose_totals(out, store, now, true, USAGE_LIVE, "cohortd_usage_live_seconds_total",
                  "The requests of live pods, times seconds.");
    expose_totals(out, store, now, false, USAGE_ADMISSIONS, "cohortd_usage_admissions_total",
                  "Workloads admitted.");
    expose_totals(out, store, now, false, USAGE_EVICTIONS, "cohortd_usage_evictions_total",
                  "Workloads evicted.");
    expose_totals(out, store, now, false, USAGE_WAITED, "cohortd_usage_waited_seconds_total",
                  "How long those admitted had waited.");
    expose_totals(out, store, now, false, USAGE_LOST, "cohortd_usage_lost_seconds_total",
                  "How long those evicted had run.");
    expose_budgets(out, store, now, false, "cohortd_budget_limit_seconds",
                   "The budget for a period, as quota times seconds.");
    expose_budgets(out, store, now, true, "cohortd_budget_spent_seconds",
                   "What is spent of it in this period.");
}
