/* Nodes, and the flavors that they supply. */
#include "devices.h"

static const label_vec no_labels;

static const label_vec *labels_of(const struct object *node)
{
    return node ? &node->labels : &no_labels;
}

bool node_is_down(const struct node_record *node)
{
    return !node->record.object || !((const struct api_node *)node->record.object)->ready;
}

static bool flavor_matches(const struct object *flavor, const struct object *node)
{
    return !flavor ||
           labels_include(labels_of(node), &((const struct api_flavor *)flavor)->node_labels);
}

bool node_in_flavor(const struct store *store, const struct node_record *node, atom flavor)
{
    return flavor_matches(store_object(store, KIND_RESOURCE_FLAVOR, cluster_key(flavor)),
                          node->record.object);
}

const struct supply *store_supply(const struct store *store, atom name)
{
    const struct flavor_record *flavor =
        record_find(store, KIND_RESOURCE_FLAVOR, cluster_key(name));
    return flavor && flavor->record.exists ? &flavor->supply : &store->all_nodes;
}

void supply_free(struct supply *supply)
{
    resources_free(&supply->capacity);
    resources_free(&supply->allocated);
    resources_free(&supply->releasing);
    resources_free(&supply->idle);
}

/* `object` is passed apart from the record, so that a node can be taken out as it was put in. */
static void supply_add_node(struct supply *supply, const struct node_record *node,
                            const struct object *object, int sign)
{
    supply->nodes += sign;
    supply->resized = true;
    VEC_FOR_EACH (resource, &((const struct api_node *)object)->allocatable) {
        wide idle = resource->value - resources_get(&node->used, resource->name);
        resources_adjust(&supply->capacity, resource->name, sign * resource->value);
        resources_adjust(&supply->idle, resource->name, sign * MAX(0, idle));
    }
    VEC_FOR_EACH (resource, &node->used)
        resources_adjust(&supply->allocated, resource->name, sign * resource->value);
    VEC_FOR_EACH (resource, &node->releasing)
        resources_adjust(&supply->releasing, resource->name, sign * resource->value);
}

static void supply_add_usage(struct supply *supply, atom resource, wide amount, wide releasing,
                             wide idle)
{
    resources_adjust(&supply->allocated, resource, amount);
    resources_adjust(&supply->releasing, resource, releasing);
    resources_adjust(&supply->idle, resource, idle);
}

void node_add_pod(struct store *store, const struct pod_record *pod, int sign)
{
    struct node_record *node = pod->node;
    const struct api_node *object = (const struct api_node *)node->record.object;

    store->nodes_changed = true;
    node_book_pod(store, pod, sign);
    VEC_FOR_EACH (request, pod->requests) {
        atom name = request->resource;
        wide amount = (wide)sign * request->amount, releasing = pod->deleted ? amount : 0;

        if (node_is_usable(node->record.object)) {
            wide left =
                resources_get(&object->allocatable, name) - resources_get(&node->used, name);
            wide idle = MAX(0, left - amount) - MAX(0, left);

            supply_add_usage(&store->all_nodes, name, amount, releasing, idle);
            VEC_FOR_EACH (flavor, &node->flavors)
                supply_add_usage(&(*flavor)->supply, name, amount, releasing, idle);
        }
        resources_adjust(&node->used, name, amount);
        resources_adjust(&node->releasing, name, releasing);
    }
    VEC_FOR_EACH (flavor, &node->flavors)
        record_changed(store, &(*flavor)->record);
}

static void join_flavor(struct store *store, struct node_record *node, struct flavor_record *flavor)
{
    if (flavor->record.exists && node_is_usable(node->record.object) &&
        flavor_matches(flavor->record.object, node->record.object)) {
        VEC_PUSH(&node->flavors, flavor);
        supply_add_node(&flavor->supply, node, node->record.object, 1);
        record_changed(store, &flavor->record);
    }
}

static void leave_flavor(struct store *store, struct node_record *node, const struct object *object,
                         size_t index)
{
    struct flavor_record *flavor = node->flavors.items[index];

    VEC_REMOVE(&node->flavors, index);
    supply_add_node(&flavor->supply, node, object, -1);
    record_changed(store, &flavor->record);
}

void node_recharge_pods(struct store *store, struct node_record *node)
{
    deadlines_set(&store->deadlines, &node->expiry, NEVER);
    LIST_FOR_EACH (pod, &node->pods, struct pod_record, node_link)
        pod_recharge(store, pod);
}

static bool same_node(const struct api_node *a, const struct api_node *b)
{
    return a && b && a->ready == b->ready && a->unschedulable == b->unschedulable &&
           VEC_EQUAL(&a->taints, &b->taints) && resources_equal(&a->allocatable, &b->allocatable) &&
           labels_equal(&a->object.labels, &b->object.labels);
}

static void withdraw(struct store *store, struct node_record *node, const struct object *object)
{
    if (store->forest.trees.count)
        forest_outdate(store);
    store->nodes_changed = true;
    while (node->flavors.count)
        leave_flavor(store, node, object, node->flavors.count - 1);
    if (node_is_usable(object))
        supply_add_node(&store->all_nodes, node, object, -1);
}

static void enter(struct store *store, struct node_record *node)
{
    if (node_is_usable(node->record.object))
        supply_add_node(&store->all_nodes, node, node->record.object, 1);
    RECORDS_FOR_EACH (flavor, store, KIND_RESOURCE_FLAVOR, struct flavor_record)
        join_flavor(store, node, flavor);
}

