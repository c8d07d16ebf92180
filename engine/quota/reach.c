/* An upper bound on the room that preemption can make, which rules most hopeless Workloads out with
 * no search for victims.
 *
 * The holders of a flavor resource are ranked once, by how easily they yield, with running sums.
 * What a preemptor may evict is then a prefix of the ranking. A queue's cell ranks its own holders,
 * and a root cohort's cell those of every queue that borrows. */
#include "internal.h"

struct memo *memo_of(struct effort *effort, struct cell *cell)
{
    if (!cell->memo) {
        cell->memo = xcalloc(1, sizeof *cell->memo);
        VEC_PUSH(&effort->noted, cell);
    }
    return cell->memo;
}

void effort_forget(struct effort *effort)
{
    VEC_FOR_EACH (cell, &effort->noted) {
        vec_free(&(*cell)->memo->ranks);
        vec_free(&(*cell)->memo->peaks);
        free((*cell)->memo);
        (*cell)->memo = NULL;
    }
    vec_free(&effort->noted);
    outlook_free(effort->outlook);
    effort->outlook = NULL;
}

/* ---- Reach ---- */

static int easiest_first(const void *a_, const void *b_)
{
    const struct workload *a = ((const struct ranked *)a_)->holder,
                          *b = ((const struct ranked *)b_)->holder;

    if (a->priority != b->priority)
        return COMPARE(a->priority, b->priority);
    return COMPARE(b->queued_at, a->queued_at);
}

static void add_queue(struct effort *effort, struct memo *ranking, const struct cell *cell)
{
    const struct queue *queue = cell->member->queue;

    LIST_FOR_EACH (holder, &queue->holders, struct workload, link) {
        effort->work++;
        VEC_FOR_EACH (holding, &holder->holdings)
            if (holding->account->key.cell == cell && !holder->evicted)
                VEC_PUSH(&ranking->ranks, (struct ranked){holder, holding_staying(holding)});
    }
    LIST_FOR_EACH (claimant, &queue->singled_out, struct workload, link)
        VEC_FOR_EACH (demand, &claimant->aside->claim)
            if (demand->cell == cell)
                ranking->claimed += demand->amount;
}

static void add_borrowers(struct effort *effort, struct memo *ranking, const struct cell *cell)
{
    effort->work++;
    if (cell->member->queue && member_borrows(cell->member))
        add_queue(effort, ranking, cell);
    LIST_FOR_EACH (child, &cell->children, struct cell, sibling)
        add_borrowers(effort, ranking, child);
}

static const struct memo *ranking_of(struct effort *effort, struct cell *cell)
{
    struct memo *ranking = memo_of(effort, cell);

    if (ranking->has_ranks)
        return ranking;
    ranking->has_ranks = true;
    if (cell->member->queue)
        add_queue(effort, ranking, cell);
    else
        add_borrowers(effort, ranking, cell);
    VEC_SORT(&ranking->ranks, easiest_first);
    for (size_t i = 1; i < ranking->ranks.count; i++)
        ranking->ranks.items[i].sum += ranking->ranks.items[i - 1].sum;
    effort->work += WORK_OF_A_SORT * (size_t)ranking->ranks.count;
    return ranking;
}

static wide evictable(const struct memo *ranking, enum preemption_policy policy,
                      const struct workload *preemptor)
{
    size_t low = 0, high = ranking->ranks.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (policy_allows(policy, preemptor, ranking->ranks.items[middle].holder))
            low = middle + 1;
        else
            high = middle;
    }
    return low ? ranking->ranks.items[low - 1].sum : 0;
}

/* What it may take from the other queues of its tree. */
static wide reclaimable(struct effort *effort, const struct workload *workload, struct cell *cell,
                        enum preemption_policy policy)
{
    struct cell *root = cell;

    if (!policy || !cell->parent)
        return 0;
    while (root->parent)
        root = root->parent;

    const struct memo *all = ranking_of(effort, root);
    wide sum = evictable(all, policy, workload), claimed = all->claimed;
    if (member_borrows(cell->member)) {
        sum -= evictable(ranking_of(effort, cell), policy, workload);
        claimed -= ranking_of(effort, cell)->claimed;
    }
    return may_take_claims(effort->scheduler, workload) ? sum + claimed : sum;
}

static double largest_share_below(struct effort *effort, struct cell *cell)
{
    struct memo *memo = memo_of(effort, cell);

    if (memo->has_share)
        return memo->largest_share;
    memo->has_share = true;
    LIST_FOR_EACH (child, &cell->member->children, struct member, sibling) {
        double share = share_weighted(member_share(child, VIEW_SOON));

        effort->work += WORK_OF_A_SHARE;
        memo->largest_share = MAX(memo->largest_share, share);
    }
    return memo->largest_share;
}

/* The most that a subtree around the cell, short of the whole tree, can add and still be owed: to
 * stay within its quota or, with fair sharing, to borrow no more than a sibling. */
static wide entitlement(struct effort *effort, const struct cell *cell)
{
    wide most = 0, kept = 0;

    for (; cell->parent; cell = cell->parent) {
        wide owed = kept + cell->quota - cell->usage[VIEW_SOON];

        if (effort->scheduler->fair_sharing)
            owed += share_allowance(cell->member, cell->own.fr.resource,
                                    largest_share_below(effort, cell->parent));
        most = MAX(most, owed);
        kept += cell_kept_free(cell);
    }
    return most;
}

