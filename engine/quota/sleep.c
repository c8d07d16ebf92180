/* Which queues a pass may leave out, so that it need not cost more in a larger tree.
 *
 * A tree is settled once a pass has found nothing to do, and left no claim or promise. A queue in
 * it then sleeps if all its Workloads are out of reach and would have to borrow. Any touch wakes
 * it, and its ancestors. A short pass, over the queues that are awake, admits only what would go
 * before any borrower. If that leaves usage as it was, the others have nothing to hear of. */
#include "pass.h"

#define NO_NEED ((wide)AMOUNT_MAX << 32)

bool tree_is_settled(const struct member *root)
{
    return root->settled_version && root->settled_version >= root->spec_version;
}

static struct member *first_awake(const struct member *parent, const struct list *from)
{
    for (; from != &parent->children; from = from->next)
        if (CONTAINER_OF(from, struct member, sibling)->is_awake)
            return CONTAINER_OF(from, struct member, sibling);
    return NULL;
}

struct member *member_walk_awake(const struct member *top, const struct member *member)
{
    struct member *next = first_awake(member, member->children.next);

    for (; !next && member != top; member = member->parent)
        next = first_awake(member->parent, member->sibling.next);
    return next;
}

/* ---- Falling asleep ---- */

/* Whether nothing but the ledger has a say in its admissions, and it holds up no other queue. */
static bool is_plain(const struct queue *queue)
{
    return !queue_is_strict(queue) && !queue_backfills(queue) && !queue->topology_use &&
           !queue->spec->policy.requires_node_fit && !queue->owes_retry &&
           !queue_first_active(queue);
}

/* It must have one of its needs met, so each lowers its cell's `least_need`. */
static bool must_borrow(struct effort *effort, const struct waiting_class *class)
{
    VEC_FOR_EACH (need, &class->needs) {
        if (need->obstacle)
            continue;
        if (need->amount <= cell_own_reach(effort, class->head, need->cell))
            return false;
        need->cell->least_need = MIN(need->cell->least_need, need->amount);
    }
    return class->only_needs_help;
}

static bool may_sleep(struct effort *effort, struct queue *queue)
{
    if (!queue_has_waiting(queue))
        return true;
    /* Once for each look over its classes, or a run of arrivals would take quadratic time. */
    if (!is_plain(queue) || queue->usage_version != member_root(queue->member)->usage_version ||
        queue->vetted == queue->usage_version)
        return false;
    queue->vetted = queue->usage_version;
    VEC_FOR_EACH (place, &queue->classes.nodes)
        if (!must_borrow(effort, CONTAINER_OF(*place, struct waiting_class, place)))
            return false;
    return true;
}

static void settle(struct effort *effort, struct member *member)
{
    VEC_FOR_EACH (cell, &member->cells) {
        memcpy((*cell)->settled_usage, (*cell)->usage, sizeof(*cell)->usage);
        (*cell)->least_need = NO_NEED;
    }
    member->is_awake = member->queue && !may_sleep(effort, member->queue);
    LIST_FOR_EACH (child, &member->children, struct member, sibling) {
        if (child->is_awake)
            settle(effort, child);
        member->is_awake |= child->is_awake;
        if (member->parent)
            VEC_FOR_EACH (cell, &child->cells)
                (*cell)->parent->least_need =
                    MIN((*cell)->parent->least_need, (*cell)->least_need - cell_kept(*cell));
    }
}

void tree_settle(struct effort *effort, struct member *root)
{
    if (root->is_awake)
        settle(effort, root);
    root->settled_version = effort->scheduler->ledger->version;
}

/* ---- Short passes ---- */

static bool would_borrow_for_any_sleeper(const struct member *member)
{
    VEC_FOR_EACH (cell, &member->cells)
        if (!cell_would_borrow(*cell, (*cell)->least_need))
            return false;
    return true;
}

/* By share, those that would not borrow go first at every level of the tree. */
static bool wins_every_contest(const struct lane *lane)
{
    bool wins = true;

    trial_add_demands(&lane->demands, 1);
    VEC_FOR_EACH (demand, &lane->demands)
        for (const struct cell *cell = demand->cell; cell->parent; cell = cell->parent)
            wins &= !cell_would_borrow(cell, 0);
    trial_add_demands(&lane->demands, -1);

    for (const struct member *own = lane->queue->member; wins && own->parent; own = own->parent)
        if (own->parent->height > 1)
            LIST_FOR_EACH (other, &own->parent->children, struct member, sibling)
                wins &= other == own || other->is_queue || would_borrow_for_any_sleeper(other);
    return wins;
}

bool lane_goes_before_sleepers(const struct lane *lane)
{
    const struct pass *pass = lane->pass;

    if (lane->proposal.fit != FIT_NOW || lane->proposal.borrowing || pass->scheduler->awaits_pods ||
        pass->effort.backfilling.count)
        return false;
    return !pass->scheduler->fair_sharing || wins_every_contest(lane);
}

bool sleepers_are_undisturbed(const struct member *root)
{
    for (const struct member *member = root; member; member = member_walk_awake(root, member)) {
        if (member->usage_version <= root->settled_version)
            continue;
        /* With the same usage, it may have Workloads that are easier to preempt. */
        if (member->queue && member_borrows(member))
            return false;
        VEC_FOR_EACH (cell, &member->cells)
            if (memcmp((*cell)->settled_usage, (*cell)->usage, sizeof(*cell)->usage) != 0)
                return false;
    }
    return true;
}
