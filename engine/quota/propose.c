/* What to do for one Workload: flavors first, then victims, then fewer pods, then other flavors. */
#include "internal.h"

/* The cursors of several pod sets can chase each other for ever. */
#define MAX_ATTEMPTS 64

struct attempt {
    struct effort *effort;
    const struct workload *workload;
    size_t size;
    uint8_t *start, *next; /* Cursors: where this attempt begins, and where another would. */
    bool free_only;
};

void proposal_destroy(struct proposal *proposal)
{
    vec_free(&proposal->counts);
    vec_free(&proposal->grants);
    vec_free(&proposal->victims);
    gang_destroy(&proposal->gang);
    wait_destroy(&proposal->wait);
}

bool proposal_is_viable(const struct proposal *proposal)
{
    return proposal->fit > FIT_NO_VICTIMS;
}

static int64_t spare_pods(const struct pod_set *pod_set)
{
    return pod_set->min_count ? pod_set->count - pod_set->min_count : 0;
}

/* Each resource was judged alone, so the victims for all of them together are still to be found. */
static void choose_victims(const struct attempt *attempt, struct proposal *proposal)
{
    demand_vec demands = demands_of(proposal);

    proposal->victims = find_victims(attempt->effort, attempt->workload, &demands,
                                     proposal->gang.count ? &proposal->gang : NULL);
    effort_take_work(attempt->effort);
    proposal->fit = proposal->victims.count ? MAX(proposal->fit, FIT_PREEMPTING) : FIT_NO_VICTIMS;
    vec_free(&demands);
}

static void refuse_nodes(struct proposal *proposal, atom why)
{
    proposal->fit = FIT_NEVER;
    proposal->wait.reason = "TopologyPlacementFailed";
    wait_truncate(&proposal->wait, 0);
    if (why)
        wait_add(&proposal->wait, (struct obstacle){OBSTACLE_OTHER, .detail = why});
    atom_unref(why);
}

static void check_nodes(const struct attempt *attempt, struct proposal *proposal)
{
    struct effort *effort = attempt->effort;
    const struct scheduler *scheduler = effort->scheduler;
    const victim_vec *gone = proposal->fit == FIT_NOW ? effort->gone : &proposal->victims;

    if (effort->horizon == HORIZON_EMPTY) {
        if (!scheduler->hooks->could_fit(scheduler->context, attempt->workload, proposal,
                                         &effort->work))
            refuse_nodes(proposal, NULL);
        return;
    }

    atom misfit = scheduler->hooks->misfit(scheduler->context, attempt->workload, proposal, gone,
                                           &effort->work);
    if (misfit)
        refuse_nodes(proposal, misfit);
}

static void find_room(const struct attempt *attempt, struct proposal *proposal)
{
    struct effort *effort = attempt->effort;
    const struct workload *workload = attempt->workload;
    bool borrows = proposal->borrowing > 0;

    promises_book_places(effort, workload, borrows, 1);
    place_proposal(effort, workload, attempt->free_only, proposal);
    if (proposal->fit > FIT_NEVER && proposal->fit < FIT_SOON)
        choose_victims(attempt, proposal);
    promises_book_places(effort, workload, borrows, -1);

    if (proposal_is_viable(proposal) && workload->queue->spec->policy.requires_node_fit &&
        proposal->gang.count < proposal->counts.count)
        check_nodes(attempt, proposal);
    if (proposal_is_viable(proposal) && promises_need_nodes(effort, workload, proposal))
        refuse_nodes(proposal, atom_intern("Its pods do not fit on the nodes"));
}

/* With `cut` of the `spare` pods left out, spread over the pod sets in proportion. */
static struct proposal try_size(const struct attempt *attempt, int64_t cut, int64_t spare,
                                uint8_t *cursors)
{
    struct proposal proposal = {0};

    VEC_FOR_EACH (pod_set, &attempt->workload->shape->pod_sets)
        VEC_PUSH(&proposal.counts,
                 pod_set->count - (cut ? (int64_t)((wide)spare_pods(pod_set) * cut / spare) : 0));
    memcpy(cursors, attempt->start, attempt->size);
    if (exceeds_namespace_limit(attempt->effort->scheduler, attempt->workload,
                                proposal.counts.items, &proposal.wait)) {
        memset(cursors, 0, attempt->size);
        return proposal;
    }
    assign_flavors(attempt->effort, attempt->workload, cursors, attempt->free_only, &proposal);
    if (proposal.fit > FIT_NEVER)
        find_room(attempt, &proposal);
    return proposal;
}

