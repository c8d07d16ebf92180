/* Walks over members, and the order in which a pod's flavor is looked for. */
#include <assert.h>

#include "cohortd/ledger.h"

void member_init(struct member *member, atom name, bool is_queue)
{
    *member = (struct member){.name = name, .is_queue = is_queue, .weight = 1};
    list_init(&member->children);
}

static void free_flavor_resources(flavor_resource_vec *frs)
{
    VEC_FOR_EACH (fr, frs) {
        atom_unref(fr->flavor);
        atom_unref(fr->resource);
    }
    vec_free(frs);
}

void member_destroy(struct member *member)
{
    assert(!member->named_parent && list_is_empty(&member->children) && !member->cells.count);
    list_remove(&member->touched_link);
    list_remove(&member->reshaped_link);
    free_flavor_resources(&member->search_order);
    vec_free(&member->quotas);
    vec_free(&member->cells);
}

struct member *member_root(const struct member *member)
{
    while (member->parent)
        member = member->parent;
    return (struct member *)member;
}

struct member *member_walk(const struct member *top, const struct member *member)
{
    struct member *next = LIST_FRONT(&member->children, struct member, sibling);

    for (; !next && member != top; member = member->parent)
        next = LIST_AFTER(&member->parent->children, member, struct member, sibling);
    return next;
}

int member_compare(const struct member *a, const struct member *b)
{
    return a->name == b->name ? COMPARE(a->is_queue, b->is_queue) : strcmp(a->name, b->name);
}

static int by_name(const void *a, const void *b)
{
    return member_compare(*(struct member *const *)a, *(struct member *const *)b);
}

/* The root has a cell for every flavor resource in its tree, so a mark there tells what is listed
 * already. */
static void add_once(flavor_resource_vec *order, const struct member *root,
                     struct flavor_resource fr)
{
    struct cell *cell = member_cell(root, fr);

    if (!cell->marked) {
        cell->marked = true;
        VEC_PUSH(order, (struct flavor_resource){atom_ref(fr.flavor), atom_ref(fr.resource)});
    }
}

static void add_own_flavor_resources(flavor_resource_vec *order, const struct member *root,
                                     const struct member *member)
{
    VEC_FOR_EACH (quota, &member->quotas)
        add_once(order, root, quota->fr);
}

static void clear_marks(const struct member *root)
{
    VEC_FOR_EACH (cell, &root->cells)
        (*cell)->marked = false;
}

static flavor_resource_vec tree_order(struct member *root)
{
    VEC(struct member *) members = {0};
    flavor_resource_vec order = {0};

    SUBTREE_FOR_EACH (member, root)
        VEC_PUSH(&members, member);
    VEC_SORT(&members, by_name);
    VEC_FOR_EACH (member, &members)
        add_own_flavor_resources(&order, root, *member);
    clear_marks(root);
    vec_free(&members);
    return order;
}

/* Returns whether the order has changed. */
static bool reorder_member(struct member *member, const struct member *root,
                           const flavor_resource_vec *rest)
{
    flavor_resource_vec order = {0};

    VEC_RESERVE(&order, rest->count);
    for (const struct member *above = member; above; above = above->parent)
        add_own_flavor_resources(&order, root, above);
    VEC_FOR_EACH (fr, rest)
        add_once(&order, root, *fr);
    clear_marks(root);

    bool changed = order.count != member->search_order.count;
    for (size_t i = 0; !changed && i < order.count; i++)
        changed = !flavor_resource_equal(order.items[i], member->search_order.items[i]);
    free_flavor_resources(&member->search_order);
    member->search_order = order;
    return changed;
}

static int measure(struct member *member)
{
    member->height = 0;
    LIST_FOR_EACH (child, &member->children, struct member, sibling) {
        int below = measure(child);
        member->height = MAX(member->height, below + 1);
    }
    return member->height;
}

void ledger_reorder(struct ledger *ledger, void (*changed)(struct member *member, void *context),
                    void *context)
{
    while (!list_is_empty(&ledger->reshaped)) {
        struct member *root =
            member_root(CONTAINER_OF(ledger->reshaped.next, struct member, reshaped_link));
        flavor_resource_vec rest = tree_order(root);

        measure(root);

        SUBTREE_FOR_EACH (member, root) {
            list_remove(&member->reshaped_link);
            if (reorder_member(member, root, &rest))
                changed(member, context);
        }
        free_flavor_resources(&rest);
    }
}
