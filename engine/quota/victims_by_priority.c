/* Victims without fair sharing: first those that borrow what the preemptor's side of the tree
 * owns, then other borrowers, then its own queue. */
#include "internal.h"

enum rank { RANK_OWED, RANK_BORROWER, RANK_OWN_QUEUE };

struct candidate {
    struct workload *workload;
    const struct member *common; /* The lowest cohort above both it and the preemptor. */
    enum rank rank;
    enum preemption_cause cause;
    bool only_without_borrowing;
    struct heap_node place;
};

struct survey {
    struct search *search;
    VEC(struct candidate) candidates;
    size_t ranked[RANK_OWN_QUEUE + 1];
    const struct member *common;
    enum rank rank;
};

static bool may_yield_to_a_borrower(const struct search *search, const struct workload *candidate)
{
    const struct queue_policy *policy = &search->queue->spec->policy;

    return policy->borrow && candidate->priority < search->preemptor->priority &&
           (!policy->has_borrow_threshold || candidate->priority <= policy->borrow_threshold);
}

static void survey_queue(struct survey *survey, const struct queue *queue)
{
    LIST_FOR_EACH (workload, &queue->holders, struct workload, link) {
        if (!search_may_evict(survey->search, workload))
            continue;

        struct candidate candidate = {workload, survey->common, survey->rank,
                                      .cause = PREEMPTED_BY_RECLAIM};
        if (survey->rank == RANK_OWN_QUEUE)
            candidate.cause = PREEMPTED_IN_QUEUE;
        else if (survey->rank == RANK_BORROWER && may_yield_to_a_borrower(survey->search, workload))
            candidate.cause = PREEMPTED_WHILE_BORROWING;
        else
            candidate.only_without_borrowing = survey->rank == RANK_BORROWER;
        VEC_PUSH(&survey->candidates, candidate);
        survey->ranked[survey->rank]++;
    }
}

static void survey_borrowers(struct survey *survey, const struct member *cohort,
                             const struct member *except)
{
    LIST_FOR_EACH (child, &cohort->children, struct member, sibling) {
        if (child == except || !child->tallies[TALLY_WORKLOADS_RESERVING] ||
            !search_is_over_quota(survey->search, child))
            continue;
        if (child->queue)
            survey_queue(survey, child->queue);
        else
            survey_borrowers(survey, child, NULL);
    }
}

/* Whether the demands fit in the quota of a subtree that the preemptor is in. */
static bool subtree_owns(const struct search *search, const struct member *top)
{
    VEC_FOR_EACH (demand, search->demands) {
        const struct cell *cell = demand->cell;
        wide amount = demand->amount;

        for (; cell->member != top; cell = cell->parent)
            amount = MAX(0, amount - cell_kept_free(cell));
        if (cell_would_borrow(cell, amount))
            return false;
    }
    return true;
}

static struct candidate *candidate_at(const struct heap_node *place)
{
    return CONTAINER_OF(place, struct candidate, place);
}

static bool yields_before(const struct heap_node *a_, const struct heap_node *b_)
{
    const struct candidate *a = candidate_at(a_), *b = candidate_at(b_);
    return a->rank != b->rank ? a->rank < b->rank : victim_compare(a->workload, b->workload) < 0;
}

static bool has_quota_left(const struct search *search)
{
    VEC_FOR_EACH (demand, search->demands)
        if (demand->contested && demand->cell->usage[VIEW_SOON] >= demand->cell->quota)
            return false;
    return true;
}

/* `may_touch_borrowers` is false for most queues of a full tree, which are spared the walk. */
static void survey_tree(struct survey *survey, bool may_touch_borrowers)
{
    const struct queue *queue = survey->search->queue;

    survey->rank = RANK_BORROWER;
    for (const struct member *side = queue->member; queue->spec->policy.reclaim && side->parent;
         side = side->parent) {
        if (survey->rank == RANK_BORROWER && subtree_owns(survey->search, side))
            survey->rank = RANK_OWED;
        survey->common = side->parent;
        if (survey->rank == RANK_OWED || may_touch_borrowers)
            survey_borrowers(survey, side->parent, side);
    }
    survey->rank = RANK_OWN_QUEUE;
    if (queue->spec->policy.within_queue)
        survey_queue(survey, queue);
}

/* Earlier victims may have brought the candidate's side back within its quota. */
static bool is_still_eligible(const struct search *search, const struct candidate *candidate)
{
    if (candidate->rank == RANK_OWN_QUEUE)
        return true;
    for (const struct member *at = candidate->workload->queue->member; at != candidate->common;
         at = at->parent)
        if (!search_is_over_quota(search, at))
            return false;
    return true;
}

/* A heap, since the first few of many candidates are usually enough. */
static bool take_until_it_fits(const struct survey *survey, bool may_borrow)
{
    struct heap order = {.before = yields_before};
    bool fits = false;

    survey->search->effort->work += WORK_OF_A_SORT * (size_t)survey->candidates.count;
    VEC_RESERVE(&order.nodes, survey->candidates.count);
    VEC_FOR_EACH (candidate, &survey->candidates)
        if (!may_borrow || !candidate->only_without_borrowing)
            heap_put(&order, &candidate->place);
    while (!fits && heap_top(&order)) {
        struct candidate *candidate = candidate_at(heap_top(&order));

        heap_remove(&order, &candidate->place);
        if (is_still_eligible(survey->search, candidate)) {
            search_take(survey->search, candidate->workload, candidate->cause);
            fits = search_fits(survey->search, may_borrow);
        }
    }
    heap_clear(&order);
    if (!fits)
        search_give_back_all(survey->search);
    return fits;
}

bool search_by_priority(struct search *search, bool *may_borrow)
{
    struct survey survey = {.search = search};
    bool borrows_by_force = search->queue->spec->policy.borrow != PREEMPT_NEVER;
    bool may_touch_borrowers = borrows_by_force || has_quota_left(search);

    survey_tree(&survey, may_touch_borrowers);

    /* Staying within its quota is worth a try only if that opens up more victims. */
    bool has_outsiders = survey.ranked[RANK_OWED] || survey.ranked[RANK_BORROWER];
    bool try_both = has_outsiders && may_touch_borrowers;
    *may_borrow = !try_both || borrows_by_force || survey.ranked[RANK_OWED];

    bool fits = take_until_it_fits(&survey, *may_borrow);
    if (!fits && try_both) {
        *may_borrow = !*may_borrow;
        fits = take_until_it_fits(&survey, *may_borrow);
    }
    vec_free(&survey.candidates);
    return fits;
}
