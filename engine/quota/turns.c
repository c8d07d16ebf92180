/* Whose turn is next in a pass: a heap of lanes by priority, or by share a knockout up the tree,
 * in which the child that would end up with the smallest share sends its winner up. */
#include "pass.h"

/* How a member would stand if the winner below it had its way. */
struct contest {
    struct member *member;
    struct heap children;   /* Those that have a winner. */
    struct heap_node place; /* Among its parent's. */
    struct lane *winner;
    struct share share;
    bool borrows_for_it;
};

static struct lane *lane_at(const struct heap_node *place)
{
    return CONTAINER_OF(place, struct lane, place);
}

static bool goes_before(const struct heap_node *a_, const struct heap_node *b_)
{
    const struct lane *a = lane_at(a_), *b = lane_at(b_);

    if (a->proposal.borrowing != b->proposal.borrowing)
        return a->proposal.borrowing < b->proposal.borrowing;
    return workload_before(a->candidate, b->candidate);
}

static struct contest *contest_at(const struct heap_node *place)
{
    return CONTAINER_OF(place, struct contest, place);
}

static bool stands_before(const struct heap_node *a_, const struct heap_node *b_)
{
    const struct contest *a = contest_at(a_), *b = contest_at(b_);

    if (a->borrows_for_it != b->borrows_for_it)
        return b->borrows_for_it;

    int order = share_compare(a->share, b->share);
    return order ? order < 0 : workload_before(a->winner->candidate, b->winner->candidate);
}

/* Parents are made before their children. */
static void open_contest(struct turns *turns, struct member *member)
{
    if (!member || member->contest)
        return;
    open_contest(turns, member->parent);
    member->contest = xcalloc(1, sizeof *member->contest);
    member->contest->member = member;
    member->contest->children.before = stands_before;
    VEC_PUSH(&turns->contests, member->contest);
}

static void weigh(struct contest *contest)
{
    const demand_vec *demands = &contest->winner->demands;

    trial_add_demands(demands, 1);
    contest->share = member_share(contest->member, VIEW_SOON);
    contest->borrows_for_it = false;
    VEC_FOR_EACH (demand, demands)
        contest->borrows_for_it |=
            cell_would_borrow(member_cell(contest->member, demand->cell->own.fr), 0);
    trial_add_demands(demands, -1);
}

static void hold_contest(struct turns *turns, struct contest *contest)
{
    const struct member *member = contest->member;
    const struct heap_node *top = heap_top(&contest->children);

    if (member->queue)
        contest->winner = member->queue->lane->candidate ? member->queue->lane : NULL;
    else
        contest->winner = top ? contest_at(top)->winner : NULL;

    if (member->parent && contest->winner) {
        *turns->work += WORK_OF_A_RATING;
        weigh(contest);
        heap_put(&member->parent->contest->children, &contest->place);
    } else if (member->parent) {
        heap_remove(&member->parent->contest->children, &contest->place);
    }
}

void turns_init(struct turns *turns, bool by_share, size_t *work)
{
    *turns = (struct turns){.by_share = by_share, .lanes.before = goes_before, .work = work};
}

void turns_update(struct turns *turns, struct lane *lane)
{
    if (!turns->by_share) {
        if (lane->candidate)
            heap_put(&turns->lanes, &lane->place);
        else
            heap_remove(&turns->lanes, &lane->place);
        return;
    }
    if (lane->candidate)
        open_contest(turns, lane->queue->member);
    if (lane->queue->member->contest && !turns->outdated)
        for (const struct member *member = lane->queue->member; member; member = member->parent)
            hold_contest(turns, member->contest);
}

void turns_outdate(struct turns *turns)
{
    turns->outdated = true;
}

struct lane *turns_next(struct turns *turns)
{
    if (!turns->by_share)
        return heap_top(&turns->lanes) ? lane_at(heap_top(&turns->lanes)) : NULL;

    if (turns->outdated) {
        VEC_FOR_EACH (contest, &turns->contests)
            heap_clear(&(*contest)->children);
        for (size_t i = turns->contests.count; i-- > 0;)
            hold_contest(turns, turns->contests.items[i]);
        turns->outdated = false;
    }
    return turns->contests.count ? turns->contests.items[0]->winner : NULL;
}

void turns_destroy(struct turns *turns)
{
    heap_clear(&turns->lanes);
    VEC_FOR_EACH (contest, &turns->contests) {
        heap_clear(&(*contest)->children);
        (*contest)->member->contest = NULL;
        free(*contest);
    }
    vec_free(&turns->contests);
}
