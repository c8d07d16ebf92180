/* Books assignments into every tree in which they take room. */
#include <assert.h>

#include "internal.h"

struct domain_tree *forest_tree(const struct domain_forest *forest, atom flavor)
{
    VEC_FOR_EACH (tree, &forest->trees)
        if ((*tree)->flavor_name == flavor)
            return *tree;
    return NULL;
}

struct domain_tree *forest_tree_for(const struct domain_forest *forest,
                                    const struct pod_set_assignment *assigned)
{
    struct domain_tree *tree = NULL;

    for (size_t i = 0; !tree && i < assigned->flavors.count; i++)
        tree = forest_tree(forest, assigned->flavors.items[i].value);
    return tree;
}

bool assignment_counts_in(const struct topology_assignment *assignment,
                          const struct domain_tree *own, const struct domain_tree *tree)
{
    if (assignment_is_by_host(assignment))
        return tree->is_by_host;
    return tree == own && VEC_EQUAL(&assignment->levels, &tree->levels);
}

static void book_in(struct domain_tree *tree, const struct topology_assignment *assignment,
                    const resource_vec *requests, unsigned rooms, int sign)
{
    VEC_FOR_EACH (domain, &assignment->domains) {
        uint32_t leaf = domain_tree_leaf(tree, domain->id);
        wide pods = (wide)sign * domain->count;

        if (leaf == NO_LEAF)
            continue;
        domain_tree_take(tree, leaf, tree->resources.items[0], pods, rooms);
        VEC_FOR_EACH (request, requests)
            domain_tree_take(tree, leaf, request->name, pods * amount_clamp(request->value), rooms);
    }
}

void forest_book(struct domain_forest *forest, const struct domain_tree *own,
                 const struct topology_assignment *assignment, const struct pod_set *pod_set,
                 unsigned rooms, int sign)
{
    VEC_FOR_EACH (tree, &forest->trees) {
        assert(*tree);
        if (assignment_counts_in(assignment, own, *tree)) {
            book_in(*tree, assignment, pod_set_node_requests(pod_set), rooms, sign);
            forest->work += assignment->domains.count;
        }
    }
}

void forest_book_admission(struct domain_forest *forest, const pod_set_vec *pod_sets,
                           const struct admission *admission, unsigned rooms, int sign)
{
    VEC_FOR_EACH (assigned, &admission->pod_sets) {
        const struct pod_set *pod_set = pod_sets_find(pod_sets, assigned->name);

        if (pod_set && assigned->topology.domains.count)
            forest_book(forest, forest_tree_for(forest, assigned), &assigned->topology, pod_set,
                        rooms, sign);
    }
}

void forest_clear(struct domain_forest *forest)
{
    VEC_FOR_EACH (tree, &forest->trees)
        domain_tree_free(*tree);
    vec_free(&forest->trees);
    forest->generation++;
    forest->claimed_pods = 0;
}
