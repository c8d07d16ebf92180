/* Chooses a flavor for each resource group of each pod set. */
#include "internal.h"

/* How well something fits. */
struct rating {
    enum fit fit;
    int borrowing;
};

/* In rising order of gravity. */
enum refusal { REFUSED_FOR_NOW, REFUSED_FOREVER, REFUSED_BY_TOPOLOGY, REFUSED_BY_FLAVOR };

struct assigner {
    struct effort *effort;
    const struct workload *workload;
    const struct api_cluster_queue *spec;
    struct proposal *proposal;
    bool free_only;
    const struct pod_set *pod_set; /* The one in hand. */
    const struct pod_set *partner; /* The other one of its group, which gets the same flavors. */
    enum refusal refusal;          /* The mildest among the flavors of the group in hand. */
};

static bool is_better(struct rating a, struct rating b, const struct queue_policy *policy)
{
    if (a.fit <= FIT_NO_VICTIMS || b.fit <= FIT_NO_VICTIMS)
        return a.fit != b.fit ? a.fit > b.fit
                              : a.fit == FIT_NO_VICTIMS && a.borrowing < b.borrowing;
    if (a.borrowing != b.borrowing && (a.fit == b.fit || policy->preference == PREFER_PREEMPTION))
        return a.borrowing < b.borrowing;
    return a.fit > b.fit;
}

static bool ends_search(struct rating rating, const struct queue_policy *policy)
{
    if (rating.fit <= FIT_NO_VICTIMS)
        return false;
    if (rating.fit != FIT_NOW && policy->when_can_preempt == SEARCH_TRY_NEXT)
        return false;
    return !rating.borrowing || policy->when_can_borrow != SEARCH_TRY_NEXT;
}

static void note(struct assigner *assigner, struct obstacle obstacle)
{
    obstacle.pod_set = assigner->pod_set->name;
    wait_add(&assigner->proposal->wait, obstacle);
}

/* What preemption could do for this one resource. */
static struct rating rate_preemption(const struct assigner *assigner, struct cell *cell,
                                     wide amount)
{
    struct demand demand = {cell, amount, true};
    victim_vec victims =
        find_victims(assigner->effort, assigner->workload, &(demand_vec){&demand, 1, 1}, NULL);
    struct rating rating = {victims.count ? FIT_RECLAIMING : FIT_NO_VICTIMS, 0};

    VEC_FOR_EACH (victim, &victims) {
        trial_add_workload(victim->workload, -1);
        if (victim->workload->queue == assigner->workload->queue)
            rating.fit = FIT_PREEMPTING;
    }
    rating.borrowing = borrowing_level(cell, amount, NULL);
    VEC_FOR_EACH (victim, &victims)
        trial_add_workload(victim->workload, 1);
    vec_free(&victims);
    return rating;
}

static struct rating rate_ahead(enum horizon horizon, const struct cell *cell, wide amount)
{
    wide room = horizon == HORIZON_EMPTY ? cell_potential(cell) : cell_room(cell, VIEW_SOON);

    return (struct rating){!amount || amount <= room ? FIT_NOW : FIT_NEVER,
                           borrowing_level(cell, amount, NULL)};
}

/* Only victims of its own queue can make up for quota that is promised. */
static struct rating rate_promised(struct assigner *assigner, struct cell *cell, wide amount,
                                   wide excess)
{
    wide free = cell_free(cell);
    struct obstacle obstacle =
        limit_in_the_way(assigner->effort, cell, MAX(amount, MIN(free + 1, cell_potential(cell))));

    obstacle.is_promised = amount <= free;
    obstacle.shortfall = amount_clamp(MAX(excess, amount - free));
    note(assigner, obstacle);
    assigner->effort->met_promise = true;
    if (assigner->free_only || !assigner->spec->policy.within_queue)
        return (struct rating){FIT_NEVER, 0};
    return rate_preemption(assigner, cell, amount);
}

/* Promises are worked out only for one that they might stop. */
static wide excess_over_promises(const struct assigner *assigner, struct cell *cell, wide amount)
{
    const struct queue_policy *policy = &assigner->spec->policy;

    if (!assigner->effort->backfilling.count || !amount ||
        amount > (policy->within_queue || policy->reclaim ? cell_potential(cell) : cell_free(cell)))
        return 0;
    return promise_excess(assigner->effort, assigner->workload, cell, amount, NULL);
}

