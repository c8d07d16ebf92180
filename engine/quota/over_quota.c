/* Mends a limit that is broken, as when quota was lowered: takes Workloads in preemption's order,
 * and then gives back those that were not needed. */
#include "internal.h"

struct repair {
    const struct member *member;
    int64_t since, now;
    int64_t retry_at;
    bool awaits_protected; /* Some that may be evicted have not had their minimum run time. */
    victim_vec candidates;
};

/* By how much a cell breaks its limit. */
static wide excess_in(const struct cell *cell)
{
    wide beyond = cell->parent ? cell->own.borrowing_limit : 0;

    return beyond == NO_LIMIT ? 0 : MAX(0, cell->usage[VIEW_SOON] - cell->quota - beyond);
}

static wide total_excess(const struct member *member)
{
    wide sum = 0;

    VEC_FOR_EACH (cell, &member->cells)
        sum += excess_in(*cell);
    return sum;
}

/* Whether it holds something that is over its own quota all the way up to the broken limit. */
static bool is_to_blame(const struct workload *holder, const struct member *member)
{
    VEC_FOR_EACH (holding, &holder->holdings) {
        const struct cell *cell = holding->account->key.cell;

        while (cell->member != member && cell_would_borrow(cell, 0))
            cell = cell->parent;
        if (cell->member == member && excess_in(cell) && holding_staying(holding))
            return true;
    }
    return false;
}

static void survey_queue(struct repair *repair, const struct queue *queue)
{
    int64_t due = repair->since + queue->time.evict_after;

    if (due > repair->now) {
        repair->retry_at = MIN(repair->retry_at, due);
        return;
    }
    LIST_FOR_EACH (holder, &queue->holders, struct workload, link) {
        if (holder->evicted || !is_to_blame(holder, repair->member))
            continue;
        if (workload_protected_until(holder) <= repair->now) {
            VEC_PUSH(&repair->candidates, (struct victim){holder, EVICTED_OVER_QUOTA});
        } else {
            repair->retry_at = MIN(repair->retry_at, workload_protected_until(holder));
            repair->awaits_protected = true;
        }
    }
}

static int in_order_of_yielding(const void *a, const void *b)
{
    return victim_compare(((const struct victim *)a)->workload,
                          ((const struct victim *)b)->workload);
}

/* The ledger is left as it was. */
static victim_vec choose(struct repair *repair)
{
    victim_vec victims = {0};

    VEC_SORT(&repair->candidates, in_order_of_yielding);
    VEC_FOR_EACH (candidate, &repair->candidates) {
        if (is_to_blame(candidate->workload, repair->member)) {
            trial_add_workload(candidate->workload, -1);
            VEC_PUSH(&victims, *candidate);
        }
    }

    wide left = total_excess(repair->member);
    for (size_t i = victims.count; i-- > 0;) {
        trial_add_workload(victims.items[i].workload, 1);
        if (total_excess(repair->member) == left)
            VEC_REMOVE(&victims, i);
        else
            trial_add_workload(victims.items[i].workload, -1);
    }
    VEC_FOR_EACH (victim, &victims)
        trial_add_workload(victim->workload, 1);

    /* One that is yet to come of age might mend it alone. */
    if (left && repair->awaits_protected)
        vec_free(&victims);
    return victims;
}

int64_t scheduler_mend(struct scheduler *scheduler, struct member *member, int64_t since,
                       size_t *evicted)
{
    struct repair repair = {member, since, scheduler->now, .retry_at = NEVER};

    if (!total_excess(member))
        return NEVER;
    SUBTREE_FOR_EACH (below, member)
        if (below->queue && below->queue->time.evict_after != NOT_SET &&
            !list_is_empty(&below->queue->holders))
            survey_queue(&repair, below->queue);

    victim_vec victims = choose(&repair);
    VEC_FOR_EACH (victim, &victims)
        scheduler->hooks->evict(scheduler->context, victim, NULL);
    scheduler->work += WORK_OF_A_RATING * (size_t)repair.candidates.count;
    *evicted += victims.count;
    vec_free(&victims);
    vec_free(&repair.candidates);
    return total_excess(member) ? repair.retry_at : NEVER;
}
