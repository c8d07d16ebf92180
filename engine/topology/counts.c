/* How many pods of one kind fit in each domain. A tree keeps the counts of the kinds that it was
 * last asked about, and brings them up to date where something was booked since. */
#include <stdlib.h>

#include "internal.h"

/* Each takes 24 bytes for a domain. */
#define KINDS_KEPT 24

/* What a pod takes of each of the tree's resources. */
struct needs {
    int64_t of[MAX_TREE_RESOURCES];
    bool is_impossible; /* No node has some resource. */
};

struct counter {
    const struct ask *ask;
    struct counts *counts;
    struct needs worker, leader;
    uint32_t leading; /* A resource, or NO_RESOURCE. */
    size_t work;
};

static void read_needs(const struct domain_tree *tree, const struct pod_set *pod_set,
                       struct needs *needs)
{
    needs->of[0] = 1;
    VEC_FOR_EACH (request, pod_set_node_requests(pod_set)) {
        uint32_t resource = tree_resource(tree, request->name);

        if (resource == NO_RESOURCE)
            needs->is_impossible |= request->value && tree->resources.count < MAX_TREE_RESOURCES;
        else if (resource)
            needs->of[resource] = amount_clamp(request->value);
    }
}

/* `beside` may be NULL. */
static int32_t how_many(const struct ask *ask, uint32_t leaf, const struct needs *needs,
                        const struct needs *beside)
{
    int64_t most = needs->is_impossible ? 0 : INT32_MAX;

    for (uint32_t i = 0; most && i < ask->tree->resources.count; i++) {
        if (!needs->of[i])
            continue;

        int64_t room = MAX(0, leaf_room(ask->tree, leaf, i, ask->room));
        room = MAX(0, room - (beside ? beside->of[i] : 0));
        if (room < (wide)most * needs->of[i])
            most = room / needs->of[i];
    }
    return (int32_t)most;
}

/* A pod that tolerates a taint only for some seconds would be evicted again. */
static bool tolerates_for_good(const toleration_vec *tolerations, const struct taint *taint)
{
    VEC_FOR_EACH (toleration, tolerations)
        if (!toleration->has_seconds &&
            tolerations_cover(&(toleration_vec){toleration, 1, 1}, taint))
            return true;
    return false;
}

bool part_may_run_on(const struct gang_part *part, const struct api_node *node)
{
    static const struct placement nothing;
    const struct placement *own = &part->pod_set->placement,
                           *added = part->added ? part->added : &nothing;

    VEC_FOR_EACH (taint, &node->taints)
        if (taint_blocks(taint) && !tolerates_for_good(&own->tolerations, taint) &&
            !tolerates_for_good(&added->tolerations, taint) &&
            !tolerates_for_good(&part->tree->flavor->tolerations, taint))
            return false;
    return placement_selects_node(own, &node->object) &&
           labels_include(&node->object.labels, &added->node_selector);
}

static void count_leaf(struct counter *counter, uint32_t index, struct capacity *capacity)
{
    const struct ask *ask = counter->ask;
    const struct leaf *leaf = &ask->tree->leaves.items[index];

    /* A node's labels and taints last as long as the tree does. As in Kueue, the workers'
     * constraints stand for the leader's too. */
    if (!counter->counts->as_of && ask->tree->is_by_host && leaf->usable_nodes) {
        capacity->is_ruled_out = !part_may_run_on(ask->workers, leaf->node);
        counter->counts->ruled_out += capacity->is_ruled_out;
    }
    if (capacity->is_ruled_out || !leaf->usable_nodes)
        return;
    capacity->pods = how_many(ask, index, &counter->worker, NULL);
    if (counter->leading != NO_RESOURCE)
        capacity->spare = (float)MAX(0, leaf_room(ask->tree, index, counter->leading, ask->room));
    capacity->takes_leader = ask->leader && how_many(ask, index, &counter->leader, NULL);
    if (capacity->takes_leader)
        capacity->led_pods = how_many(ask, index, &counter->worker, &counter->leader);
}

static int32_t saturate(int64_t count)
{
    return (int32_t)MIN(count, INT32_MAX);
}

/* The leader goes where it displaces the fewest. */
static void sum_children(const struct counter *counter, const struct domain *domain,
                         struct capacity *sum)
{
    int32_t unit = counter->ask->unit_at[domain->depth + 1];
    int64_t pods = 0, slices = 0, lost_pods = INT32_MAX, lost_slices = INT32_MAX;

