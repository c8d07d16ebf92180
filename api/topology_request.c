/* From the annotations of a pod template to a topologyRequest. */
#include <inttypes.h>

#include "cohortd/job.h"

bool topology_annotations_have_mode(const cJSON *annotations)
{
    return json_get(annotations, REQUIRED_ANNOTATION) ||
           json_get(annotations, PREFERRED_ANNOTATION) ||
           json_get(annotations, UNCONSTRAINED_ANNOTATION);
}

/* ---- Checking ---- */

static char *check_level(const char *level, const char *annotation)
{
    return !level || label_key_is_valid(level)
               ? NULL
               : xasprintf("the annotation %s must name a node label, such as "
                           "topology.kubernetes.io/zone",
                           annotation);
}

static char *check_mode(const cJSON *annotations)
{
    const char *required = json_get_string(annotations, REQUIRED_ANNOTATION),
               *preferred = json_get_string(annotations, PREFERRED_ANNOTATION),
               *unconstrained = json_get_string(annotations, UNCONSTRAINED_ANNOTATION);

    if (!!required + !!preferred + !!unconstrained > 1)
        return xstrdup("only one of the annotations " REQUIRED_ANNOTATION ", " PREFERRED_ANNOTATION
                       " and " UNCONSTRAINED_ANNOTATION " may be given");
    if (unconstrained && parse_truth(unconstrained) == TRUTH_UNKNOWN)
        return xstrdup("the annotation " UNCONSTRAINED_ANNOTATION " must be true or false");
    return required ? check_level(required, REQUIRED_ANNOTATION)
                    : check_level(preferred, PREFERRED_ANNOTATION);
}

static char *check_slices(const cJSON *annotations, int64_t count)
{
    const char *level = json_get_string(annotations, SLICE_LEVEL_ANNOTATION),
               *size = json_get_string(annotations, SLICE_SIZE_ANNOTATION);

    if (!level != !size)
        return xstrdup("the annotations " SLICE_LEVEL_ANNOTATION " and " SLICE_SIZE_ANNOTATION
                       " need each other");
    if (size && (!parse_count(size) || parse_count(size) > count))
        return xasprintf("the annotation " SLICE_SIZE_ANNOTATION
                         " must be a whole number from 1 to the %" PRId64 " pods",
                         count);
    return check_level(level, SLICE_LEVEL_ANNOTATION);
}

static const char *find_fault(const cJSON *layers, int64_t count)
{
    const cJSON *layer;
    int64_t outer = 0;

    if (!cJSON_IsArray(layers) || !layers->child || cJSON_GetArraySize(layers) > MAX_SLICE_LAYERS)
        return "be a JSON list of 1 to 3 items such as {\"topology\": LABEL, \"size\": 8}";
    cJSON_ArrayForEach (layer, layers) {
        const char *level = json_get_string(layer, "topology");
        int64_t size = json_get_int(layer, "size", 0);

        if (!level || !label_key_is_valid(level))
            return "name a node label as each topology";
        if (size < 1 || size > count)
            return "have sizes from 1 to the number of pods";
        if (outer % size)
            return "have sizes that each divide the one before";
        for (const cJSON *earlier = layers->child; earlier != layer; earlier = earlier->next)
            if (string_equal(json_get_string(earlier, "topology"), level))
                return "name each topology only once";
        outer = size;
    }
    return NULL;
}

static char *check_layers(const cJSON *annotations, int64_t count)
{
    const char *text = json_get_string(annotations, SLICE_LAYERS_ANNOTATION);

    if (!text)
        return NULL;
    if (json_get(annotations, SLICE_LEVEL_ANNOTATION))
        return xstrdup("the annotation " SLICE_LAYERS_ANNOTATION
                       " cannot go with " SLICE_LEVEL_ANNOTATION);

    cJSON *layers = json_parse(span_of(text));
    const char *fault = find_fault(layers, count);

    cJSON_Delete(layers);
    return fault ? xasprintf("the annotation " SLICE_LAYERS_ANNOTATION " must %s", fault) : NULL;
}

