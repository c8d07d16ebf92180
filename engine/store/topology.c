/* Keeps a tree of domains for each flavor that has a Topology. The trees are built anew when a
 * node, a flavor or a Topology changes; pods and assignments are booked into them one by one. */
#include "internal.h"

void forest_outdate(struct store *store)
{
    store->forest_is_stale = true;
}

bool store_uses_topology(const struct store *store)
{
    TABLE_FOR_EACH (flavor, store, KIND_RESOURCE_FLAVOR, struct record)
        if (flavor->exists && ((const struct api_flavor *)flavor->object)->topology)
            return true;
    return false;
}

static void tree_changed(struct store *store, const struct domain_tree *tree)
{
    record_changed(store, record_find(store, KIND_RESOURCE_FLAVOR, cluster_key(tree->flavor_name)));
}

/* ---- Pods ---- */

/* Such a pod takes no room of its own. */
static bool is_in_its_place(const struct store *store, const struct pod_record *pod,
                            struct node_leaf at)
{
    const struct route *route = pod->route;
    const struct pod_set_assignment *assigned =
        route->through_workload && route->key.workload->placed
            ? admission_find(route->key.workload->admission, route->key.pod_set)
            : NULL;

    return assigned &&
           assignment_counts_in(&assigned->topology, forest_tree_for(&store->forest, assigned),
                                at.tree) &&
           assignment_find(&assigned->topology, at.tree->leaves.items[at.leaf].id);
}

static void book_pod(const struct pod_record *pod, struct node_leaf at, int sign)
{
    VEC_FOR_EACH (request, pod->requests)
        domain_tree_take(at.tree, at.leaf, request->resource, (wide)sign * request->amount,
                         pod->deleted ? IN_NOW : IN_NOW | IN_SOON);
}

/* A node that is failing is given up only when the Workload's pods have left it. */
static void review_if_failing(struct store *store, const struct pod_record *pod)
{
    const struct workload_record *workload = pod->route->key.workload;
    const struct api_node *node = (const struct api_node *)pod->node->record.object;

    if (workload && workload->placed &&
        (!node_is_usable(pod->node->record.object) || node->taints.count ||
         !pod->node->leaves.count))
        list_append(&store->to_review, &workload->placed->review_link);
}

void node_book_pod(struct store *store, const struct pod_record *pod, int sign)
{
    if (store->forest_is_stale)
        return;
    if (sign < 0)
        review_if_failing(store, pod);
    VEC_FOR_EACH (at, &pod->node->leaves) {
        if (node_is_usable(pod->node->record.object) && !is_in_its_place(store, pod, *at)) {
            book_pod(pod, *at, sign);
            store->room_has_grown |= sign < 0;
        }
    }
}

/* ---- Assignments ---- */

static void book(struct store *store, const struct placed *placed,
                 const struct admission *admission, int sign)
{
    uint64_t work = store->forest.work;

    if (store->forest_is_stale || !admission)
        return;
    forest_book_admission(&store->forest, &placed->workload->core.shape->pod_sets, admission,
                          placed->is_leaving ? IN_NOW : IN_NOW | IN_SOON, sign);
    if (store->forest.work == work)
        return;
    store->forest.work = work;
    store->room_has_grown |= sign < 0;
    VEC_FOR_EACH (tree, &store->forest.trees)
        VEC_FOR_EACH (assigned, &admission->pod_sets)
            if (assignment_counts_in(&assigned->topology, forest_tree_for(&store->forest, assigned),
                                     *tree))
                tree_changed(store, *tree);
}

static void book_all(struct store *store, const struct placed *placed, int sign)
{
    book(store, placed, placed->workload->admission, sign);
    book(store, placed, placed->added, sign);
}

void placed_begin(struct store *store, struct workload_record *workload)
{
    if (!admission_is_placed(workload->admission) && !admission_is_delayed(workload->admission))
        return;
    workload->placed = xcalloc(1, sizeof *workload->placed);
    workload->placed->workload = workload;
    list_append(&store->placed, &workload->placed->link);
    book_all(store, workload->placed, 1);
}

void placed_update(struct store *store, struct workload_record *workload)
{
    struct placed *placed = workload->placed;

    if (placed->is_leaving != workload->core.evicted) {
        book_all(store, placed, -1);
        placed->is_leaving = workload->core.evicted;
        book_all(store, placed, 1);
    }
    if (!workload->assumed)
        list_append(&store->to_review, &placed->review_link);
}

void placed_revise(struct store *store, struct placed *placed, struct admission *revised,
                   struct admission *added, char *news)
{
    book(store, placed, placed->added, -1);
    assumed_free(placed->revised);
    assumed_free(placed->added);
    string_replace(&placed->news, news);
    placed->revised = revised;
    placed->added = added;
    placed->failure = NOTHING_FAILED;
    book(store, placed, placed->added, 1);
}

void placed_end(struct store *store, struct workload_record *workload)
{
    struct placed *placed = workload->placed;

    placed_revise(store, placed, NULL, NULL, NULL);
    book_all(store, placed, -1);
    list_remove(&placed->link);
    list_remove(&placed->review_link);
    free(placed);
    workload->placed = NULL;
}

/* ---- Building ---- */

