/* What the two ways of choosing victims share: take them in order until the preemptor fits, then
 * give back, in reverse, those that it does not need. */
#include "internal.h"

bool search_fits(const struct search *search, bool may_borrow)
{
    VEC_FOR_EACH (demand, search->demands) {
        if (!may_borrow && cell_would_borrow(demand->cell, demand->amount))
            return false;
        if (demand->amount > cell_room(demand->cell, VIEW_SOON))
            return false;
    }
    return true;
}

void search_take(struct search *search, struct workload *workload, enum preemption_cause cause)
{
    trial_add_workload(workload, -1);
    VEC_PUSH(&search->victims, (struct victim){workload, cause});
}

void search_give_back_all(struct search *search)
{
    VEC_FOR_EACH (victim, &search->victims)
        trial_add_workload(victim->workload, 1);
    vec_free(&search->victims);
}

static bool holds_contested(const struct search *search, const struct workload *workload)
{
    VEC_FOR_EACH (demand, search->demands)
        VEC_FOR_EACH (holding, &workload->holdings)
            if (demand->contested &&
                slot_equal(holding->account->key.cell->own.slot, demand->cell->own.slot))
                return true;
    return false;
}

static bool policy_allows(enum preemption_policy policy, const struct workload *preemptor,
                          const struct workload *candidate)
{
    if (policy == PREEMPT_NEVER || policy == PREEMPT_ANY)
        return policy == PREEMPT_ANY;
    if (candidate->priority != preemptor->priority)
        return candidate->priority < preemptor->priority;
    return policy == PREEMPT_LOWER_OR_NEWER_EQUAL_PRIORITY &&
           preemptor->queued_at < candidate->queued_at;
}

bool search_may_evict(const struct search *search, const struct workload *candidate)
{
    const struct queue_policy *policy = &search->queue->spec->policy;

    return !candidate->evicted && holds_contested(search, candidate) &&
           policy_allows(candidate->queue == search->queue ? policy->within_queue : policy->reclaim,
                         search->preemptor, candidate);
}

bool search_is_over_quota(const struct search *search, const struct member *member)
{
    VEC_FOR_EACH (demand, search->demands) {
        const struct cell *cell =
            demand->contested ? member_cell(member, demand->cell->own.slot) : NULL;
        if (cell && cell_would_borrow(cell, 0))
            return true;
    }
    return false;
}

/* The lowest priority goes first, and then the one that has run for the shortest time. */
int victim_compare(const struct workload *a, const struct workload *b)
{
    if (a->priority != b->priority)
        return COMPARE(a->priority, b->priority);
    if (a->reserved_at != b->reserved_at)
        return COMPARE(b->reserved_at, a->reserved_at);
    return key_compare(*b->key, *a->key);
}

static void give_back_needless(struct search *search, bool may_borrow)
{
    for (size_t i = search->victims.count - 1; i-- > 0;) {
        const struct workload *workload = search->victims.items[i].workload;

        trial_add_workload(workload, 1);
        if (search_fits(search, may_borrow))
            VEC_REMOVE(&search->victims, i);
        else
            trial_add_workload(workload, -1);
    }
}

victim_vec find_victims(const struct scheduler *scheduler, const struct workload *preemptor,
                        const demand_vec *demands)
{
    struct search search = {preemptor, preemptor->queue, demands, {0}};
    const struct queue_policy *policy = &preemptor->queue->spec->policy;
    bool may_borrow = true;

    if ((!policy->within_queue && !policy->reclaim) || chain_is_spent(scheduler, preemptor))
        return search.victims;
    if (!(scheduler->fair_sharing ? search_by_share(&search)
                                  : search_by_priority(&search, &may_borrow))) {
        search_give_back_all(&search);
        return search.victims;
    }
    give_back_needless(&search, may_borrow);
    VEC_FOR_EACH (victim, &search.victims)
        trial_add_workload(victim->workload, 1);
    return search.victims;
}
