/* The pieces that the kinds' field tables share. */
#ifndef COHORTD_API_FIELDS_H
#define COHORTD_API_FIELDS_H

#include "cohortd/object.h"

#define IDENTITY_FIELDS                                             \
    {FIELD("name", ATOM, struct object, key.name)},                 \
        {FIELD("namespace", ATOM, struct object, key.namespace)},   \
        {FIELD("uid", ATOM, struct object, uid)},                   \
        {FIELD("resourceVersion", STRING, struct object, version)}, \
    {                                                               \
        FIELD("deletionTimestamp", TIME, struct object, deleted)    \
    }

#define LIFECYCLE_FIELDS                                            \
    {FIELD("generation", INT, struct object, generation)},          \
        {FIELD("creationTimestamp", TIME, struct object, created)}, \
    {                                                               \
        FIELD("finalizers", ATOMS, struct object, finalizers)       \
    }

#define CONDITIONS_FIELD FIELD_ITEMS("conditions", struct object, conditions, condition_fields)

/* For a kind whose status cohortd writes. */
#define METADATA_FIELD .name = "metadata", .type = FIELD_OBJECT, .fields = metadata_fields
#define STATUS_FIELD FIELD("status", DIGESTS, struct object, status), .fields = status_fields

extern const struct field metadata_fields[], status_fields[], condition_fields[];
extern const struct field requirement_fields[], selector_fields[], taint_fields[],
    toleration_fields[];

extern const struct field brief_condition_fields[], owner_fields[], pod_set_fields[];
extern const struct choice stop_choices[];

extern const struct kind cohort_kind, cluster_queue_kind, local_queue_kind, resource_flavor_kind;
extern const struct kind multikueue_cluster_kind, multikueue_config_kind;
extern const struct kind namespace_kind, node_kind, pod_kind, secret_kind;
extern const struct kind topology_kind, topology_pod_kind;

extern const struct kind workload_kind, workload_priority_class_kind, admission_check_kind;
extern const struct kind priority_class_kind, limit_range_kind, runtime_class_kind;

extern const struct kind job_kind, queued_pod_kind, stateful_set_kind, deployment_kind;
extern const struct kind leader_worker_set_kind, leader_worker_group_kind;
extern const struct kind training_runtime_kind, cluster_training_runtime_kind;

extern const struct kind provisioning_config_kind, provisioning_request_kind, pod_template_kind;
extern const struct kind device_class_kind, resource_slice_kind, claim_template_kind;
extern const struct kind resource_claim_kind, claim_holder_kind, usage_record_kind;

#endif
