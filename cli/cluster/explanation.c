#include "explanation.h"

#include "../output/report.h"
#include "rehearsal.h"

#define HOLDERS_NAMED 5

/* ---- Its place ---- */

static bool goes_before(const struct workload *a, const struct workload *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority;
    return a->queued_at != b->queued_at ? a->queued_at < b->queued_at
                                        : key_compare(*a->key, *b->key) < 0;
}

static void add_place(cJSON *item, const struct store *store, const struct workload *workload)
{
    const struct workload *head = workload;
    int64_t ahead = 0, waiting = 0;

    TABLE_FOR_EACH (other, store, KIND_WORKLOAD, struct workload_record) {
        if (!other->core.class || other->core.queue != workload->queue)
            continue;
        waiting++;
        ahead += goes_before(&other->core, workload);
        head = goes_before(&other->core, head) ? &other->core : head;
    }

    char *first = key_format(*head->key);
    json_add_int(item, "position", ahead + 1);
    json_add_int(item, "waiting", waiting);
    json_add_string(item, "firstInQueue", first);
    free(first);
}

/* ---- Who holds the quota ---- */

struct holder {
    const struct account *account;
    const struct workload *workload; /* NULL for the pods that have none. */
    wide amount;
};

typedef VEC(struct holder) holder_vec;

static void collect_account(const struct account *account, holder_vec *holders)
{
    const struct queue *queue = account->key.cell->member->queue;
    wide rest = account->used;

    if (queue) {
        LIST_FOR_EACH (workload, &queue->holders, struct workload, link) {
            VEC_FOR_EACH (holding, &workload->holdings) {
                wide amount =
                    holding->account == account ? MAX(holding->reserved, holding->live) : 0;

                if (amount)
                    VEC_PUSH(holders, (struct holder){account, workload, amount});
                rest -= amount;
            }
        }
    }
    if (rest > 0)
        VEC_PUSH(holders, (struct holder){account, NULL, rest});
}

static void collect_holders(const struct cell *cell, holder_vec *holders)
{
    LIST_FOR_EACH (account, &cell->accounts, struct account, link)
        collect_account(account, holders);
    LIST_FOR_EACH (child, &cell->children, struct cell, sibling)
        collect_holders(child, holders);
}

static int largest_first(const void *a_, const void *b_)
{
    const struct holder *a = a_, *b = b_;
    int order = COMPARE(b->amount, a->amount);

    order = order ? order : strcmp(a->account->key.namespace, b->account->key.namespace);
    return order ? order
                 : strcmp(a->workload ? a->workload->key->name : "",
                          b->workload ? b->workload->key->name : "");
}

static void add_holders(cJSON *entry, const struct cell *cell)
{
    cJSON *list = cJSON_AddArrayToObject(entry, "holders");
    holder_vec holders = {0};

    collect_holders(cell, &holders);
    VEC_SORT(&holders, largest_first);
    for (size_t i = 0; i < MIN(holders.count, HOLDERS_NAMED); i++) {
        const struct holder *holder = &holders.items[i];
        cJSON *item =
            json_append_object(list, holder->workload ? holder->workload->key->name : NULL);

        json_add_string(item, "namespace", holder->account->key.namespace);
        json_add_string(item, "member", holder->account->key.cell->member->name);
        json_add_int(item, "amount", amount_clamp(holder->amount));
        if (holder->workload)
            json_add_int(item, "priority", holder->workload->priority);
    }
    json_add_int(entry, "moreHolders", MAX(0, (int64_t)holders.count - HOLDERS_NAMED));
    vec_free(&holders);
}

/* ---- Obstacles ---- */

static const struct {
    const char *name, *remedy;
} obstacle_types[] = {
    [OBSTACLE_NOMINAL_QUOTA] = {"nominalQuota", NULL},
    [OBSTACLE_BORROWING_LIMIT] = {"borrowingLimit", NULL},
    [OBSTACLE_LENDING_LIMIT] = {"lendingLimit", NULL},
    [OBSTACLE_OVERFLOW] = {"overflow", "Ask for less"},
    [OBSTACLE_UNCOVERED] = {"coveredResources",
                            "Give the ClusterQueue quota for that resource, or stop asking for it"},
    [OBSTACLE_TAINT] = {"taint", "Add a toleration for that taint to its pods"},
    [OBSTACLE_AFFINITY] = {"affinity",
                           "Let its node selector and affinity allow the flavor's nodeLabels"},
    [OBSTACLE_BEHIND] =
        {"queueingStrategy",
         "Give it a higher priority than the first in the queue, or make the queue BestEffortFIFO"},
    [OBSTACLE_CHAIN] = {"preemption", "Wait for a running Workload to finish"},
    [OBSTACLE_OTHER] = {"other", NULL},
};

