/* Follows the ledger's accounts, and says when a queue's record is to be written. */
#include "meters.h"

/* A book is written so long after a change, and later if many are. A crash before then loses only
 * what the Workloads no longer show. */
#define WRITE_DELAY (10 * SECOND)
#define WRITE_DELAY_PER_BOOK 100

/* Times in objects are rounded down to seconds, so only a longer delay is made up for. */
#define LATE (2 * SECOND)

static struct usage_book *writable(const struct usage_book *book)
{
    return (struct usage_book *)book;
}

static atom cohorts_above(const struct member *queue)
{
    struct buf path = {0};

    for (const struct member *cohort = queue->parent; cohort; cohort = cohort->parent) {
        buf_separate(&path, "/");
        buf_puts(&path, cohort->name);
    }

    atom cohorts = atom_intern(path.data);
    buf_free(&path);
    return cohorts;
}

/* ---- Books ---- */

static void await_month_end(struct store *store, struct usage_book *book)
{
    deadlines_hasten(&store->deadlines, &book->deadline,
                     period_end(PERIOD_MONTH, book->first_open));
}

struct usage_book *metering_find_book(const struct store *store, atom queue)
{
    return map_find(&store->metering.books, &queue, sizeof queue);
}

struct usage_book *book_of(struct store *store, atom name)
{
    struct usage_book *book = metering_find_book(store, name);
    if (book)
        return book;

    const struct member_record *queue = record_find(store, KIND_CLUSTER_QUEUE, cluster_key(name));
    book = xcalloc(1, sizeof *book);
    book->queue = atom_ref(name);
    book->cohorts = queue ? cohorts_above(&queue->member) : NULL;
    book->deadline.type = DEADLINE_BOOK;
    list_init(&book->meters);
    map_insert(&store->metering.books, &book->entry, &book->queue, sizeof book->queue);
    return book;
}

int64_t book_read_at(const struct store *store, atom queue)
{
    const struct usage_book *book = metering_find_book(store, queue);

    return book && book->read_at ? book->read_at : period_start(PERIOD_MONTH, store->now);
}

void book_touch(struct store *store, struct usage_book *book)
{
    int64_t delay =
        MAX(WRITE_DELAY, WRITE_DELAY_PER_BOOK * (int64_t)map_count(&store->metering.books));

    if (!book->first_open)
        book->first_open = period_start(PERIOD_MONTH, store->now);
    if (store->metering.is_recorded)
        deadlines_hasten(&store->deadlines, &book->deadline, store->now + delay);
    else
        await_month_end(store, book);
}

static void free_meter(struct store *store, struct meter *meter)
{
    map_remove(&store->metering.meters, &meter->entry);
    list_remove(&meter->book_link);
    list_remove(&meter->changed_link);
    usage_key_unref(meter->key.series);
    vec_free(&meter->line.days);
    free(meter);
}

static void free_book(struct store *store, struct usage_book *book)
{
    LIST_FOR_EACH (meter, &book->meters, struct meter, book_link)
        free_meter(store, meter);
    map_remove(&store->metering.books, &book->entry);
    deadlines_set(&store->deadlines, &book->deadline, NEVER);
    list_remove(&book->due_link);
    atom_unref(book->queue);
    atom_unref(book->cohorts);
    free(book);
}

void metering_stop(struct store *store)
{
    MAP_FOR_EACH (book, &store->metering.books, struct usage_book)
        free_book(store, book);
    vec_free(&store->metering.events);
    store->metering.is_on = false;
    store->metering.budgets_are_stale = true;
    store->ledger.metered = NULL;
}

static void advance(struct meter *meter, int64_t now)
{
    for (int i = 0; meter->key.series.resource && i < USAGE_RATES; i++)
        meter->totals[i] += meter->line.rates[i] * (double)MAX(0, now - meter->line.time) / SECOND;
    usage_line_advance(&meter->line, now);
}

/* A meter that is idle goes only with its month, so that its counters last. */
static void forget_days(struct store *store, struct usage_book *book, int64_t first_open)
{
    bool is_new_month = first_open >= period_end(PERIOD_MONTH, book->first_open);

    book->first_open = first_open;
    LIST_FOR_EACH (meter, &book->meters, struct meter, book_link) {
        advance(meter, store->now);
        usage_line_forget(&meter->line, first_open);
        if (is_new_month && usage_line_is_idle(&meter->line) &&
            !list_is_linked(&meter->changed_link))
            free_meter(store, meter);
    }
}

void usage_book_set_due(struct store *store, const struct usage_book *book, bool is_due)
{
    writable(book)->is_due = is_due;
    if (is_due)
        list_append(&store->metering.due, &writable(book)->due_link);
}

