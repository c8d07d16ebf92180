/* Kueue's smaller kinds. */
#include "cohortd/kueue.h"

#include "fields.h"

const struct choice stop_choices[] = {
    {"None", STOP_NONE},
    {"Hold", STOP_HOLD},
    {"HoldAndDrain", STOP_HOLD_AND_DRAIN},
    {0},
};

static const struct field local_queue_spec_fields[] = {
    {FIELD("clusterQueue", ATOM, struct api_local_queue, cluster_queue)},
    {FIELD("stopPolicy", ENUM, struct api_local_queue, stop), .choices = stop_choices},
    {FIELD_NESTED("fairSharing", {FIELD("weight", QUANTITY, struct api_local_queue, weight),
                                  FIELD_OPTIONAL(struct api_local_queue, has_weight)})},
    {0},
};

static const struct field local_queue_status_fields[] = {
    {CONDITIONS_FIELD},
    {FIELD_NESTED(
        "fairSharing",
        {FIELD_NESTED("admissionFairSharingStatus",
                      {FIELD("consumedResources", QUANTITIES, struct api_local_queue, consumed)},
                      {FIELD("lastUpdate", TIME, struct api_local_queue, consumed_at)})})},
    {0},
};

static const struct field local_queue_fields[] = {
    {FIELD_NESTED("metadata", IDENTITY_FIELDS, LIFECYCLE_FIELDS,
                  {FIELD("labels", LABELS, struct object, labels)})},
    {"spec", FIELD_OBJECT, .fields = local_queue_spec_fields},
    {FIELD("status", DIGESTS, struct object, status), .fields = local_queue_status_fields},
    {0},
};

const struct kind local_queue_kind = {
    .name = "LocalQueue",
    .plural = "localqueues",
    .api_version = KUEUE_API_VERSION,
    .namespaced = true,
    .size = sizeof(struct api_local_queue),
    .fields = local_queue_fields,
};

static const struct field flavor_spec_fields[] = {
    {FIELD("nodeLabels", LABELS, struct api_flavor, node_labels)},
    {FIELD_ITEMS("nodeTaints", struct api_flavor, taints, taint_fields)},
    {FIELD_ITEMS("tolerations", struct api_flavor, tolerations, toleration_fields)},
    {FIELD("topologyName", ATOM, struct api_flavor, topology)},
    {0},
};

static const struct field flavor_fields[] = {
    {METADATA_FIELD},
    {"spec", FIELD_OBJECT, .fields = flavor_spec_fields},
    {STATUS_FIELD},
    {0},
};

/* Its labels and tolerations are copied to pods, which the API server would refuse for ever. */
static char *finish_flavor(struct object *object)
{
    const struct api_flavor *flavor = (struct api_flavor *)object;
    char *error = error_wrap(labels_check(&flavor->node_labels), "spec.nodeLabels");

    if (!error)
        error = taints_check(&flavor->taints, "spec.nodeTaints");
    if (!error)
        error = tolerations_check(&flavor->tolerations, "spec.tolerations");
    return error;
}

const struct kind resource_flavor_kind = {
    .name = "ResourceFlavor",
    .plural = "resourceflavors",
    .api_version = KUEUE_API_VERSION,
    .size = sizeof(struct api_flavor),
    .fields = flavor_fields,
    .finish = finish_flavor,
};

static const struct field kubeconfig_source_fields[] = {
    {FIELD("location", ATOM, struct api_multikueue_cluster, location)},
    {FIELD("locationType", ATOM, struct api_multikueue_cluster, location_type)},
    {0},
};

static const struct field profile_fields[] = {
    {FIELD("name", ATOM, struct api_multikueue_cluster, profile)},
    {0},
};

static const struct field cluster_source_fields[] = {
    {"kubeConfig", FIELD_OBJECT, .fields = kubeconfig_source_fields},
    {"clusterProfileRef", FIELD_OBJECT, .fields = profile_fields},
    {0},
};

static const struct field multikueue_cluster_fields[] = {
    {METADATA_FIELD},
    {FIELD_NESTED("spec", {"clusterSource", FIELD_OBJECT, .fields = cluster_source_fields},
                  {"kubeConfig", FIELD_OBJECT, .fields = kubeconfig_source_fields},
                  {"clusterProfileRef", FIELD_OBJECT, .fields = profile_fields})},
    {STATUS_FIELD},
    {0},
};

static char *finish_multikueue_cluster(struct object *object)
{
    const struct api_multikueue_cluster *cluster = (struct api_multikueue_cluster *)object;

    return cluster->location || cluster->profile
               ? NULL
               : xstrdup("spec.clusterSource.kubeConfig.location is required");
}

const struct kind multikueue_cluster_kind = {
    .name = "MultiKueueCluster",
    .plural = "multikueueclusters",
    .api_version = KUEUE_API_VERSION,
    .size = sizeof(struct api_multikueue_cluster),
    .fields = multikueue_cluster_fields,
    .finish = finish_multikueue_cluster,
    .role = ROLE_WORKERS,
};

static const struct field multikueue_config_fields[] = {
    {METADATA_FIELD},
    {FIELD_NESTED(
        "spec", {FIELD("clusters", ATOMS, struct api_multikueue_config, clusters)},
        {FIELD("quotaManagement", ATOM, struct api_multikueue_config, quota_management)})},
    {STATUS_FIELD},
    {0},
};

const struct kind multikueue_config_kind = {
    .name = "MultiKueueConfig",
    .plural = "multikueueconfigs",
    .api_version = KUEUE_API_VERSION,
    .size = sizeof(struct api_multikueue_config),
    .fields = multikueue_config_fields,
    .role = ROLE_WORKERS,
};