/* With `is_entered`, the supplies count the object as it is now. */
static void add_devices(struct store *store, struct node_record *node, bool is_entered)
{
    struct api_node *object = (struct api_node *)node->record.object;
    resource_vec allocatable = node_allocatable(
        store, node, object->advertised ? object->advertised : &object->allocatable);

    if (resources_equal(&allocatable, &object->allocatable)) {
        resources_free(&allocatable);
        return;
    }
    if (is_entered)
        withdraw(store, node, &object->object);
    if (!object->advertised)
        object->advertised = resources_set_aside(&object->allocatable);
    resources_free(&object->allocatable);
    object->allocatable = allocatable;
    if (is_entered)
        enter(store, node);
}

void node_follow_devices(struct store *store, struct node_record *node)
{
    if (node->record.object)
        add_devices(store, node, true);
    LIST_FOR_EACH (pod, &node->pods, struct pod_record, node_link)
        pod_reprice(store, pod);
}

static void update_node(struct store *store, struct record *record, const struct object *old)
{
    struct node_record *node = (struct node_record *)record;

    VEC_FOR_EACH (at, &node->leaves) {
        struct leaf *leaf = &at->tree->leaves.items[at->leaf];

        if (leaf->node == (const struct api_node *)old)
            leaf->node = (const struct api_node *)record->object;
    }
    if (record->object && store_uses_devices(store))
        add_devices(store, node, false);
    if (same_node((const struct api_node *)record->object, (const struct api_node *)old))
        return;
    withdraw(store, node, old);
    enter(store, node);
    node_recharge_pods(store, node);
}

static void init_node(struct record *record)
{
    ((struct node_record *)record)->expiry.type = DEADLINE_NODE;
    struct node_record *node = (struct node_record *)record;

    list_init(&node->pods);
    list_init(&node->slices);
    node->expiry.due = NEVER;
}

static void destroy_node(struct store *store, struct record *record)
{
    struct node_record *node = (struct node_record *)record;

    deadlines_set(&store->deadlines, &node->expiry, NEVER);
    resources_free(&node->used);
    resources_free(&node->releasing);
    vec_free(&node->flavors);
    vec_free(&node->leaves);
}

const struct record_class node_class = {
    .size = sizeof(struct node_record),
    .silent = true,
    .init = init_node,
    .update = update_node,
    .destroy = destroy_node,
};

static void touch_users(struct store *store, enum kind_id kind, atom flavor)
{
    RECORDS_FOR_EACH (member, store, kind, struct member_record)
        VEC_FOR_EACH (cell, &member->member.cells)
            if ((*cell)->own.fr.flavor == flavor)
                ledger_touch(&store->ledger, &member->member);
}

void flavor_touch_users(struct store *store, atom flavor)
{
    touch_users(store, KIND_COHORT, flavor);
    touch_users(store, KIND_CLUSTER_QUEUE, flavor);
}

/* A Topology keeps its finalizer while a flavor names it. */
static void follow_topology(struct store *store, const struct object *flavor)
{
    atom name = flavor ? ((const struct api_flavor *)flavor)->topology : NULL;
    struct record *topology = record_find(store, KIND_TOPOLOGY, cluster_key(name));

    if (name)
        forest_outdate(store);
    if (topology)
        record_changed(store, topology);
}

static void update_flavor(struct store *store, struct record *record, const struct object *old)
{
    struct flavor_record *flavor = (struct flavor_record *)record;
    struct domain_tree *tree = forest_tree(&store->forest, record->key.name);

    if (tree)
        tree->flavor = (const struct api_flavor *)record->object;
    if (same_spec(record->object, old))
        return;
    follow_topology(store, old);
    follow_topology(store, record->object);
    RECORDS_FOR_EACH (node, store, KIND_NODE, struct node_record) {
        const struct object *object = node->record.object;

        for (size_t i = 0; i < node->flavors.count; i++)
            if (node->flavors.items[i] == flavor)
                leave_flavor(store, node, object, i);
        join_flavor(store, node, flavor);
        if (flavor_matches(old, object) != flavor_matches(record->object, object))
            node_recharge_pods(store, node);
    }
    flavor_touch_users(store, record->key.name);
}

static void destroy_flavor(struct store *store UNUSED, struct record *record)
{
    supply_free(&((struct flavor_record *)record)->supply);
}

const struct record_class flavor_class = {
    .size = sizeof(struct flavor_record),
    .update = update_flavor,
    .destroy = destroy_flavor,
};

/* Touching a root is enough: whoever takes the changes looks over the rest of its tree. */
static void touch_resized_roots(struct store *store, enum kind_id kind)
{
    RECORDS_FOR_EACH (member, store, kind, struct member_record)
        if (!member->member.parent)
            VEC_FOR_EACH (cell, &member->member.cells)
                if (store_supply(store, (*cell)->own.fr.flavor)->resized)
                    ledger_touch_status(&store->ledger, &member->member);
}

void supplies_outdate(struct store *store)
{
    store->all_nodes.resized = true;
    RECORDS_FOR_EACH (flavor, store, KIND_RESOURCE_FLAVOR, struct flavor_record)
        flavor->supply.resized = true;
}

void nodes_settle(struct store *store)
{
    if (!store->all_nodes.resized)
        return;
    touch_resized_roots(store, KIND_COHORT);
    touch_resized_roots(store, KIND_CLUSTER_QUEUE);
    store->all_nodes.resized = false;
    RECORDS_FOR_EACH (flavor, store, KIND_RESOURCE_FLAVOR, struct flavor_record)
        flavor->supply.resized = false;
}
