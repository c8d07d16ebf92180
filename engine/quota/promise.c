/* What the promises leave for a Workload that would still be running when they fall due.
 *
 * In its own queue, that is what the first Workload leaves over. If it borrows, it must also leave
 * what is owed to the first Workloads of other queues, unless it has a higher priority. */
#include "outlook.h"

#define BOUNDLESS ((wide)AMOUNT_MAX << 16)

static bool is_behind(const struct workload *workload)
{
    const struct workload *first =
        queue_backfills(workload->queue) ? queue_first(workload->queue) : NULL;

    return first && first != workload;
}

static const struct stake *stake_in(const struct promise *promise, const struct cell *cell)
{
    if (promise)
        VEC_FOR_EACH (stake, &promise->stakes)
            if (stake->cell == cell)
                return stake;
    return NULL;
}

/* What victims hold in a cell, and would have held beyond a time. */
static wide held_beyond(const victim_vec *victims, const struct cell *cell, int64_t time,
                        int64_t now)
{
    wide sum = 0;

    if (victims)
        VEC_FOR_EACH (victim, victims)
            VEC_FOR_EACH (holding, &victim->workload->holdings)
                if (holding->account->key.cell == cell &&
                    workload_ends_at(victim->workload, now) > time)
                    sum += holding_staying(holding);
    return sum;
}

/* ---- Against borrowers ---- */

static bool is_owed_anything(const struct promise *promise)
{
    VEC_FOR_EACH (stake, &promise->stakes)
        if (stake->owed)
            return true;
    return false;
}

static void note_peaks(struct effort *effort, const struct promise *promise, int64_t priority)
{
    VEC_FOR_EACH (stake, &promise->stakes) {
        for (struct cell *cell = stake->owed ? stake->cell : NULL; cell; cell = cell->parent) {
            struct memo *memo = memo_of(effort, cell);
            const struct peak *last =
                memo->peaks.count ? &memo->peaks.items[memo->peaks.count - 1] : NULL;

            if (!last || last->priority != priority || last->usage < cell->usage[VIEW_SOON])
                VEC_PUSH(&memo->peaks,
                         (struct peak){priority, promise->time, cell->usage[VIEW_SOON]});
        }
    }
}

/* Goes through time again, with the promises of that priority and above. */
static void find_peaks(struct effort *effort, struct outlook *outlook, int64_t priority)
{
    size_t ended = 0;

    VEC_FOR_EACH (known, &outlook->priorities)
        if (*known == priority)
            return;
    VEC_PUSH(&outlook->priorities, priority);
    VEC_FOR_EACH (promise, &outlook->promises) {
        if ((*promise)->booking.workload->priority < priority)
            continue;
        while (ended < (*promise)->booking.gone.count)
            trial_add_workload(outlook->endings.items[ended++].workload, -1);
        promise_book(*promise, 1);
        note_peaks(effort, *promise, priority);
    }
    effort->work += ended + outlook->promises.count;
    VEC_FOR_EACH (promise, &outlook->promises)
        if ((*promise)->booking.workload->priority >= priority)
            promise_book(*promise, -1);
    while (ended)
        trial_add_workload(outlook->endings.items[--ended].workload, 1);
}

/* cell_room(), with each usage at its peak before `end`. What a subtree owns is always its own. */
static wide room_until(const struct cell *cell, int64_t priority, int64_t end)
{
    const struct peak *highest = NULL;

    if (cell->memo)
        VEC_FOR_EACH (peak, &cell->memo->peaks)
            if (peak->priority == priority && peak->time < end)
                highest = peak;
    if (!cell->parent)
        return highest ? cell->quota - highest->usage : BOUNDLESS;

    wide usage = MAX(cell->usage[VIEW_SOON], highest ? highest->usage : 0), kept = cell_kept(cell);
    wide from_parent = room_until(cell->parent, priority, end);

    if (highest && cell->own.borrowing_limit != NO_LIMIT)
        from_parent = MIN(from_parent, cell->quota - MAX(usage, kept) + cell->own.borrowing_limit);
    return MAX(cell->quota - usage, MAX(0, kept - usage) + from_parent);
}

