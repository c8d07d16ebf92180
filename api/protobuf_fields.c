/* The numbers of the fields that pod.c, core.c and topology.c read. Kubernetes never changes one.
 */
#include "protobuf_fields.h"

#include "cohortd/job.h"

#define SCALAR(number, type, name)              \
    {                                           \
        (number), PROTOBUF_##type, (name), NULL \
    }
#define NESTED(number, type, name, fields)          \
    {                                               \
        (number), PROTOBUF_##type, (name), (fields) \
    }

static const struct protobuf_field metadata[] = {
    SCALAR(1, STRING, "name"),
    SCALAR(3, STRING, "namespace"),
    SCALAR(5, STRING, "uid"),
    SCALAR(6, STRING, "resourceVersion"),
    SCALAR(8, TIME, "creationTimestamp"),
    SCALAR(9, TIME, "deletionTimestamp"),
    SCALAR(11, STRINGS, "labels"),
    SCALAR(12, STRINGS, "annotations"),
    {0},
};

static const struct protobuf_field condition[] = {
    SCALAR(1, STRING, "type"),
    SCALAR(2, STRING, "status"),
    SCALAR(5, STRING, "reason"),
    {0},
};

/* ---- Pods ---- */

static const struct protobuf_field resources[] = {SCALAR(2, QUANTITIES, "requests"), {0}};
static const struct protobuf_field gate[] = {SCALAR(1, STRING, "name"), {0}};

static const struct protobuf_field container[] = {
    SCALAR(1, STRING, "name"),
    NESTED(8, MESSAGE, "resources", resources),
    SCALAR(24, STRING, "restartPolicy"),
    {0},
};

static const struct protobuf_field pod_spec[] = {
    NESTED(2, MESSAGES, "containers", container),
    SCALAR(7, STRINGS, "nodeSelector"),
    SCALAR(10, STRING, "nodeName"),
    NESTED(20, MESSAGES, "initContainers", container),
    SCALAR(32, QUANTITIES, "overhead"),
    NESTED(38, MESSAGES, "schedulingGates", gate),
    NESTED(40, MESSAGE, "resources", resources),
    {0},
};

static const struct protobuf_field container_status[] = {
    SCALAR(1, STRING, "name"),
    SCALAR(10, QUANTITIES, "allocatedResources"),
    NESTED(11, MESSAGE, "resources", resources),
    {0},
};

static const struct protobuf_field pod_status[] = {
    SCALAR(1, STRING, "phase"),
    NESTED(2, MESSAGES, "conditions", condition),
    NESTED(8, MESSAGES, "containerStatuses", container_status),
    NESTED(10, MESSAGES, "initContainerStatuses", container_status),
    SCALAR(19, QUANTITIES, "allocatedResources"),
    NESTED(20, MESSAGE, "resources", resources),
    {0},
};

static const struct protobuf_field pod[] = {
    NESTED(1, MESSAGE, "metadata", metadata),
    NESTED(2, MESSAGE, "spec", pod_spec),
    NESTED(3, MESSAGE, "status", pod_status),
    {0},
};

/* A pod that is queued by itself gives all of its spec to its Workload. */
const struct protobuf_form pod_protobuf = {pod, MANAGED_LABEL};

/* ---- Nodes ---- */

static const struct protobuf_field taint[] = {
    SCALAR(1, STRING, "key"),
    SCALAR(2, STRING, "value"),
    SCALAR(3, STRING, "effect"),
    {0},
};

static const struct protobuf_field node_spec[] = {
    SCALAR(4, BOOL, "unschedulable"),
    NESTED(5, MESSAGES, "taints", taint),
    {0},
};

static const struct protobuf_field node_status[] = {
    SCALAR(1, QUANTITIES, "capacity"),
    SCALAR(2, QUANTITIES, "allocatable"),
    NESTED(4, MESSAGES, "conditions", condition),
    {0},
};

static const struct protobuf_field node[] = {
    NESTED(1, MESSAGE, "metadata", metadata),
    NESTED(2, MESSAGE, "spec", node_spec),
    NESTED(3, MESSAGE, "status", node_status),
    {0},
};

const struct protobuf_form node_protobuf = {node, NULL};

/* ---- Answers ---- */

static const struct protobuf_field list_metadata[] = {
    SCALAR(2, STRING, "resourceVersion"),
    SCALAR(3, STRING, "continue"),
    {0},
};

static const struct protobuf_field status[] = {SCALAR(3, STRING, "message"), {0}};

const struct protobuf_form list_metadata_protobuf = {list_metadata, NULL};
const struct protobuf_form status_protobuf = {status, NULL};
