/* Lets the pods of an elastic job through, oldest first, as far as its quota goes. A terminating
 * pod keeps its place until it has gone. */
#include "elastic.h"

#define POD_SET_FOR_EACH(pod, workload, name)                                \
    LIST_FOR_EACH (pod##_link, &(workload)->routes, struct route_link, link) \
        if (pod##_link->route->key.pod_set == (name))                        \
            LIST_FOR_EACH (pod, &pod##_link->route->pods, struct pod_record, route_link)

/* Its object if it is gated, and no write may be about to change that. */
static const struct object *as_waiting(const struct store *store, const struct pod_record *pod)
{
    const struct topology_pod_record *record =
        pod->node ? NULL : store_find(store, KIND_TOPOLOGY_POD, pod->record.key);
    const struct api_topology_pod *object = record ? (const void *)record->record.object : NULL;

    return object && !record->sent_to && pod_has_gate(object, ELASTIC_GATE) ? &object->object
                                                                            : NULL;
}

struct gate_count count_at_gate(const struct store *store, const struct workload_record *workload,
                                atom pod_set)
{
    struct gate_count count = {0};

    POD_SET_FOR_EACH (pod, workload, pod_set) {
        if (pod->state != POD_UNCOUNTED && !as_waiting(store, pod)) {
            count.through++;
            count.leaving += pod->deleted != 0;
        }
    }
    return count;
}

int64_t elastic_places_left(const struct store *store, const struct route *route)
{
    const struct workload_record *workload = route->key.workload;

    if (why_not_running(workload) || workload->shrink_in_doubt)
        return 0;

    const struct pod_set *pod_set =
        pod_sets_find(&workload->core.shape->pod_sets, route->key.pod_set);
    return pod_set ? pod_set_granted(pod_set, workload->admission) -
                         count_at_gate(store, workload, pod_set->name).through
                   : 0;
}

static int64_t count_ahead(const struct store *store, const struct route *route,
                           const struct object *subject)
{
    int64_t ahead = 0;

    POD_SET_FOR_EACH (pod, route->key.workload, route->key.pod_set) {
        const struct object *other = as_waiting(store, pod);

        if (other)
            ahead += other->created != subject->created ? other->created < subject->created
                                                        : key_compare(other->key, subject->key) < 0;
    }
    return ahead;
}

/* The template cannot say these, since each slice has checks of its own. */
static void add_updates(const struct api_topology_pod *pod, const struct route *route, cJSON *patch)
{
    VEC_FOR_EACH (check, &workload_spec(route->key.workload)->annex->checks) {
        cJSON *updates = json_parse(span_of(or_empty(check->pod_set_updates)));
        const cJSON *update = json_find_named(updates, route->key.pod_set);
        const cJSON *entry, *selector = json_get(update, "nodeSelector");

        json_merge_into(json_ensure_object(patch, "metadata"), "annotations",
                        json_get(update, "annotations"));
        cJSON_ArrayForEach (entry, selector)
            if (entry->string && !labels_get(&pod->node_selector, entry->string))
                json_copy_member(json_ensure_object(json_get(patch, "spec"), "nodeSelector"),
                                 selector, entry->string);
        cJSON_Delete(updates);
    }
}

struct job_step elastic_pod_step(const struct store *store,
                                 const struct topology_pod_record *record,
                                 const struct route *route)
{
    const struct api_topology_pod *pod = (const struct api_topology_pod *)record->record.object;

    /* One whose write is in doubt has its place already. */
    if (!record->sent_to &&
        count_ahead(store, route, &pod->object) >= elastic_places_left(store, route))
        return (struct job_step){0};

    cJSON *patch = ungating_patch(pod, ELASTIC_GATE);
    add_updates(pod, route, patch);
    return (struct job_step){JOB_PATCH, patch, .starts = true, .domain = route->key.pod_set};
}