/* A queue that has used nothing this month gets no record. */
static bool is_blank(const struct usage_book *book)
{
    LIST_FOR_EACH (meter, &book->meters, const struct meter, book_link)
        if (!usage_line_is_idle(&meter->line))
            return false;
    return !book->month && !book->superseded && !book->is_due;
}

void book_on_deadline(struct store *store, struct usage_book *book)
{
    if (store->metering.is_recorded && !is_blank(book)) {
        usage_book_set_due(store, book, true);
        return;
    }
    forget_days(store, book, period_start(PERIOD_DAY, store->now));
    if (list_is_empty(&book->meters))
        free_book(store, book);
    else
        await_month_end(store, book);
}

const struct usage_book *metering_take_due(struct store *store)
{
    struct usage_book *book = LIST_FRONT(&store->metering.due, struct usage_book, due_link);

    if (book)
        list_remove(&book->due_link);
    return book;
}

int64_t usage_book_archives_until(const struct usage_book *book, int64_t time)
{
    return MAX(book->first_open,
               MIN(period_start(PERIOD_DAY, time), period_end(PERIOD_MONTH, book->first_open)));
}

/* Once a month is archived, its record stays open until the next has taken over the rates. */
void usage_book_written(struct store *store, const struct usage_book *written, int64_t time)
{
    struct usage_book *book = writable(written);
    int64_t month = period_start(PERIOD_MONTH, book->first_open);

    if (book->month != month)
        book->superseded = book->month;
    book->month = month;
    forget_days(store, book, usage_book_archives_until(book, time));
    if (book->first_open < period_end(PERIOD_MONTH, month))
        await_month_end(store, book);
    else
        usage_book_set_due(store, book, true);
    if (book->superseded) {
        list_append(&store->metering.due, &book->due_link);
    } else if (list_is_empty(&book->meters)) {
        book->superseded = month;
        book->month = 0;
        usage_book_set_due(store, book, true);
    }
}

void usage_book_closed(struct store *store, const struct usage_book *book)
{
    writable(book)->superseded = 0;
    if (!book->month && list_is_empty(&book->meters))
        free_book(store, writable(book));
    else if (book->is_due)
        usage_book_set_due(store, book, true);
}

/* ---- Meters ---- */

struct meter *meter_for(struct store *store, struct usage_book *book, struct usage_key series)
{
    struct meter_key key = {book, series};
    struct meter *meter = map_find(&store->metering.meters, &key, sizeof key);

    if (!meter) {
        meter = xcalloc(1, sizeof *meter);
        meter->key = (struct meter_key){book, usage_key_ref(series)};
        meter->line.time = store->now;
        list_append(&book->meters, &meter->book_link);
        map_insert(&store->metering.meters, &meter->entry, &meter->key, sizeof meter->key);
    }
    return meter;
}

struct meter *meter_in(struct store *store, atom queue, atom namespace, struct flavor_resource fr)
{
    struct usage_book *book = book_of(store, queue);

    return meter_for(store, book,
                     (struct usage_key){book->cohorts, namespace, fr.flavor, fr.resource});
}

void meter_add(struct store *store, struct meter *meter, int64_t from, int64_t to, double held,
               double live)
{
    book_touch(store, meter->key.book);
    advance(meter, store->now);
    usage_line_add(&meter->line, MAX(from, meter->key.book->first_open), MIN(to, store->now),
                   (double[]){held, live});
}

void meters_follow_account(void *store_, const struct account *account)
{
    struct store *store = store_;
    const struct cell *cell = account->key.cell;

    if (!cell->member->is_queue)
        return;

    struct meter *meter = meter_in(store, cell->member->name, account->key.namespace, cell->own.fr);
    meter->next_rates[USAGE_HELD] = amount_in_units(cell->own.fr.resource, account->reserved);
    meter->next_rates[USAGE_LIVE] = amount_in_units(cell->own.fr.resource, account->allocated);
    list_append(&store->metering.changed, &meter->changed_link);
}

/* What was used under the old cohorts stays theirs. */
void meters_follow_tree(struct store *store, const struct member *queue)
{
    struct usage_book *book = metering_find_book(store, queue->name);
    if (!book)
        return;

    atom before = book->cohorts;
    book->cohorts = cohorts_above(queue);
    LIST_FOR_EACH (old, &book->meters, struct meter, book_link) {
        struct usage_key key = old->key.series;

        if (key.cohorts != before || before == book->cohorts)
            continue;
        key.cohorts = book->cohorts;

        struct meter *new = meter_for(store, book, key);
        advance(old, store->now);
        memcpy(new->totals, old->totals, sizeof new->totals);
        memcpy(new->next_rates, old->next_rates, sizeof new->next_rates);
        memset(old->next_rates, 0, sizeof old->next_rates);
        list_append(&store->metering.changed, &old->changed_link);
        list_append(&store->metering.changed, &new->changed_link);
    }
    atom_unref(before);
}

