/* Places the pod sets of a Workload one after another, and the pods that a node's failure took. */
#include <stdlib.h>

#include "internal.h"

static struct gang_part *partner_of(const gang_vec *gang, const struct gang_part *part)
{
    const struct topology_request *request = part->pod_set->topology;

    if (request && request->group)
        VEC_FOR_EACH (other, gang)
            if (other != part && other->tree == part->tree && other->pod_set->topology &&
                other->pod_set->topology->group == request->group)
                return other;
    return NULL;
}

static void book_part(struct domain_forest *forest, const struct gang_part *part, unsigned rooms,
                      int sign)
{
    if (part)
        forest_book(forest, part->tree, &part->assignment, part->pod_set, rooms, sign);
}

void gang_book(struct domain_forest *forest, const gang_vec *gang, unsigned rooms, int sign)
{
    VEC_FOR_EACH (part, gang)
        book_part(forest, part, rooms, sign);
}

static void forget_assignments(gang_vec *gang)
{
    VEC_FOR_EACH (part, gang)
        assignment_destroy(&part->assignment);
}

void gang_destroy(gang_vec *gang)
{
    forget_assignments(gang);
    vec_free(gang);
}

/* Each part takes its room while those after it are placed. `left` counts the parts from `part` on
 * that have no answer yet. */
static bool place_from(struct domain_forest *forest, gang_vec *gang, struct gang_part *part,
                       size_t left, enum room room, bool must_assign, struct misfit *misfit)
{
    struct gang_part *leader = partner_of(gang, part), *workers = part;

    if (leader && leader < part)
        return place_from(forest, gang, part + 1, left, room, must_assign, misfit);
    if (leader && leader->count > part->count) {
        workers = leader;
        leader = part;
    }
    left -= leader ? 2 : 1;

    struct ask ask = ask_for(workers, leader, room);
    if (!ask_answer(&ask, left || must_assign ? &workers->assignment : NULL,
                    leader ? &leader->assignment : NULL, misfit, &forest->work))
        return false;
    if (!left)
        return true;

    book_part(forest, workers, IN_ALL, 1);
    book_part(forest, leader, IN_ALL, 1);
    bool fits = place_from(forest, gang, part + 1, left, room, must_assign, misfit);
    book_part(forest, workers, IN_ALL, -1);
    book_part(forest, leader, IN_ALL, -1);
    return fits;
}

bool gang_place(struct domain_forest *forest, gang_vec *gang, enum room room, struct misfit *misfit)
{
    forget_assignments(gang);

    bool fits =
        !gang->count || place_from(forest, gang, gang->items, gang->count, room, true, misfit);
    if (!fits)
        forget_assignments(gang);
    return fits;
}

bool gang_fits(struct domain_forest *forest, gang_vec *gang, enum room room, struct misfit *misfit)
{
    forget_assignments(gang);

    bool fits =
        !gang->count || place_from(forest, gang, gang->items, gang->count, room, false, misfit);
    forget_assignments(gang);
    return fits;
}

/* ---- Replacing ---- */

/* 0 for a leaf that the tree no longer has. */
static uint32_t domain_above(const struct domain_tree *tree, atom id, uint32_t depth)
{
    uint32_t leaf = domain_tree_leaf(tree, id);
    return leaf == NO_LEAF ? 0 : domain_ancestor(tree, leaf_domain(tree, leaf), depth);
}

/* A domain at the layer's level whose pods are no longer whole slices, or 0. */
static uint32_t find_broken_slice(const struct domain_tree *tree,
                                  const struct topology_assignment *left,
                                  const struct slice_layer *layer)
{
    uint32_t depth = domain_tree_depth(tree, layer->level), broken = 0;
    int64_t *pods = xcalloc(tree->first_at[depth + 1], sizeof *pods);

    VEC_FOR_EACH (domain, &left->domains)
        pods[domain_above(tree, domain->id, depth)] += domain->count;
    for (uint32_t at = tree->first_at[depth]; !broken && at < tree->first_at[depth + 1]; at++)
        broken = pods[at] % layer->size ? at : 0;
    free(pods);
    return broken;
}

static uint32_t find_required_domain(const struct domain_tree *tree,
                                     const struct topology_assignment *left, uint32_t depth)
{
    uint32_t domain = 0;

    for (size_t i = 0; left && !domain && i < left->domains.count; i++)
        domain = domain_above(tree, left->domains.items[i].id, depth);
    return domain;
}

bool gang_part_replace(struct domain_forest *forest, struct gang_part *part,
                       const struct topology_assignment *partner, struct misfit *misfit)
{
    const struct topology_request *request = part->pod_set->topology;
    struct topology_assignment left = part->assignment;
    struct ask ask = ask_for(part, NULL, ROOM_FREE);
    size_t whole = request ? request->layers.count : 0;

    /* The lost pods are whole slices of the inner layers, and a part of one of the next. */
    while (whole && part->count % request->layers.items[whole - 1].size == 0)
        whole--;
    if (whole) {
        ask.within = find_broken_slice(part->tree, &left, &request->layers.items[whole - 1]);
        ask_set_layers(&ask, request->layers.items + whole, request->layers.count - whole);
    }
    if (!ask.within && ask.is_required)
        ask.within = find_required_domain(part->tree, &left, ask.depth);
    if (!ask.within && ask.is_required)
        ask.within = find_required_domain(part->tree, partner, ask.depth);

    part->assignment = (struct topology_assignment){0};
    assignment_destroy(&left);
    return ask_answer(&ask, &part->assignment, NULL, misfit, &forest->work);
}

struct numbered {
    uint32_t leaf, order;
    struct domain_pods pods;
};

static int by_leaf(const void *a_, const void *b_)
{
    const struct numbered *a = a_, *b = b_;
    return a->leaf != b->leaf ? COMPARE(a->leaf, b->leaf) : COMPARE(a->order, b->order);
}

void assignment_merge(const struct domain_tree *tree, struct topology_assignment *assignment,
                      const struct topology_assignment *more)
{
    VEC(struct numbered) all = {0};

    VEC_FOR_EACH (pods, &more->domains) {
        struct domain_pods *known = (struct domain_pods *)assignment_find(assignment, pods->id);

        if (known)
            known->count += pods->count;
        else
            VEC_PUSH(&assignment->domains, (struct domain_pods){atom_ref(pods->id), pods->count});
    }
    for (uint32_t i = 0; i < assignment->domains.count; i++) {
        struct domain_pods pods = assignment->domains.items[i];

        VEC_PUSH(&all, (struct numbered){domain_tree_leaf(tree, pods.id), i, pods});
    }
    VEC_SORT(&all, by_leaf);
    for (size_t i = 0; i < all.count; i++)
        assignment->domains.items[i] = all.items[i].pods;
    vec_free(&all);
}
