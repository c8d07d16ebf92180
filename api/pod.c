#include "cohortd/protobuf.h"
#include "cohortd/workload.h"
#include "fields.h"

static const struct field container_fields[] = {
    {FIELD("name", ATOM, struct container, name)},
    {FIELD("restartPolicy", ATOM, struct container, restart_policy)},
    {FIELD_NESTED("resources", {FIELD("requests", QUANTITIES, struct container, requests)})},
    {0},
};

static const struct field allotment_fields[] = {
    {FIELD("name", ATOM, struct allotment, name)},
    {FIELD("allocatedResources", QUANTITIES, struct allotment, allocated)},
    {FIELD_NESTED("resources", {FIELD("requests", QUANTITIES, struct allotment, requests)}),
     FIELD_OPTIONAL(struct allotment, present)},
    {0},
};

static const struct field pod_label_fields[] = {
    {FIELD(KUEUE_NAME("queue-name"), ATOM, struct api_pod, queue_name)},
    {FIELD(KUEUE_NAME("local-queue-name"), ATOM, struct api_pod, local_queue_name)},
    {FIELD(KUEUE_NAME("podset"), ATOM, struct api_pod, pod_set)},
    {FIELD(KUEUE_NAME("pod-group-name"), ATOM, struct api_pod, group)},
    {FIELD(KUEUE_NAME("managed"), ATOM, struct api_pod, managed)},
    {FIELD(KUEUE_NAME("prebuilt-workload-name"), ATOM, struct api_pod, prebuilt)},
    {0},
};

static const struct field pod_annotation_fields[] = {
    {FIELD(KUEUE_NAME("workload"), ATOM, struct api_pod, workload)},
    {FIELD(KUEUE_NAME("workload-slice-name"), ATOM, struct api_pod, first_slice)},
    {FIELD(REQUIRED_ANNOTATION, PRESENCE, struct api_pod, asks_for_topology)},
    {FIELD(PREFERRED_ANNOTATION, PRESENCE, struct api_pod, asks_for_topology)},
    {FIELD(UNCONSTRAINED_ANNOTATION, PRESENCE, struct api_pod, asks_for_topology)},
    {FIELD(KUEUE_NAME("pod-group-name"), ATOM, struct api_pod, group)},
    {0},
};

static const struct field pod_metadata_fields[] = {
    IDENTITY_FIELDS,
    {"labels", FIELD_OBJECT, .fields = pod_label_fields},
    {"annotations", FIELD_OBJECT, .fields = pod_annotation_fields},
    {0},
};

static const struct field pod_spec_fields[] = {
    {FIELD("nodeName", ATOM, struct api_pod, node)},
    {FIELD("schedulingGates", PRESENCE, struct api_pod, has_gates)},
    {FIELD_ITEMS("containers", struct api_pod, resources.containers, container_fields)},
    {FIELD_ITEMS("initContainers", struct api_pod, resources.init_containers, container_fields)},
    {FIELD("overhead", QUANTITIES, struct api_pod, resources.overhead)},
    {FIELD_NESTED("resources",
                  {FIELD("requests", QUANTITIES, struct api_pod, resources.whole.requests)})},
    {0},
};

static const struct field pod_status_fields[] = {
    {FIELD("phase", ATOM, struct api_pod, phase)},
    {FIELD_ITEMS("conditions", struct object, conditions, brief_condition_fields)},
    {FIELD_ITEMS("containerStatuses", struct api_pod, container_status, allotment_fields)},
    {FIELD_ITEMS("initContainerStatuses", struct api_pod, init_container_status, allotment_fields)},
    {FIELD("allocatedResources", QUANTITIES, struct api_pod, whole_status.allocated)},
    {FIELD_NESTED("resources",
                  {FIELD("requests", QUANTITIES, struct api_pod, whole_status.requests)}),
     FIELD_OPTIONAL(struct api_pod, whole_status.present)},
    {0},
};

static const struct field pod_fields[] = {
    {"metadata", FIELD_OBJECT, .fields = pod_metadata_fields},
    {"spec", FIELD_OBJECT, .fields = pod_spec_fields},
    {"status", FIELD_OBJECT, .fields = pod_status_fields},
    {0},
};

