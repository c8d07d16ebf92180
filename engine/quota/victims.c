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
        if (promise_excess(search->effort, search->preemptor, demand->cell, demand->amount,
                           &search->victims) > 0)
            return false;
    }
    return !search->gang ||
           gang_fits(search->effort->scheduler->forest, search->gang, ROOM_SOON, NULL);
}

static void trial_add_victim(const struct search *search, const struct workload *workload, int sign)
{
    trial_add_workload(workload, sign);
    if (search->gang)
        trial_add_places(search->effort, workload, sign);
}

void search_take(struct search *search, struct workload *workload, enum preemption_cause cause)
{
    search->effort->work += WORK_OF_A_RATING;
    trial_add_victim(search, workload, -1);
    VEC_PUSH(&search->victims, (struct victim){workload, cause});
}

void search_give_back_all(struct search *search)
{
    VEC_FOR_EACH (victim, &search->victims)
        trial_add_victim(search, victim->workload, 1);
    vec_free(&search->victims);
}

static bool is_contested(const struct search *search, const struct cell *cell)
{
    VEC_FOR_EACH (demand, search->demands)
        if (demand->contested && flavor_resource_equal(cell->own.fr, demand->cell->own.fr))
            return true;
    return false;
}

static bool holds_contested(const struct search *search, const struct workload *workload)
{
    VEC_FOR_EACH (holding, &workload->holdings)
        if (is_contested(search, holding->account->key.cell))
            return true;
    return false;
}

bool policy_allows(enum preemption_policy policy, const struct workload *preemptor,
                   const struct workload *candidate)
{
    if (policy == PREEMPT_NEVER || policy == PREEMPT_ANY)
        return policy == PREEMPT_ANY;
    if (candidate->priority != preemptor->priority)
        return candidate->priority < preemptor->priority;
    return policy == PREEMPT_LOWER_OR_NEWER_EQUAL_PRIORITY &&
           preemptor->queued_at < candidate->queued_at;
}

static bool is_protected(struct effort *effort, const struct workload *holder)
{
    bool is_young = workload_protected_until(holder) > MAX(effort->as_of, effort->scheduler->now);

    effort->met_protection |= is_young;
    return is_young;
}

bool search_may_evict(const struct search *search, const struct workload *candidate)
{
    const struct queue_policy *policy = &search->queue->spec->policy;

    search->effort->work++;
    return !candidate->evicted && candidate != search->preemptor->shape->base &&
           holds_contested(search, candidate) &&
           policy_allows(candidate->queue == search->queue ? policy->within_queue : policy->reclaim,
                         search->preemptor, candidate) &&
           !is_protected(search->effort, candidate);
}

/* One that is in a chain may not, so a victim never takes its preemptor's room. */
bool may_take_claims(const struct scheduler *scheduler, const struct workload *preemptor)
{
    return scheduler->fair_sharing && preemptor->queue->spec->policy.reclaim && !preemptor->chain;
}

bool search_may_take_claim(const struct search *search, const struct workload *claimant)
{
    if (!claimant->aside->claim_order || claimant->queue == search->queue ||
        !may_take_claims(search->effort->scheduler, search->preemptor))
        return false;
    VEC_FOR_EACH (demand, &claimant->aside->claim)
        if (is_contested(search, demand->cell))
            return true;
    return false;
}

bool search_is_over_quota(const struct search *search, const struct member *member)
{
    search->effort->work++;
    VEC_FOR_EACH (demand, search->demands) {
        const struct cell *cell =
            demand->contested ? member_cell(member, demand->cell->own.fr) : NULL;
        if (cell && cell_would_borrow(cell, 0))
            return true;
    }
    return false;
}

static uint64_t claim_order(const struct workload *workload)
{
    return workload->aside ? workload->aside->claim_order : 0;
}

/* Claims go first, since no work is lost with them. Then the tenant that has used the most, the
 * lowest priority, and the one that has run for the shortest time. */
int victim_compare(const struct workload *a, const struct workload *b)
{
    if (a->aside || b->aside)
        return COMPARE(claim_order(b), claim_order(a));
    if (usage_compare(a, b))
        return usage_compare(b, a);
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

        trial_add_victim(search, workload, 1);
        if (search_fits(search, may_borrow))
            VEC_REMOVE(&search->victims, i);
        else
            trial_add_victim(search, workload, -1);
    }
}

static bool is_worth_searching(const struct search *search)
{
    const struct queue_policy *policy = &search->queue->spec->policy;
    struct effort *effort = search->effort;

    if ((!policy->within_queue && !policy->reclaim) || effort->depth != DEPTH_FULL ||
        chain_is_spent(effort->scheduler, search->preemptor))
        return false;
    /* Rankings pay off only over many tries. */
    if (effort->in_pass)
        VEC_FOR_EACH (demand, search->demands)
            if (demand->amount > cell_reach(effort, search->preemptor, demand->cell))
                return false;
    return true;
}

victim_vec find_victims(struct effort *effort, const struct workload *preemptor,
                        const demand_vec *demands, gang_vec *gang)
{
    const struct scheduler *scheduler = effort->scheduler;
    struct search search = {effort, preemptor, preemptor->queue, demands, .gang = gang};
    bool may_borrow = true;

    if (!is_worth_searching(&search))
        return search.victims;
    if (!(scheduler->fair_sharing ? search_by_share(&search)
                                  : search_by_priority(&search, &may_borrow))) {
        search_give_back_all(&search);
        return search.victims;
    }
    give_back_needless(&search, may_borrow);
    if (gang)
        gang_place(scheduler->forest, gang, ROOM_SOON, NULL);
    VEC_FOR_EACH (victim, &search.victims)
        trial_add_victim(&search, victim->workload, 1);
    return search.victims;
}