/* What it may take from other queues even beyond its entitlement. */
static wide forfeit(struct effort *effort, const struct workload *workload, struct cell *cell)
{
    const struct queue_policy *policy = &workload->queue->spec->policy;
    struct workload ceiling = {.priority = workload->priority, .queue = workload->queue};

    if (effort->scheduler->fair_sharing || !policy->borrow)
        return 0;
    if (policy->has_borrow_threshold)
        ceiling.priority = MIN(ceiling.priority, policy->borrow_threshold + 1);
    return reclaimable(effort, &ceiling, cell, PREEMPT_LOWER_PRIORITY);
}

static wide own_evictable(struct effort *effort, const struct workload *workload, struct cell *cell)
{
    enum preemption_policy policy = workload->queue->spec->policy.within_queue;

    return policy ? evictable(ranking_of(effort, cell), policy, workload) : 0;
}

wide cell_own_reach(struct effort *effort, const struct workload *workload, struct cell *cell)
{
    return cell->quota - cell->usage[VIEW_SOON] + own_evictable(effort, workload, cell);
}

/* Freeing an amount anywhere adds at most that much room, and what stays in the queue itself always
 * counts against its potential. */
wide cell_reach(struct effort *effort, const struct workload *workload, struct cell *cell)
{
    const struct queue_policy *policy = &workload->queue->spec->policy;

    if (!policy->within_queue && !policy->reclaim)
        return cell_free(cell);

    wide own = own_evictable(effort, workload, cell), room = cell_room(cell, VIEW_SOON);
    if (policy->reclaim) {
        wide by_force = room + forfeit(effort, workload, cell),
             by_right = entitlement(effort, cell);

        if (MAX(by_force, by_right) > room)
            room = MIN(MAX(by_force, by_right),
                       room + reclaimable(effort, workload, cell, policy->reclaim));
    }
    return own + MIN(room, cell_potential(cell) - cell->usage[VIEW_SOON]);
}

bool is_in_reach(struct effort *effort, const struct workload *workload, struct cell *cell,
                 wide amount)
{
    if (effort->horizon)
        return amount <= cell_room(cell, VIEW_SOON);
    if (amount > cell_free(cell) && amount > cell_reach(effort, workload, cell))
        return false;
    return workload->queue->spec->policy.within_queue ||
           promise_excess(effort, workload, cell, amount, NULL) <= 0;
}

/* ---- Shortages ---- */

struct inquiry {
    struct effort *effort;
    const struct workload *workload;
    need_vec *shortage;
};

int64_t fewest_pods(const struct pod_set *pod_set)
{
    return MAX(0, pod_set->min_count ? MIN(pod_set->min_count, pod_set->count) : pod_set->count);
}

/* The least that the pod sets from `first` to `last` take of a resource. */
static wide least_amount(const struct pod_set *first, const struct pod_set *last, atom resource)
{
    wide sum = 0, each;

    for (const struct pod_set *pod_set = first; pod_set <= last; pod_set++)
        if (pod_set_request(pod_set, resource, &each))
            sum += MAX(0, each) * fewest_pods(pod_set);
    return sum;
}

static bool flavor_is_short(const struct inquiry *inquiry, const struct flavor_quotas *flavor,
                            const struct pod_set *first, const struct pod_set *last)
{
    VEC_FOR_EACH (quota, &flavor->resources) {
        struct cell *cell = member_cell(inquiry->workload->queue->member,
                                        (struct flavor_resource){flavor->name, quota->name});
        wide amount = least_amount(first, last, quota->name);

        inquiry->effort->work += WORK_OF_A_RATING;
        if (amount && !is_in_reach(inquiry->effort, inquiry->workload, cell, amount)) {
            VEC_PUSH(inquiry->shortage, (struct need){amount, .cell = cell});
            return true;
        }
    }
    return false;
}

bool flavor_is_open_to(const struct scheduler *scheduler, const struct queue *queue,
                       const struct flavor_quotas *flavor, const struct pod_set *pod_set)
{
    atom objection = topology_objection(scheduler, queue, flavor, pod_set);
    const struct taint *taint;

    atom_unref(objection);
    return !objection && flavor_suits(scheduler, flavor->name, pod_set, &taint);
}

static bool group_is_short(const struct inquiry *inquiry, const struct resource_group *group,
                           const struct pod_set *pod_set)
{
    /* With no choice of flavor, the earlier pod sets are in the same one. */
    const struct pod_set *first =
        group->flavors.count == 1 ? inquiry->workload->shape->pod_sets.items : pod_set;

    VEC_FOR_EACH (flavor, &group->flavors) {
        if (flavor_is_open_to(inquiry->effort->scheduler, inquiry->workload->queue, flavor,
                              pod_set) &&
            !flavor_is_short(inquiry, flavor, first, pod_set)) {
            vec_free(inquiry->shortage);
            return false;
        }
    }
    return true;
}

bool find_shortage(struct effort *effort, const struct workload *workload, need_vec *shortage)
{
    const struct api_cluster_queue *spec = workload->queue->spec;
    struct inquiry inquiry = {effort, workload, shortage};

    VEC_FOR_EACH (pod_set, &workload->shape->pod_sets) {
        if (fewest_pods(pod_set) && pod_set_uncovered(effort->scheduler, pod_set, spec))
            return true;
        VEC_FOR_EACH (group, &spec->member.groups)
            if (pod_set_asks_of(pod_set, group) && group_is_short(&inquiry, group, pod_set))
                return true;
    }
    return false;
}
