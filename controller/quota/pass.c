/* One pass over a tree. Each queue puts forward its first Workload that something can be done for,
 * and the best of those goes next, until none is left.
 *
 * A Workload that must wait for victims to leave claims its room, in VIEW_SOON, for the rest of the
 * pass, and goes first in the next. Nothing is admitted unless it fits in both views. */
#include "pass.h"

struct pass {
    struct scheduler *scheduler;
    VEC(struct lane *) lanes;
    struct turns turns;
    VEC(struct workload *) claimants; /* Of the last pass. */
    demand_vec claims;
    VEC(struct workload *) set_aside; /* Out of their classes' order until the pass ends. */
    unsigned step;
};

static struct waiting_class *class_at(const struct heap_node *turn)
{
    return CONTAINER_OF(turn, struct waiting_class, turn);
}

static bool turn_before(const struct heap_node *a, const struct heap_node *b)
{
    return workload_before(class_head(class_at(a)), class_head(class_at(b)));
}

static bool is_strict(const struct lane *lane)
{
    return lane->queue->spec->policy.strategy == STRICT_FIFO;
}

/* Ends the lane, and tells all who are still in it why. */
static void close_lane(const struct pass *pass, struct lane *lane, const char *reason,
                       struct obstacle obstacle)
{
    for (struct heap_node *turn; (turn = heap_top(&lane->classes));) {
        struct wait wait = {.reason = reason};

        heap_remove(&lane->classes, turn);
        wait_add(&wait, obstacle);
        class_explain(pass->scheduler, class_at(turn), &wait);
    }
    lane->candidate = NULL;
}

static void take_from_class(struct lane *lane, struct workload *workload)
{
    struct waiting_class *class = workload->class;

    heap_remove(&lane->classes, &class->turn);
    heap_remove(&class->order, &workload->place);
    if (class_head(class))
        heap_put(&lane->classes, &class->turn);
}

/* The candidate goes on waiting for a reason of its own, and under StrictFIFO so do the rest. */
static void set_aside(struct pass *pass, struct lane *lane)
{
    take_from_class(lane, lane->candidate);
    VEC_PUSH(&pass->set_aside, lane->candidate);
    workload_single_out(pass->scheduler, lane->candidate, &lane->proposal.wait);
    if (is_strict(lane))
        close_lane(pass, lane, "PendingEvaluation",
                   (struct obstacle){OBSTACLE_BEHIND, .member = lane->queue->member->name});
}

static void forget_proposal(struct lane *lane)
{
    proposal_destroy(&lane->proposal);
    vec_free(&lane->demands);
    lane->candidate = NULL;
}

/* Under StrictFIFO the head stays even if it has no victims, to keep borrowers out of its quota. */
static void find_candidate(struct pass *pass, struct lane *lane)
{
    lane->step = pass->step;
    for (struct heap_node *turn; forget_proposal(lane), (turn = heap_top(&lane->classes));) {
        lane->candidate = class_head(class_at(turn));
        lane->proposal = scheduler_propose(pass->scheduler, lane->candidate);
        if (proposal_is_viable(&lane->proposal) ||
            (is_strict(lane) && lane->proposal.fit == FIT_NO_VICTIMS)) {
            lane->demands = demands_of(&lane->proposal);
            break;
        }
        if (is_strict(lane)) {
            set_aside(pass, lane);
        } else {
            heap_remove(&lane->classes, turn);
            class_explain(pass->scheduler, class_at(turn), &lane->proposal.wait);
        }
    }
    turns_update(&pass->turns, lane);
}

static void open_lane(struct pass *pass, struct queue *queue)
{
    struct lane *lane = queue->lane = xcalloc(1, sizeof *lane);
    atom inactive = pass->scheduler->hooks->inactive(pass->scheduler->context, queue);

    VEC_PUSH(&pass->lanes, lane);
    lane->queue = queue;
    lane->classes.before = turn_before;
    LIST_FOR_EACH (workload, &queue->singled_out, struct workload, link) {
        if (workload->claim_order)
            VEC_PUSH(&pass->claimants, workload);
        workload_rejoin_class(workload);
    }
    LIST_FOR_EACH (class, &queue->classes, struct waiting_class, link)
        heap_put(&lane->classes, &class->turn);
    if (inactive)
        close_lane(pass, lane, "Suspended", (struct obstacle){OBSTACLE_OTHER, .detail = inactive});
    atom_unref(inactive);
}

static struct lane *next_lane(struct pass *pass)
{
    for (;;) {
        struct lane *lane = turns_next(&pass->turns);

        /* Only a winner's proposal is worth bringing up to date. */
        if (!lane || lane->step == pass->step)
            return lane;
        find_candidate(pass, lane);
    }
}

static void claim(struct pass *pass, struct cell *cell, wide amount)
{
    VEC_PUSH(&pass->claims, (struct demand){cell, amount, false});
    trial_add(cell, amount);
}