    sum->takes_leader = false;
    sum->spare = 0;
    for (uint32_t at = domain->first_child; at < domain->end_child; at++) {
        const struct capacity *child = &counter->counts->of[at];
        int32_t whole = unit > 1 ? child->pods / unit * unit : child->pods;

        pods += whole;
        sum->spare += child->spare;
        slices += child->slices;
        if (child->takes_leader) {
            sum->takes_leader = true;
            lost_pods = MIN(lost_pods, whole - child->led_pods / unit * unit);
            lost_slices = MIN(lost_slices, child->slices - child->led_slices);
        }
    }
    sum->pods = saturate(pods);
    sum->slices = saturate(slices);
    sum->led_pods = saturate(pods - lost_pods);
    sum->led_slices = saturate(slices - lost_slices);
}

static void recount(struct counter *counter, uint32_t index)
{
    const struct ask *ask = counter->ask;
    const struct domain *domain = &ask->tree->domains.items[index];
    struct capacity *capacity = &counter->counts->of[index];

    if (domain->depth == ask->tree->levels.count) {
        count_leaf(counter, index - leaf_domain(ask->tree, 0), capacity);
    } else {
        for (uint32_t at = domain->first_child; at < domain->end_child; at++)
            if (ask->tree->domains.items[at].booked > counter->counts->as_of)
                recount(counter, at);
        sum_children(counter, domain, capacity);
    }
    if (!capacity->takes_leader) {
        capacity->led_pods = ask->leader ? 0 : capacity->pods;
        capacity->led_slices = ask->leader ? 0 : capacity->slices;
    }
    if (domain->depth == ask->slice_depth) {
        capacity->slices = capacity->pods / ask->slice_size;
        capacity->led_slices = capacity->led_pods / ask->slice_size;
    }
    counter->work++;
}

static uint64_t digest_part(const struct gang_part *part, const struct needs *needs, uint64_t seed)
{
    uint64_t sums[] = {placement_digest(&part->pod_set->placement),
                       part->added ? placement_digest(part->added) : 0, needs->is_impossible};

    seed = hash_bytes(needs->of, part->tree->resources.count * sizeof *needs->of, seed);
    return hash_bytes(sums, sizeof sums, seed);
}

static uint64_t key_of(const struct counter *counter)
{
    const struct ask *ask = counter->ask;
    uint64_t shape[] = {ask->room, ask->slice_depth, (uint64_t)ask->slice_size};
    uint64_t key =
        hash_bytes(ask->unit_at, sizeof ask->unit_at, hash_bytes(shape, sizeof shape, 0));

    key = digest_part(ask->workers, &counter->worker, key);
    return ask->leader ? digest_part(ask->leader, &counter->leader, key) : key;
}

static struct counts *take_counts(struct domain_tree *tree, uint64_t key)
{
    size_t at = 0;

    while (at < tree->counts.count && tree->counts.items[at]->key != key)
        at++;
    if (at < tree->counts.count) {
        struct counts *known = tree->counts.items[at];

        VEC_REMOVE(&tree->counts, at);
        return known;
    }
    if (at == KINDS_KEPT)
        free(tree->counts.items[--tree->counts.count]);

    struct counts *fresh = xcalloc(1, sizeof *fresh + tree->domains.count * sizeof *fresh->of);
    fresh->key = key;
    return fresh;
}

const struct counts *counts_for(const struct ask *ask, size_t *work)
{
    struct domain_tree *tree = ask->tree;
    const struct resource *leading = pod_set_leading_request(ask->workers->pod_set);
    struct counter counter = {ask, .leading =
                                       leading ? tree_resource(tree, leading->name) : NO_RESOURCE};

    read_needs(tree, ask->workers->pod_set, &counter.worker);
    if (ask->leader)
        read_needs(tree, ask->leader->pod_set, &counter.leader);
    counter.counts = take_counts(tree, key_of(&counter));
    *VEC_OPEN(&tree->counts, 0) = counter.counts;
    if (counter.counts->as_of < tree->clock)
        recount(&counter, 0);
    counter.counts->as_of = tree->clock;
    *work += counter.work;
    return counter.counts;
}
