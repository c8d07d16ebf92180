/* Who is charged for a pod. */
#include "internal.h"

static struct member_record *queue_of(const struct route *route)
{
    for (size_t i = 0; i < ARRAY_SIZE(route->key.queues); i++) {
        const struct local_queue_record *queue = route->key.queues[i];
        if (queue && queue->cluster_queue &&
            queue_selects(queue->cluster_queue, route->key.namespace))
            return queue->cluster_queue;
    }
    return NULL;
}

/* Takes a reference. */
static struct member_record *acquire_payer(struct store *store, const struct route *route)
{
    if (route->through_workload)
        return record_acquire(store, KIND_CLUSTER_QUEUE,
                              cluster_key(route->key.workload->admission->cluster_queue));

    const struct member_record *queue = queue_of(route);
    if (queue)
        return record_acquire(store, KIND_CLUSTER_QUEUE, queue->record.key);

    const struct object *namespace = route->key.namespace->record.object;
    atom cohort = namespace ? labels_get(&namespace->labels, store->options.namespace_label) : NULL;
    return cohort && *cohort ? record_acquire(store, KIND_COHORT, cluster_key(cohort)) : NULL;
}

static void index_route(struct route *route, struct route_link *link, struct list *index)
{
    link->route = route;
    list_append(index, &link->link);
}

static void discharge(struct store *store, const struct route *route)
{
    LIST_FOR_EACH (pod, &route->pods, struct pod_record, route_link)
        pod_discharge(store, pod);
}

/* With `afresh`, the pods have been discharged already. */
static void resolve(struct store *store, struct route *route, bool afresh)
{
    if (afresh)
        route->through_workload = route->key.workload && route->key.workload->admission;

    struct member_record *payer = acquire_payer(store, route), *previous = route->member;
    if (payer != previous || afresh) {
        discharge(store, route);
        route->member = payer;
        list_remove(&route->by_member.link);
        if (payer)
            index_route(route, &route->by_member, &payer->routes);
        LIST_FOR_EACH (pod, &route->pods, struct pod_record, route_link)
            pod_charge(store, pod);
    }
    record_release(store, previous);
}

void routes_discharge(struct store *store, struct list *routes)
{
    LIST_FOR_EACH (link, routes, struct route_link, link)
        discharge(store, link->route);
}

void routes_charge(struct store *store, struct list *routes)
{
    LIST_FOR_EACH (link, routes, struct route_link, link)
        resolve(store, link->route, true);
}

void routes_resolve(struct store *store, struct list *routes)
{
    LIST_FOR_EACH (link, routes, struct route_link, link)
        resolve(store, link->route, false);
}

void routes_recharge(struct store *store, struct list *routes)
{
    LIST_FOR_EACH (link, routes, struct route_link, link)
        LIST_FOR_EACH (pod, &link->route->pods, struct pod_record, route_link)
            pod_recharge(store, pod);
}

static void release_key(struct store *store, const struct route_key *key)
{
    record_release(store, key->namespace);
    record_release(store, key->workload);
    atom_unref(key->pod_set);
    atom_unref(key->first_slice);
    for (size_t i = 0; i < ARRAY_SIZE(key->queues); i++)
        record_release(store, key->queues[i]);
}

/* Takes over the key's references. */
static struct route *create_route(struct store *store, const struct route_key *key)
{
    struct route *route = xcalloc(1, sizeof *route);

    route->key = *key;
    list_init(&route->pods);
    map_insert(&store->routes, &route->entry, &route->key, sizeof route->key);
    index_route(route, &route->by_namespace, &key->namespace->routes);
    for (size_t i = 0; i < ARRAY_SIZE(key->queues); i++)
        if (key->queues[i])
            index_route(route, &route->by_queue[i], &key->queues[i]->routes);
    if (key->workload)
        index_route(route, &route->by_workload, &key->workload->routes);
    resolve(store, route, true);
    return route;
}

void route_join(struct store *store, struct pod_record *pod, const struct api_pod *object)
{
    atom namespace = object->object.key.namespace;
    struct key workload =
        object->first_slice
            ? slices_current_key(store, (struct key){namespace, object->first_slice})
            : (struct key){namespace, object->workload};
    struct route_key key = {
        .namespace = record_acquire(store, KIND_NAMESPACE, cluster_key(namespace)),
        .queues[0] =
            record_acquire(store, KIND_LOCAL_QUEUE, (struct key){namespace, object->queue_name}),
        .queues[1] = record_acquire(store, KIND_LOCAL_QUEUE,
                                    (struct key){namespace, object->local_queue_name}),
        .workload = record_acquire(store, KIND_WORKLOAD, workload),
        .pod_set = atom_ref(object->pod_set),
        .first_slice = atom_ref(object->first_slice),
    };

    pod->route = map_find(&store->routes, &key, sizeof key);
    if (pod->route)
        release_key(store, &key);
    else
        pod->route = create_route(store, &key);
    list_append(&pod->route->pods, &pod->route_link);
}

bool route_fits(const struct route *route, const struct api_pod *object)
{
    return record_name(route->key.queues[0]) == object->queue_name &&
           record_name(route->key.queues[1]) == object->local_queue_name &&
           route->key.first_slice == object->first_slice &&
           (object->first_slice || record_name(route->key.workload) == object->workload) &&
           route->key.pod_set == object->pod_set;
}

void routes_hand_over(struct store *store, atom first_slice, struct workload_record *from,
                      struct workload_record *to)
{
    LIST_FOR_EACH (link, &from->routes, struct route_link, link) {
        struct route *route = link->route;

        if (route->key.first_slice != first_slice)
            continue;
        discharge(store, route);
        map_remove(&store->routes, &route->entry);
        route->key.workload = record_acquire(store, KIND_WORKLOAD, to->record.key);
        map_insert(&store->routes, &route->entry, &route->key, sizeof route->key);
        index_route(route, link, &to->routes);
        resolve(store, route, true);
        record_release(store, from);
    }
}

void route_leave(struct store *store, struct pod_record *pod)
{
    struct route *route = pod->route;

    pod->route = NULL;
    list_remove(&pod->route_link);
    if (!route || !list_is_empty(&route->pods))
        return;

    map_remove(&store->routes, &route->entry);
    list_remove(&route->by_namespace.link);
    list_remove(&route->by_workload.link);
    list_remove(&route->by_member.link);
    for (size_t i = 0; i < ARRAY_SIZE(route->by_queue); i++)
        list_remove(&route->by_queue[i].link);
    release_key(store, &route->key);

    record_release(store, route->member);
    free(route);
}

static void init_namespace(struct record *record)
{
    struct namespace_record *namespace = (struct namespace_record *)record;

    list_init(&namespace->routes);
    list_init(&namespace->shapes);
    list_init(&namespace->limit_ranges);
}

static bool selects(const struct store *store, const struct object *namespace)
{
    return namespace && selector_matches(&store->configuration->namespaces, &namespace->labels);
}

static void update_namespace(struct store *store, struct record *record, const struct object *old)
{
    if (old && record->object && labels_equal(&old->labels, &record->object->labels))
        return;
    routes_resolve(store, &((struct namespace_record *)record)->routes);
    if (selects(store, old) != selects(store, record->object))
        namespace_link_jobs(store, record->key.name);
    namespace_place_workloads(store, (struct namespace_record *)record);
}

const struct record_class namespace_class = {
    .size = sizeof(struct namespace_record),
    .silent = true,
    .init = init_namespace,
    .update = update_namespace,
};
