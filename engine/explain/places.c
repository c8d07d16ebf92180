#include "cohortd/places.h"

#define PLACES_NAMED 4

/* The narrowest domain above the leaves that holds them all; 0 if there is none. */
static uint32_t common_domain(const struct domain_tree *tree,
                              const struct topology_assignment *assignment)
{
    uint32_t first = NO_LEAF, last = 0;

    VEC_FOR_EACH (pods, &assignment->domains) {
        uint32_t leaf = domain_tree_leaf(tree, pods->id);

        first = MIN(first, leaf);
        last = MAX(last, leaf);
    }
    if (last == NO_LEAF)
        return 0;
    first = leaf_domain(tree, first);
    last = leaf_domain(tree, last);
    do {
        first = tree->domains.items[first].parent;
        last = tree->domains.items[last].parent;
    } while (first != last);
    return first;
}

static void put_assignment(struct buf *text, const struct domain_tree *tree,
                           const struct topology_assignment *assignment)
{
    bool is_by_host = assignment_is_by_host(assignment);
    uint32_t common = tree && is_by_host ? common_domain(tree, assignment) : 0;

    if (common) {
        char *path = domain_path(tree, common);

        buf_printf(text, "in %s %s, ", tree->levels.items[tree->domains.items[common].depth - 1],
                   path);
        free(path);
    }
    buf_puts(text, is_by_host ? "on" : "in");
    for (size_t i = 0; i < MIN(assignment->domains.count, PLACES_NAMED); i++)
        buf_printf(text, "%s %s", i ? "," : "", assignment->domains.items[i].id);
    if (assignment->domains.count > PLACES_NAMED)
        buf_printf(text, " and %u more", assignment->domains.count - PLACES_NAMED);
}

char *places_format(const struct store *store, const struct workload_record *workload)
{
    struct buf text = {0};

    VEC_FOR_EACH (assigned, &workload->admission->pod_sets) {
        if (!assigned->topology.domains.count)
            continue;
        if (workload->admission->pod_sets.count > 1)
            buf_printf(&text, "; pod set %s ", assigned->name);
        else
            buf_puts(&text, ", ");
        put_assignment(&text, forest_tree_for(&store->forest, assigned), &assigned->topology);
    }
    return buf_take(&text);
}

static int64_t pods_within(const struct domain_tree *tree, uint32_t domain,
                           const struct topology_assignment *assignment)
{
    int64_t count = 0;

    VEC_FOR_EACH (pods, &assignment->domains)
        if (domain_holds(tree, domain, domain_tree_leaf(tree, pods->id)))
            count += pods->count;
    return count;
}

wide places_amount(const struct store *store, const struct workload_record *workload,
                   const struct domain_tree *tree, uint32_t domain, atom resource)
{
    wide amount = 0;

    VEC_FOR_EACH (assigned, &workload->admission->pod_sets) {
        const struct pod_set *pod_set =
            pod_sets_find(&workload->core.shape->pod_sets, assigned->name);

        if (pod_set && assignment_counts_in(&assigned->topology,
                                            forest_tree_for(&store->forest, assigned), tree))
            amount += pods_within(tree, domain, &assigned->topology) *
                      (resource == store->pods_resource
                           ? 1
                           : resources_get(pod_set_node_requests(pod_set), resource));
    }
    return amount;
}
