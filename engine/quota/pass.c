/* One pass over a tree. Each queue puts forward its first Workload that something can be done for,
 * and the best of those goes next, until none is left.
 *
 * A Workload that must wait for victims to leave claims its room, in VIEW_SOON, for the rest of the
 * pass, and goes first in the next. Nothing is admitted unless it fits in both views.
 *
 * A pass that runs out of work is interrupted. It loses nothing, since the classes that failed stay
 * inadmissible and the candidates are kept. */
#include "pass.h"

/* For so many interrupted passes in a row, the queues of a tree wait for each other, so that they
 * go in order. After that, those that have a candidate go on without those that still search. */
#define PATIENCE 8

void scheduler_init(struct scheduler *scheduler, struct ledger *ledger,
                    struct domain_forest *forest, struct heap *deadlines,
                    const struct scheduler_hooks *hooks, void *context)
{
    *scheduler = (struct scheduler){ledger, .forest = forest, .hooks = hooks, .context = context,
                                    .deadlines = deadlines};
}

/* ---- Acting ---- */

/* A queue that can take its quota back from anyone has no need to hold it free. */
static void cut_to_own_quota(struct lane *lane)
{
    if (lane->queue->spec->policy.reclaim == PREEMPT_ANY)
        vec_free(&lane->demands);
    VEC_FOR_EACH (demand, &lane->demands) {
        const struct cell *cell = demand->cell;
        int64_t beyond = lane->proposal.borrowing ? cell->own.borrowing_limit : 0;
        wide entitled =
            beyond == NO_LIMIT ? demand->amount : cell->quota + beyond - cell->usage[VIEW_SOON];

        demand->amount = MAX(0, MIN(demand->amount, entitled));
    }
}

/* Keeps the candidate's demands free for the rest of the pass. */
static void claim(struct lane *lane, uint64_t order)
{
    struct workload *claimant = lane->candidate;

    lane_set_aside(lane);
    claimant->aside->claim_order = order;
    claimant->aside->claim = lane->demands;
    lane->demands = (demand_vec){0};
    trial_add_workload(claimant, 1);
    claim_places(lane->pass->scheduler, claimant->aside, &lane->proposal.gang);
}

static void lift_claim(struct workload *claimant)
{
    trial_add_workload(claimant, -1);
    vec_free(&claimant->aside->claim);
}

/* The loser is tried again in the next pass. */
static void take_claim(struct pass *pass, struct workload *loser)
{
    lift_claim(loser);
    drop_places(loser->aside);
    loser->aside->claim_order = 0;
    chain_excuse(loser);
    ledger_touch_usage(pass->scheduler->ledger, loser->queue->member);
}

/* Returns how many Workloads it evicts. */
static size_t preempt(struct pass *pass, struct lane *lane)
{
    struct scheduler *scheduler = pass->scheduler;
    size_t evictions = 0;

    VEC_FOR_EACH (victim, &lane->proposal.victims) {
        if (victim->workload->class) {
            take_claim(pass, victim->workload);
        } else {
            scheduler->hooks->evict(scheduler->context, victim, lane->candidate);
            evictions++;
        }
    }
    chain_extend(scheduler, lane->candidate, &lane->proposal.victims);
    lane->proposal.wait.reason = "WaitingForPreemptedWorkloads";
    claim(lane, ++scheduler->claims);
    return evictions;
}

static void await_pods(struct lane *lane)
{
    atom why = atom_intern(
        "It fits, and gets its quota once the pods of all admitted Workloads are ready");

    wait_destroy(&lane->proposal.wait);
    lane->proposal.wait = (struct wait){.reason = "WaitingForPodsReady"};
    wait_add(&lane->proposal.wait, (struct obstacle){OBSTACLE_OTHER, .detail = why});
    claim(lane, 0);
    atom_unref(why);
}

/* Takes the writes that it needs out of the budget. */
static void act(struct pass *pass, struct lane *lane, size_t *budget)
{
    struct scheduler *scheduler = pass->scheduler;
    bool had_promise = queue_backfills(lane->queue) && queue_first(lane->queue) == lane->candidate;
    size_t writes = 0;

    pass->step++;
    if (lane->proposal.victims.count)
        turns_outdate(&pass->turns);
    effort_forget(&pass->effort);

    if (lane->proposal.fit == FIT_NOW && scheduler->awaits_pods) {
        await_pods(lane);
    } else if (lane->proposal.fit == FIT_NOW) {
        chain_end(lane->candidate);
        scheduler->hooks->admit(scheduler->context, lane->candidate, &lane->proposal);
        writes = 1;
    } else if (lane->proposal.fit == FIT_NO_VICTIMS) {
        cut_to_own_quota(lane);
        claim(lane, 0);
    } else {
        writes = preempt(pass, lane);
    }
    lane_forget_candidate(lane);
    /* The next head has another promise, which may leave room for others. */
    if (had_promise && writes)
        queue_follow_usage(&pass->effort, lane->queue);
    pass->has_advanced |= writes > 0;
    *budget -= MIN(*budget, writes);
}

