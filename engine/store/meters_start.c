/* Starts the meters from the records, and makes up for the time since those were written.
 *
 * A record's rates are taken to have run on. To that are added the Workloads that got quota later,
 * and from it are taken those that say that they gave theirs back since. */
#include "meters.h"

/* What may be left of a rate by rounding. */
#define TRACE 1e-6

static const struct api_usage_record *sound_record(const struct store *store,
                                                   const struct record *record)
{
    const struct api_usage_record *usage = (const struct api_usage_record *)record->object;

    return usage && usage->is_open && !usage->object.error && store->metering.is_recorded ? usage
                                                                                          : NULL;
}

static void load_record(struct store *store, const struct api_usage_record *record)
{
    struct usage_book *book = book_of(store, record->cluster_queue);

    book->read_at = record->time;
    book->first_open = record->month;
    book->first_open = usage_book_archives_until(book, record->time);
    atom_assign(&book->cohorts, record->cohorts);
    VEC_FOR_EACH (series, &record->series) {
        if (usage_line_is_idle(&series->line))
            continue;

        struct meter *meter = meter_for(store, book, series->key);
        usage_line_merge(&meter->line, &series->line);
        /* Their Workloads are found one by one, as if the record had missed them. */
        if (strcmp(series->key.namespace, OTHER_NAMESPACES) == 0)
            memset(meter->line.rates, 0, sizeof meter->line.rates);
        memcpy(meter->guessed, meter->line.rates, sizeof meter->guessed);
        usage_line_advance(&meter->line, store->now);
        list_append(&store->metering.changed, &meter->changed_link);
    }

    bool is_archived = book->first_open >= period_end(PERIOD_MONTH, record->month);
    deadlines_set(&store->deadlines, &book->deadline,
                  is_archived ? store->now : period_end(PERIOD_MONTH, record->month));
}

/* Of two that are open, the later has taken over from the other. */
static void load_records(struct store *store)
{
    RECORDS_FOR_EACH (record, store, KIND_USAGE_RECORD, struct record) {
        const struct api_usage_record *usage = sound_record(store, record);
        struct usage_book *book = usage ? book_of(store, usage->cluster_queue) : NULL;

        if (book && book->month) {
            book->superseded = MIN(book->month, usage->month);
            list_append(&store->metering.due, &book->due_link);
        }
        if (book)
            book->month = MAX(book->month, usage->month);
    }
    RECORDS_FOR_EACH (record, store, KIND_USAGE_RECORD, struct record) {
        const struct api_usage_record *usage = sound_record(store, record);

        if (usage && usage->month == book_of(store, usage->cluster_queue)->month &&
            !book_of(store, usage->cluster_queue)->read_at)
            load_record(store, usage);
    }
}

/* ---- Workloads ---- */

static bool is_in_record(const struct meter *meter, int64_t start)
{
    return start <= meter->key.book->read_at;
}

static void add_holder(struct store *store, const struct workload_record *holder)
{
    int64_t deleted = workload_has_pods(holder) ? 0 : holder->record.object->deleted;

    VEC_FOR_EACH (holding, &holder->core.holdings) {
        const struct cell *cell = holding->account->key.cell;
        struct meter *meter =
            meter_in(store, cell->member->name, holder->record.key.namespace, cell->own.fr);
        double held = amount_in_units(cell->own.fr.resource, holding->reserved),
               live = amount_in_units(cell->own.fr.resource, holding->live);

        if (is_in_record(meter, holder->core.reserved_at)) {
            meter->guessed[USAGE_HELD] -= held;
        } else {
            meter_add(store, meter, holder->core.reserved_at, store->now, held, live);
            meter->guessed[USAGE_LIVE] += live;
        }
        if (deleted)
            meter_add(store, meter, MAX(deleted, meter->key.book->read_at), store->now, -held, 0);
    }
}

