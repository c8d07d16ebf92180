/* Victims under fair sharing: always from the queue that is reached by following the largest
 * share down from the root. The preemptor's demands count as in use throughout. */
#include "internal.h"

typedef VEC(struct workload *) workload_vec;

/* A copy of the part of the tree that has candidates, or leads to the preemptor. */
struct branch {
    const struct member *member;
    VEC(struct branch) children;
    workload_vec candidates; /* Of a queue; the first victim is last. */
    struct workload *spared; /* The first that the first strategy passed over. */
    bool leads_to_preemptor;

    struct heap order;     /* The children that may yield, with the largest share first. */
    struct branch *chosen; /* The child that was last taken from, whose place there is stale. */
    struct heap_node place;
    struct share share;
};

static int last_victim_first(const void *a, const void *b)
{
    return victim_compare(*(struct workload *const *)b, *(struct workload *const *)a);
}

static bool is_above(const struct member *ancestor, const struct member *member)
{
    while (member && member != ancestor)
        member = member->parent;
    return member != NULL;
}

static void collect(const struct search *search, struct branch *branch)
{
    const struct queue *queue = branch->member->queue;

    if (queue == search->queue || (queue && search->queue->spec->policy.reclaim &&
                                   search_is_over_quota(search, queue->member))) {
        LIST_FOR_EACH (workload, &queue->holders, struct workload, link)
            if (search_may_evict(search, workload))
                VEC_PUSH(&branch->candidates, workload);
        LIST_FOR_EACH (workload, &queue->singled_out, struct workload, link)
            if (search_may_take_claim(search, workload))
                VEC_PUSH(&branch->candidates, workload);
        VEC_SORT(&branch->candidates, last_victim_first);
        search->effort->work += WORK_OF_A_SORT * (size_t)branch->candidates.count;
    }
    LIST_FOR_EACH (member, &branch->member->children, struct member, sibling) {
        struct branch child = {member,
                               .leads_to_preemptor = branch->leads_to_preemptor &&
                                                     is_above(member, search->queue->member)};

        search->effort->work++;
        /* Nothing is ever taken from a side that stays within its quota. */
        if (child.leads_to_preemptor || member_borrows(member))
            collect(search, &child);
        if (child.candidates.count || child.children.count)
            VEC_PUSH(&branch->children, child);
    }
}

static void free_branch(struct branch *branch)
{
    heap_clear(&branch->order);
    VEC_FOR_EACH (child, &branch->children)
        free_branch(child);
    vec_free(&branch->children);
    vec_free(&branch->candidates);
}

static struct workload *first_candidate(const struct branch *queue)
{
    return queue->candidates.items[queue->candidates.count - 1];
}

static struct workload *pop_candidate(struct branch *queue)
{
    return queue->candidates.items[--queue->candidates.count];
}

/* Of two siblings with equal shares: cohorts, then other queues, then the preemptor's. */
static bool wins_tie(const struct branch *a, const struct branch *b)
{
    if (a->member->is_queue != b->member->is_queue)
        return b->member->is_queue;
    if (a->leads_to_preemptor != b->leads_to_preemptor)
        return b->leads_to_preemptor;
    if (a->member->is_queue)
        return victim_compare(first_candidate(a), first_candidate(b)) < 0;
    return member_compare(a->member, b->member) < 0;
}

static struct branch *branch_at(const struct heap_node *place)
{
    return CONTAINER_OF(place, struct branch, place);
}

static bool yields_before(const struct heap_node *a_, const struct heap_node *b_)
{
    const struct branch *a = branch_at(a_), *b = branch_at(b_);
    int order = share_compare(a->share, b->share);

    return order ? order > 0 : wins_tie(a, b);
}

/* A share does not depend on what the siblings use, so no other child moves. */
static void rank_child(const struct search *search, struct branch *parent, struct branch *child)
{
    search->effort->work += WORK_OF_A_SHARE + WORK_OF_A_SORT;
    child->share = member_share(child->member, VIEW_SOON);
    if ((child->share.borrowing || child->leads_to_preemptor) &&
        (child->candidates.count || !child->member->is_queue))
        heap_put(&parent->order, &child->place);
    else
        heap_remove(&parent->order, &child->place);
}

static void rank_all(const struct search *search, struct branch *branch)
{
    heap_clear(&branch->order);
    branch->order.before = yields_before;
    branch->chosen = NULL;
    VEC_FOR_EACH (child, &branch->children) {
        rank_all(search, child);
        rank_child(search, branch, child);
    }
}