/* ---- The claims of the last pass ---- */

static int by_claim_order(const void *a, const void *b)
{
    return COMPARE(((const struct claimant *)a)->order, ((const struct claimant *)b)->order);
}

/* A claim yields to a newcomer at the head of its own queue, and never to a returning victim. */
static struct workload *find_challenger(struct pass *pass, const struct workload *claimant)
{
    const struct queue *queue = claimant->queue;
    const struct waiting_class *first = queue_first_class(queue);

    if (first->head->priority <= claimant->priority || first->head->chain)
        return NULL;
    if (lane_is_strict(queue->lane))
        return first->head;

    /* It has had its chance, and nothing has changed since. */
    if (queue->lane->head_has_failed ||
        (!first->turn.position &&
         queue->usage_version == queue_usage_version(pass->scheduler, queue)))
        return NULL;

    struct proposal proposal = propose(&pass->effort, first->head);
    queue->lane->head_has_failed = !proposal_is_viable(&proposal);
    proposal_destroy(&proposal);
    return queue->lane->head_has_failed ? NULL : first->head;
}

/* Others may fit in its room. This pass will see to them, so it calls for no other. */
static void drop_claim(const struct pass *pass, struct workload *claimant)
{
    if (!claimant->queue->lane->closed)
        class_activate(claimant->class);
    member_root(claimant->queue->member)->usage_version = ++pass->scheduler->ledger->version;
}

static bool go_first(struct pass *pass, struct workload *workload, size_t *budget)
{
    struct lane *lane = workload->queue->lane;

    if (lane->closed || !lane_try_claimant(lane, workload))
        return false;
    act(pass, lane, budget);
    return true;
}

static void renew_claim(struct pass *pass, struct workload *claimant, size_t *budget)
{
    if (!go_first(pass, claimant, budget))
        drop_claim(pass, claimant);
}

static void yield_claim(struct pass *pass, struct workload *claimant, size_t *budget)
{
    struct workload *challenger = find_challenger(pass, claimant);

    if (challenger &&
        (lane_is_strict(claimant->queue->lane) || go_first(pass, challenger, budget))) {
        chain_excuse(claimant);
        drop_claim(pass, claimant);
    } else {
        renew_claim(pass, claimant, budget);
    }
}

/* Those that are challenged come last, so that a challenger takes no other claimant's room. */
static void renew_claims(struct pass *pass, size_t *budget)
{
    VEC(struct workload *) challenged = {0};

    VEC_SORT(&pass->claimants, by_claim_order);
    VEC_FOR_EACH (claimant, &pass->claimants) {
        if (find_challenger(pass, claimant->workload))
            VEC_PUSH(&challenged, claimant->workload);
        else
            renew_claim(pass, claimant->workload, budget);
    }

    /* One of them may have gone first already, as the challenger of another. */
    VEC_FOR_EACH (claimant, &challenged)
        if ((*claimant)->class && !(*claimant)->aside)
            yield_claim(pass, *claimant, budget);
    vec_free(&challenged);
}

/* ---- Candidates ---- */

static size_t limit_after_a_slice(const struct pass *pass)
{
    return pass->scheduler->slice ? pass->effort.work + pass->scheduler->slice : SIZE_MAX;
}

static int longest_untried_first(const void *a, const void *b)
{
    return COMPARE((*(struct lane *const *)a)->queue->tried,
                   (*(struct lane *const *)b)->queue->tried);
}

/* Every lane gets one try, if only a cheap one, and then they take turns until the work reaches
 * `limit`. Returns whether all have come to an answer. */
static bool find_candidates(struct pass *pass, size_t limit)
{
    VEC(struct lane *) searching = {0};

    VEC_FOR_EACH (item, &pass->lanes) {
        struct lane *lane = *item;

        if (!lane->candidate || lane->queue->changed)
            lane_try(lane, pass->effort.work < limit);
        if (lane_is_searching(lane))
            VEC_PUSH(&searching, lane);
    }
    while (searching.count && pass->effort.work < limit) {
        uint32_t left = 0;

        VEC_FOR_EACH (lane, &searching) {
            if (pass->effort.work < limit)
                lane_try(*lane, true);
            if (lane_is_searching(*lane))
                searching.items[left++] = *lane;
        }
        searching.count = left;
    }
    VEC_FOR_EACH (lane, &searching)
        (*lane)->queue->interrupted = true;

    bool complete = !searching.count;
    vec_free(&searching);
    return complete;
}

/* Guards end with the pass, so a pass that had only set those up would be repeated for ever. */
static bool must_stop(const struct pass *pass, size_t limit)
{
    return pass->has_advanced && pass->effort.work >= limit;
}

