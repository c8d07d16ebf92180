/* Builds the tree of one flavor, and keeps the room in its leaves. */
#include <stdlib.h>

#include "internal.h"

/* No sum of such amounts that a cluster can hold overflows. */
#define LARGEST_AMOUNT (INT64_C(1) << 50)

/* For a node that does not say how many pods it takes. */
#define UNLIMITED_PODS (1 << 20)

/* ---- Room ---- */

uint32_t tree_resource(const struct domain_tree *tree, atom resource)
{
    for (uint32_t i = 0; i < tree->resources.count; i++)
        if (tree->resources.items[i] == resource)
            return i;
    return NO_RESOURCE;
}

void domain_tree_take(struct domain_tree *tree, uint32_t leaf, atom resource, wide amount,
                      unsigned rooms)
{
    uint32_t index = tree_resource(tree, resource);
    if (index == NO_RESOURCE)
        return;

    int64_t *kept = &tree->room[((size_t)leaf * tree->resources.count + index) * KEPT_ROOMS];
    int64_t change = (int64_t)MAX(-LARGEST_AMOUNT, MIN(amount, LARGEST_AMOUNT));

    /* Should hostile amounts wrap it all the same, taking them out again restores it. */
    for (size_t room = 0; room < KEPT_ROOMS; room++)
        if (rooms & 1U << room)
            kept[room] = (int64_t)((uint64_t)kept[room] - (uint64_t)change);
    tree->clock++;
    for (uint32_t at = leaf_domain(tree, leaf); at; at = tree->domains.items[at].parent)
        tree->domains.items[at].booked = tree->clock;
    tree->domains.items[0].booked = tree->clock;
}

/* ---- Building ---- */

struct entry {
    const struct api_node *node;
    atom *path; /* Ends with NULL. */
    uint32_t index, domain;
};

typedef VEC(struct entry) entry_vec;

static int by_path(const void *a_, const void *b_)
{
    const struct entry *a = a_, *b = b_;

    for (size_t i = 0; a->path[i]; i++)
        if (a->path[i] != b->path[i])
            return strcmp(a->path[i], b->path[i]);
    return strcmp(a->node->object.key.name, b->node->object.key.name);
}

static bool read_path(struct domain_tree *tree, const struct api_node *node, atom *path)
{
    for (size_t i = 0; i < tree->levels.count; i++) {
        path[i] = labels_get(&node->object.labels, tree->levels.items[i]);
        if (!path[i]) {
            /* By name, so that the order of the nodes does not show. */
            if (!tree->unlabelled_nodes++ || strcmp(tree->levels.items[i], tree->missing_label) < 0)
                tree->missing_label = tree->levels.items[i];
            return false;
        }
    }
    return true;
}

static void add_level(struct domain_tree *tree, entry_vec *entries, uint32_t depth)
{
    tree->first_at[depth] = tree->domains.count;
    VEC_FOR_EACH (entry, entries) {
        const struct domain *last = &tree->domains.items[tree->domains.count - 1];
        atom value = entry->path[depth - 1];

        if (last->depth != depth || last->parent != entry->domain || last->value != value) {
            struct domain *parent = &tree->domains.items[entry->domain];

            if (!parent->first_child)
                parent->first_child = tree->domains.count;
            parent->end_child = tree->domains.count + 1;
            VEC_PUSH(&tree->domains, (struct domain){atom_ref(value), entry->domain, .depth = depth,
                                                     .booked = tree->clock});
        }
        entry->domain = tree->domains.count - 1;
    }
    tree->first_at[depth + 1] = tree->domains.count;
}