static struct rating rate_resource(struct assigner *assigner, struct cell *cell, wide amount,
                                   enum refusal *refusal)
{
    const struct queue_policy *policy = &assigner->spec->policy;

    assigner->effort->work += WORK_OF_A_RATING;
    if (assigner->effort->horizon)
        return rate_ahead(assigner->effort->horizon, cell, amount);
    if (amount >= AMOUNT_MAX) {
        note(assigner, (struct obstacle){OBSTACLE_OVERFLOW, true, .fr = cell->own.fr});
        *refusal = REFUSED_FOREVER;
        return (struct rating){FIT_NEVER, 0};
    }

    wide excess = excess_over_promises(assigner, cell, amount);
    if (excess > 0)
        return rate_promised(assigner, cell, amount, excess);

    bool below_root, fits_soon = !amount || amount <= cell_room(cell, VIEW_SOON);
    int borrowing = borrowing_level(cell, amount, &below_root);
    if (fits_soon && (!amount || amount <= cell_room(cell, VIEW_NOW)))
        return (struct rating){FIT_NOW, borrowing};

    struct obstacle obstacle = limit_in_the_way(assigner->effort, cell, amount);
    note(assigner, obstacle);
    if (obstacle.forever) {
        *refusal = REFUSED_FOREVER;
        return (struct rating){FIT_NEVER, 0};
    }
    if (assigner->free_only)
        return (struct rating){FIT_NEVER, borrowing};
    /* Only a queue that can preempt may lay claim to what is being freed. */
    if (fits_soon && (policy->within_queue || policy->reclaim))
        return (struct rating){FIT_SOON, borrowing};

    bool preempts_to_borrow =
        policy->borrow || (assigner->effort->scheduler->fair_sharing && policy->reclaim);
    if (amount <= cell->own.nominal || below_root || preempts_to_borrow)
        return rate_preemption(assigner, cell, amount);
    return (struct rating){FIT_NEVER, borrowing};
}

bool flavor_suits(const struct scheduler *scheduler, atom name, const struct pod_set *pod_set,
                  const struct taint **taint)
{
    const struct api_flavor *flavor = scheduler->hooks->flavor(scheduler->context, name);

    *taint = flavor ? placement_untolerated(&pod_set->placement, flavor, &flavor->taints) : NULL;
    return flavor && !*taint && placement_selects_flavor(&pod_set->placement, flavor);
}

/* The template of a job that is running has its flavors in it. */
static bool is_other_flavor(const struct assigner *assigner, const struct pod_set *pod_set,
                            const struct flavor_quotas *flavor)
{
    const struct workload *base = assigner->workload->shape->base;
    const struct admission *admission =
        base ? assigner->effort->scheduler->hooks->admission(base) : NULL;
    const struct pod_set_assignment *held =
        admission ? admission_find(admission, pod_set->name) : NULL;

    if (held)
        VEC_FOR_EACH (quota, &flavor->resources) {
            atom own = labels_get(&held->flavors, quota->name);

            if (own && own != flavor->name)
                return true;
        }
    return false;
}

static bool suits_pods(struct assigner *assigner, const struct pod_set *pod_set,
                       const struct flavor_quotas *flavor)
{
    const struct scheduler *scheduler = assigner->effort->scheduler;
    struct obstacle obstacle = {OBSTACLE_OTHER, true, .fr.flavor = flavor->name,
                                .pod_set = pod_set->name};
    const struct taint *taint;

    assigner->effort->work += WORK_OF_A_RATING;
    if (is_other_flavor(assigner, pod_set, flavor)) {
        obstacle.fr.flavor = NULL;
        obstacle.detail = atom_intern("it can grow only in the flavors that it runs in");
    } else if (flavor_suits(scheduler, flavor->name, pod_set, &taint)) {
        obstacle.detail = topology_objection(scheduler, assigner->workload->queue, flavor, pod_set);
        if (!obstacle.detail)
            return true;
    } else {
        obstacle.type = taint ? OBSTACLE_TAINT : OBSTACLE_AFFINITY;
        obstacle.detail = atom_ref(taint ? taint->key : NULL);
    }
    wait_add(&assigner->proposal->wait, obstacle);
    atom_unref(obstacle.detail);
    return false;
}

