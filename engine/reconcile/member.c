#include "member.h"

#include "cohortd/clock.h"

#define SPACING_DURING_BACKLOG (5 * SECOND)

/* The few writes that start one job are no backlog. During a real one, the scheduler keeps at least
 * twice this many waiting. */
#define BACKLOG_DECISIONS 16

ordered_cells queue_cells_in_order(const struct member *queue)
{
    const struct api_member *spec = (const void *)member_record_of(queue)->record.object;
    ordered_cells cells = {0};
    atom_vec listed = {0};

    if (spec)
        VEC_FOR_EACH (group, &spec->groups)
            VEC_FOR_EACH (flavor, &group->flavors)
                if (!atoms_contain(&listed, flavor->name))
                    VEC_PUSH(&listed, flavor->name);
    VEC_FOR_EACH (flavor, &listed)
        VEC_FOR_EACH (cell, &queue->cells)
            if ((*cell)->own.fr.flavor == *flavor)
                VEC_PUSH(&cells, *cell);
    VEC_FOR_EACH (cell, &queue->cells)
        if (!atoms_contain(&listed, (*cell)->own.fr.flavor))
            VEC_PUSH(&cells, *cell);
    vec_free(&listed);
    return cells;
}

cJSON *resource_entry(cJSON *flavors, struct flavor_resource fr)
{
    cJSON *flavor = flavors->child ? flavors->child->prev : NULL;

    if (!string_equal(json_get_string(flavor, "name"), fr.flavor)) {
        flavor = json_append_object(flavors, fr.flavor);
        cJSON_AddArrayToObject(flavor, "resources");
    }
    return json_append_object(json_get(flavor, "resources"), fr.resource);
}

void status_add_workload_counts(struct status *status, int64_t pending, int64_t reserving,
                                int64_t admitted)
{
    json_add_int(status->fields, "pendingWorkloads", pending);
    json_add_int(status->fields, "reservingWorkloads", reserving);
    json_add_int(status->fields, "admittedWorkloads", admitted);
    if (write_queue_stats(status->engine->queue)->queued[URGENCY_DECISION] >= BACKLOG_DECISIONS)
        status->write->spacing = SPACING_DURING_BACKLOG;
}

static void add_share(struct status *status, const struct member *member)
{
    if (status->engine->config->fair_sharing)
        json_add_int(cJSON_AddObjectToObject(status->fields, "fairSharing"), "weightedShare",
                     share_rounded(member_share(member, VIEW_NOW)));
}

static void add_flavors(cJSON *fields, const struct store *store, const struct member *member)
{
    cJSON *flavors = cJSON_AddArrayToObject(fields, "flavors");

    VEC_FOR_EACH (cell, &member->cells) {
        struct flavor_resource fr = (*cell)->own.fr;
        cJSON *resource = resource_entry(flavors, fr);

        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            json_add_amount(resource, figure_names[figure], fr.resource,
                            cell_figure(store, *cell, figure));
    }
}

/* The name that a resource goes by in the summary. */
static const char *short_name(const struct store *store, const char *resource)
{
    return resource_rules_is_gpu(&store->configuration->resources, resource) ? "gpu" : resource;
}

/* Sums a figure over flavors, by short name. */
static resource_vec summarize(const struct store *store, const struct member *member,
                              enum figure figure)
{
    resource_vec sums = {0};

    VEC_FOR_EACH (cell, &member->cells) {
        atom name = atom_intern(short_name(store, (*cell)->own.fr.resource));
        *resources_at(&sums, name) += cell_figure(store, *cell, figure);
        atom_unref(name);
    }
    return sums;
}

static void add_usage_columns(cJSON *summary, const struct store *store,
                              const struct member *member)
{
    static const char *const columns[] = {"cpu", "memory", "gpu"};
    resource_vec used = summarize(store, member, FIGURE_USED),
                 nominal = summarize(store, member, FIGURE_NOMINAL);

    for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
        atom name = atom_find(columns[i]);
        struct buf text = {0};

        if (resources_find(&nominal, name))
            buf_printf(&text, "%s/%s", amount_format(name, resources_get(&used, name)).text,
                       amount_format(name, resources_get(&nominal, name)).text);
        json_add_string(summary, columns[i], buf_text(&text));
        buf_free(&text);
    }
    resources_free(&used);
    resources_free(&nominal);
}

static void add_list_column(cJSON *summary, const struct store *store, const struct member *member,
                            enum figure figure)
{
    resource_vec sums = summarize(store, member, figure);
    struct buf text = {0};

    VEC_FOR_EACH (sum, &sums) {
        if (sum->value) {
            buf_separate(&text, ", ");
            buf_printf(&text, "%s %s", sum->name, amount_format(sum->name, sum->value).text);
        }
    }
    json_add_string(summary, figure_names[figure], buf_text(&text));
    buf_free(&text);
    resources_free(&sums);
}

static void add_budget(struct status *status, const struct budget *budget)
{
    const struct store *store = status->engine->store;

    if (!budget) {
        cJSON_AddNullToObject(status->fields, "budget");
        status_drop(status, "WithinBudget");
        return;
    }

    json_set(status->fields, "budget", budget_to_json(store, budget));
    status_announce(status, "WithinBudget", member_within_budget(store, budget));
}

static void add_faults(struct status *status, const struct time_settings *settings)
{
    if (settings && settings->faults)
        status_announce(status, "SettingsValid",
                        condition_make(TRUTH_FALSE, "InvalidAnnotation", "%s", settings->faults));
    else
        status_drop(status, "SettingsValid");
}

void status_add_member(struct status *status, const struct member *member)
{
    const struct store *store = status->engine->store;

    json_add_int(status->fields, "observedGeneration", status->object->generation);
    add_flavors(status->fields, store, member);
    add_share(status, member);

    cJSON *pods = cJSON_AddObjectToObject(status->fields, "pods");
    json_add_int(pods, "live", member->tallies[TALLY_PODS_LIVE]);
    json_add_int(pods, "pending", member->tallies[TALLY_PODS_PENDING]);
    json_add_int(pods, "unmatched", member->tallies[TALLY_PODS_UNMATCHED]);

    cJSON *summary = cJSON_AddObjectToObject(status->fields, "summary");
    json_add_string(summary, "state", member_state_names[member_state(store, member)]);
    json_add_string(summary, "parent", member->named_parent ? member->named_parent->name : "");
    add_usage_columns(summary, store, member);
    add_list_column(summary, store, member, FIGURE_BORROWED);
    add_list_column(summary, store, member, FIGURE_LENT);

    status_announce(status, "Active", member_active(store, member));
    status_announce(status, "WithinLimits", member_within_limits(member));
    add_budget(status, member_record_of(member)->budget);
    add_faults(status, member_settings(member));
}
