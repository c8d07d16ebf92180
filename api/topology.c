/* The kind Topology, and the view of a pod that its gate needs. */
#include "cohortd/topology.h"

#include "fields.h"

static const struct field level_fields[] = {
    {FIELD("nodeLabel", ATOM, struct topology_level, label)},
    {0},
};

static const struct field topology_fields[] = {
    {METADATA_FIELD},
    {FIELD_NESTED("spec", {FIELD_ITEMS("levels", struct api_topology, levels, level_fields)})},
    {0},
};

static char *check_level(const struct api_topology *topology, const struct topology_level *level)
{
    if (!level->label || !label_key_is_valid(level->label))
        return xstrdup("must be the key of a label");
    for (const struct topology_level *above = topology->levels.items; above < level; above++) {
        if (above->label == level->label)
            return xasprintf("%s is given twice", level->label);
        if (strcmp(above->label, HOSTNAME_LABEL) == 0)
            return xstrdup("no level can follow " HOSTNAME_LABEL);
    }
    return NULL;
}

static char *finish_topology(struct object *object)
{
    const struct api_topology *topology = (struct api_topology *)object;
    char *error = NULL;

    if (!topology->levels.count || topology->levels.count > MAX_TOPOLOGY_LEVELS)
        return xasprintf("spec.levels: must have from 1 to %d", MAX_TOPOLOGY_LEVELS);
    for (size_t i = 0; !error && i < topology->levels.count; i++)
        error = error_wrap(check_level(topology, &topology->levels.items[i]),
                           "spec.levels[%zu].nodeLabel", i);
    return error;
}

/* Its CRD is missing where the binary was upgraded first, which must stop nothing else. */
const struct kind topology_kind = {
    .name = "Topology",
    .plural = "topologies",
    .api_version = KUEUE_API_VERSION,
    .optional = true,
    .size = sizeof(struct api_topology),
    .fields = topology_fields,
    .finish = finish_topology,
};

static const struct field gate_fields[] = {
    {FIELD("name", ATOM, struct scheduling_gate, name)},
    {0},
};

static const struct field pod_fields[] = {
    {FIELD_NESTED("metadata", IDENTITY_FIELDS,
                  {FIELD("creationTimestamp", TIME, struct object, created)},
                  {FIELD("labels", LABELS, struct object, labels)},
                  {FIELD_NESTED("annotations", {FIELD(INDEX_OFFSET_ANNOTATION, ATOM,
                                                      struct api_topology_pod, index_offset)})})},
    {FIELD_NESTED("spec", {FIELD("nodeSelector", LABELS, struct api_topology_pod, node_selector)},
                  {FIELD_ITEMS("schedulingGates", struct api_topology_pod, gates, gate_fields)})},
    {0},
};

const struct kind topology_pod_kind = {
    .name = "Pod",
    .plural = "pods",
    .api_version = "v1",
    .role = ROLE_DERIVED,
    .namespaced = true,
    .size = sizeof(struct api_topology_pod),
    .fields = pod_fields,
};

bool pod_has_gate(const struct api_topology_pod *pod, const char *name)
{
    VEC_FOR_EACH (gate, &pod->gates)
        if (string_equal(gate->name, name))
            return true;
    return false;
}