/* ---- Workloads ---- */

static const struct api_condition *newly(const char *type, const struct api_workload *workload,
                                         const struct api_workload *old)
{
    const struct api_condition *condition = conditions_find(&workload->object.conditions, type);

    return condition && condition->status == TRUTH_TRUE &&
                   !(old && conditions_hold(&old->object.conditions, type))
               ? condition
               : NULL;
}

static void note(struct store *store, struct metered_event event)
{
    list_append(&store->metering.changed, &event.meter->changed_link);
    VEC_PUSH(&store->metering.events, event);
}

static void note_count(struct store *store, const struct api_workload *workload,
                       enum metered_event_type type, int64_t since, int64_t time)
{
    struct meter *meter = meter_in(store, workload->annex->admission.cluster_queue,
                                   workload->object.key.namespace, (struct flavor_resource){0});

    note(store, (struct metered_event){type, meter, time, (double)MAX(0, time - since) / SECOND});
}

void meters_count_events(struct store *store, const struct api_workload *workload,
                         const struct api_workload *old)
{
    if (!workload->has_admission)
        return;

    const struct api_condition *admitted = newly("Admitted", workload, old),
                               *evicted = newly("Evicted", workload, old);
    const struct api_condition *requeued = newly("Requeued", workload, NULL),
                               *ran = newly("Admitted", workload, NULL);
    int64_t known = old ? INT64_MIN : book_read_at(store, workload->annex->admission.cluster_queue);

    if (admitted && admitted->since > known && !workload->annex->replaces)
        note_count(store, workload, METERED_ADMISSION,
                   requeued ? requeued->since : workload->object.created, admitted->since);
    if (evicted && evicted->since > known)
        note_count(store, workload, METERED_EVICTION, (ran ? ran : evicted)->since, evicted->since);
}

void meters_follow_workload(struct store *store, const struct workload_record *workload,
                            const struct api_workload *old)
{
    const struct api_workload *spec = workload_spec(workload);

    if (!store->metering.is_on || !spec || !old || old->object.uid != spec->object.uid)
        return;
    meters_count_events(store, spec, old);

    const struct api_condition *finished = newly("Finished", spec, old);
    if (!finished)
        return;
    VEC_FOR_EACH (holding, &workload->core.holdings) {
        const struct cell *cell = holding->account->key.cell;
        struct meter *meter =
            meter_in(store, cell->member->name, spec->object.key.namespace, cell->own.fr);

        note(store, (struct metered_event){
                        METERED_END, meter, MAX(finished->since, workload->core.reserved_at),
                        amount_in_units(cell->own.fr.resource, holding->reserved)});
    }
}

/* ---- Settling ---- */

static void count(struct store *store, const struct metered_event *event, int counted, int summed)
{
    struct meter *meter = event->meter;

    book_touch(store, meter->key.book);

    double *figures = usage_line_day(
        &meter->line, MAX(MIN(event->time, store->now), meter->key.book->first_open));
    figures[counted]++;
    figures[summed] += event->amount;
    meter->totals[counted]++;
    meter->totals[summed] += event->amount;
}

/* Its pods had gone by the start, if it ended while nobody was counting. */
static void take_back(struct store *store, const struct metered_event *end)
{
    struct meter *meter = end->meter;
    double live =
        end->time < store->metering.started_at ? MIN(end->amount, meter->guessed[USAGE_LIVE]) : 0;

    meter->guessed[USAGE_LIVE] -= live;
    meter_add(store, meter, end->time, store->metering.started_at, 0, -live);
    meter_add(store, meter, end->time, store->now, -end->amount, 0);
    budgets_charge(store, meter, MAX(end->time, meter->key.book->first_open), -end->amount, false);
}

void meters_settle(struct store *store)
{
    VEC_FOR_EACH (event, &store->metering.events) {
        if (event->type == METERED_ADMISSION)
            count(store, event, USAGE_ADMISSIONS, USAGE_WAITED);
        else if (event->type == METERED_EVICTION)
            count(store, event, USAGE_EVICTIONS, USAGE_LOST);
        else if (event->time + LATE < store->now)
            take_back(store, event);
    }
    vec_free(&store->metering.events);
    LIST_FOR_EACH (meter, &store->metering.changed, struct meter, changed_link) {
        double *rates = meter->line.rates, *next = meter->next_rates;

        list_remove(&meter->changed_link);
        if (rates[USAGE_HELD] == next[USAGE_HELD] && rates[USAGE_LIVE] == next[USAGE_LIVE] &&
            meter->key.book->first_open)
            continue;
        book_touch(store, meter->key.book);
        advance(meter, store->now);
        budgets_charge(store, meter, store->now, next[USAGE_HELD] - rates[USAGE_HELD], true);
        memcpy(rates, next, sizeof meter->next_rates);
    }
}