void queue_follow_topologies(struct store *store, struct member_record *queue)
{
    size_t with = 0, all = queue->member.quotas.count;

    VEC_FOR_EACH (quota, &queue->member.quotas)
        with += forest_tree(&store->forest, quota->fr.flavor) != NULL;

    enum topology_use use = with < all ? TOPOLOGY_IN_SOME : TOPOLOGY_IN_ALL;
    queue->queue.topology_use = with ? use : TOPOLOGY_IN_NONE;
    list_remove(&queue->topology_link);
    if (with)
        list_append(&store->topology_queues, &queue->topology_link);
}

typedef VEC(struct node_record *) node_record_vec;

/* Every pod is booked at first. Those that are in their places are taken out again. */
static void join_leaf(struct node_record *node, struct node_leaf at)
{
    VEC_PUSH(&node->leaves, at);
    if (!node_is_usable(node->record.object))
        return;
    VEC_FOR_EACH (used, &node->used)
        domain_tree_take(at.tree, at.leaf, used->name, used->value, IN_NOW | IN_SOON);
    VEC_FOR_EACH (releasing, &node->releasing)
        domain_tree_take(at.tree, at.leaf, releasing->name, -releasing->value, IN_SOON);
}

static void plant_tree(struct store *store, const struct api_flavor *flavor,
                       const struct api_topology *topology)
{
    node_record_vec records = {0};
    node_vec nodes = {0};

    RECORDS_FOR_EACH (node, store, KIND_NODE, struct node_record) {
        if (node->record.exists) {
            VEC_PUSH(&records, node);
            VEC_PUSH(&nodes, (const struct api_node *)node->record.object);
        }
    }

    uint32_t *leaves = xcalloc(nodes.count + 1, sizeof *leaves);
    struct domain_tree *tree = domain_tree_create(flavor, topology, &nodes, leaves);

    VEC_PUSH(&store->forest.trees, tree);
    for (size_t i = 0; i < records.count; i++)
        if (leaves[i] != NO_LEAF)
            join_leaf(records.items[i], (struct node_leaf){tree, leaves[i]});
    tree_changed(store, tree);
    free(leaves);
    vec_free(&nodes);
    vec_free(&records);
}

static void take_pods_out(struct store *store, const struct workload_record *workload)
{
    LIST_FOR_EACH (link, &workload->routes, struct route_link, link)
        LIST_FOR_EACH (pod, &link->route->pods, struct pod_record, route_link)
            if (pod->state == POD_LIVE && node_is_usable(pod->node->record.object))
                VEC_FOR_EACH (at, &pod->node->leaves)
                    if (is_in_its_place(store, pod, *at))
                        book_pod(pod, *at, -1);
}

static void build_forest(struct store *store)
{
    if (store->forest.trees.count)
        RECORDS_FOR_EACH (node, store, KIND_NODE, struct node_record)
            node->leaves.count = 0;
    forest_clear(&store->forest);
    store->forest_is_stale = false;
    store->room_has_grown = true;
    RECORDS_FOR_EACH (record, store, KIND_RESOURCE_FLAVOR, struct record) {
        const struct api_flavor *flavor = (const struct api_flavor *)record->object;
        const struct api_topology *topology =
            flavor ? store_object(store, KIND_TOPOLOGY, cluster_key(flavor->topology)) : NULL;

        if (topology && !topology->object.error)
            plant_tree(store, flavor, topology);
    }
    LIST_FOR_EACH (placed, &store->placed, struct placed, link) {
        book_all(store, placed, 1);
        take_pods_out(store, placed->workload);
        list_append(&store->to_review, &placed->review_link);
    }
    RECORDS_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record)
        queue_follow_topologies(store, queue);
    /* A gang that waits for quota may have come to fit nowhere. */
    LIST_FOR_EACH (queue, &store->topology_queues, struct member_record, topology_link)
        if (queue_has_waiting(&queue->queue))
            ledger_touch(&store->ledger, &queue->member);
}

void forest_settle(struct store *store)
{
    if (store->forest_is_stale)
        build_forest(store);
    store->room_has_grown |= store->forest.claimed_pods < store->claimed_pods;
    store->claimed_pods = store->forest.claimed_pods;
    if (store->room_has_grown)
        LIST_FOR_EACH (placed, &store->unplaced, struct placed, review_link)
            list_append(&store->to_review, &placed->review_link);
}

/* ---- Records ---- */

static void update_topology(struct store *store, struct record *record, const struct object *old)
{
    if (same_spec(record->object, old))
        return;
    forest_outdate(store);
    RECORDS_FOR_EACH (flavor, store, KIND_RESOURCE_FLAVOR, struct record) {
        if (flavor->exists &&
            ((const struct api_flavor *)flavor->object)->topology == record->key.name) {
            record_changed(store, flavor);
            flavor_touch_users(store, flavor->key.name);
        }
    }
}

const struct record_class topology_class = {
    .size = sizeof(struct record),
    .update = update_topology,
};

static void update_topology_pod(struct store *store, struct record *record,
                                const struct object *old)
{
    struct topology_pod_record *pod = (struct topology_pod_record *)record;
    const struct pod_record *whole = record_find(store, KIND_POD, record->key);

    if (!record->object || !old || !string_equal(record->object->version, old->version))
        atom_assign(&pod->sent_to, NULL);
    if (whole && whole->route && whole->route->key.workload)
        record_changed(store, &whole->route->key.workload->record);
}

const struct record_class topology_pod_class = {
    .size = sizeof(struct topology_pod_record),
    .silent = true, /* It shows through its Workload. */
    .update = update_topology_pod,
};
