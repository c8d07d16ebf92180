/* The CEL rules of the CRDs, in C. The CRDs still say where each applies and what it is called:
 * a rule is found here by how its message starts. */
#include <ctype.h>

#include "cohortd/json_walk.h"
#include "cohortd/labels.h"
#include "cohortd/quantity.h"
#include "cohortd/topology.h"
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

static bool levels_differ(const cJSON *self)
{
    for (const cJSON *a = self->child; a; a = a->next)
        for (const cJSON *b = a->next; b; b = b->next)
            if (is(a, "nodeLabel", text_at(b, "nodeLabel")))
                return false;
    return true;
}

static bool hostname_is_last(const cJSON *self)
{
    bool has_it = false, ends_in_it = false;

    for (const cJSON *level = self->child; level; level = level->next) {
        ends_in_it = is(level, "nodeLabel", HOSTNAME_LABEL);
        has_it |= ends_in_it;
    }
    return has_it == ends_in_it;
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

static bool one_has_min_count(const cJSON *self)
{
    int count = 0;

    for (const cJSON *pod_set = self->child; pod_set; pod_set = pod_set->next)
        count += has(pod_set, "minCount");
    return count <= 1;
}

static bool slices_have_size(const cJSON *self)
{
    return has(self, "podSetSliceRequiredTopology") == has(self, "podSetSliceSize");
}

static bool has_label_keys(const cJSON *self)
{
    for (const cJSON *entry = self->child; entry; entry = entry->next)
        if (!label_key_is_valid(entry->string))
            return false;
    return true;
}

static bool has_annotation_keys(const cJSON *self)
{
    bool valid = true;

    for (const cJSON *entry = self->child; valid && entry; entry = entry->next) {
        char *key = xstrdup(entry->string);

        for (char *at = key; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        valid = label_key_is_valid(key);
        free(key);
    }
    return valid;
}

static bool values_suit_operators(const cJSON *self)
{
    for (const cJSON *item = self->child; item; item = item->next)
        if ((is(item, "operator", "In") || is(item, "operator", "NotIn")) !=
            (first_at(item, "values") != NULL))
            return false;
    return true;
}

static bool taints_differ(const cJSON *self)
{
    for (const cJSON *a = self->child; a; a = a->next)
        for (const cJSON *b = a->next; b; b = b->next)
            if (is(a, "key", text_at(b, "key")) && is(a, "effect", text_at(b, "effect")))
                return false;
    return true;
}

static bool weight_is_distinct(const cJSON *self)
{
    wide weight;
    return !cJSON_IsString(self) || !quantity_parse(self->valuestring, &weight) || weight != 1;
}

/* Names that are not covered at all are the controller's to report. */
static bool flavor_is_in_order(const cJSON *group, const cJSON *flavor)
{
    const cJSON *resources = json_get(flavor, "resources"), *next = resources->child;
    bool in_order = true;

    JSON_FOR_EACH (name, group, "coveredResources") {
        if (!json_find_named(resources, name->valuestring))
            return true;
        in_order &= is(next, "name", name->valuestring);
        next = next->next;
    }
    return in_order;
}

static bool groups_are_in_order(const cJSON *self)
{
    for (const cJSON *group = self->child; group; group = group->next)
        JSON_FOR_EACH (flavor, group, "flavors")
            if (!flavor_is_in_order(group, flavor))
                return false;
    return true;
}

static bool groups_are_small(const cJSON *self)
{
    int all_flavors = 0, all_resources = 0;

    JSON_FOR_EACH (group, self, "resourceGroups") {
        int flavors = cJSON_GetArraySize(json_get(group, "flavors")),
            resources = cJSON_GetArraySize(json_get(group, "coveredResources"));

        if (flavors * resources > 512)
            return false;
        all_flavors += flavors;
        all_resources += resources;
    }
    return all_flavors <= 256 && all_resources <= 256;
}

static bool has_flavor(const cJSON *self, const char *name)
{
    JSON_FOR_EACH (group, self, "resourceGroups")
        if (json_find_named(json_get(group, "flavors"), name))
            return true;
    return false;
}

static bool checks_name_flavors(const cJSON *self)
{
    JSON_FOR_EACH (check, self, "admissionChecksStrategy.admissionChecks")
        JSON_FOR_EACH (name, check, "onFlavors")
            if (!has_flavor(self, name->valuestring))
                return false;
    return true;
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
    {"no two levels", levels_differ},
    {HOSTNAME_LABEL " can only be", hostname_is_last},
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
    {"at most one pod set may have minCount", one_has_min_count},
    {"podSetSliceRequiredTopology and podSetSliceSize", slices_have_size},
    {"each key must be a valid label key", has_label_keys},
    {"each key must be a valid annotation key", has_annotation_keys},
    {"In and NotIn need values", values_suit_operators},
    {"no two taints", taints_differ},
    {"a weight must be 0 or above 1n", weight_is_distinct},
    {"each flavor must list its resources in the order", groups_are_in_order},
    {"a queue may have at most 256 flavors", groups_are_small},
    {"onFlavors may name only", checks_name_flavors},
};

bool rule_holds(const cJSON *rule, const cJSON *self)
{
    const char *field = text_at(rule, "fieldPath");
    bool needs_old_self = strstr(text_at(rule, "rule"), "oldSelf") && !has(rule, "optionalOldSelf");

    /* A new object has neither an older self nor a status, and a rule about a field needs that. */
    if (needs_old_self || starts_with(field, ".status") || (*field && !has(self, field + 1)))
        return true;
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
        if (starts_with(text_at(rule, "message"), rules[i].message))
            return rules[i].holds(self);
    return false;
}
