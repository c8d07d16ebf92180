/* The small kinds that a Workload refers to. */
#include "cohortd/workload.h"
#include "fields.h"

static const struct field limit_rule_fields[] = {
    {FIELD("type", ATOM, struct limit_rule, type)},
    {FIELD("min", QUANTITIES, struct limit_rule, min)},
    {FIELD("max", QUANTITIES, struct limit_rule, max)},
    {FIELD("default", QUANTITIES, struct limit_rule, default_limits)},
    {FIELD("defaultRequest", QUANTITIES, struct limit_rule, default_requests)},
    {0},
};

static const struct field limit_range_fields[] = {
    {METADATA_FIELD},
    {FIELD_NESTED("spec",
                  {FIELD_ITEMS("limits", struct api_limit_range, rules, limit_rule_fields)})},
    {0},
};

const struct kind limit_range_kind = {
    .name = "LimitRange",
    .plural = "limitranges",
    .api_version = "v1",
    .namespaced = true,
    .size = sizeof(struct api_limit_range),
    .fields = limit_range_fields,
};

static const struct field runtime_class_fields[] = {
    {METADATA_FIELD},
    {FIELD_NESTED("overhead", {FIELD("podFixed", QUANTITIES, struct api_runtime_class, overhead)})},
    {FIELD_NESTED(
        "scheduling",
        {FIELD("nodeSelector", LABELS, struct api_runtime_class, scheduling.node_selector)},
        {FIELD_ITEMS("tolerations", struct api_runtime_class, scheduling.tolerations,
                     toleration_fields)})},
    {0},
};

const struct kind runtime_class_kind = {
    .name = "RuntimeClass",
    .plural = "runtimeclasses",
    .api_version = "node.k8s.io/v1",
    .size = sizeof(struct api_runtime_class),
    .fields = runtime_class_fields,
};

static bool has_toleration(const toleration_vec *tolerations, const struct toleration *wanted)
{
    VEC_FOR_EACH (known, tolerations)
        if (known->key == wanted->key && known->operator== wanted->operator&& known->value ==
                                         wanted->value && known->effect == wanted->effect)
            return true;
    return false;
}

char *pod_set_add_scheduling(struct pod_set *pod_set, const struct api_runtime_class *runtime)
{
    struct placement *placement = &pod_set->placement;

    VEC_FOR_EACH (added, &runtime->scheduling.tolerations)
        if (!has_toleration(&placement->tolerations, added))
            VEC_PUSH(&placement->tolerations,
                     (struct toleration){atom_ref(added->key), atom_ref(added->operator),
                                         atom_ref(added->value), atom_ref(added->effect),
                                         added->has_seconds, added->seconds});
    VEC_FOR_EACH (added, &runtime->scheduling.node_selector) {
        atom own = labels_get(&placement->node_selector, added->key);

        if (own && own != added->value)
            return xasprintf("pod set %s: its nodeSelector and RuntimeClass %s disagree on %s",
                             pod_set->name, runtime->object.key.name, added->key);
        if (!own)
            VEC_PUSH(&placement->node_selector,
                     (struct label){atom_ref(added->key), atom_ref(added->value)});
    }
    return NULL;
}

static const struct field priority_class_fields[] = {
    {METADATA_FIELD},
    {FIELD("value", INT, struct api_priority_class, value)},
    {FIELD("globalDefault", BOOL, struct api_priority_class, is_default)},
    {0},
};

const struct kind priority_class_kind = {
    .name = "PriorityClass",
    .plural = "priorityclasses",
    .api_version = "scheduling.k8s.io/v1",
    .size = sizeof(struct api_priority_class),
    .fields = priority_class_fields,
};

const struct kind workload_priority_class_kind = {
    .name = "WorkloadPriorityClass",
    .plural = "workloadpriorityclasses",
    .api_version = KUEUE_API_VERSION,
    .size = sizeof(struct api_priority_class),
    .fields = priority_class_fields,
};

static const struct field admission_check_fields[] = {
    {METADATA_FIELD},
    {FIELD_NESTED(
        "spec", {FIELD("controllerName", ATOM, struct api_admission_check, controller)},
        {FIELD_NESTED("parameters",
                      {FIELD("apiGroup", ATOM, struct api_admission_check, parameters_group)},
                      {FIELD("kind", ATOM, struct api_admission_check, parameters_kind)},
                      {FIELD("name", ATOM, struct api_admission_check, parameters_name)})})},
    {STATUS_FIELD},
    {0},
};

const struct kind admission_check_kind = {
    .name = "AdmissionCheck",
    .plural = "admissionchecks",
    .api_version = KUEUE_API_VERSION,
    .size = sizeof(struct api_admission_check),
    .fields = admission_check_fields,
};
