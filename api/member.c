/* Cohorts and ClusterQueues. */
#include "cohortd/kueue.h"
#include "fields.h"

static const struct field resource_quota_fields[] = {
    {FIELD("name", ATOM, struct resource_quota, name)},
    {FIELD("nominalQuota", QUANTITY, struct resource_quota, nominal)},
    {FIELD("borrowingLimit", QUANTITY, struct resource_quota, borrowing_limit),
     FIELD_OPTIONAL(struct resource_quota, has_borrowing_limit)},
    {FIELD("lendingLimit", QUANTITY, struct resource_quota, lending_limit),
     FIELD_OPTIONAL(struct resource_quota, has_lending_limit)},
    {0},
};

static const struct field flavor_quotas_fields[] = {
    {FIELD("name", ATOM, struct flavor_quotas, name)},
    {FIELD_ITEMS("resources", struct flavor_quotas, resources, resource_quota_fields)},
    {0},
};

static const struct field resource_group_fields[] = {
    {FIELD("coveredResources", ATOMS, struct resource_group, covered)},
    {FIELD_ITEMS("flavors", struct resource_group, flavors, flavor_quotas_fields)},
    {0},
};

static const struct field fair_sharing_fields[] = {
    {FIELD("weight", QUANTITY, struct api_member, weight),
     FIELD_OPTIONAL(struct api_member, has_weight)},
    {0},
};

static const struct field cohort_spec_fields[] = {
    {FIELD("parentName", ATOM, struct api_member, parent)},
    {FIELD("parent", ATOM, struct api_member, parent)},
    {FIELD_ITEMS("resourceGroups", struct api_member, groups, resource_group_fields)},
    {"fairSharing", FIELD_OBJECT, .fields = fair_sharing_fields},
    {0},
};

#define SETTINGS_FIELD FIELD(SETTING_PREFIX, PREFIXED, struct api_member, annotations)

static const struct field cohort_fields[] = {
    {FIELD_NESTED("metadata", IDENTITY_FIELDS, LIFECYCLE_FIELDS,
                  {FIELD_NESTED("annotations", {SETTINGS_FIELD})})},
    {"spec", FIELD_OBJECT, .fields = cohort_spec_fields},
    {STATUS_FIELD},
    {0},
};

static const struct choice strategy_choices[] = {
    {"BestEffortFIFO", BEST_EFFORT_FIFO},
    {"StrictFIFO", STRICT_FIFO},
    {0},
};

static const struct choice search_choices[] = {
    {"MayStopSearch", SEARCH_MAY_STOP},
    {"TryNextFlavor", SEARCH_TRY_NEXT},
    {"Borrow", SEARCH_MAY_STOP},
    {"Preempt", SEARCH_MAY_STOP},
    {0},
};

static const struct choice preference_choices[] = {
    {"BorrowingOverPreemption", PREFER_BORROWING},
    {"PreemptionOverBorrowing", PREFER_PREEMPTION},
    {0},
};

static const struct choice preemption_choices[] = {
    {"Never", PREEMPT_NEVER},
    {"LowerPriority", PREEMPT_LOWER_PRIORITY},
    {"LowerOrNewerEqualPriority", PREEMPT_LOWER_OR_NEWER_EQUAL_PRIORITY},
    {"Any", PREEMPT_ANY},
    {0},
};

#define POLICY(json, member, table) \
    FIELD(json, ENUM, struct api_cluster_queue, policy.member), .choices = (table)

static const struct field fungibility_fields[] = {
    {POLICY("whenCanBorrow", when_can_borrow, search_choices)},
    {POLICY("whenCanPreempt", when_can_preempt, search_choices)},
    {POLICY("preference", preference, preference_choices)},
    {0},
};

static const struct field borrow_within_cohort_fields[] = {
    {POLICY("policy", borrow, preemption_choices)},
    {FIELD("maxPriorityThreshold", INT, struct api_cluster_queue, policy.borrow_threshold),
     FIELD_OPTIONAL(struct api_cluster_queue, policy.has_borrow_threshold)},
    {0},
};

static const struct field preemption_fields[] = {
    {POLICY("withinClusterQueue", within_queue, preemption_choices)},
    {POLICY("reclaimWithinCohort", reclaim, preemption_choices)},
    {"borrowWithinCohort", FIELD_OBJECT, .fields = borrow_within_cohort_fields},
    {0},
};

static const struct field check_rule_fields[] = {
    {FIELD("name", ATOM, struct check_rule, name)},
    {FIELD("onFlavors", ATOMS, struct check_rule, flavors)},
    {0},
};

