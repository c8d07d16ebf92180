/* Kubernetes' own kinds, as far as quota needs them. A Namespace is a plain `struct object`. */
#ifndef COHORTD_CORE_H
#define COHORTD_CORE_H

#include "cohortd/object.h"

struct api_node {
    struct object object;
    resource_vec capacity, allocatable; /* Amounts. The store adds devices to the second. */
    resource_vec *advertised;           /* What `allocatable` was before that, if it differs. */
    taint_vec taints;
    bool unschedulable;
    bool ready;
};

/* Whether it is Ready and schedulable. Accepts NULL. */
static inline bool node_is_usable(const struct object *object)
{
    const struct api_node *node = (const struct api_node *)object;
    return node && node->ready && !node->unschedulable;
}

struct container {
    atom name;
    atom restart_policy;
    resource_vec requests, limits; /* Quantities, like all the lists that follow. */
};

typedef VEC(struct container) container_vec;

/* What decides how much a pod asks for. */
struct pod_resources {
    container_vec containers, init_containers;
    struct container whole; /* Pod-level resources. */
    resource_vec overhead;
};

/* The amounts that the scheduler sets aside for a pod. The caller frees them. */
resource_vec pod_effective_requests(const struct pod_resources *pod);

/* The same as quantities, before rounding. */
resource_vec pod_effective_quantities(const struct pod_resources *pod);

/* What the kubelet has given to a container, or to a whole pod. */
struct allotment {
    atom name;
    bool present;
    resource_vec requests, allocated;
};

typedef VEC(struct allotment) allotment_vec;

struct api_pod {
    struct object object;
    atom node;
    atom phase;
    atom queue_name, local_queue_name; /* The two labels that name a LocalQueue. */
    atom workload, pod_set;            /* The Workload that it belongs to, and its place there. */
    atom first_slice; /* If its job is elastic. It then belongs to the current one. */
    atom group, managed, prebuilt;
    bool asks_for_topology, has_gates;
    struct pod_resources resources; /* With any resize in progress already taken in. */
    allotment_vec container_status, init_container_status;
    struct allotment whole_status;
};

bool pod_is_finished(const struct api_pod *pod);

struct api_secret {
    struct object object;
    char *kubeconfig; /* In base64. */
};

#endif
