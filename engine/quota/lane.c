/* How one queue finds its candidate: its first Workload that something can be done for. */
#include <assert.h>

#include "pass.h"

/* Ends the search, and tells all who have not heard why. */
static void close_lane(struct lane *lane, const char *reason, struct obstacle obstacle)
{
    const struct heap *active = &lane->queue->active;

    /* From the back, where the heap has nothing to reorder. */
    while (active->nodes.count) {
        struct heap_node *turn = active->nodes.items[active->nodes.count - 1];
        struct wait wait = {.reason = reason};

        wait_add(&wait, obstacle);
        class_deactivate(lane->pass->scheduler, CONTAINER_OF(turn, struct waiting_class, turn),
                         &wait, &(need_vec){0});
    }
    lane->closed = true;
}

static void keep_aside(struct pass *pass, struct workload *workload)
{
    class_take(workload);
    VEC_PUSH(&pass->set_aside, workload);
}

static void rejoin_class(struct pass *pass, struct workload *workload)
{
    if (workload->aside->claim_order)
        VEC_PUSH(&pass->claimants, (struct claimant){workload->aside->claim_order, workload});
    else
        class_activate(workload->class);
    workload_rejoin_class(workload);
}

void lane_open(struct pass *pass, struct queue *queue)
{
    atom inactive = pass->scheduler->hooks->inactive(pass->scheduler->context, queue);

    if (!queue->lane)
        queue->lane = xcalloc(1, sizeof *queue->lane);

    struct lane *lane = queue->lane;
    lane->pass = pass;
    lane->queue = queue;
    lane->step = 0;
    lane->head_has_failed = false;
    VEC_PUSH(&pass->lanes, lane);

    bool has_new_specs = queue_follow_specs(pass->scheduler, queue, inactive != NULL);
    LIST_FOR_EACH (workload, &queue->singled_out, struct workload, link)
        if (has_new_specs || lane_is_strict(lane) || workload->aside->claim_order ||
            !chain_is_spent(pass->scheduler, workload))
            rejoin_class(pass, workload);
    if (inactive)
        close_lane(lane, "Suspended", (struct obstacle){OBSTACLE_OTHER, .detail = inactive});
    else if (queue->changed || queue->usage_version != queue_usage_version(pass->scheduler, queue))
        queue_follow_namespaces(pass->scheduler, queue);
    if (!inactive && queue_backfills(queue))
        VEC_PUSH(&pass->effort.backfilling, queue);
    atom_unref(inactive);
}

void lane_follow_usage(struct lane *lane)
{
    struct queue *queue = lane->queue;
    bool retries_all = queue_follow_usage(&lane->pass->effort, queue);

    /* Those that may not preempt for now are left from the last pass. */
    LIST_FOR_EACH (workload, &queue->singled_out, struct workload, link) {
        if (!workload->place.position)
            continue; /* It was set aside in this one. */
        if (retries_all)
            rejoin_class(lane->pass, workload);
        else
            keep_aside(lane->pass, workload);
    }
}

void lane_forget_candidate(struct lane *lane)
{
    proposal_destroy(&lane->proposal);
    vec_free(&lane->demands);
    lane->candidate = NULL;
    lane->is_kept = false;
}

void lane_free(struct lane *lane)
{
    lane_forget_candidate(lane);
    lane->queue->lane = NULL;
    free(lane);
}

void lane_end(struct lane *lane, bool keep)
{
    struct queue *queue = lane->queue;

    queue->interrupted &= queue_first_active(queue) != NULL;
    lane->pass->is_partial |= queue->owes_retry;
    lane->pass = NULL;
    lane->is_kept = true;
    if (!keep || !lane->candidate || !proposal_is_viable(&lane->proposal))
        lane_free(lane);
}

static struct waiting_class *next_class(const struct lane *lane)
{
    if (lane->closed)
        return NULL;
    if (lane_is_strict(lane))
        return queue_head_class(lane->queue);

    struct waiting_class *head =
        queue_backfills(lane->queue) ? queue_head_class(lane->queue) : NULL;
    return head && head->turn.position ? head : queue_first_active(lane->queue);
}

bool lane_is_searching(const struct lane *lane)
{
    return !lane->candidate && next_class(lane);
}

void lane_set_aside(struct lane *lane)
{
    struct pass *pass = lane->pass;
    struct workload *workload = lane->candidate;

    if (chain_is_spent(pass->scheduler, workload))
        chain_await(pass->scheduler, workload);
    keep_aside(pass, workload);
    workload_single_out(pass->scheduler, workload, &lane->proposal.wait);
    lane->candidate = NULL;
    if (lane_is_strict(lane))
        close_lane(lane, "PendingEvaluation",
                   (struct obstacle){OBSTACLE_BEHIND, .member = lane->queue->member->name});
}

static void propose_for(struct lane *lane, struct workload *workload, enum depth depth)
{
    struct effort *effort = &lane->pass->effort;

    effort->depth = depth;
    lane->candidate = workload;
    lane->proposal = propose(effort, workload);
    lane->step = lane->pass->step;
    lane->queue->changed = false;
    effort->depth = DEPTH_FULL;
    if (lane->proposal.retry_at)
        deadlines_hasten(effort->scheduler->deadlines, &lane->queue->unblocking,
                         lane->proposal.retry_at);
}