bool pod_set_request(const struct pod_set *pod_set, atom resource, wide *amount)
{
    const struct resource *request = resources_find(&pod_set->requests, resource);

    if (strcmp(resource, "pods") == 0) {
        *amount = 1;
        return true;
    }
    *amount = request ? request->value : 0;
    return request != NULL;
}

/* What earlier pod sets have been granted in a cell. */
static wide granted_before(const struct assigner *assigner, const struct cell *cell)
{
    wide sum = 0;

    VEC_FOR_EACH (grant, &assigner->proposal->grants)
        if (grant->cell == cell)
            sum += grant->amount;
    return sum;
}

static size_t index_of(const struct assigner *assigner, const struct pod_set *pod_set)
{
    return (size_t)(pod_set - assigner->workload->shape->pod_sets.items);
}

/* Of all its pods. Accepts NULL. */
static bool total_request(const struct assigner *assigner, const struct pod_set *pod_set,
                          atom resource, wide *amount)
{
    *amount = 0;
    if (!pod_set || !pod_set_request(pod_set, resource, amount))
        return false;
    *amount *= assigner->proposal->counts.items[index_of(assigner, pod_set)];
    return true;
}

typedef VEC(struct grant) grant_vec;

/* A leader that requests nothing must still be given the flavor of its workers. */
static void add_grant(const struct assigner *assigner, const struct pod_set *pod_set,
                      struct cell *cell, struct rating rating, grant_vec *grants)
{
    wide amount;

    if (total_request(assigner, pod_set, cell->own.fr.resource, &amount) ||
        (assigner->partner && !pod_set->requests.count))
        VEC_PUSH(grants, (struct grant){index_of(assigner, pod_set), cell, amount_clamp(amount),
                                        rating.fit, rating.borrowing});
}

/* Asked before the quota is, so that its user is not told to wait for that. */
static bool outgrows_topology(struct assigner *assigner, const struct flavor_quotas *flavor)
{
    struct gang_part part = {
        assigner->pod_set,
        .count = assigner->proposal->counts.items[index_of(assigner, assigner->pod_set)]};

    return !assigner->partner && can_never_be_placed(assigner->effort, assigner->workload->queue,
                                                     flavor->name, part, assigner->proposal);
}

/* A flavor is as good as its worst resource. */
static struct rating rate_flavor(struct assigner *assigner, const struct flavor_quotas *flavor,
                                 grant_vec *grants)
{
    struct rating worst = {FIT_NOW, 0};
    enum refusal refusal = REFUSED_FOR_NOW;

    if (!suits_pods(assigner, assigner->pod_set, flavor) ||
        (assigner->partner && !suits_pods(assigner, assigner->partner, flavor)))
        return (struct rating){FIT_NEVER, 0};
    if (outgrows_topology(assigner, flavor)) {
        assigner->refusal = MIN(assigner->refusal, REFUSED_BY_TOPOLOGY);
        return (struct rating){FIT_NEVER, 0};
    }
    VEC_FOR_EACH (quota, &flavor->resources) {
        wide own, partners;
        bool is_requested = total_request(assigner, assigner->pod_set, quota->name, &own);

        if (!total_request(assigner, assigner->partner, quota->name, &partners) && !is_requested)
            continue;

        struct cell *cell = member_cell(assigner->workload->queue->member,
                                        (struct flavor_resource){flavor->name, quota->name});
        struct rating rating = rate_resource(
            assigner, cell, granted_before(assigner, cell) + own + partners, &refusal);

        add_grant(assigner, assigner->pod_set, cell, rating, grants);
        if (assigner->partner)
            add_grant(assigner, assigner->partner, cell, rating, grants);
        if (is_better(worst, rating, &assigner->spec->policy))
            worst = rating;
    }
    assigner->refusal = MIN(assigner->refusal, refusal);
    return worst;
}

bool pod_set_asks_of(const struct pod_set *pod_set, const struct resource_group *group)
{
    wide amount;

    VEC_FOR_EACH (resource, &group->covered)
        if (pod_set_request(pod_set, *resource, &amount))
            return true;
    return false;
}

