/* Works out the promises of a tree in one sweep through time. Holders are taken out of VIEW_SOON as
 * their limits end them, and the first Workload of each queue is promised the first time at which
 * it fits. What it is owed then counts against those that are promised later. */
#include "outlook.h"

/* After so much work, a sweep goes in steps of twice as many endings. */
#define WORK_OF_A_STRIDE 30000

struct sweep {
    struct outlook *outlook;
    struct effort ahead;
    victim_vec gone; /* The first of the endings. */
    promise_vec open;
    int64_t time;
    bool has_topology;
};

void promise_book(const struct promise *promise, int sign)
{
    VEC_FOR_EACH (stake, &promise->stakes)
        trial_add(stake->cell, sign * stake->owed);
}

/* One that is owed all it asks for must stay so: nothing may push it into borrowing. */
static void take_stakes(struct promise *promise, const demand_vec *demands, bool keeps_quota)
{
    promise->is_owed_all = true;
    VEC_FOR_EACH (demand, demands) {
        struct cell *cell = demand->cell;
        wide room = cell_room(cell, VIEW_SOON), own = MAX(0, cell->quota - cell->usage[VIEW_SOON]);

        promise->is_owed_all &= demand->amount <= own;
        VEC_PUSH(&promise->stakes,
                 (struct stake){cell, keeps_quota && cell->parent ? MIN(demand->amount, own) : 0,
                                (demand->amount <= own ? MIN(room, own) : room) - demand->amount});
    }
}

/* ---- Promises that have a time ---- */

static bool is_free_now(const demand_vec *demands)
{
    VEC_FOR_EACH (demand, demands)
        if (demand->amount > cell_free(demand->cell))
            return false;
    return true;
}

static void grant(struct sweep *sweep, struct promise *promise)
{
    struct queue *queue = promise->booking.workload->queue;
    const gang_vec *gang = &promise->booking.proposal.gang;
    demand_vec demands = demands_of(&promise->booking.proposal);

    promise->time = queue->promised_at = sweep->time;
    promise->booking.gone = sweep->gone;
    /* One that fits already has its turn like any other. */
    take_stakes(promise, &demands, sweep->gone.count || !is_free_now(&demands));
    promise_book(promise, 1);
    gang_book(sweep->ahead.scheduler->forest, gang, IN_SOON, 1);
    sweep->outlook->has_places |= gang->count > 0;
    sweep->outlook->has_node_fit |= queue->spec->policy.requires_node_fit;
    VEC_PUSH(&sweep->outlook->promises, promise);
    vec_free(&demands);
}

static bool may_fit(const struct promise *promise)
{
    VEC_FOR_EACH (need, &promise->needs)
        if (need->amount <= cell_room(need->cell, VIEW_SOON))
            return true;
    return !promise->is_short;
}

static bool fits(struct sweep *sweep, struct promise *promise)
{
    struct booking *booking = &promise->booking;

    sweep->ahead.work++;
    if (!may_fit(promise))
        return false;
    vec_free(&promise->needs);
    promise->is_short = find_shortage(&sweep->ahead, booking->workload, &promise->needs);
    if (promise->is_short)
        return false;
    booking->proposal = propose(&sweep->ahead, booking->workload);
    if (!proposal_is_viable(&booking->proposal))
        proposal_destroy(&booking->proposal);
    return booking->proposal.counts.count > 0;
}

/* Returns the next time that one of the rest was promised in an earlier sweep. */
static int64_t grant_those_that_fit(struct sweep *sweep)
{
    int64_t due = NEVER;
    uint32_t left = 0;

    VEC_FOR_EACH (promise, &sweep->open) {
        int64_t promised_at = (*promise)->booking.workload->queue->promised_at;

        if (fits(sweep, *promise)) {
            grant(sweep, *promise);
            continue;
        }
        sweep->open.items[left++] = *promise;
        if (promised_at > sweep->time)
            due = MIN(due, promised_at);
    }
    sweep->open.count = left;
    return due;
}

/* ---- Endings ---- */

static int by_end(const void *a, const void *b, void *now)
{
    return COMPARE(workload_ends_at(((const struct victim *)a)->workload, *(int64_t *)now),
                   workload_ends_at(((const struct victim *)b)->workload, *(int64_t *)now));
}

static void gather_endings(struct sweep *sweep, struct member *root)
{
    victim_vec *endings = &sweep->outlook->endings;

    SUBTREE_FOR_EACH (member, root) {
        if (!member->queue)
            continue;
        LIST_FOR_EACH (holder, &member->queue->holders, struct workload, link)
            if (holder->limit != NEVER && !holder->evicted)
                VEC_PUSH(endings, (struct victim){.workload = holder});
        LIST_FOR_EACH (claimant, &member->queue->singled_out, struct workload, link)
            if (claimant->limit != NEVER && claimant->aside->claim_order)
                VEC_PUSH(endings, (struct victim){.workload = claimant});
    }
    if (endings->count)
        qsort_r(endings->items, endings->count, sizeof *endings->items, by_end, &sweep->time);
    sweep->ahead.work += WORK_OF_A_SORT * (size_t)endings->count;
    sweep->gone.items = endings->items;
}

static void add_ending(struct sweep *sweep, const struct victim *ending, int sign)
{
    trial_add_workload(ending->workload, sign);
    if (sweep->has_topology)
        trial_add_places(&sweep->ahead, ending->workload, sign);
}

