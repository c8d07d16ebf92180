#include "member_view.h"

#include "cohortd/json_walk.h"

static struct flavor_resource_view *flavor_resource_in(struct member_view *view, const char *flavor,
                                                       const char *resource)
{
    VEC_FOR_EACH (entry, &view->frs)
        if (strcmp(entry->fr.flavor, flavor) == 0 && strcmp(entry->fr.resource, resource) == 0)
            return entry;

    struct flavor_resource_view *entry = VEC_ADD(&view->frs);
    entry->fr = (struct flavor_resource){atom_intern(flavor), atom_intern(resource)};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        entry->figures[figure] = NOT_KNOWN;
    return entry;
}

static struct flavor_resource_view *flavor_resource_of(struct member_view *view,
                                                       const struct cell *cell)
{
    return flavor_resource_in(view, cell->own.fr.flavor, cell->own.fr.resource);
}

/* The first trouble to be noted is the one that is shown. */
static void note_trouble(struct member_view *view, const char *reason, const char *message)
{
    if (!view->reason && reason) {
        view->reason = atom_intern(reason);
        view->message = atom_intern(or_empty(message));
    }
}

/* That a member admits nothing matters more than what it borrows or lends. */
static void settle_state(struct member_view *view, bool is_active, const char *otherwise)
{
    const char *state = otherwise;

    if (string_equal(view->reason, "InvalidSpec") || string_equal(view->reason, "CycleDetected"))
        state = member_state_names[STATE_INVALID];
    else if (string_equal(view->reason, "Stopped"))
        state = "Stopped";
    else if (!is_active)
        state = "Inactive";
    view->state = atom_intern(*state ? state : "Unknown");
}

/* Returns false if the member is surely inactive. */
static bool judge_activity(struct member_view *view, const struct cluster *cluster,
                           const struct member *member)
{
    struct condition inactivity = member_inactivity(cluster->store, member);

    if (cluster_may_say_inactive(cluster, inactivity.reason))
        note_trouble(view, inactivity.reason, inactivity.message);
    free(inactivity.message);
    return !view->reason;
}

static void compute(struct member_view *view, const struct cluster *cluster,
                    const struct member *member)
{
    bool is_active = judge_activity(view, cluster, member);
    struct verdict verdict = member_breach(member);

    /* A queue's broken limit is also its cohort's, and need be told only once. */
    if (verdict.breach) {
        struct condition breach = member_within_limits(member);

        note_trouble(view, breach.reason, breach.message);
        free(breach.message);
    }
    settle_state(view, is_active, member_state_names[member_state(cluster->store, member)]);
    memcpy(view->tallies, member->tallies, sizeof view->tallies);
    VEC_FOR_EACH (cell, &member->cells) {
        struct flavor_resource_view *entry = flavor_resource_of(view, *cell);

        entry->breaks_limit = verdict.cell == *cell;
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            entry->figures[figure] = amount_clamp(cell_figure(cluster->store, *cell, figure));
    }
}

/* ---- From the status ---- */

static int64_t amount_at(const cJSON *resource, const char *name)
{
    int64_t amount = NOT_KNOWN;

    amount_of_json(json_get(resource, name), text_at(resource, "name"), &amount);
    return amount;
}

static void read_figures(struct member_view *view, const cJSON *status)
{
    /* All that Kueue writes. cohortd's own figures, which count pods too, go on top. */
    JSON_FOR_EACH (flavor, status, "flavorsReservation") {
        JSON_FOR_EACH (resource, flavor, "resources") {
            struct flavor_resource_view *entry =
                flavor_resource_in(view, text_at(flavor, "name"), text_at(resource, "name"));

            entry->figures[FIGURE_USED] = amount_at(resource, "total");
            entry->figures[FIGURE_BORROWED] = amount_at(resource, "borrowed");
        }
    }
    JSON_FOR_EACH (flavor, status, "flavors") {
        JSON_FOR_EACH (resource, flavor, "resources") {
            struct flavor_resource_view *entry =
                flavor_resource_in(view, text_at(flavor, "name"), text_at(resource, "name"));

            for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
                entry->figures[figure] = amount_at(resource, figure_names[figure]);
        }
    }
}

static int64_t count_at(const cJSON *status, const char *path)
{
    const cJSON *count = json_at(status, path);
    return is_number(count) ? (int64_t)MIN(MAX(number_of(count), 0), INT32_MAX) : NOT_KNOWN;
}

/* Returns false if the condition is False. */
static bool read_condition(struct member_view *view, const struct object *object, const char *type)
{
    const struct api_condition *condition = conditions_find(&object->conditions, type);

    if (!condition)
        return true;
    view->is_stale |= condition->generation && condition->generation != object->generation;
    if (condition->status == TRUTH_FALSE)
        note_trouble(view, or_empty(condition->reason), condition->message);
    return condition->status != TRUTH_FALSE;
}

