#include "cohortd/core.h"

#include "cohortd/protobuf.h"
#include "fields.h"

static const struct field labelled_metadata_fields[] = {
    IDENTITY_FIELDS,
    {FIELD("labels", LABELS, struct object, labels)},
    {0},
};

static const struct field namespace_fields[] = {
    {"metadata", FIELD_OBJECT, .fields = labelled_metadata_fields},
    {0},
};

const struct kind namespace_kind = {
    .name = "Namespace",
    .plural = "namespaces",
    .api_version = "v1",
    .size = sizeof(struct object),
    .fields = namespace_fields,
};

static const struct field node_fields[] = {
    {"metadata", FIELD_OBJECT, .fields = labelled_metadata_fields},
    {FIELD_NESTED("spec", {FIELD("unschedulable", BOOL, struct api_node, unschedulable)},
                  {FIELD_ITEMS("taints", struct api_node, taints, taint_fields)})},
    {FIELD_NESTED("status", {FIELD("capacity", QUANTITIES, struct api_node, capacity)},
                  {FIELD("allocatable", QUANTITIES, struct api_node, allocatable)},
                  {FIELD_ITEMS("conditions", struct object, conditions, brief_condition_fields)})},
    {0},
};

static char *finish_node(struct object *object)
{
    struct api_node *node = (struct api_node *)object;

    resources_round(&node->capacity);
    resources_round(&node->allocatable);
    node->ready = conditions_hold(&object->conditions, "Ready");
    return NULL;
}

static void destroy_node(struct object *object)
{
    resources_discard(((struct api_node *)object)->advertised);
}

const struct kind node_kind = {
    .name = "Node",
    .plural = "nodes",
    .api_version = "v1",
    .size = sizeof(struct api_node),
    .fields = node_fields,
    .protobuf = &node_protobuf,
    .finish = finish_node,
    .destroy = destroy_node,
};

static const struct field secret_fields[] = {
    {FIELD_NESTED("metadata", IDENTITY_FIELDS)},
    {FIELD_NESTED("data", {FIELD("kubeconfig", STRING, struct api_secret, kubeconfig)})},
    {0},
};

const struct kind secret_kind = {
    .name = "Secret",
    .plural = "secrets",
    .api_version = "v1",
    .namespaced = true,
    .size = sizeof(struct api_secret),
    .fields = secret_fields,
    .role = ROLE_ON_DEMAND,
};