/* The queue to take from next, or NULL. */
static struct branch *next_queue(const struct search *search, struct branch *branch)
{
    if (branch->member->is_queue)
        return branch->candidates.count ? branch : NULL;
    if (branch->chosen)
        rank_child(search, branch, branch->chosen);
    for (struct heap_node *top; (top = heap_top(&branch->order));) {
        struct branch *queue = next_queue(search, branch_at(top));

        if (queue) {
            branch->chosen = branch_at(top);
            return queue;
        }
        heap_remove(&branch->order, top);
    }
    branch->chosen = NULL;
    return NULL;
}

/* The share of the highest member above `member` that is not also above `other`. */
static struct share share_against(const struct member *member, const struct member *other)
{
    for (; member->parent; member = member->parent)
        for (const struct member *above = other; above; above = above->parent)
            if (above == member->parent)
                return member_share(member, VIEW_SOON);
    return (struct share){0};
}

static bool take_and_check(struct search *search, struct workload *workload,
                           enum preemption_cause cause)
{
    search_take(search, workload, cause);
    trial_add_demands(search->demands, -1);
    bool fits = search_fits(search, true);
    trial_add_demands(search->demands, 1);
    return fits;
}

/* The queue's first candidate whose side would still have at least the preemptor's share. */
static struct workload *pop_if_no_worse_off(const struct search *search, struct branch *queue)
{
    struct share ours = share_against(search->queue->member, queue->member);
    struct share before = share_against(queue->member, search->queue->member);

    while (queue->candidates.count) {
        struct workload *candidate = pop_candidate(queue);

        search->effort->work += WORK_OF_A_SHARE;
        trial_add_workload(candidate, -1);
        struct share theirs = share_against(queue->member, search->queue->member);
        trial_add_workload(candidate, 1);
        if (share_compare(ours, theirs) <= 0)
            return candidate;
        if (!queue->spared)
            queue->spared = candidate;

        /* A side with less than the preemptor's share would have less still without any other. */
        if (share_compare(ours, before) > 0)
            queue->candidates.count = 0;
    }
    return NULL;
}

/* Its first, if its side has more than the preemptor's share as things are. */
static struct workload *pop_if_better_off(const struct search *search, struct branch *queue)
{
    struct share ours = share_against(search->queue->member, queue->member);
    struct share theirs = share_against(queue->member, search->queue->member);
    struct workload *candidate = pop_candidate(queue);

    return share_compare(ours, theirs) < 0 ? candidate : NULL;
}

static bool take_by_first_strategy(struct search *search, struct branch *root,
                                   struct workload *(*pop_fairly)(const struct search *search,
                                                                  struct branch *queue))
{
    bool within_quota = !search_is_over_quota(search, search->queue->member);

    rank_all(search, root);
    for (struct branch *queue; (queue = next_queue(search, root));) {
        enum preemption_cause cause =
            within_quota ? PREEMPTED_BY_RECLAIM : PREEMPTED_FOR_FAIR_SHARE;

        if (queue->leads_to_preemptor)
            cause = PREEMPTED_IN_QUEUE;
        struct workload *victim =
            cause == PREEMPTED_FOR_FAIR_SHARE ? pop_fairly(search, queue) : pop_candidate(queue);

        if (victim && take_and_check(search, victim, cause))
            return true;
    }
    return false;
}

/* Each queue gets one more chance, with the first candidate that was spared. */
static void recall_spared(struct branch *branch)
{
    branch->candidates.count = 0;
    if (branch->spared)
        VEC_PUSH(&branch->candidates, branch->spared);
    VEC_FOR_EACH (child, &branch->children)
        recall_spared(child);
}

static bool take_those_spared(struct search *search, struct branch *root)
{
    recall_spared(root);
    rank_all(search, root);
    for (struct branch *queue; (queue = next_queue(search, root));) {
        struct workload *victim = pop_if_better_off(search, queue);

        if (victim && take_and_check(search, victim, PREEMPTED_FOR_FAIR_SHARE))
            return true;
    }
    return false;
}

bool search_by_share(struct search *search)
{
    struct branch root = {member_root(search->queue->member), .leads_to_preemptor = true};
    enum share_strategy strategy = search->effort->scheduler->share_strategy;

    collect(search, &root);
    trial_add_demands(search->demands, 1);
    bool fits = take_by_first_strategy(search, &root,
                                       strategy == BY_INITIAL_SHARE ? pop_if_better_off
                                                                    : pop_if_no_worse_off) ||
                (strategy == BY_FINAL_THEN_INITIAL_SHARE && take_those_spared(search, &root));
    trial_add_demands(search->demands, -1);
    free_branch(&root);
    return fits;
}