static char *check_group(const cJSON *annotations)
{
    const char *name = json_get_string(annotations, POD_SET_GROUP_ANNOTATION);

    if (!name)
        return NULL;
    if (!name[strspn(name, "0123456789")])
        return xstrdup("the annotation " POD_SET_GROUP_ANNOTATION " must be a name, not a number");
    if (json_get(annotations, SLICE_LEVEL_ANNOTATION) ||
        json_get(annotations, SLICE_LAYERS_ANNOTATION))
        return xstrdup("the annotation " POD_SET_GROUP_ANNOTATION " cannot go with slices");
    if (!json_get(annotations, REQUIRED_ANNOTATION) && !json_get(annotations, PREFERRED_ANNOTATION))
        return xstrdup("the annotation " POD_SET_GROUP_ANNOTATION " needs " REQUIRED_ANNOTATION
                       " or " PREFERRED_ANNOTATION);
    return NULL;
}

char *topology_annotations_check(const cJSON *annotations, int64_t count)
{
    char *errors[] = {check_mode(annotations), check_slices(annotations, count),
                      check_layers(annotations, count), check_group(annotations)};

    return first_error(errors, ARRAY_SIZE(errors));
}

static const char *requested(const cJSON *pod_set, const char *field)
{
    return json_get_string(json_get(pod_set, "topologyRequest"), field);
}

static const char *find_group_fault(const cJSON *pod_sets, const cJSON *pod_set)
{
    const cJSON *other, *partner = NULL;
    int others = 0;

    cJSON_ArrayForEach (other, pod_sets) {
        if (other != pod_set && string_equal(requested(other, "podSetGroupName"),
                                             requested(pod_set, "podSetGroupName"))) {
            partner = other;
            others++;
        }
    }
    if (others != 1)
        return "must have exactly two pod sets";
    if (json_get_int(pod_set, "count", 1) != 1 && json_get_int(partner, "count", 1) != 1)
        return "must have a pod set of one pod, as its leader";
    if (!string_equal(requested(pod_set, "required"), requested(partner, "required")) ||
        !string_equal(requested(pod_set, "preferred"), requested(partner, "preferred")))
        return "must ask for the same level in the same way for both its pod sets";
    return NULL;
}

char *pod_set_groups_check(const cJSON *pod_sets)
{
    const cJSON *pod_set;

    cJSON_ArrayForEach (pod_set, pod_sets) {
        const char *name = requested(pod_set, "podSetGroupName");
        const char *fault = name ? find_group_fault(pod_sets, pod_set) : NULL;

        if (fault)
            return xasprintf("the pod set group %.63s %s", name, fault);
    }
    return NULL;
}

/* ---- Building ---- */

static void add_layers(cJSON *request, const char *text)
{
    cJSON *layer, *layers = json_parse(span_of(or_empty(text)));

    cJSON_ArrayForEach (layer, layers) {
        cJSON *copy = json_append_object(
            json_ensure_array(request, "podsetSliceRequiredTopologyConstraints"), NULL);

        json_copy_member(copy, layer, "topology");
        json_copy_member(copy, layer, "size");
    }
    cJSON_Delete(layers);
}

void pod_set_add_topology_request(cJSON *pod_set, const cJSON *annotations,
                                  struct rank_labels ranks)
{
    const char *unconstrained = json_get_string(annotations, UNCONSTRAINED_ANNOTATION),
               *size = json_get_string(annotations, SLICE_SIZE_ANNOTATION);
    cJSON *request = cJSON_CreateObject();

    json_add_string(request, "required", json_get_string(annotations, REQUIRED_ANNOTATION));
    json_add_string(request, "preferred", json_get_string(annotations, PREFERRED_ANNOTATION));
    if (unconstrained)
        cJSON_AddBoolToObject(request, "unconstrained", parse_truth(unconstrained) == TRUTH_TRUE);
    json_add_string(request, "podSetSliceRequiredTopology",
                    json_get_string(annotations, SLICE_LEVEL_ANNOTATION));
    if (size)
        json_add_int(request, "podSetSliceSize", parse_count(size));
    add_layers(request, json_get_string(annotations, SLICE_LAYERS_ANNOTATION));
    json_add_string(request, "podSetGroupName",
                    json_get_string(annotations, POD_SET_GROUP_ANNOTATION));
    json_add_string(request, "podIndexLabel", ranks.index);
    json_add_string(request, "subGroupIndexLabel", ranks.subgroup);
    if (ranks.subgroup)
        json_add_int(request, "subGroupCount", ranks.subgroups);
    if (request->child)
        json_set(pod_set, "topologyRequest", request);
    else
        cJSON_Delete(request);
}
