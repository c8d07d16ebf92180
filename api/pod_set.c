/* From a pod template to what its pods will ask for. */
#include <stdio.h>

#include "cohortd/job.h"
#include "fields.h"

#define IN_RESOURCES FIELD_ANNEX(struct pod_set, resources)

static const struct field requirements_fields[] = {
    {FIELD("requests", QUANTITIES, struct container, requests)},
    {FIELD("limits", QUANTITIES, struct container, limits)},
    {0},
};

static const struct field container_fields[] = {
    {FIELD("restartPolicy", ATOM, struct container, restart_policy)},
    {"resources", FIELD_OBJECT, .fields = requirements_fields},
    {0},
};

static const struct field term_fields[] = {
    {FIELD_ITEMS("matchExpressions", struct node_term, expressions, requirement_fields)},
    {FIELD_ITEMS("matchFields", struct node_term, fields, requirement_fields)},
    {0},
};

static const struct field node_affinity_fields[] = {
    {FIELD_NESTED(
        "requiredDuringSchedulingIgnoredDuringExecution",
        {FIELD_ITEMS("nodeSelectorTerms", struct pod_set, placement.terms, term_fields)})},
    {0},
};

static const struct field claim_fields[] = {
    {FIELD("resourceClaimTemplateName", ATOM, struct pod_claim, template)},
    {FIELD("resourceClaimName", ATOM, struct pod_claim, claim)},
    {0},
};

static const struct field template_spec_fields[] = {
    {FIELD_ITEMS("containers", struct pod_resources, containers, container_fields), IN_RESOURCES},
    {FIELD_ITEMS("initContainers", struct pod_resources, init_containers, container_fields),
     IN_RESOURCES},
    {FIELD("resources", OBJECT, struct pod_resources, whole), IN_RESOURCES,
     .fields = requirements_fields},
    {FIELD("overhead", QUANTITIES, struct pod_resources, overhead), IN_RESOURCES},
    {FIELD("nodeSelector", LABELS, struct pod_set, placement.node_selector)},
    {FIELD_NESTED("affinity", {"nodeAffinity", FIELD_OBJECT, .fields = node_affinity_fields})},
    {FIELD_ITEMS("tolerations", struct pod_set, placement.tolerations, toleration_fields)},
    {FIELD("runtimeClassName", ATOM, struct pod_set, runtime_class)},
    {FIELD("priorityClassName", ATOM, struct pod_set, priority_class)},
    {FIELD_ITEMS("resourceClaims", struct pod_set, claims, claim_fields)},
    {0},
};

static const struct field layer_fields[] = {
    {FIELD("topology", ATOM, struct slice_layer, level)},
    {FIELD("size", INT, struct slice_layer, size)},
    {0},
};

#define IN_TOPOLOGY FIELD_ANNEX(struct pod_set, topology)
#define TOPOLOGY(json, type, member) FIELD(json, type, struct topology_request, member), IN_TOPOLOGY

/* The labels of ranks stay in the JSON, where the pods' gate reads them. */
static const struct field topology_fields[] = {
    {TOPOLOGY("required", ATOM, required)},
    {TOPOLOGY("preferred", ATOM, preferred)},
    {TOPOLOGY("unconstrained", BOOL, is_unconstrained)},
    {TOPOLOGY("podSetGroupName", ATOM, group)},
    {TOPOLOGY("podSetSliceRequiredTopology", ATOM, only_layer.level)},
    {TOPOLOGY("podSetSliceSize", INT, only_layer.size)},
    {FIELD_ITEMS("podsetSliceRequiredTopologyConstraints", struct topology_request, layers,
                 layer_fields),
     IN_TOPOLOGY},
    {"podIndexLabel", .type = FIELD_UNUSED},
    {"subGroupIndexLabel", .type = FIELD_UNUSED},
    {"subGroupCount", .type = FIELD_UNUSED},
    {0},
};

const struct field pod_set_fields[] = {
    {FIELD("name", ATOM, struct pod_set, name)},
    {FIELD("count", INT, struct pod_set, count), FIELD_OPTIONAL(struct pod_set, has_count)},
    {FIELD("minCount", INT, struct pod_set, min_count)},
    {FIELD_NESTED("template", {"spec", FIELD_OBJECT, .fields = template_spec_fields})},
    {"topologyRequest", FIELD_OBJECT, .fields = topology_fields},
    {0},
};

struct parts {
    pod_set_vec pod_sets, reclaimable;
};

static const struct field parts_fields[] = {
    {FIELD_NESTED("spec", {FIELD_ITEMS("podSets", struct parts, pod_sets, pod_set_fields)})},
    {FIELD_NESTED("status",
                  {FIELD_ITEMS("reclaimablePods", struct parts, reclaimable, pod_set_fields)})},
    {0},
};

static void forget_topology(struct pod_set *pod_set)
{
    schema_free(topology_fields, pod_set);
    free(pod_set->topology);
    pod_set->topology = NULL;
}

