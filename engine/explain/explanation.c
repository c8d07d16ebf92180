/* Why a Workload stands where it does. */
#include "cohortd/places.h"
#include "expected.h"
#include "history.h"
#include "holders.h"

/* ---- Its place ---- */

static void add_place(cJSON *item, const struct inquiry *inquiry, const struct workload *workload)
{
    const struct workload *head = workload;
    int64_t ahead = 0, waiting = 0;

    TABLE_FOR_EACH (other, inquiry->store, KIND_WORKLOAD, struct workload_record) {
        if (!other->core.class || other->core.queue != workload->queue)
            continue;
        waiting++;
        ahead += workload_before(&other->core, workload);
        head = workload_before(&other->core, head) ? &other->core : head;
    }

    char *first = may_name(inquiry, head->key->namespace) ? key_format(*head->key) : NULL;
    json_add_int(item, "position", ahead + 1);
    json_add_int(item, "waiting", waiting);
    json_add_string(item, "firstInQueue", first);
    free(first);
}

/* ---- Obstacles ---- */

const char *obstacle_name(const struct obstacle *obstacle)
{
    static const char *const names[] = {
        [OBSTACLE_NOMINAL_QUOTA] = "nominalQuota",
        [OBSTACLE_BORROWING_LIMIT] = "borrowingLimit",
        [OBSTACLE_LENDING_LIMIT] = "lendingLimit",
        [OBSTACLE_OVERFLOW] = "overflow",
        [OBSTACLE_UNCOVERED] = "coveredResources",
        [OBSTACLE_TAINT] = "taint",
        [OBSTACLE_AFFINITY] = "affinity",
        [OBSTACLE_BEHIND] = "queueingStrategy",
        [OBSTACLE_CHAIN] = "preemption",
        [OBSTACLE_PLACEMENT] = "topology",
        [OBSTACLE_NAMESPACE_LIMIT] = "namespaceLimit",
        [OBSTACLE_PROMISE] = "backfill",
        [OBSTACLE_MIN_RUN_TIME] = "minRunTime",
        [OBSTACLE_OTHER] = "other",
    };
    return names[obstacle->type];
}

const struct cell *contested_cell(const struct workload *workload, const struct obstacle *obstacle)
{
    const struct cell *cell = member_cell(workload->queue->member, obstacle->fr);

    while (cell && cell->parent &&
           (obstacle->type != OBSTACLE_BORROWING_LIMIT || cell->member->name != obstacle->member ||
            cell->member->is_queue != obstacle->member_is_queue))
        cell = cell->parent;
    return cell;
}

/* For an obstacle that admits of only one way out, which cannot be tried. */
static const char *sole_remedy(const struct obstacle *obstacle)
{
    switch (obstacle->type) {
    case OBSTACLE_OVERFLOW:
        return "Ask for less";
    case OBSTACLE_UNCOVERED:
        return "Give the ClusterQueue quota for that resource, or stop asking for it";
    case OBSTACLE_NAMESPACE_LIMIT:
        return obstacle->forever
                   ? "Ask for less, or raise the ClusterQueue's " SETTING_PREFIX "namespace-limit"
                   : "End other work of this namespace, or raise the ClusterQueue's " SETTING_PREFIX
                     "namespace-limit";
    default:
        return NULL;
    }
}

static void add_obstacle(cJSON *list, const struct inquiry *inquiry,
                         const struct workload_record *record, struct obstacle obstacle)
{
    const struct workload *workload = &record->core;
    cJSON *entry = json_append_object(list, NULL);
    char *message = wait_message(&(struct wait){.obstacles = {&obstacle, 1, 1}});
    bool is_stuck = !workload_awaits_victims(record);
    bool is_placement = obstacle.type == OBSTACLE_PLACEMENT;

    json_add_string(entry, "limit", obstacle_name(&obstacle));
    json_add_string(entry, "podSet", obstacle.pod_set);
    json_add_string(entry, "flavor", obstacle.fr.flavor);
    json_add_string(entry, "resource", obstacle.fr.resource);
    json_add_string(entry, is_placement ? "domain" : "member", obstacle.member);
    json_add_string(entry, "message", message);
    if (is_placement)
        json_add_int(entry, "roomForPods", obstacle.shortfall);
    if (is_placement && !obstacle.forever)
        holders_add_of_domain(entry, inquiry, workload, &obstacle);
    if (obstacle_is_shortage(&obstacle))
        json_add_int(entry, "shortfall", obstacle.shortfall);
    if (obstacle_is_shortage(&obstacle) && !obstacle.forever)
        holders_add(entry, inquiry, workload, contested_cell(workload, &obstacle), is_stuck);

    cJSON *remedies = cJSON_AddArrayToObject(entry, "remedies");
    if (sole_remedy(&obstacle))
        cJSON_AddItemToArray(remedies, cJSON_CreateString(sole_remedy(&obstacle)));
    else if (is_stuck && inquiry->advise)
        inquiry->advise(inquiry->context, &obstacle, remedies);
    free(message);
}