/* Moves *cursor past the flavors that were tried, or back to 0 if none is left. */
static bool assign_group(struct assigner *assigner, const struct resource_group *group,
                         uint8_t *cursor)
{
    const struct queue_policy *policy = &assigner->spec->policy;
    struct proposal *proposal = assigner->proposal;
    size_t obstacles_before = proposal->wait.obstacles.count, at = *cursor;
    struct rating best = {FIT_NEVER, 0};
    grant_vec chosen = {0};
    bool any_free = false;

    assigner->refusal = REFUSED_BY_FLAVOR;
    for (bool done = false; !done && at < group->flavors.count; at++) {
        grant_vec grants = {0};
        struct rating rating = rate_flavor(assigner, &group->flavors.items[at], &grants);

        any_free |= rating.fit == FIT_NOW;
        done = ends_search(rating, policy);
        if (done || is_better(rating, best, policy)) {
            vec_free(&chosen);
            chosen = grants;
            best = rating;
        } else {
            vec_free(&grants);
        }
    }
    *cursor = at < MIN(group->flavors.count, UINT8_MAX) ? (uint8_t)at : 0;

    proposal->passed_over_free |= any_free && best.fit != FIT_NOW;
    if (best.fit == FIT_NOW)
        wait_truncate(&proposal->wait, obstacles_before);
    VEC_FOR_EACH (grant, &chosen) {
        VEC_PUSH(&proposal->grants, *grant);
        proposal->fit = MIN(proposal->fit, grant->fit);
        proposal->borrowing = MAX(proposal->borrowing, grant->borrowing);
    }
    vec_free(&chosen);
    return best.fit != FIT_NEVER;
}

static bool is_covered(const struct api_cluster_queue *spec, atom resource)
{
    VEC_FOR_EACH (group, &spec->member.groups)
        VEC_FOR_EACH (covered, &group->covered)
            if (*covered == resource)
                return true;
    return false;
}

atom pod_set_uncovered(const struct scheduler *scheduler, const struct pod_set *pod_set,
                       const struct api_cluster_queue *spec)
{
    if (scheduler->quota_check == IGNORE_UNDECLARED)
        return NULL;
    VEC_FOR_EACH (request, &pod_set->requests)
        if (request->value && !is_covered(spec, request->name))
            return request->name;
    return NULL;
}

static bool is_covered_by_queue(struct assigner *assigner, const struct pod_set *pod_set)
{
    atom uncovered = pod_set_uncovered(assigner->effort->scheduler, pod_set, assigner->spec);

    if (!uncovered || !assigner->proposal->counts.items[index_of(assigner, pod_set)])
        return true;
    wait_add(&assigner->proposal->wait,
             (struct obstacle){OBSTACLE_UNCOVERED, true, .fr.resource = uncovered,
                               .pod_set = pod_set->name,
                               .member = assigner->spec->member.object.key.name});
    assigner->refusal = REFUSED_BY_FLAVOR;
    return false;
}

static bool assign_pod_set(struct assigner *assigner, uint8_t *cursors)
{
    const struct api_member *spec = &assigner->spec->member;
    const struct pod_set *partner = assigner->partner;

    if (!is_covered_by_queue(assigner, assigner->pod_set))
        return false;
    if (partner && partner < assigner->pod_set)
        return true;
    for (size_t i = 0; i < spec->groups.count; i++) {
        const struct resource_group *group = &spec->groups.items[i];

        if ((pod_set_asks_of(assigner->pod_set, group) ||
             (partner && pod_set_asks_of(partner, group))) &&
            !assign_group(assigner, group, &cursors[i]))
            return false;
    }
    return true;
}

void assign_flavors(struct effort *effort, const struct workload *workload, uint8_t *cursors,
                    bool free_only, struct proposal *proposal)
{
    static const char *const reasons[] = {"WaitingForQuota", "ExceedsMaxQuota",
                                          "TopologyPlacementFailed", "NoMatchingFlavor"};
    struct assigner assigner = {effort, workload, workload->queue->spec, proposal,
                                .free_only = free_only};
    size_t groups = assigner.spec->member.groups.count, pod_sets = workload->shape->pod_sets.count;

    proposal->fit = FIT_NOW;
    proposal->wait.reason = reasons[REFUSED_FOR_NOW];
    for (size_t i = 0; i < pod_sets; i++) {
        assigner.pod_set = &workload->shape->pod_sets.items[i];
        assigner.partner = pod_set_partner(&workload->shape->pod_sets, assigner.pod_set);
        if (!assign_pod_set(&assigner, cursors + i * groups)) {
            memset(cursors + i * groups, 0, (pod_sets - i) * groups);
            proposal->fit = FIT_NEVER;
            proposal->wait.reason = reasons[assigner.refusal];
            return;
        }
    }
}