/* The cell below which freeing quota would help. */
static const struct cell *contested_cell(const struct workload *workload,
                                         const struct obstacle *obstacle)
{
    const struct cell *cell = member_cell(workload->queue->member, obstacle->slot);

    while (cell && cell->parent &&
           (obstacle->type != OBSTACLE_BORROWING_LIMIT || cell->member->name != obstacle->member ||
            cell->member->is_queue != obstacle->member_is_queue))
        cell = cell->parent;
    return cell;
}

static void add_shortage(cJSON *entry, cJSON *remedies, const struct workload *workload,
                         const struct obstacle *obstacle)
{
    const struct cell *cell = contested_cell(workload, obstacle);
    struct amount_text amount = amount_format(obstacle->slot.resource, obstacle->shortfall);
    bool is_nominal = obstacle->type == OBSTACLE_NOMINAL_QUOTA;
    struct buf text = {0};

    json_add_int(entry, "shortfall", obstacle->shortfall);
    if (cell && !obstacle->forever) {
        add_holders(entry, cell);
        buf_printf(&text, "Free %s of %s in %s %s", amount.text, obstacle->slot.resource,
                   member_kind_name(cell->member), cell->member->name);
        list_take_text(remedies, &text);
    }
    buf_printf(&text, "Raise the %s of %s %s by %s", obstacle_types[obstacle->type].name,
               is_nominal || obstacle->member_is_queue ? "ClusterQueue" : "Cohort",
               is_nominal ? workload->queue->member->name : obstacle->member, amount.text);
    list_take_text(remedies, &text);
    buf_printf(&text, "Ask for %s less", amount.text);
    list_take_text(remedies, &text);
}

static void add_obstacle(cJSON *list, const struct workload *workload, struct obstacle obstacle)
{
    cJSON *entry = json_append_object(list, NULL), *remedies = cJSON_CreateArray();
    char *message = wait_message(&(struct wait){.obstacles = {&obstacle, 1, 1}});

    json_add_string(entry, "limit", obstacle_types[obstacle.type].name);
    json_add_string(entry, "podSet", obstacle.pod_set);
    json_add_string(entry, "flavor", obstacle.slot.flavor);
    json_add_string(entry, "resource", obstacle.slot.resource);
    json_add_string(entry, "member", obstacle.member);
    json_add_string(entry, "message", message);
    if (obstacle.type <= OBSTACLE_LENDING_LIMIT)
        add_shortage(entry, remedies, workload, &obstacle);
    else if (obstacle_types[obstacle.type].remedy)
        cJSON_AddItemToArray(remedies, cJSON_CreateString(obstacle_types[obstacle.type].remedy));
    cJSON_AddItemToObject(entry, "remedies", remedies);
    free(message);
}

/* ---- Flavors ---- */

static const char *verdict_on(const struct wait *wait, struct slot slot, bool fits)
{
    VEC_FOR_EACH (obstacle, &wait->obstacles)
        if (obstacle->slot.flavor == slot.flavor &&
            (!obstacle->slot.resource || obstacle->slot.resource == slot.resource ||
             obstacle->type > OBSTACLE_LENDING_LIMIT))
            return obstacle_types[obstacle->type].name;
    return fits ? "fits" : "short";
}