static void add_resources(struct domain_tree *tree, const entry_vec *entries)
{
    VEC_PUSH(&tree->resources, atom_intern("pods"));
    VEC_FOR_EACH (entry, entries)
        VEC_FOR_EACH (resource, &entry->node->allocatable)
            if (resource->value && tree->resources.count < MAX_TREE_RESOURCES &&
                tree_resource(tree, resource->name) == NO_RESOURCE)
                VEC_PUSH(&tree->resources, atom_ref(resource->name));
    tree->room = xcalloc((size_t)tree->leaves.count * tree->resources.count * KEPT_ROOMS + 1,
                         sizeof(int64_t));
}

/* Returns false for a node whose hostname is that of another leaf, as no pod could be sent to it.
 */
static bool add_node(struct domain_tree *tree, uint32_t index, const struct api_node *node)
{
    struct leaf *leaf = &tree->leaves.items[index];
    atom pods = tree->resources.items[0];

    if (!leaf->id) {
        char *id = domain_path(tree, leaf_domain(tree, index));

        *leaf = (struct leaf){.id = atom_intern(id), .node = node};
        if (domain_tree_leaf(tree, leaf->id) == NO_LEAF)
            map_insert(&tree->leaves_by_id, &leaf->entry, &leaf->id, sizeof leaf->id);
        free(id);
    }
    if (domain_tree_leaf(tree, leaf->id) != index)
        return false;
    leaf->nodes++;
    if (!node_is_usable(&node->object))
        return true;
    leaf->usable_nodes++;
    VEC_FOR_EACH (resource, &node->allocatable)
        domain_tree_take(tree, index, resource->name, -resource->value, IN_ALL);
    if (!resources_find(&node->allocatable, pods))
        domain_tree_take(tree, index, pods, -UNLIMITED_PODS, IN_ALL);
    return true;
}

struct domain_tree *domain_tree_create(const struct api_flavor *flavor,
                                       const struct api_topology *topology, const node_vec *nodes,
                                       uint32_t *leaves)
{
    struct domain_tree *tree = xmalloc(sizeof *tree);
    uint32_t depth = topology->levels.count;
    atom *paths = xcalloc((size_t)nodes->count * (depth + 1) + 1, sizeof(atom));
    entry_vec entries = {0};

    *tree = (struct domain_tree){atom_ref(flavor->object.key.name),
                                 atom_ref(topology->object.key.name), flavor, .clock = 1};
    VEC_FOR_EACH (level, &topology->levels) {
        VEC_PUSH(&tree->levels, atom_ref(level->label));
        tree->is_by_host = strcmp(level->label, HOSTNAME_LABEL) == 0;
    }
    for (uint32_t i = 0; i < nodes->count; i++) {
        struct entry entry = {nodes->items[i], paths + (size_t)i * (depth + 1), i, 0};

        leaves[i] = NO_LEAF;
        if (labels_include(&entry.node->object.labels, &flavor->node_labels) &&
            read_path(tree, entry.node, entry.path))
            VEC_PUSH(&entries, entry);
    }
    VEC_SORT(&entries, by_path);

    VEC_PUSH(&tree->domains, (struct domain){.booked = tree->clock});
    for (uint32_t level = 1; level <= depth; level++)
        add_level(tree, &entries, level);
    VEC_RESERVE(&tree->leaves, tree->domains.count - tree->first_at[depth]);
    while (tree->leaves.count < tree->leaves.capacity)
        VEC_ADD(&tree->leaves);
    add_resources(tree, &entries);
    VEC_FOR_EACH (entry, &entries)
        if (add_node(tree, entry->domain - tree->first_at[depth], entry->node))
            leaves[entry->index] = entry->domain - tree->first_at[depth];
    vec_free(&entries);
    free(paths);
    return tree;
}

void domain_tree_forget_counts(struct domain_tree *tree)
{
    VEC_FOR_EACH (counts, &tree->counts)
        free(*counts);
    vec_free(&tree->counts);
}