static void read_status(struct member_view *view, const struct cluster *cluster,
                        const struct member *member, const cJSON *status)
{
    const struct object *object = member_record_of(member)->record.object;
    bool is_active = judge_activity(view, cluster, member);

    is_active &= read_condition(view, object, "Active");
    read_condition(view, object, "WithinLimits");
    settle_state(view, is_active, text_at(status, "summary.state"));
    view->tallies[TALLY_WORKLOADS_PENDING] =
        count_at(status, member->is_queue ? "pendingWorkloads" : "workloads.pending");
    view->tallies[TALLY_WORKLOADS_ADMITTED] =
        count_at(status, member->is_queue ? "admittedWorkloads" : "workloads.admitted");
    view->tallies[TALLY_PODS_LIVE] = count_at(status, "pods.live");
    view->tallies[TALLY_PODS_PENDING] = count_at(status, "pods.pending");
    read_figures(view, status);
}

/* ---- From what can be seen ---- */

/* "At least 0" says nothing, and stays unknown. */
static void add_seen(int64_t *sum, wide more)
{
    if (more > 0)
        *sum = amount_clamp(MAX(*sum, 0) + more);
}

static void add_up_what_is_seen(struct member_view *view, const struct cluster *cluster,
                                const struct member *member)
{
    settle_state(view, judge_activity(view, cluster, member), "");
    VEC_FOR_EACH (cell, &member->cells)
        LIST_FOR_EACH (account, &(*cell)->accounts, struct account, link)
            add_seen(&flavor_resource_of(view, *cell)->figures[FIGURE_USED], account->used);
    for (enum tally tally = 0; member->is_queue && tally < TALLY_COUNT; tally++)
        add_seen(&view->tallies[tally], member->tallies[tally]);

    LIST_FOR_EACH (child, &member->children, struct member, sibling) {
        struct member_view below = member_view(cluster, child);

        VEC_FOR_EACH (entry, &below.frs)
            add_seen(&flavor_resource_in(view, entry->fr.flavor, entry->fr.resource)
                          ->figures[FIGURE_USED],
                     entry->figures[FIGURE_USED]);
        for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
            add_seen(&view->tallies[tally], below.tallies[tally]);
        member_view_destroy(&below);
    }
}

static int by_flavor_resource(const void *a_, const void *b_)
{
    const struct flavor_resource_view *a = a_, *b = b_;
    int order = strcmp(a->fr.flavor, b->fr.flavor);

    return order ? order : strcmp(a->fr.resource, b->fr.resource);
}

static void add_budget(struct member_view *view, const struct cluster *cluster,
                       const struct member *member)
{
    const struct budget *budget = member_record_of(member)->budget;
    const struct object *object = member_record_of(member)->record.object;

    if (!budget)
        return;
    if (cluster->store->metering.is_recorded && cluster_knows(cluster, KINDS(USAGE_KINDS))) {
        struct condition within = member_within_budget(cluster->store, budget);

        view->budget = budget_to_json(cluster->store, budget);
        if (within.status == TRUTH_FALSE)
            note_trouble(view, within.reason, within.message);
        free(within.message);
        return;
    }

    cJSON *json = cluster_member_object(cluster, member);
    view->budget = cJSON_Duplicate(json_at(json, "status.budget"), true);
    read_condition(view, object, "WithinBudget");
    cJSON_Delete(json);
}

static void add_settings(struct member_view *view, const struct cluster *cluster,
                         const struct member *member)
{
    const struct time_settings *settings = member_settings(member);

    add_budget(view, cluster, member);
    if (settings && settings->faults)
        note_trouble(view, "InvalidAnnotation", settings->faults);
}

struct member_view member_view(const struct cluster *cluster, const struct member *member)
{
    struct member_view view = {.source = SOURCE_COMPUTED};

    if (cluster_knows(cluster, KINDS(USAGE_KINDS)) &&
        cluster_knows(cluster, KINDS(ACTIVITY_KINDS))) {
        compute(&view, cluster, member);
        add_settings(&view, cluster, member);
        return view;
    }

    cJSON *object = cluster_member_object(cluster, member), *status = json_get(object, "status");
    for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
        view.tallies[tally] = NOT_KNOWN;
    VEC_FOR_EACH (cell, &member->cells) {
        struct flavor_resource_view *entry = flavor_resource_of(&view, *cell);

        if ((member->is_queue && object) || cluster_knows(cluster, KINDS(MEMBER_KINDS)))
            entry->figures[FIGURE_NOMINAL] = amount_clamp((*cell)->nominal);
    }
    view.source = json_get(status, "flavors") || json_get(status, "flavorsReservation")
                      ? SOURCE_STATUS
                      : SOURCE_PARTIAL;
    if (view.source == SOURCE_STATUS)
        read_status(&view, cluster, member, status);
    else
        add_up_what_is_seen(&view, cluster, member);
    VEC_SORT(&view.frs, by_flavor_resource);
    add_settings(&view, cluster, member);
    cJSON_Delete(object);
    return view;
}

void member_view_destroy(struct member_view *view)
{
    VEC_FOR_EACH (entry, &view->frs) {
        atom_unref(entry->fr.flavor);
        atom_unref(entry->fr.resource);
    }
    vec_free(&view->frs);
    cJSON_Delete(view->budget);
    atom_unref(view->state);
    atom_unref(view->reason);
    atom_unref(view->message);
}