static void add_flavors(cJSON *item, const struct workload *workload, const struct wait *wait)
{
    cJSON *list = cJSON_AddArrayToObject(item, "flavors");

    VEC_FOR_EACH (quota, &workload->queue->member->quotas) {
        wide requested = 0,
             room = cell_room(member_cell(workload->queue->member, quota->slot), VIEW_NOW);

        VEC_FOR_EACH (pod_set, &workload->shape->pod_sets)
            requested +=
                pod_set->count * (strcmp(quota->slot.resource, "pods") == 0
                                      ? 1
                                      : resources_get(&pod_set->requests, quota->slot.resource));
        if (!requested)
            continue;

        cJSON *entry = json_append_object(list, quota->slot.flavor);
        json_add_string(entry, "resource", quota->slot.resource);
        json_add_int(entry, "requested", amount_clamp(requested));
        json_add_int(entry, "available", amount_clamp(room));
        json_add_string(entry, "verdict", verdict_on(wait, quota->slot, requested <= room));
    }
}

/* The scheduler's own words win. A proposal stands in where it did not get as far as this one. */
static void add_trial(cJSON *item, const struct store *store, const struct workload *workload)
{
    struct proposal proposal = scheduler_propose(&store->scheduler, workload);
    const struct wait *told = scheduler_wait(workload), *wait = told ? told : &proposal.wait;

    add_flavors(item, workload, wait);
    cJSON *obstacles = cJSON_AddArrayToObject(item, "obstacles");
    VEC_FOR_EACH (obstacle, &wait->obstacles)
        add_obstacle(obstacles, workload, *obstacle);
    proposal_destroy(&proposal);
}

/* ---- The whole ---- */

static void add_state(cJSON *item, const char *state, struct finding finding)
{
    json_add_string(item, "state", state);
    json_add_string(item, "reason", finding.reason);
    json_add_string(item, "message", finding.message);
    free(finding.message);
}

static void add_holding(cJSON *item, const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    const struct condition *evicted = conditions_find(&spec->object.conditions, "Evicted");
    char *held = holdings_format(&workload->core);
    struct buf checks = {0};

    VEC_FOR_EACH (check, &spec->annex->checks)
        if (check->state != CHECK_READY)
            buf_printf(&checks, "; it waits for the admission check %s%s%s", or_empty(check->name),
                       check->message ? ": " : "", or_empty(check->message));
    if (workload->assumed)
        add_state(
            item, "Admissible",
            finding_make(TRUTH_TRUE, "Fits",
                         "It can have %s now. If it goes on waiting, no controller is admitting",
                         held));
    else if (evicted && evicted->status == TRUTH_TRUE)
        add_state(item, "Evicted",
                  finding_make(TRUTH_TRUE, evicted->reason, "%s", or_empty(evicted->message)));
    else if (workload->core.admitted)
        add_state(item, "Admitted",
                  finding_make(TRUTH_TRUE, NULL, "It does not wait for quota: it holds %s", held));
    else
        add_state(item, "QuotaReserved",
                  finding_make(TRUTH_TRUE, "UnsatisfiedAdmissionChecks", "It holds %s%s", held,
                               buf_text(&checks)));
    buf_free(&checks);
    free(held);
}

/* Those that are on their way out of its tree, and so may be making room for it. */
static void add_leavers(cJSON *item, const struct store *store, const struct workload *workload)
{
    cJSON *list = cJSON_AddArrayToObject(item, "leaving");

    TABLE_FOR_EACH (other, store, KIND_WORKLOAD, struct workload_record) {
        if (other->admission && other->core.evicted &&
            member_root(other->core.queue->member) == member_root(workload->queue->member)) {
            char *name = key_format(other->record.key);
            cJSON_AddItemToArray(list, cJSON_CreateString(name));
            free(name);
        }
    }
}

cJSON *explain_workload(struct store *store, const struct workload_record *workload)
{
    cJSON *item = item_create(workload->record.key.name, workload->record.key.namespace);
    const struct workload *core = &workload->core;

    rehearse_decisions(store);
    if (workload->admission)
        add_holding(item, workload);
    else
        add_state(item, workload->pending ? "Waiting" : "Inactive",
                  workload_standing(store, workload));
    json_add_string(item, "queue", workload_spec(workload)->queue_name);
    json_add_string(item, "clusterQueue", core->queue ? core->queue->member->name : NULL);
    json_add_int(item, "priority", core->priority);
    if (core->class && core->queue) {
        add_place(item, store, core);
        add_trial(item, store, core);
        add_leavers(item, store, core);
    }
    return item;
}