/* Returns whether the proposal stands. One that was made with no search only ranks the lane. */
static bool accept_if_viable(struct lane *lane, bool was_thorough)
{
    if (!proposal_is_viable(&lane->proposal))
        return false;
    lane->demands = demands_of(&lane->proposal);
    if (!was_thorough)
        lane->step = 0;
    return true;
}

static bool may_preempt(const struct queue *queue)
{
    return queue->spec->policy.within_queue || queue->spec->policy.reclaim;
}

static void note_full_try(const struct lane *lane)
{
    lane->queue->tried = ++lane->pass->scheduler->ledger->version;
}

/* Whether the candidate's queue has node fit, and the nodes could never hold it. */
static bool outgrows_nodes(const struct lane *lane)
{
    struct effort empty = {lane->pass->scheduler, DEPTH_NO_VICTIMS, .horizon = HORIZON_EMPTY};

    if (!lane->queue->spec->policy.requires_node_fit)
        return false;

    struct proposal proposal = propose(&empty, lane->candidate);
    bool fits = proposal_is_viable(&proposal);

    lane->pass->effort.work += empty.work;
    proposal_destroy(&proposal);
    return !fits;
}

static enum bar bar_for(const struct lane *lane)
{
    if (string_equal(lane->proposal.wait.reason, NAMESPACE_LIMIT_EXCEEDED))
        return BARRED_BY_NAMESPACE;
    if (queue_backfills(lane->queue) &&
        (wait_is_hopeless(&lane->proposal.wait) || outgrows_nodes(lane)))
        return BARRED_FOR_GOOD;
    return NOT_BARRED;
}

static void give_up_on(struct lane *lane, struct waiting_class *class, need_vec *shortage)
{
    struct pass *pass = lane->pass;
    enum bar bar = bar_for(lane);

    /* What was decided so far went by a promise to another. */
    if (bar != class->bar && class_set_bar(class, bar) && queue_backfills(lane->queue)) {
        effort_forget(&pass->effort);
        pass->step++;
        ledger_touch_usage(pass->scheduler->ledger, lane->queue->member);
    }
    class_deactivate(pass->scheduler, class, &lane->proposal.wait, shortage);
    pass->has_advanced = true;
}

/* The head stays even if it has no victims, to keep borrowers out of its quota. */
static void try_strict_head(struct lane *lane, struct workload *head, bool may_search)
{
    struct pass *pass = lane->pass;
    struct queue *queue = lane->queue;
    bool is_thorough = may_search || !may_preempt(queue);

    propose_for(lane, head, is_thorough ? DEPTH_FULL : DEPTH_NO_VICTIMS);
    if (accept_if_viable(lane, is_thorough))
        return;
    if (bar_for(lane)) {
        give_up_on(lane, head->class, &(need_vec){0});
        lane_forget_candidate(lane);
        return;
    }
    if (is_thorough)
        note_full_try(lane);
    else if (queue->tried < queue_usage_version(pass->scheduler, queue))
        pass->is_partial = true;
    if (lane->proposal.fit == FIT_NO_VICTIMS)
        lane->demands = demands_of(&lane->proposal);
    else
        lane_set_aside(lane);
}

static void try_class(struct lane *lane, struct waiting_class *class, bool may_search)
{
    struct scheduler *scheduler = lane->pass->scheduler;
    bool is_thorough = may_search || !may_preempt(lane->queue);
    need_vec shortage = {0};

    if (find_shortage(&lane->pass->effort, class->head, &shortage)) {
        propose_for(lane, class->head, DEPTH_REASONS);
        assert(!proposal_is_viable(&lane->proposal));
        give_up_on(lane, class, &shortage);
        lane_forget_candidate(lane);
        return;
    }
    if (!may_search && (lane->queue->spec->policy.requires_node_fit || lane->queue->topology_use))
        return;
    propose_for(lane, class->head, is_thorough ? DEPTH_FULL : DEPTH_NO_VICTIMS);
    if (is_thorough)
        note_full_try(lane);
    if (accept_if_viable(lane, is_thorough))
        return;

    /* A block on preemption is the head's alone, so the next of its class may do better. */
    if (lane->proposal.fit == FIT_NO_VICTIMS && chain_is_spent(scheduler, class->head))
        lane_set_aside(lane);
    else if (is_thorough)
        give_up_on(lane, class, NULL);
    lane_forget_candidate(lane);
}

void lane_try(struct lane *lane, bool may_search)
{
    struct waiting_class *class = next_class(lane);

    lane_forget_candidate(lane);
    if (class && lane_is_strict(lane))
        try_strict_head(lane, class->head, may_search);
    else if (class)
        try_class(lane, class, may_search);
}

bool lane_try_claimant(struct lane *lane, struct workload *workload)
{
    lane_forget_candidate(lane);
    propose_for(lane, workload, DEPTH_FULL);
    if (accept_if_viable(lane, true))
        return true;
    lane_forget_candidate(lane);
    return false;
}
