/* Whether pod sets ask for the same. Values are compared, never their text. */
#include "cohortd/job.h"

bool requests_within(const resource_vec *requests, const resource_vec *limits)
{
    VEC_FOR_EACH (request, requests)
        if (request->value > resources_get(limits, request->name))
            return false;
    return true;
}

static bool same_container(const struct container *a, const struct container *b)
{
    return a->restart_policy == b->restart_policy && resources_equal(&a->requests, &b->requests) &&
           resources_equal(&a->limits, &b->limits);
}

static bool same_containers(const container_vec *a, const container_vec *b)
{
    bool same = a->count == b->count;

    for (size_t i = 0; same && i < a->count; i++)
        same = same_container(&a->items[i], &b->items[i]);
    return same;
}

static bool same_pod_set(const struct pod_set *a, const struct pod_set *b, enum pod_set_match match)
{
    if (a->count != b->count || a->min_count != b->min_count ||
        !same_containers(&a->resources->containers, &b->resources->containers) ||
        !same_containers(&a->resources->init_containers, &b->resources->init_containers) ||
        !same_container(&a->resources->whole, &b->resources->whole))
        return false;
    if (match == MATCH_SIZE)
        return true;
    if (match == MATCH_SIZE_AND_TOLERATIONS)
        return tolerations_digest(&a->placement.tolerations) ==
               tolerations_digest(&b->placement.tolerations);
    if (match == MATCH_ALL_AND_TOPOLOGY && !topology_requests_equal(a->topology, b->topology))
        return false;
    return placement_digest(&a->placement) == placement_digest(&b->placement) &&
           resources_equal(&a->resources->overhead, &b->resources->overhead) &&
           a->runtime_class == b->runtime_class && a->priority_class == b->priority_class &&
           VEC_EQUAL(&a->claims, &b->claims);
}

bool pod_sets_equivalent(const cJSON *pod_sets, const char *stored, enum pod_set_match match)
{
    pod_set_vec wanted, known;

    /* What is malformed is reported with the Workload, and is read alike on both sides. */
    free(pod_sets_decode_tree(pod_sets, &wanted));
    free(pod_sets_decode(stored, NULL, &known));

    bool same = wanted.count == known.count;
    for (size_t i = 0; same && i < wanted.count; i++) {
        const struct pod_set *other =
            match >= MATCH_ALL ? pod_sets_find(&known, wanted.items[i].name) : &known.items[i];
        same = other && same_pod_set(&wanted.items[i], other, match);
    }
    pod_sets_free(&wanted);
    pod_sets_free(&known);
    return same;
}