/* Brings one lane up to date. Returns false if the work reached `limit` first. */
static bool find_candidate(struct pass *pass, struct lane *lane, size_t limit)
{
    bool was_kept = lane->is_kept;

    lane_forget_candidate(lane);
    while (lane_is_searching(lane) && !must_stop(pass, limit))
        lane_try(lane, true);
    pass->has_advanced |= was_kept && !proposal_is_viable(&lane->proposal);
    lane->queue->interrupted |= lane_is_searching(lane);
    turns_update(&pass->turns, lane);
    return !lane_is_searching(lane);
}

/* Returns false if it was interrupted. A StrictFIFO head that has failed must guard its quota in
 * every pass, so it searches again only until the work reaches `guards_limit`. */
static bool take_turns(struct pass *pass, size_t guards_limit, size_t *budget)
{
    size_t limit = limit_after_a_slice(pass);

    pass->has_advanced = false;
    VEC_FOR_EACH (lane, &pass->lanes)
        turns_update(&pass->turns, *lane);
    for (struct lane *lane; *budget && (lane = turns_next(&pass->turns));) {
        size_t before = pass->effort.work;

        /* Only a winner's proposal is worth bringing up to date. */
        if (lane->step == pass->step) {
            if (pass->is_short && !lane_goes_before_sleepers(lane))
                break;
            act(pass, lane, budget);
        } else if (!proposal_is_viable(&lane->proposal)) {
            lane_try(lane, before < guards_limit);
            turns_update(&pass->turns, lane);
            limit += MIN(pass->effort.work - before, SIZE_MAX - limit);
            continue;
        } else if (must_stop(pass, limit)) {
            return false;
        }
        if (!find_candidate(pass, lane, limit))
            return false;
    }
    pass->is_partial |= turns_next(&pass->turns) != NULL;
    return true;
}

/* ---- The pass ---- */

static void begin_pass(struct pass *pass, struct member *root, size_t *budget)
{
    turns_init(&pass->turns, pass->scheduler->fair_sharing, &pass->effort.work);
    for (struct member *member = root; member;
         member = pass->is_short ? member_walk_awake(root, member) : member_walk(root, member))
        if (member->queue && queue_has_waiting(member->queue))
            lane_open(pass, member->queue);
    renew_claims(pass, budget);
    VEC_FOR_EACH (lane, &pass->lanes)
        lane_follow_usage(*lane);
    if (root->interruptions)
        VEC_SORT(&pass->lanes, longest_untried_first);
}

static void end_pass(struct pass *pass, bool interrupted)
{
    effort_forget(&pass->effort);
    turns_destroy(&pass->turns);
    VEC_FOR_EACH (lane, &pass->lanes)
        lane_end(*lane, interrupted);
    VEC_FOR_EACH (workload, &pass->set_aside) {
        lift_claim(*workload);
        class_put(*workload);
    }
    pass->scheduler->work += pass->effort.work + pass->effort.overhead;
    vec_free(&pass->effort.backfilling);
    vec_free(&pass->lanes);
    vec_free(&pass->claimants);
    vec_free(&pass->set_aside);
}

/* Returns whether it has left nothing for another pass. */
static bool run_pass(struct scheduler *scheduler, struct member *root, bool is_short,
                     size_t *budget, bool *complete)
{
    struct pass pass = {scheduler, {scheduler, .in_pass = true}, .step = 1, .is_short = is_short};
    uint64_t usage_version = root->usage_version;

    begin_pass(&pass, root, budget);

    size_t limit = limit_after_a_slice(&pass);
    *complete = find_candidates(&pass, limit);
    if (*complete || root->interruptions >= PATIENCE)
        *complete &= take_turns(&pass, limit, budget);

    bool holds_room = pass.set_aside.count || pass.effort.backfilling.count;
    end_pass(&pass, !*complete);

    bool done = *complete && !pass.is_partial;
    bool settles =
        done && !holds_room &&
        (is_short ? sleepers_are_undisturbed(root) : root->usage_version == usage_version);

    root->settled_version = 0;
    if (settles && !root->queue) {
        tree_settle(&pass.effort, root);
        effort_forget(&pass.effort);
    }
    return is_short ? settles : done;
}

bool scheduler_run(struct scheduler *scheduler, struct member *root, size_t *budget)
{
    size_t whole_budget = *budget;
    bool complete;

    if (tree_is_settled(root)) {
        if (run_pass(scheduler, root, true, budget, &complete))
            return true;
        /* What it has admitted is not to wait for a look over the whole tree. */
        if (scheduler->slice && *budget < whole_budget)
            return false;
    }

    bool done = run_pass(scheduler, root, false, budget, &complete);
    if (done || (complete && !*budget))
        root->interruptions = 0;
    else if (root->interruptions < PATIENCE)
        root->interruptions++;
    return done;
}