void domain_tree_free(struct domain_tree *tree)
{
    MAP_FOR_EACH (leaf, &tree->leaves_by_id, struct leaf)
        map_remove(&tree->leaves_by_id, &leaf->entry);
    VEC_FOR_EACH (leaf, &tree->leaves)
        atom_unref(leaf->id);
    VEC_FOR_EACH (domain, &tree->domains)
        atom_unref(domain->value);
    domain_tree_forget_counts(tree);
    vec_free(&tree->leaves);
    vec_free(&tree->domains);
    atoms_free(&tree->levels);
    atoms_free(&tree->resources);
    atom_unref(tree->flavor_name);
    atom_unref(tree->topology);
    free(tree->room);
    free(tree);
}

/* ---- Reading ---- */

uint32_t domain_tree_leaf(const struct domain_tree *tree, atom id)
{
    const struct leaf *leaf = map_find(&tree->leaves_by_id, &id, sizeof id);
    return leaf ? (uint32_t)(leaf - tree->leaves.items) : NO_LEAF;
}

uint32_t domain_tree_depth(const struct domain_tree *tree, atom level)
{
    for (uint32_t i = 0; i < tree->levels.count; i++)
        if (tree->levels.items[i] == level)
            return i + 1;
    return 0;
}

atom domain_tree_missing_level(const struct domain_tree *tree,
                               const struct topology_request *request)
{
    atom level = request->required ? request->required : request->preferred;

    if (level && !domain_tree_depth(tree, level))
        return level;
    VEC_FOR_EACH (layer, &request->layers)
        if (!domain_tree_depth(tree, layer->level))
            return layer->level;
    return NULL;
}

struct range domain_descendants(const struct domain_tree *tree, uint32_t domain, uint32_t depth)
{
    const struct domain *all = tree->domains.items;
    struct range range = {domain, domain + 1};

    while (range.begin < range.end && all[range.begin].depth < depth)
        range = (struct range){all[range.begin].first_child, all[range.end - 1].end_child};
    return range;
}

uint32_t domain_ancestor(const struct domain_tree *tree, uint32_t domain, uint32_t depth)
{
    while (tree->domains.items[domain].depth > depth)
        domain = tree->domains.items[domain].parent;
    return domain;
}

char *domain_path(const struct domain_tree *tree, uint32_t domain)
{
    uint32_t depth = tree->domains.items[domain].depth;
    uint32_t first = tree->is_by_host && depth == tree->levels.count ? depth : 1;
    struct buf path = {0};

    for (uint32_t at = first; at <= depth; at++) {
        buf_puts(&path, at > first ? DOMAIN_SEPARATOR : "");
        buf_puts(&path, tree->domains.items[domain_ancestor(tree, domain, at)].value);
    }
    return buf_take(&path);
}

static int64_t sum_room(const struct domain_tree *tree, struct range leaves, uint32_t resource,
                        enum room room)
{
    wide sum = 0;

    for (uint32_t at = leaves.begin; resource != NO_RESOURCE && at < leaves.end; at++)
        sum += MAX(0, leaf_room(tree, at - leaf_domain(tree, 0), resource, room));
    return amount_clamp(sum);
}

int64_t domain_room(const struct domain_tree *tree, uint32_t domain, atom resource, enum room room)
{
    return sum_room(tree, domain_descendants(tree, domain, tree->levels.count),
                    tree_resource(tree, resource), room);
}

resource_vec domain_tree_largest_free(const struct domain_tree *tree, uint32_t depth)
{
    int64_t most[MAX_TREE_RESOURCES] = {0};
    resource_vec largest = {0};

    for (uint32_t at = tree->first_at[depth]; at < tree->first_at[depth + 1]; at++) {
        struct range leaves = domain_descendants(tree, at, tree->levels.count);

        for (uint32_t i = 0; i < tree->resources.count; i++) {
            int64_t sum = sum_room(tree, leaves, i, ROOM_NOW);

            most[i] = MAX(most[i], sum);
        }
    }
    for (uint32_t i = 0; i < tree->resources.count; i++)
        *resources_at(&largest, tree->resources.items[i]) = most[i];
    return largest;
}