static void replace(struct proposal *proposal, struct proposal other)
{
    proposal_destroy(proposal);
    *proposal = other;
}

static bool has_flavors_left(const uint8_t *cursors, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (cursors[i])
            return true;
    return false;
}

/* Bisects for the fewest pods to leave out. */
static void try_fewer_pods(const struct attempt *attempt, struct proposal *proposal)
{
    int64_t spare = 0;

    VEC_FOR_EACH (pod_set, &attempt->workload->shape->pod_sets)
        spare += spare_pods(pod_set);
    if (!spare)
        return;

    uint8_t *cursors = xmalloc(attempt->size);
    int64_t low = attempt->effort->depth == DEPTH_REASONS ? spare : 0;
    for (int64_t high = spare + 1; low < high;) {
        int64_t cut = (low + high) / 2;
        struct proposal smaller = try_size(attempt, cut, spare, cursors);

        if (proposal_is_viable(&smaller)) {
            replace(proposal, smaller);
            high = cut;
            continue;
        }
        /* If even the smallest size fails, that is what stands in the way. */
        if (cut == spare && !proposal_is_viable(proposal)) {
            struct wait full = proposal->wait;
            proposal->wait = smaller.wait;
            smaller.wait = full;
            /* It may have stopped at a flavor that the full size had outgrown. */
            if (smaller.gang.count && has_flavors_left(cursors, attempt->size))
                memcpy(attempt->next, cursors, attempt->size);
        }
        proposal_destroy(&smaller);
        low = cut + 1;
    }
    free(cursors);
}

static struct proposal try_once(const struct attempt *attempt)
{
    struct proposal proposal = try_size(attempt, 0, 0, attempt->next);

    if (!proposal_is_viable(&proposal))
        try_fewer_pods(attempt, &proposal);
    return proposal;
}

static bool tells_of_flavor(const struct obstacle *obstacles, size_t count, atom flavor)
{
    for (size_t i = 0; i < count; i++)
        if (obstacles[i].fr.flavor == flavor)
            return true;
    return false;
}

/* Keeps the first failure's reasons unless this attempt does better. Where it was a topology that
 * sent the search on, what stands in the way in the further flavors is added. */
static void try_again(const struct attempt *attempt, struct proposal *proposal)
{
    struct proposal other = try_once(attempt);
    size_t known = proposal->wait.obstacles.count;

    proposal->passed_over_free |= other.passed_over_free;
    if (proposal_is_viable(&other)) {
        replace(proposal, other);
        return;
    }
    if (proposal->gang.count && !proposal_is_viable(proposal))
        VEC_FOR_EACH (obstacle, &other.wait.obstacles)
            if (obstacle->fr.flavor &&
                !tells_of_flavor(proposal->wait.obstacles.items, known, obstacle->fr.flavor))
                wait_add(&proposal->wait, *obstacle);
    proposal_destroy(&other);
}

/* Quota alone stopped the search at a flavor whose nodes are full. Nothing is evicted from it while
 * a later one has room. */
static void look_for_room(const struct attempt *first, struct proposal *proposal)
{
    uint8_t *cursors = xcalloc(2, first->size);
    struct attempt attempt = {first->effort, first->workload,       first->size,
                              cursors,       cursors + first->size, true};

    memcpy(attempt.next, first->next, attempt.size);
    for (int count = 1; count < MAX_ATTEMPTS && proposal->fit != FIT_NOW &&
                        has_flavors_left(attempt.next, attempt.size);
         count++) {
        memcpy(attempt.start, attempt.next, attempt.size);
        try_again(&attempt, proposal);
    }
    free(cursors);
}

/* A choice that was fine for one pod set or resource can leave none for the rest. So after a
 * failure, every search that stopped early goes on from its next flavor. */