static const char *finish_topology(struct pod_set *pod_set)
{
    struct topology_request *request = pod_set->topology;
    int64_t outer = 0;

    if (!request->layers.count && (request->only_layer.level || request->only_layer.size))
        VEC_PUSH(&request->layers, (struct slice_layer){atom_ref(request->only_layer.level),
                                                        request->only_layer.size});
    VEC_FOR_EACH (layer, &request->layers) {
        if (!layer->level || layer->size < 1 || layer->size > INT32_MAX || outer % layer->size ||
            request->layers.count > MAX_SLICE_LAYERS)
            return "slices need a level and a size, which divides that of the slices around them";
        outer = layer->size;
    }
    if (!request->required && !request->preferred && !request->is_unconstrained && !outer)
        forget_topology(pod_set);
    return NULL;
}

static char *check_topology(struct pod_set *pod_set, const pod_set_vec *all)
{
    const char *fault = pod_set->topology ? finish_topology(pod_set) : NULL;
    const struct pod_set *partner = pod_set_partner(all, pod_set);

    if (partner && (pod_set_partner(all, partner) != pod_set ||
                    MIN(pod_set->full_count, partner->full_count) > 1))
        fault = "a group must be two pod sets, of which one has a single pod";
    return fault ? xasprintf("spec.podSets: the topologyRequest of %s: %s", pod_set->name, fault)
                 : NULL;
}

static char *finish_pod_set(struct pod_set *pod_set, const pod_set_vec *reclaimable)
{
    if (!pod_set->name)
        pod_set->name = atom_intern("main");
    if (!pod_set->has_count)
        pod_set->count = 1;
    if (!pod_set->resources)
        pod_set->resources = xcalloc(1, sizeof *pod_set->resources);

    pod_set->full_count = pod_set->count;

    bool sound = pod_set->count >= 0 && pod_set->count <= INT32_MAX && pod_set->min_count >= 0;
    VEC_FOR_EACH (done, reclaimable)
        if (sound && done->name == pod_set->name)
            pod_set->count -= MAX(0, MIN(done->count, pod_set->count));
    pod_set->min_count = MIN(pod_set->min_count, pod_set->count);
    return sound ? NULL : xasprintf("spec.podSets: the count of %s is out of range", pod_set->name);
}

/* Takes over `error`, which is the decoder's. */
static char *finish_parts(struct parts parts, char *error, pod_set_vec *pod_sets)
{
    size_t flexible = 0;

    VEC_FOR_EACH (pod_set, &parts.pod_sets) {
        flexible += pod_set->min_count > 0;

        char *unsound = finish_pod_set(pod_set, &parts.reclaimable);
        if (unsound)
            string_replace(&error, unsound);
    }
    for (size_t i = 0; !error && i < parts.pod_sets.count; i++)
        error = check_topology(&parts.pod_sets.items[i], &parts.pod_sets);
    if (!error && flexible > 1)
        error = xstrdup("spec.podSets: at most one pod set may have minCount");
    if (!error && parts.pod_sets.count > MAX_POD_SETS)
        error = xasprintf("spec.podSets: there may be at most %d", MAX_POD_SETS);
    if (!error && !parts.pod_sets.count)
        error = xstrdup("spec.podSets is empty");
    *pod_sets = parts.pod_sets;
    pod_sets_free(&parts.reclaimable);
    return error;
}

char *pod_sets_decode(const char *json, const char *reclaimable, pod_set_vec *pod_sets)
{
    char *text = xasprintf("{\"spec\":{\"podSets\":%s},\"status\":{\"reclaimablePods\":%s}}",
                           json ? json : "[]", reclaimable ? reclaimable : "[]");
    struct parts parts = {0};
    char *error = schema_decode_text(parts_fields, span_of(text), &parts);

    free(text);
    return finish_parts(parts, error, pod_sets);
}

char *pod_sets_decode_tree(const cJSON *json, pod_set_vec *pod_sets)
{
    cJSON *workload = cJSON_CreateObject();
    struct parts parts = {0};

    cJSON_AddItemReferenceToObject(cJSON_AddObjectToObject(workload, "spec"), "podSets",
                                   (cJSON *)json);
    char *error = schema_decode(parts_fields, workload, &parts);
    cJSON_Delete(workload);
    return finish_parts(parts, error, pod_sets);
}

void pod_sets_free(pod_set_vec *pod_sets)
{
    VEC_FOR_EACH (pod_set, pod_sets) {
        schema_free(pod_set_fields, pod_set);
        free(pod_set->resources);
        resources_free(&pod_set->requests);
        free(pod_set->topology);
        resources_discard(pod_set->node_requests);
        resources_discard(pod_set->own_requests);
    }
    vec_free(pod_sets);
}

static cJSON *sifted(const struct field *fields, const cJSON *object)
{
    char *text = json_print(object);
    struct buf kept = {0};
    cJSON *result = schema_sift(fields, span_of(text), &kept) ? json_parse(buf_span(&kept)) : NULL;

    buf_free(&kept);
    free(text);
    return result ? result : cJSON_CreateObject();
}