/* ---- Flavors ---- */

static const char *verdict_on(const struct wait *wait, struct flavor_resource fr, bool fits)
{
    VEC_FOR_EACH (obstacle, &wait->obstacles)
        if (obstacle->fr.flavor == fr.flavor &&
            (!obstacle->fr.resource || obstacle->fr.resource == fr.resource ||
             !obstacle_is_shortage(obstacle)))
            return obstacle_name(obstacle);
    return fits ? "fits" : "short";
}

static void add_flavors(cJSON *item, const struct store *store, const struct workload *workload,
                        const struct wait *wait)
{
    struct condition inactivity = member_inactivity(store, workload->queue->member);
    const char *closed = string_equal(inactivity.reason, "Stopped") ? "stopped" : "inactive";
    cJSON *list = cJSON_AddArrayToObject(item, "flavors");

    VEC_FOR_EACH (quota, &workload->queue->member->quotas) {
        wide requested = 0,
             room = cell_room(member_cell(workload->queue->member, quota->fr), VIEW_NOW);

        VEC_FOR_EACH (pod_set, &workload->shape->pod_sets)
            requested +=
                pod_set->count * (strcmp(quota->fr.resource, "pods") == 0
                                      ? 1
                                      : resources_get(&pod_set->requests, quota->fr.resource));
        if (!requested)
            continue;

        cJSON *entry = json_append_object(list, quota->fr.flavor);
        json_add_string(entry, "resource", quota->fr.resource);
        json_add_int(entry, "requested", amount_clamp(requested));
        json_add_int(entry, "available", amount_clamp(room));
        json_add_string(entry, "verdict",
                        inactivity.reason ? closed
                                          : verdict_on(wait, quota->fr, requested <= room));
    }
    free(inactivity.message);
}

/* The scheduler's own words win. A proposal stands in where it did not get as far as this one. */
static void add_obstacles(cJSON *item, const struct inquiry *inquiry,
                          const struct workload_record *record)
{
    const struct workload *workload = &record->core;
    struct proposal proposal = scheduler_propose(&inquiry->store->scheduler, workload);
    const struct wait *told = scheduler_wait(workload), *wait = told ? told : &proposal.wait;

    add_flavors(item, inquiry->store, workload, wait);
    cJSON *obstacles = cJSON_AddArrayToObject(item, "obstacles");
    VEC_FOR_EACH (obstacle, &wait->obstacles)
        add_obstacle(obstacles, inquiry, record, *obstacle);

    cJSON *remedies = cJSON_AddArrayToObject(item, "remedies");
    if (!workload_awaits_victims(record) && inquiry->advise)
        inquiry->advise(inquiry->context, NULL, remedies);
    proposal_destroy(&proposal);
}

/* ---- The whole ---- */

static void add_state(cJSON *item, const char *state, struct condition condition)
{
    json_add_string(item, "state", state);
    json_add_string(item, "reason", condition.reason);
    json_add_string(item, "message", condition.message);
    free(condition.message);
}

static void add_holding(cJSON *item, const struct store *store,
                        const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    const struct api_condition *evicted = conditions_find(&spec->object.conditions, "Evicted");
    char *quota = holdings_format(&workload->core), *places = places_format(store, workload);
    char *held = xasprintf("%s%s", quota, places);
    struct buf checks = {0};

    VEC_FOR_EACH (check, &spec->annex->checks)
        if (check->state != CHECK_READY)
            buf_printf(&checks, "; it waits for the admission check %s%s%s", or_empty(check->name),
                       check->message ? ": " : "", or_empty(check->message));
    if (admission_is_delayed(workload->admission) && workload->placed->news)
        buf_printf(&checks, "; its pods cannot be placed yet. %s", workload->placed->news);
    if (workload->assumed)
        add_state(item, "Admissible",
                  condition_make(TRUTH_TRUE, "Fits",
                                 "It can have %s now. If it goes on waiting, the controller is not "
                                 "admitting, or knows of an obstacle that is not seen here",
                                 held));
    else if (evicted && evicted->status == TRUTH_TRUE)
        add_state(item, "Evicted",
                  condition_make(TRUTH_TRUE, evicted->reason, "%s", or_empty(evicted->message)));
    else if (workload->core.admitted)
        add_state(
            item, "Admitted",
            condition_make(TRUTH_TRUE, NULL, "It does not wait for quota: it holds %s", held));
    else
        add_state(item, "QuotaReserved",
                  condition_make(TRUTH_TRUE, "UnsatisfiedAdmissionChecks", "It holds %s%s", held,
                                 buf_text(&checks)));
    buf_free(&checks);
    free(held);
    free(places);
    free(quota);
}