static const struct field cluster_queue_spec_fields[] = {
    {FIELD("cohortName", ATOM, struct api_member, parent)},
    {FIELD("cohort", ATOM, struct api_member, parent)},
    {FIELD_ITEMS("resourceGroups", struct api_member, groups, resource_group_fields)},
    {"fairSharing", FIELD_OBJECT, .fields = fair_sharing_fields},
    {FIELD("namespaceSelector", OBJECT, struct api_cluster_queue, namespaces),
     FIELD_OPTIONAL(struct api_cluster_queue, namespaces.present), .fields = selector_fields},
    {POLICY("queueingStrategy", strategy, strategy_choices)},
    {"flavorFungibility", FIELD_OBJECT, .fields = fungibility_fields},
    {"preemption", FIELD_OBJECT, .fields = preemption_fields},
    {FIELD("stopPolicy", ENUM, struct api_cluster_queue, stop), .choices = stop_choices},
    {FIELD("admissionChecks", ATOMS, struct api_cluster_queue, check_names)},
    {FIELD_NESTED(
        "admissionChecksStrategy",
        {FIELD_ITEMS("admissionChecks", struct api_cluster_queue, checks, check_rule_fields)})},
    {FIELD_NESTED("admissionScope",
                  {FIELD("admissionMode", ATOM, struct api_cluster_queue, admission_mode)})},
    {FIELD("concurrentAdmissionPolicy", PRESENCE, struct api_cluster_queue,
           has_concurrent_admission)},
    {0},
};

static const struct field cluster_queue_metadata_fields[] = {
    IDENTITY_FIELDS,
    LIFECYCLE_FIELDS,
    {FIELD_NESTED("annotations",
                  {FIELD("cohortd.io/require-node-fit", ATOM, struct api_cluster_queue, node_fit)},
                  {SETTINGS_FIELD})},
    {0},
};

static const struct field cluster_queue_fields[] = {
    {"metadata", FIELD_OBJECT, .fields = cluster_queue_metadata_fields},
    {"spec", FIELD_OBJECT, .fields = cluster_queue_spec_fields},
    {STATUS_FIELD},
    {0},
};

/* Adds `name` to `seen`, or says why it cannot be added. */
static char *check_unique(atom_vec *seen, atom name, const char *what)
{
    if (!name || !*name)
        return xasprintf("a %s has no name", what);
    if (atoms_contain(seen, name))
        return xasprintf("%s %s is listed more than once in spec.resourceGroups", what, name);
    VEC_PUSH(seen, name);
    return NULL;
}

static char *check_limits(const struct api_member *member, bool is_queue,
                          const struct resource_quota *quota)
{
    if (!member->parent && (quota->has_borrowing_limit || quota->has_lending_limit))
        return xasprintf("%s is set for %s, but there is no parent cohort to share with",
                         quota->has_borrowing_limit ? "borrowingLimit" : "lendingLimit",
                         quota->name);
    if (is_queue && quota->has_lending_limit && quota->lending_limit > quota->nominal)
        return xasprintf("lendingLimit of %s is above its nominalQuota", quota->name);
    return NULL;
}

static char *check_flavor(const struct api_member *member, bool is_queue,
                          const struct resource_group *group, const struct flavor_quotas *flavor)
{
    atom_vec seen = {0};
    char *error = NULL;

    if (flavor->resources.count != group->covered.count)
        return xasprintf("has %u resources, but coveredResources has %u", flavor->resources.count,
                         group->covered.count);
    for (size_t i = 0; !error && i < flavor->resources.count; i++) {
        const struct resource_quota *quota = &flavor->resources.items[i];

        error = check_unique(&seen, quota->name, "resource");
        if (!error && !atoms_contain(&group->covered, quota->name))
            error = xasprintf("%s is not in coveredResources", quota->name);
        if (!error)
            error = check_limits(member, is_queue, quota);
    }
    vec_free(&seen);
    return error;
}

static char *check_groups(const struct api_member *member, bool is_queue)
{
    atom_vec resources = {0}, flavors = {0};
    char *error = NULL;

    for (size_t g = 0; !error && g < member->groups.count; g++) {
        const struct resource_group *group = &member->groups.items[g];

        for (size_t r = 0; !error && r < group->covered.count; r++)
            error = error_wrap(check_unique(&resources, group->covered.items[r], "resource"),
                               "spec.resourceGroups[%zu].coveredResources[%zu]", g, r);
        for (size_t f = 0; !error && f < group->flavors.count; f++) {
            error = check_unique(&flavors, group->flavors.items[f].name, "flavor");
            if (!error)
                error = check_flavor(member, is_queue, group, &group->flavors.items[f]);
            error = error_wrap(error, "spec.resourceGroups[%zu].flavors[%zu]", g, f);
        }
    }
    vec_free(&resources);
    vec_free(&flavors);
    return error;
}