static wide excess_of_borrower(struct effort *effort, const struct workload *workload,
                               struct cell *cell, wide amount, const victim_vec *victims)
{
    struct outlook *outlook = outlook_of(effort);
    int64_t now = effort->scheduler->now, end = workload_ends_at(workload, now);
    int64_t lowest = INT64_MAX, last = 0;

    effort->work += outlook->promises.count / 8;
    VEC_FOR_EACH (promise, &outlook->promises) {
        int64_t priority = (*promise)->booking.workload->priority;

        if ((*promise)->time < end && priority >= workload->priority &&
            is_owed_anything(*promise)) {
            lowest = MIN(lowest, priority);
            last = (*promise)->time;
        }
    }
    if (lowest == INT64_MAX || held_beyond(victims, cell, last, now) >= amount)
        return 0;
    find_peaks(effort, outlook, lowest);
    return amount - room_until(cell, lowest, end);
}

wide promise_excess(struct effort *effort, const struct workload *workload, struct cell *cell,
                    wide amount, const victim_vec *victims)
{
    if (!effort->backfilling.count)
        return 0;

    int64_t now = effort->scheduler->now;
    bool borrows = cell->parent && cell_would_borrow(cell, amount), behind = is_behind(workload);
    if (!borrows && !behind)
        return 0;

    outlook_of(effort);

    const struct promise *own = workload->queue->promise;
    const struct stake *stake = stake_in(own, cell);
    wide excess = 0;

    if (stake && behind && workload_ends_at(workload, now) > own->time)
        excess = amount - stake->leftover - held_beyond(victims, cell, own->time, now);
    /* A first Workload that is owed quota can get in only by preempting, which comes first. */
    if (excess > 0 || !borrows || (stake && !behind && stake->owed))
        return excess;
    return excess_of_borrower(effort, workload, cell, amount, victims);
}

/* ---- Nodes ---- */

/* NULL if no promise can bear on its nodes. */
static const struct outlook *outlook_for(struct effort *effort, const struct workload *workload,
                                         bool borrows)
{
    return effort->backfilling.count && (borrows || is_behind(workload)) ? outlook_of(effort)
                                                                         : NULL;
}

static bool binds(const struct promise *promise, const struct workload *workload, bool borrows,
                  int64_t now)
{
    const struct workload *first = promise->booking.workload;

    if (first == workload || !promise->booking.proposal.counts.count ||
        workload_ends_at(workload, now) <= promise->time)
        return false;
    return first->queue == workload->queue ||
           (borrows && promise->is_owed_all && first->priority >= workload->priority);
}

void promises_book_places(struct effort *effort, const struct workload *workload, bool borrows,
                          int sign)
{
    const struct outlook *outlook =
        workload->queue->topology_use ? outlook_for(effort, workload, borrows) : NULL;

    if (!outlook || !outlook->has_places)
        return;
    VEC_FOR_EACH (promise, &outlook->promises) {
        const gang_vec *gang = &(*promise)->booking.proposal.gang;

        if (gang->count && binds(*promise, workload, borrows, effort->scheduler->now)) {
            gang_book(effort->scheduler->forest, gang, IN_SOON, sign);
            effort->met_promise = true;
        }
    }
}

bool promises_need_nodes(struct effort *effort, const struct workload *workload,
                         const struct proposal *proposal)
{
    const struct scheduler *scheduler = effort->scheduler;
    const struct outlook *outlook = outlook_for(effort, workload, proposal->borrowing > 0);

    if (!outlook || !outlook->has_node_fit)
        return false;
    VEC_FOR_EACH (promise, &outlook->promises) {
        const struct booking *booking = &(*promise)->booking;

        if (booking->workload->queue->spec->policy.requires_node_fit &&
            booking->proposal.gang.count < booking->proposal.counts.count &&
            binds(*promise, workload, proposal->borrowing > 0, scheduler->now) &&
            scheduler->hooks->takes_nodes(scheduler->context, workload, proposal, booking,
                                          &effort->work)) {
            effort->met_promise = true;
            return true;
        }
    }
    return false;
}