/* Those that are on their way out of its tree, and so may be making room for it. */
static void add_leavers(cJSON *item, const struct inquiry *inquiry, const struct workload *workload)
{
    cJSON *list = cJSON_AddArrayToObject(item, "leaving");

    TABLE_FOR_EACH (other, inquiry->store, KIND_WORKLOAD, struct workload_record) {
        if (other->admission && other->core.evicted &&
            may_name(inquiry, other->record.key.namespace) &&
            member_root(other->core.queue->member) == member_root(workload->queue->member)) {
            char *name = key_format(other->record.key);
            cJSON_AddItemToArray(list, cJSON_CreateString(name));
            free(name);
        }
    }
}

/* The condition that tells why it has no quota, or NULL. */
static const struct api_condition *written_reason(const struct workload_record *workload)
{
    const struct api_condition *reserved =
        conditions_find(&workload->record.object->conditions, "QuotaReserved");
    return reserved && reserved->status == TRUTH_FALSE ? reserved : NULL;
}

static void explain_from_status(cJSON *item, const struct store *store,
                                const struct workload_record *workload)
{
    const struct api_condition *written = written_reason(workload);

    if (workload->admission)
        add_holding(item, store, workload);
    else if (!workload->pending)
        add_state(item, "Inactive", workload_standing(store, workload));
    else if (written)
        add_state(item, "Waiting",
                  condition_make(TRUTH_FALSE, written->reason, "%s", or_empty(written->message)));
    else
        add_state(item, "Unknown",
                  condition_make(TRUTH_UNKNOWN, NULL,
                                 "It holds no quota, and no controller has written why"));
}

static void explain_from_scheduler(cJSON *item, const struct inquiry *inquiry,
                                   const struct workload_record *workload)
{
    const struct api_condition *written = written_reason(workload);
    struct store *store = inquiry->store;

    dry_run_decisions(store);
    if (workload->admission)
        add_holding(item, store, workload);
    else
        add_state(item, workload->pending ? "Waiting" : "Inactive",
                  workload_standing(store, workload));
    /* Another controller may know of an obstacle that this scheduler does not. */
    if (workload->assumed && written)
        json_add_string(item, "statusMessage", written->message);
    if (workload->core.class && workload->core.queue) {
        add_place(item, inquiry, &workload->core);
        add_obstacles(item, inquiry, workload);
        add_leavers(item, inquiry, &workload->core);
    }
}

cJSON *workload_item(const struct workload_record *workload)
{
    const struct owner *owner = owners_controller(&workload_spec(workload)->owners);
    cJSON *item = cJSON_CreateObject();

    json_add_string(item, "name", workload->record.key.name);
    json_add_string(item, "namespace", workload->record.key.namespace);
    json_add_int(item, "priority", workload->core.priority);
    if (owner) {
        json_add_string(item, "ownerKind", owner->kind);
        json_add_string(item, "ownerName", owner->name);
    }
    return item;
}

cJSON *explain_workload(const struct inquiry *inquiry, const struct workload_record *workload)
{
    cJSON *item = workload_item(workload);
    const struct workload *core = &workload->core;

    json_add_string(item, "source", inquiry->is_partial ? "status" : "computed");
    if (inquiry->is_partial)
        explain_from_status(item, inquiry->store, workload);
    else
        explain_from_scheduler(item, inquiry, workload);
    json_add_string(item, "queue", workload_spec(workload)->queue_name);
    json_add_string(item, "clusterQueue", core->queue ? core->queue->member->name : NULL);
    json_add_time(item, "createdAt", workload->record.object->created);
    history_add(item, inquiry, workload);
    if (workload->pending || workload->assumed)
        add_expected_starts(inquiry, item);
    return item;
}
