/* The decoded pod sets that Workloads share, with their namespace's defaults applied. */
#include "devices.h"

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const struct object *const *)a)->key.name,
                  (*(const struct object *const *)b)->key.name);
}

static bool asks_for_a_domain(const struct pod_set *pod_set)
{
    const struct topology_request *request = pod_set->topology;

    return request &&
           (request->required || request->preferred || request->layers.count || request->group);
}

static char *leave_out_held(const struct shape_key *key, struct pod_set *pod_set)
{
    const struct pod_set *own = pod_sets_find(&key->base_shape->shape.pod_sets, pod_set->name);
    const struct api_workload *base = workload_spec(key->base);

    if (own && base)
        pod_set->held = MAX(0, MIN(pod_set->count, pod_set_granted(own, &base->annex->admission)));
    pod_set->count -= pod_set->held;
    pod_set->min_count = 0;
    return pod_set->is_elastic
               ? NULL
               : xasprintf("Pod set %s cannot grow, since it is not elastic or asks for a topology",
                           pod_set->name);
}

static void resolve(const struct store *store, struct shape_record *shape)
{
    limit_range_vec ranges = {0};

    LIST_FOR_EACH (range, &shape->key.namespace->limit_ranges, struct limit_range_record, link)
        VEC_PUSH(&ranges, (const struct api_limit_range *)range->record.object);
    VEC_SORT(&ranges, by_name);

    shape->is_estimate = false;
    pod_sets_free(&shape->shape.pod_sets);
    string_replace(&shape->error, pod_sets_decode(shape->key.pod_sets, shape->key.reclaimable,
                                                  &shape->shape.pod_sets));
    VEC_FOR_EACH (pod_set, &shape->shape.pod_sets) {
        const struct api_runtime_class *runtime =
            store_object(store, KIND_RUNTIME_CLASS, cluster_key(pod_set->runtime_class));
        char *error = pod_set_resolve(pod_set, &ranges, runtime);

        if (!error && runtime)
            error = pod_set_add_scheduling(pod_set, runtime);
        pod_set_forget_containers(pod_set);
        pod_set->is_elastic = shape->key.elastic && !asks_for_a_domain(pod_set);

        char *errors[] = {shape->error, error, pod_set_price(store, shape, pod_set),
                          shape->key.base ? leave_out_held(&shape->key, pod_set) : NULL};
        shape->error = first_error(errors, ARRAY_SIZE(errors));
    }
    vec_free(&ranges);
}

struct shape_record *shape_acquire(struct store *store, const struct workload_record *record)
{
    const struct api_workload *workload = workload_spec(record);
    const struct workload_record *base = slice_base(record);
    struct shape_key key = {
        record_acquire(store, KIND_NAMESPACE, cluster_key(workload->object.key.namespace)),
        workload->pod_sets,
        workload->annex->reclaimable,
        workload_is_elastic(workload) ? workload->annex->elastic : NULL,
        base ? record_acquire(store, KIND_WORKLOAD, base->record.key) : NULL,
        base ? workload_shape(base) : NULL,
    };
    struct shape_record *shape = map_find(&store->shapes, &key, sizeof key);

    if (shape) {
        record_release(store, key.namespace);
        record_release(store, key.base);
    } else {
        shape = xcalloc(1, sizeof *shape);
        shape->key = key;
        atom_ref(key.pod_sets);
        atom_ref(key.reclaimable);
        atom_ref(key.elastic);
        if (key.base_shape) {
            shape->shape.base = &key.base->core;
            key.base_shape->refs++;
        }
        list_init(&shape->workloads);
        list_append(&key.namespace->shapes, &shape->link);
        map_insert(&store->shapes, &shape->entry, &shape->key, sizeof shape->key);
        resolve(store, shape);
    }
    shape->refs++;
    return shape;
}

void shape_release(struct store *store, struct shape_record *shape)
{
    if (!shape || --shape->refs)
        return;
    map_remove(&store->shapes, &shape->entry);
    list_remove(&shape->link);
    record_release(store, shape->key.namespace);
    atom_unref(shape->key.pod_sets);
    atom_unref(shape->key.reclaimable);
    atom_unref(shape->key.elastic);
    record_release(store, shape->key.base);
    shape_release(store, shape->key.base_shape);
    pod_sets_free(&shape->shape.pod_sets);
    free(shape->error);
    free(shape);
}