/* It accounts for some of what the record's rates have, and the ledger has not. */
static void end_guess(struct store *store, struct meter *meter, int64_t end, double amount)
{
    double held = MAX(0, MIN(amount, meter->guessed[USAGE_HELD])),
           live = MAX(0, MIN(amount, meter->guessed[USAGE_LIVE]));

    meter->guessed[USAGE_HELD] -= held;
    meter->guessed[USAGE_LIVE] -= live;
    if (held > TRACE || live > TRACE)
        meter_add(store, meter, end, store->now, -held, -live);
}

static int64_t since(const struct api_workload *workload, const char *type)
{
    const struct api_condition *condition = conditions_find(&workload->object.conditions, type);

    return condition ? condition->since : 0;
}

/* Its pods are taken to have run for as long as it held quota. */
static void add_finished(struct store *store, const struct api_workload *workload)
{
    const struct admission *admission = &workload->annex->admission;
    int64_t start = since(workload, "QuotaReserved"), end = since(workload, "Finished");

    if (!start || end < book_read_at(store, admission->cluster_queue))
        return;
    VEC_FOR_EACH (assigned, &admission->pod_sets) {
        VEC_FOR_EACH (usage, &assigned->usage) {
            struct flavor_resource fr = {labels_get(&assigned->flavors, usage->name), usage->name};
            struct meter *meter =
                meter_in(store, admission->cluster_queue, workload->object.key.namespace, fr);
            double amount = amount_in_units(usage->name, usage->value);

            if (is_in_record(meter, start))
                end_guess(store, meter, end, amount);
            else
                meter_add(store, meter, start, end, amount, amount);
        }
    }
}

/* It no longer says in which flavors it held its quota. */
static void add_evicted(struct store *store, const struct workload_record *workload)
{
    atom queue = workload_cluster_queue(workload);
    struct usage_book *book = metering_find_book(store, queue);
    int64_t end = since(workload_spec(workload), "QuotaReserved");

    if (!book || end < book->read_at)
        return;
    LIST_FOR_EACH (meter, &book->meters, struct meter, book_link) {
        atom resource = meter->key.series.resource;
        wide each;

        if (resource && meter->key.series.namespace == workload->record.key.namespace)
            VEC_FOR_EACH (pod_set, &workload->core.shape->pod_sets)
                if (pod_set_request(pod_set, resource, &each))
                    end_guess(store, meter, end, amount_in_units(resource, each * pod_set->count));
    }
}

static void follow_workloads(struct store *store)
{
    RECORDS_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record)
        if (workload->admission)
            add_holder(store, workload);
    MAP_FOR_EACH (meter, &store->metering.meters, struct meter) {
        /* These are older than the record, which had yet to show them. */
        if (meter->guessed[USAGE_HELD] < -TRACE)
            meter_add(store, meter, meter->key.book->read_at, store->now,
                      -meter->guessed[USAGE_HELD], 0);
        meter->guessed[USAGE_LIVE] =
            MAX(0, meter->guessed[USAGE_LIVE] - meter->next_rates[USAGE_LIVE]);
    }
    RECORDS_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record) {
        const struct api_workload *spec = workload_spec(workload);

        if (!spec)
            continue;
        meters_count_events(store, spec, NULL);
        if (workload_is_finished(spec) && spec->has_admission)
            add_finished(store, spec);
        else if (workload->core.shape && !workload->admission &&
                 conditions_hold(&spec->object.conditions, "Evicted"))
            add_evicted(store, workload);
    }
}

void metering_start(struct store *store, bool is_recorded)
{
    metering_stop(store);
    store->metering.is_on = true;
    store->metering.is_recorded = is_recorded;
    store->metering.started_at = store->now;
    store->ledger.metered = meters_follow_account;
    store->ledger.context = store;

    load_records(store);
    MAP_FOR_EACH (account, &store->ledger.accounts, struct account)
        meters_follow_account(store, account);
    follow_workloads(store);
    RECORDS_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record)
        meters_follow_tree(store, &queue->member);
    store_settle(store, store->now);
}