static bool is_sidecar(const struct container *container)
{
    return string_equal(container->restart_policy, "Always");
}

/* During a resize a container holds the larger of what it has and what it is to get. */
static void take_in_resize(struct container *container, const struct allotment *status,
                           bool infeasible)
{
    if (!status || !status->present)
        return;
    if (infeasible)
        resources_free(&container->requests);
    resources_raise(&container->requests, &status->requests);
    resources_raise(&container->requests, &status->allocated);
}

static const struct allotment *find_allotment(const allotment_vec *allotments, atom name)
{
    VEC_FOR_EACH (allotment, allotments)
        if (allotment->name == name)
            return allotment;
    return NULL;
}

/* A pod that is queued by itself or in a group has a Workload whose name follows from that. */
static void find_workload(struct api_pod *pod)
{
    if (!pod->workload)
        pod->workload = atom_ref(pod->prebuilt ? pod->prebuilt : pod->group);
    if (!pod->workload && pod->managed) {
        char *name = workload_name_for(pod_kind.api_version, pod_kind.name, pod->object.key.name,
                                       pod->object.uid);
        pod->workload = atom_intern(name);
        free(name);
    }
}

static char *finish_pod(struct object *object)
{
    struct api_pod *pod = (struct api_pod *)object;
    const struct api_condition *resize = conditions_find(&object->conditions, "PodResizePending");
    bool infeasible = resize && string_equal(resize->reason, "Infeasible");

    VEC_FOR_EACH (container, &pod->resources.containers)
        take_in_resize(container, find_allotment(&pod->container_status, container->name),
                       infeasible);
    VEC_FOR_EACH (container, &pod->resources.init_containers)
        if (is_sidecar(container))
            take_in_resize(container, find_allotment(&pod->init_container_status, container->name),
                           infeasible);
    if (pod->resources.whole.requests.count)
        take_in_resize(&pod->resources.whole, &pod->whole_status, infeasible);
    find_workload(pod);
    return NULL;
}

const struct kind pod_kind = {
    .name = "Pod",
    .plural = "pods",
    .api_version = "v1",
    .namespaced = true,
    .size = sizeof(struct api_pod),
    .fields = pod_fields,
    .protobuf = &pod_protobuf,
    .finish = finish_pod,
};

const struct kind claim_holder_kind = {
    .name = "ResourceClaim",
    .plural = "resourceclaims",
    .api_version = "",
    .role = ROLE_DERIVED,
    .namespaced = true,
    .size = sizeof(struct api_pod),
    .fields = pod_fields,
};

bool pod_is_finished(const struct api_pod *pod)
{
    return string_equal(pod->phase, "Succeeded") || string_equal(pod->phase, "Failed");
}

static bool can_be_pod_level(const char *resource)
{
    return strcmp(resource, "cpu") == 0 || strcmp(resource, "memory") == 0 ||
           starts_with(resource, "hugepages-");
}

resource_vec pod_effective_quantities(const struct pod_resources *pod)
{
    resource_vec total = {0}, starting = {0};

    /* An init container runs beside the sidecars that were declared before it. */
    VEC_FOR_EACH (container, &pod->init_containers) {
        if (is_sidecar(container)) {
            resources_add(&total, &container->requests);
            continue;
        }
        VEC_FOR_EACH (request, &container->requests) {
            wide *peak = resources_at(&starting, request->name);
            *peak = MAX(*peak, request->value + resources_get(&total, request->name));
        }
    }
    VEC_FOR_EACH (container, &pod->containers)
        resources_add(&total, &container->requests);
    resources_raise(&total, &starting);
    resources_free(&starting);

    /* In a valid pod the pod-level request is never the smaller. In a template it could be. */
    VEC_FOR_EACH (request, &pod->whole.requests) {
        if (can_be_pod_level(request->name)) {
            wide *value = resources_at(&total, request->name);
            *value = MAX(*value, request->value);
        }
    }
    resources_add(&total, &pod->overhead);
    return total;
}

resource_vec pod_effective_requests(const struct pod_resources *pod)
{
    resource_vec requests = pod_effective_quantities(pod);

    resources_round(&requests);
    return requests;
}