static int64_t next_end(const struct sweep *sweep)
{
    if (sweep->gone.count == sweep->outlook->endings.count)
        return NEVER;
    return workload_ends_at(sweep->gone.items[sweep->gone.count].workload,
                            sweep->ahead.scheduler->now);
}

/* A long step stops short of `due`, so that no promise is put off by the size of the steps. */
static void step_forward(struct sweep *sweep, int64_t due)
{
    size_t stride = (size_t)1 << MIN(sweep->ahead.work / WORK_OF_A_STRIDE, 30);

    do {
        sweep->time = MAX(sweep->time, next_end(sweep));
        while (next_end(sweep) <= sweep->time)
            add_ending(sweep, &sweep->gone.items[sweep->gone.count++], -1);
    } while (--stride && next_end(sweep) != NEVER && next_end(sweep) <= due);
}

static void undo(struct sweep *sweep)
{
    VEC_FOR_EACH (promise, &sweep->outlook->promises) {
        promise_book(*promise, -1);
        gang_book(sweep->ahead.scheduler->forest, &(*promise)->booking.proposal.gang, IN_SOON, -1);
    }
    VEC_FOR_EACH (ending, &sweep->gone)
        add_ending(sweep, ending, 1);
}

/* ---- Promises that have none ---- */

static void add_least_demands(demand_vec *demands, const struct queue *queue,
                              const struct flavor_quotas *flavor, const struct pod_set *pod_set)
{
    demand_vec own = {0};
    bool could_fit = true;
    wide each;

    VEC_FOR_EACH (quota, &flavor->resources) {
        struct cell *cell =
            member_cell(queue->member, (struct flavor_resource){flavor->name, quota->name});

        if (pod_set_request(pod_set, quota->name, &each) && each > 0) {
            demand_in(&own, cell)->amount = each * fewest_pods(pod_set);
            could_fit &= each * fewest_pods(pod_set) <= cell_potential(cell);
        }
    }
    if (could_fit)
        VEC_FOR_EACH (demand, &own)
            demand_in(demands, demand->cell)->amount += demand->amount;
    vec_free(&own);
}

/* It keeps what is freed in every flavor that it could use, as the head of a StrictFIFO queue does.
 */
static void guard(const struct scheduler *scheduler, struct promise *promise)
{
    const struct workload *workload = promise->booking.workload;
    const struct queue *queue = workload->queue;
    demand_vec demands = {0};

    VEC_FOR_EACH (pod_set, &workload->shape->pod_sets)
        VEC_FOR_EACH (group, &queue->spec->member.groups)
            VEC_FOR_EACH (flavor, &group->flavors)
                if (flavor_is_open_to(scheduler, queue, flavor, pod_set))
                    add_least_demands(&demands, queue, flavor, pod_set);
    promise->time = scheduler->now;
    take_stakes(promise, &demands, queue->spec->policy.reclaim != PREEMPT_ANY);

    /* If it has the quota, it is nodes that it lacks, and any of its resources may take those. */
    if (is_free_now(&demands))
        VEC_FOR_EACH (stake, &promise->stakes)
            stake->leftover = 0;
    vec_free(&demands);
}

/* ---- The outlook ---- */

static int by_rank(const void *a, const void *b)
{
    return workload_before((*(struct promise *const *)a)->booking.workload,
                           (*(struct promise *const *)b)->booking.workload)
               ? -1
               : 1;
}

static void open_promises(struct sweep *sweep, const struct effort *effort)
{
    VEC_FOR_EACH (queue, &effort->backfilling) {
        const struct waiting_class *head = queue_head_class(*queue);

        if (head) {
            (*queue)->promise = xcalloc(1, sizeof(struct promise));
            (*queue)->promise->booking.workload = head->head;
            sweep->has_topology |= (*queue)->topology_use != TOPOLOGY_IN_NONE;
            VEC_PUSH(&sweep->open, (*queue)->promise);
        }
    }
    VEC_SORT(&sweep->open, by_rank);
}

struct outlook *outlook_of(struct effort *effort)
{
    if (effort->outlook)
        return effort->outlook;

    const struct scheduler *scheduler = effort->scheduler;
    struct outlook *outlook = effort->outlook = xcalloc(1, sizeof *outlook);
    struct sweep sweep = {
        outlook,
        {scheduler, DEPTH_NO_VICTIMS, .horizon = HORIZON_SOON, .gone = &sweep.gone},
        .time = scheduler->now};

    open_promises(&sweep, effort);

    int64_t due = grant_those_that_fit(&sweep);
    if (sweep.open.count)
        gather_endings(&sweep, member_root(effort->backfilling.items[0]->member));
    while (sweep.open.count && next_end(&sweep) != NEVER) {
        step_forward(&sweep, due);
        due = grant_those_that_fit(&sweep);
    }
    undo(&sweep);
    VEC_FOR_EACH (promise, &sweep.open) {
        guard(scheduler, *promise);
        *VEC_OPEN(&outlook->promises, 0) = *promise;
    }
    vec_free(&sweep.open);
    *(effort->overhead ? &effort->work : &effort->overhead) += sweep.ahead.work + 1;
    return outlook;
}

void outlook_free(struct outlook *outlook)
{
    if (!outlook)
        return;
    VEC_FOR_EACH (promise, &outlook->promises) {
        (*promise)->booking.workload->queue->promise = NULL;
        proposal_destroy(&(*promise)->booking.proposal);
        vec_free(&(*promise)->stakes);
        vec_free(&(*promise)->needs);
        free(*promise);
    }
    vec_free(&outlook->promises);
    vec_free(&outlook->endings);
    vec_free(&outlook->priorities);
    free(outlook);
}