/* They give back what they took as the pod sets were. */
static void refresh(struct store *store, struct shape_record *shape)
{
    LIST_FOR_EACH (workload, &shape->workloads, struct workload_record, shape_link)
        workload_unseat(store, workload);
    resolve(store, shape);
    LIST_FOR_EACH (workload, &shape->workloads, struct workload_record, shape_link)
        workload_place(store, workload);
}

static void outdate(struct store *store, struct shape_record *shape)
{
    if (!store->scheduler.slice) {
        refresh(store, shape);
    } else if (!shape->is_stale) {
        shape->is_stale = true;
        shape->refs++;
        VEC_PUSH(&store->stale_shapes, shape);
    }
}

void shapes_settle(struct store *store, size_t most)
{
    for (; most && store->stale_shapes.count; most--) {
        struct shape_record *shape = store->stale_shapes.items[--store->stale_shapes.count];

        shape->is_stale = false;
        refresh(store, shape);
        shape_release(store, shape);
    }
    if (!store->stale_shapes.count)
        vec_free(&store->stale_shapes);
}

void namespace_place_workloads(struct store *store, struct namespace_record *namespace)
{
    LIST_FOR_EACH (shape, &namespace->shapes, struct shape_record, link)
        LIST_FOR_EACH (workload, &shape->workloads, struct workload_record, shape_link)
            workload_place(store, workload);
}

static void update_limit_range(struct store *store, struct record *record,
                               const struct object *old UNUSED)
{
    struct limit_range_record *range = (struct limit_range_record *)record;

    if (!range->namespace)
        range->namespace =
            record_acquire(store, KIND_NAMESPACE, cluster_key(record->key.namespace));
    list_remove(&range->link);
    if (record->object)
        list_append(&range->namespace->limit_ranges, &range->link);
    LIST_FOR_EACH (shape, &range->namespace->shapes, struct shape_record, link)
        outdate(store, shape);
}

static void destroy_limit_range(struct store *store, struct record *record)
{
    record_release(store, ((struct limit_range_record *)record)->namespace);
}

const struct record_class limit_range_class = {
    .size = sizeof(struct limit_range_record),
    .silent = true,
    .update = update_limit_range,
    .destroy = destroy_limit_range,
};

static bool uses_runtime(const struct shape_record *shape, atom name)
{
    VEC_FOR_EACH (pod_set, &shape->shape.pod_sets)
        if (pod_set->runtime_class == name)
            return true;
    return false;
}

static void update_runtime_class(struct store *store, struct record *record,
                                 const struct object *old UNUSED)
{
    MAP_FOR_EACH (shape, &store->shapes, struct shape_record)
        if (uses_runtime(shape, record->key.name))
            outdate(store, shape);
}

const struct record_class runtime_class_class = {
    .size = sizeof(struct record),
    .silent = true,
    .update = update_runtime_class,
};

/* ---- Devices ---- */

static bool may_use_devices(const struct shape_record *shape)
{
    VEC_FOR_EACH (pod_set, &shape->shape.pod_sets) {
        if (pod_set->claims.count)
            return true;
        VEC_FOR_EACH (request, pod_set_own_requests(pod_set))
            if (strchr(request->name, '/'))
                return true;
    }
    return false;
}

void shapes_follow_prices(struct store *store)
{
    MAP_FOR_EACH (shape, &store->shapes, struct shape_record)
        if (may_use_devices(shape))
            outdate(store, shape);
}

static bool uses_template(const struct shape_record *shape, atom name)
{
    VEC_FOR_EACH (pod_set, &shape->shape.pod_sets)
        VEC_FOR_EACH (claim, &pod_set->claims)
            if (claim->template == name)
                return true;
    return false;
}

static void update_claim_template(struct store *store, struct record *record,
                                  const struct object *old UNUSED)
{
    struct namespace_record *namespace =
        record_find(store, KIND_NAMESPACE, cluster_key(record->key.namespace));

    if (namespace)
        LIST_FOR_EACH (shape, &namespace->shapes, struct shape_record, link)
            if (uses_template(shape, record->key.name))
                outdate(store, shape);
}

const struct record_class claim_template_class = {
    .size = sizeof(struct record),
    .silent = true,
    .update = update_claim_template,
};