/* A queue that can take its quota back from anyone has no need to hold it free. */
static void guard_quota(struct pass *pass, const struct lane *lane)
{
    if (lane->queue->spec->policy.reclaim == PREEMPT_ANY)
        return;
    VEC_FOR_EACH (demand, &lane->demands) {
        const struct cell *cell = demand->cell;
        int64_t beyond = lane->proposal.borrowing ? cell->own.borrowing_limit : 0;
        wide entitled =
            beyond == NO_LIMIT ? demand->amount : cell->quota + beyond - cell->usage[VIEW_SOON];

        claim(pass, demand->cell, MAX(0, MIN(demand->amount, entitled)));
    }
}

/* Returns how many writes that takes. */
static size_t act(struct pass *pass, struct lane *lane)
{
    struct scheduler *scheduler = pass->scheduler;
    struct proposal *proposal = &lane->proposal;

    pass->step++;
    turns_outdate(&pass->turns);

    if (proposal->fit == FIT_NOW) {
        take_from_class(lane, lane->candidate);
        scheduler->hooks->admit(scheduler->context, lane->candidate, proposal);
        return 1;
    }
    if (proposal->fit == FIT_NO_VICTIMS) {
        guard_quota(pass, lane);
    } else {
        VEC_FOR_EACH (victim, &proposal->victims)
            scheduler->hooks->evict(scheduler->context, victim, lane->candidate);
        VEC_FOR_EACH (demand, &lane->demands)
            claim(pass, demand->cell, demand->amount);
        chain_extend(scheduler, lane->candidate, &proposal->victims);
        lane->candidate->claim_order = ++scheduler->claims;
        proposal->wait.reason = "WaitingForPreemptedWorkloads";
    }
    set_aside(pass, lane);
    return proposal->victims.count;
}

static int by_claim_order(const void *a, const void *b)
{
    return COMPARE((*(struct workload *const *)a)->claim_order,
                   (*(struct workload *const *)b)->claim_order);
}

/* A claim yields to a newcomer at the head of its own queue, and never to a returning victim. */
static bool is_overtaken(const struct pass *pass, const struct lane *lane,
                         const struct workload *claimant)
{
    const struct workload *head = class_head(class_at(heap_top(&lane->classes)));

    if (head->priority <= claimant->priority || head->chain.length)
        return false;

    struct proposal proposal = scheduler_propose(pass->scheduler, head);
    bool viable = proposal_is_viable(&proposal);
    proposal_destroy(&proposal);
    return viable || is_strict(lane);
}

/* Returns how many writes that takes. */
static size_t renew_claim(struct pass *pass, struct workload *claimant)
{
    struct lane *lane = claimant->queue->lane;
    size_t writes = 0;

    claimant->claim_order = 0;
    if (!claimant->class->turn.position || is_overtaken(pass, lane, claimant))
        return 0;
    lane->candidate = claimant;
    lane->proposal = scheduler_propose(pass->scheduler, claimant);
    lane->demands = demands_of(&lane->proposal);
    if (proposal_is_viable(&lane->proposal))
        writes = act(pass, lane);
    forget_proposal(lane);
    return writes;
}

static void spend(size_t *budget, size_t writes)
{
    *budget -= MIN(*budget, writes);
}

static void end_pass(struct pass *pass)
{
    trial_add_demands(&pass->claims, -1);
    turns_destroy(&pass->turns);
    VEC_FOR_EACH (item, &pass->lanes) {
        struct lane *lane = *item;

        heap_clear(&lane->classes);
        forget_proposal(lane);
        lane->queue->lane = NULL;
        free(lane);
    }
    VEC_FOR_EACH (workload, &pass->set_aside)
        heap_put(&(*workload)->class->order, &(*workload)->place);
    vec_free(&pass->lanes);
    vec_free(&pass->claimants);
    vec_free(&pass->claims);
    vec_free(&pass->set_aside);
}

bool scheduler_run(struct scheduler *scheduler, struct member *root, size_t *budget)
{
    struct pass pass = {.scheduler = scheduler};
    struct lane *lane;

    turns_init(&pass.turns, scheduler->fair_sharing);

    SUBTREE_FOR_EACH (member, root)
        if (member->queue && !list_is_empty(&member->queue->classes))
            open_lane(&pass, member->queue);
    VEC_SORT(&pass.claimants, by_claim_order);
    VEC_FOR_EACH (claimant, &pass.claimants)
        spend(budget, renew_claim(&pass, *claimant));
    VEC_FOR_EACH (opened, &pass.lanes)
        find_candidate(&pass, *opened);
    while ((lane = next_lane(&pass)) && *budget) {
        spend(budget, act(&pass, lane));
        find_candidate(&pass, lane);
    }
    end_pass(&pass);
    return lane == NULL;
}
