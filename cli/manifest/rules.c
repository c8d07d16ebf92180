/* The CEL rules of the CRDs, in C. The CRDs still say where each applies and what it is called:
 * a rule is found here by how its message starts. */
#include "../json_walk.h"
#include "openapi.h"

static bool has(const cJSON *self, const char *path)
{
    return json_at(self, path) != NULL;
}

static bool is(const cJSON *self, const char *path, const char *text)
{
    return strcmp(text_at(self, path), text) == 0;
}

static bool agree(const cJSON *self, const char *one, const char *other)
{
    return !has(self, one) || !has(self, other) ||
           cJSON_Compare(json_at(self, one), json_at(self, other), true);
}

static bool parents_agree(const cJSON *self)
{
    return agree(self, "parent", "parentName") && agree(self, "cohort", "cohortName");
}

static bool is_not_own_parent(const cJSON *self)
{
    const char *name = text_at(self, "metadata.name");
    return !*name || (!is(self, "spec.parent", name) && !is(self, "spec.parentName", name));
}

static bool limits_have_parent(const cJSON *self)
{
    if (has(self, "parent") || has(self, "parentName") || has(self, "cohort") ||
        has(self, "cohortName"))
        return true;
    JSON_FOR_EACH (group, self, "resourceGroups")
        JSON_FOR_EACH (flavor, group, "flavors")
            JSON_FOR_EACH (resource, flavor, "resources")
                if (has(resource, "borrowingLimit") || has(resource, "lendingLimit"))
                    return false;
    return true;
}

static bool flavors_cover_group(const cJSON *self)
{
    JSON_FOR_EACH (flavor, self, "flavors")
        if (cJSON_GetArraySize(json_get(flavor, "resources")) !=
            cJSON_GetArraySize(json_get(self, "coveredResources")))
            return false;
    return true;
}

static bool checks_agree(const cJSON *self)
{
    const cJSON *rules = json_at(self, "admissionChecksStrategy.admissionChecks");
    int named = 0;

    if (!rules || !has(self, "admissionChecks"))
        return true;
    JSON_FOR_EACH (name, self, "admissionChecks") {
        const cJSON *rule = json_find_named(rules, name->valuestring);

        if (!rule || first_at(rule, "onFlavors"))
            return false;
        named++;
    }
    return named == cJSON_GetArraySize(rules);
}

static bool preference_can_apply(const cJSON *self)
{
    return !has(self, "preference") || (is(self, "whenCanBorrow", "TryNextFlavor") &&
                                        is(self, "whenCanPreempt", "TryNextFlavor"));
}

static bool borrower_may_reclaim(const cJSON *self)
{
    return is(self, "borrowWithinCohort.policy", "Never") ||
           !is(self, "reclaimWithinCohort", "Never");
}

static bool topology_has_labels(const cJSON *self)
{
    return !has(self, "topologyName") || first_at(self, "nodeLabels");
}

static bool has_one_source(const cJSON *self)
{
    return (has(self, "kubeConfig") || has(self, "clusterSource.kubeConfig")) !=
           (has(self, "clusterProfileRef") || has(self, "clusterSource.clusterProfileRef"));
}

static bool kubeconfigs_agree(const cJSON *self)
{
    return agree(self, "kubeConfig", "clusterSource.kubeConfig");
}

static bool profiles_agree(const cJSON *self)
{
    return agree(self, "clusterProfileRef", "clusterSource.clusterProfileRef");
}

static bool keyless_means_exists(const cJSON *self)
{
    return has(self, "key") || is(self, "operator", "Exists");
}

static bool exists_has_no_value(const cJSON *self)
{
    return !has(self, "value") || !is(self, "operator", "Exists");
}

static bool seconds_mean_no_execute(const cJSON *self)
{
    return !has(self, "tolerationSeconds") || is(self, "effect", "NoExecute");
}

static bool class_has_priority(const cJSON *self)
{
    return has(self, "priority") ||
           !(has(self, "priorityClassRef") || has(self, "priorityClassName"));
}

static bool classes_agree(const cJSON *self)
{
    return agree(self, "priorityClassName", "priorityClassRef.name") &&
           (!has(self, "priorityClassRef") || is(self, "priorityClassSource", "") ||
            is(self, "priorityClassSource", "scheduling.k8s.io/priorityclass") ==
                is(self, "priorityClassRef.kind", "PriorityClass"));
}

static bool class_is_in_its_group(const cJSON *self)
{
    return is(self, "group", "scheduling.k8s.io") == is(self, "kind", "PriorityClass");
}

static bool min_count_fits(const cJSON *self)
{
    return json_get_int(self, "minCount", 0) <= json_get_int(self, "count", 0);
}

static const struct {
    const char *message;
    bool (*holds)(const cJSON *self);
} rules[] = {
    {"parent and parentName disagree", parents_agree},
    {"cohort and cohortName disagree", parents_agree},
    {"a cohort cannot be its own parent", is_not_own_parent},
    {"borrowingLimit and lendingLimit need a parent", limits_have_parent},
    {"each flavor must list as many resources", flavors_cover_group},
    {"admissionChecks and admissionChecksStrategy disagree", checks_agree},
    {"preference needs", preference_can_apply},
    {"borrowWithinCohort needs", borrower_may_reclaim},
    {"topologyName needs", topology_has_labels},
    {"set exactly one of clusterSource", has_one_source},
    {"kubeConfig and clusterSource.kubeConfig disagree", kubeconfigs_agree},
    {"clusterProfileRef and clusterSource.clusterProfileRef disagree", profiles_agree},
    {"a toleration with no key", keyless_means_exists},
    {"a toleration with operator Exists", exists_has_no_value},
    {"tolerationSeconds needs", seconds_mean_no_execute},
    {"a priority class needs priority", class_has_priority},
    {"priorityClassName or priorityClassSource and priorityClassRef disagree", classes_agree},
    {"PriorityClass is in group", class_is_in_its_group},
    {"minCount cannot be above count", min_count_fits},
};

bool rule_holds(const cJSON *rule, const cJSON *self)
{
    const char *field = text_at(rule, "fieldPath");

    /* A new object has neither an older self nor a status, and a rule about a field needs that. */
    if (strstr(text_at(rule, "rule"), "oldSelf") || starts_with(field, ".status") ||
        (*field && !has(self, field + 1)))
        return true;
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
        if (starts_with(text_at(rule, "message"), rules[i].message))
            return rules[i].holds(self);
    return false;
}