struct role_text pod_spec_role(const cJSON *spec)
{
    cJSON *relevant = sifted(template_spec_fields, spec);
    struct role_text role;

    /* The digest must not change, and has only ever had whether there are claims. */
    if (cJSON_IsArray(json_get(relevant, "resourceClaims")))
        json_set(relevant, "resourceClaims", cJSON_CreateTrue());
    snprintf(role.text, sizeof role.text, "%08x", (unsigned)json_digest(relevant));
    cJSON_Delete(relevant);
    return role;
}

/* A container's own limit becomes its request before any LimitRange is looked at. */
static void default_containers(container_vec *containers, const limit_range_vec *ranges)
{
    VEC_FOR_EACH (container, containers) {
        resources_default(&container->requests, &container->limits);
        VEC_FOR_EACH (range, ranges) {
            VEC_FOR_EACH (rule, &(*range)->rules) {
                if (string_equal(rule->type, "Container")) {
                    resources_default(&container->limits, &rule->default_limits);
                    resources_default(&container->requests, &rule->default_requests);
                }
            }
        }
    }
}

static bool any_asks_for(const container_vec *containers, atom resource)
{
    VEC_FOR_EACH (container, containers)
        if (resources_find(&container->requests, resource) ||
            resources_find(&container->limits, resource))
            return true;
    return false;
}

/* A pod-level limit becomes the request only where no container asks for the resource. */
static void default_pod_level(struct pod_resources *pod)
{
    VEC_FOR_EACH (limit, &pod->whole.limits) {
        bool asked = any_asks_for(&pod->containers, limit->name) ||
                     any_asks_for(&pod->init_containers, limit->name);
        if (!resources_find(&pod->whole.requests, limit->name) &&
            (!asked || starts_with(limit->name, "hugepages-")))
            *resources_at(&pod->whole.requests, limit->name) = limit->value;
    }
}

/* The first resource that is in both lists and larger in `a`. */
static atom first_above(const resource_vec *a, const resource_vec *b)
{
    VEC_FOR_EACH (resource, a) {
        const struct resource *bound = resources_find(b, resource->name);
        if (bound && resource->value > bound->value)
            return resource->name;
    }
    return NULL;
}

static char *check_ranges(const struct container *subject, const char *type,
                          const limit_range_vec *ranges)
{
    VEC_FOR_EACH (range, ranges) {
        VEC_FOR_EACH (rule, &(*range)->rules) {
            atom low = first_above(&rule->min, &subject->requests),
                 high = first_above(&subject->requests, &rule->max);

            high = high ? high : first_above(&subject->limits, &rule->max);
            if (string_equal(rule->type, type) && (low || high))
                return xasprintf("%s is %s for a %s in LimitRange %s", high ? high : low,
                                 high ? "above the maximum" : "below the minimum", type,
                                 (*range)->object.key.name);
        }
    }
    return NULL;
}

/* Of a container, or of the pod as a whole. */
static char *check_requirements(const struct container *subject)
{
    atom excess = first_above(&subject->requests, &subject->limits), pods = atom_find("pods");

    if (pods &&
        (resources_find(&subject->requests, pods) || resources_find(&subject->limits, pods)))
        return xstrdup("pods cannot be requested, since each pod counts as one");
    return excess ? xasprintf("it requests more %s than its limit", excess) : NULL;
}

static char *check_containers(const container_vec *containers, const char *field,
                              const limit_range_vec *ranges)
{
    char *error = NULL;

    for (size_t i = 0; !error && i < containers->count; i++) {
        error = check_requirements(&containers->items[i]);
        if (!error)
            error = check_ranges(&containers->items[i], "Container", ranges);
        error = error_wrap(error, "template.spec.%s[%zu].resources", field, i);
    }
    return error;
}

char *pod_set_resolve(struct pod_set *pod_set, const limit_range_vec *ranges,
                      const struct api_runtime_class *runtime)
{
    struct pod_resources *pod = pod_set->resources;

    default_pod_level(pod);
    default_containers(&pod->containers, ranges);
    default_containers(&pod->init_containers, ranges);
    /* The RuntimeClass has the last word, whatever the template claims. */
    if (runtime) {
        resources_free(&pod->overhead);
        resources_add(&pod->overhead, &runtime->overhead);
    }
    pod_set->requests = pod_effective_quantities(pod);

    char *error = check_containers(&pod->containers, "containers", ranges);
    if (!error)
        error = check_containers(&pod->init_containers, "initContainers", ranges);
    if (!error)
        error = error_wrap(check_requirements(&pod->whole), "template.spec.resources");
    if (!error)
        error = check_ranges(&(struct container){.requests = pod_set->requests}, "Pod", ranges);
    resources_round(&pod_set->requests);
    return error_wrap(error, "pod set %s", pod_set->name);
}

void pod_set_forget_containers(struct pod_set *pod_set)
{
    struct pod_set dropped = {.resources = pod_set->resources};

    schema_free(pod_set_fields, &dropped);
    free(pod_set->resources);
    pod_set->resources = NULL;
}