static char *find_mistake(const struct api_member *member)
{
    /* Every smaller weight is rounded up to 1n too, so they could not be told apart. */
    if (member->has_weight && member->weight == 1)
        return xstrdup("spec.fairSharing.weight: must be 0 or above 1n");
    for (size_t g = 0; g < member->groups.count; g++)
        VEC_FOR_EACH (name, &member->groups.items[g].covered)
            if (!label_key_is_valid(*name))
                return xasprintf("spec.resourceGroups[%zu].coveredResources: \"%s\" is not a "
                                 "resource name, such as cpu or example.com/gpu",
                                 g, or_empty(*name));
    return NULL;
}

static void destroy_member(struct object *object)
{
    free(((struct api_member *)object)->mistake);
    time_settings_free(((struct api_member *)object)->settings);
}

static char *finish_cohort(struct object *object)
{
    struct api_member *cohort = (struct api_member *)object;

    cohort->settings = time_settings_parse(&cohort->annotations, false);
    if (cohort->parent && cohort->parent == object->key.name) {
        atom_assign(&cohort->parent, NULL);
        return xstrdup("spec.parentName: a cohort cannot be its own parent");
    }
    cohort->mistake = find_mistake(cohort);
    return check_groups(cohort, false);
}

static char *fold_check_names(struct api_cluster_queue *queue)
{
    if (!queue->checks.count)
        VEC_FOR_EACH (name, &queue->check_names)
            VEC_ADD(&queue->checks)->name = atom_ref(*name);

    bool agree = !queue->check_names.count || queue->check_names.count == queue->checks.count;
    VEC_FOR_EACH (rule, &queue->checks) {
        if (!rule->name)
            return xstrdup("spec.admissionChecksStrategy: an admission check has no name");
        if (queue->check_names.count)
            agree &= atoms_contain(&queue->check_names, rule->name) && !rule->flavors.count;
    }
    return agree ? NULL : xstrdup("spec.admissionChecks and spec.admissionChecksStrategy disagree");
}

static bool has_flavor(const struct api_member *member, atom name)
{
    VEC_FOR_EACH (group, &member->groups)
        VEC_FOR_EACH (flavor, &group->flavors)
            if (flavor->name == name)
                return true;
    return false;
}

/* A check on a mistyped flavor would never apply, and jobs would start unchecked. */
static char *check_on_flavors(const struct api_cluster_queue *queue)
{
    for (size_t i = 0; i < queue->checks.count; i++)
        VEC_FOR_EACH (flavor, &queue->checks.items[i].flavors)
            if (!has_flavor(&queue->member, *flavor))
                return xasprintf("spec.admissionChecksStrategy.admissionChecks[%zu].onFlavors: "
                                 "flavor %s is not in spec.resourceGroups",
                                 i, or_empty(*flavor));
    return NULL;
}

static char *find_queue_mistake(const struct api_cluster_queue *queue)
{
    char *mistake = find_mistake(&queue->member);

    if (!mistake)
        mistake = check_on_flavors(queue);
    if (!mistake)
        mistake = error_wrap(selector_check(&queue->namespaces), "spec.namespaceSelector");
    return mistake;
}

static char *finish_cluster_queue(struct object *object)
{
    struct api_cluster_queue *queue = (struct api_cluster_queue *)object;
    struct queue_policy *policy = &queue->policy;

    if (policy->when_can_borrow == SEARCH_DEFAULT)
        policy->when_can_borrow = SEARCH_MAY_STOP;
    if (policy->when_can_preempt == SEARCH_DEFAULT)
        policy->when_can_preempt = SEARCH_TRY_NEXT;

    policy->requires_node_fit = string_equal(queue->node_fit, "true");
    queue->member.settings = time_settings_parse(&queue->member.annotations, true);

    char *error = fold_check_names(queue);
    if (!error && queue->node_fit && !policy->requires_node_fit &&
        strcmp(queue->node_fit, "false") != 0)
        error = xstrdup("the annotation cohortd.io/require-node-fit must be \"true\" or \"false\"");
    if (!error)
        error = check_groups(&queue->member, true);
    queue->member.mistake = find_queue_mistake(queue);
    return error;
}

bool check_rule_covers_all(const struct check_rule *rule, const struct api_cluster_queue *queue)
{
    VEC_FOR_EACH (group, &queue->member.groups)
        VEC_FOR_EACH (flavor, &group->flavors)
            if (rule->flavors.count && !atoms_contain(&rule->flavors, flavor->name))
                return false;
    return true;
}

const struct kind cohort_kind = {
    .name = "Cohort",
    .plural = "cohorts",
    .api_version = KUEUE_API_VERSION,
    .size = sizeof(struct api_member),
    .fields = cohort_fields,
    .finish = finish_cohort,
    .destroy = destroy_member,
};

const struct kind cluster_queue_kind = {
    .name = "ClusterQueue",
    .plural = "clusterqueues",
    .api_version = KUEUE_API_VERSION,
    .size = sizeof(struct api_cluster_queue),
    .fields = cluster_queue_fields,
    .finish = finish_cluster_queue,
    .destroy = destroy_member,
};