static void try_other_flavors(struct attempt *attempt, struct proposal *proposal)
{
    for (int count = 1; count < MAX_ATTEMPTS && !proposal_is_viable(proposal) &&
                        has_flavors_left(attempt->next, attempt->size);
         count++) {
        memcpy(attempt->start, attempt->next, attempt->size);
        try_again(attempt, proposal);
    }
    if (!proposal_is_viable(proposal) && proposal->passed_over_free) {
        memset(attempt->start, 0, attempt->size);
        attempt->free_only = true;
        try_again(attempt, proposal);
    }
}

static struct proposal try_everything(struct effort *effort, const struct workload *workload)
{
    size_t size =
        (size_t)workload->shape->pod_sets.count * workload->queue->spec->member.groups.count;
    uint8_t *cursors = xcalloc(2, size);
    struct attempt attempt = {effort, workload, size, cursors, cursors + size, false};
    struct proposal proposal = try_once(&attempt);

    effort->work += WORK_OF_A_TRY;
    if (effort->depth != DEPTH_REASONS) {
        if (proposal.lacks_only_room &&
            workload->queue->spec->policy.when_can_preempt == SEARCH_TRY_NEXT)
            look_for_room(&attempt, &proposal);
        try_other_flavors(&attempt, &proposal);
        if (proposal.fit == FIT_NO_VICTIMS && chain_is_spent(effort->scheduler, workload))
            wait_add(&proposal.wait, (struct obstacle){.type = OBSTACLE_CHAIN});
    }
    free(cursors);
    return proposal;
}

/* When the victims that it would choose as of some time may all be preempted; or NEVER. */
static int64_t victims_ripen_at(struct effort *effort, const struct workload *workload,
                                int64_t as_of)
{
    effort->as_of = as_of;

    struct proposal proposal = try_everything(effort, workload);
    int64_t time = proposal_is_viable(&proposal) ? 0 : NEVER;

    VEC_FOR_EACH (victim, &proposal.victims)
        if (!victim->workload->class)
            time = MAX(time, workload_protected_until(victim->workload));
    proposal_destroy(&proposal);
    effort->as_of = 0;
    return time;
}

/* The newest are chosen first, and older ones might do sooner. They seldom do, so every other step
 * of the bisection is as small as can be. */
static void await_victims(struct effort *effort, const struct workload *workload,
                          struct proposal *proposal)
{
    int64_t now = effort->scheduler->now, low = now,
            high = victims_ripen_at(effort, workload, NEVER);

    for (bool halves = false; high != NEVER && high - low > 1; halves = !halves) {
        int64_t probe = halves ? low + (high - low) / 2 : high - 1;
        int64_t time = victims_ripen_at(effort, workload, probe);

        if (time == NEVER)
            low = probe;
        else
            high = time;
    }
    if (high == NEVER || high <= now)
        return;

    atom when = atom_intern(time_format(high + SECOND - 1).text);
    wait_add(&proposal->wait, (struct obstacle){OBSTACLE_MIN_RUN_TIME, .detail = when});
    proposal->retry_at = high;
    atom_unref(when);
}

/* All in a queue that backfills are told of promises, so that none need be told again when it
 * comes to the front. */
struct proposal propose(struct effort *effort, const struct workload *workload)
{
    effort->met_protection = effort->met_promise = false;

    struct proposal proposal = try_everything(effort, workload);

    if (proposal_is_viable(&proposal) || effort->horizon || wait_is_hopeless(&proposal.wait) ||
        string_equal(proposal.wait.reason, NAMESPACE_LIMIT_EXCEEDED))
        return proposal;
    if (effort->met_promise || queue_backfills(workload->queue))
        wait_add(&proposal.wait, (struct obstacle){.type = OBSTACLE_PROMISE});
    if (effort->met_protection)
        await_victims(effort, workload, &proposal);
    return proposal;
}

struct proposal scheduler_propose(const struct scheduler *scheduler,
                                  const struct workload *workload)
{
    struct effort effort = {scheduler, .depth = DEPTH_FULL};
    struct proposal proposal = propose(&effort, workload);

    effort_forget(&effort);
    return proposal;
}
