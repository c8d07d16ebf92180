#include "cohortd/views.h"

#define CONSUMERS_NAMED 3
#define CYCLE_MEMBERS_NAMED 20

const char *const member_state_names[STATE_COUNT] = {"Invalid", "OverLimit", "Borrowing", "Lending",
                                                     "OK"};

const char *const figure_names[FIGURE_COUNT] = {
    "nominal", "used", "allocated", "releasing", "borrowed", "lent", "available", "capacity",
};

struct condition condition_make(enum truth status, const char *reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct condition condition = {status, reason, xvasprintf(format, args)};
    va_end(args);
    return condition;
}

const char *member_kind_name(const struct member *member)
{
    return member->is_queue ? "ClusterQueue" : "Cohort";
}

static struct condition cycle_condition(enum truth status, const struct member *start)
{
    struct buf text = {0};
    const struct member *member = start;
    int named = 0;

    buf_puts(&text, "The parents form a cycle: ");
    do {
        buf_printf(&text, "%s -> ", member->name);
        member = member->named_parent;
    } while (member != start && ++named < CYCLE_MEMBERS_NAMED);
    buf_printf(&text, "%s%s", member == start ? "" : "... -> ", start->name);
    return (struct condition){status, "CycleDetected", buf_take(&text)};
}

struct condition flavor_inactivity(const struct store *store, const struct api_flavor *flavor)
{
    const struct object *topology =
        store_object(store, KIND_TOPOLOGY, cluster_key(flavor->topology));
    enum sync_state sync = store_sync(store, KIND_TOPOLOGY);

    if (flavor->object.error)
        return condition_make(TRUTH_FALSE, "InvalidSpec", "%s", flavor->object.error);
    if (flavor->topology && !topology && (sync == SYNC_ABSENT || sync == SYNC_BROKEN))
        return condition_make(TRUTH_FALSE, "TopologyNotFound",
                              "Topology %s cannot be read: apply cohortd's CRDs and roles",
                              flavor->topology);
    if (flavor->topology && !topology)
        return condition_make(TRUTH_FALSE, "TopologyNotFound", "Topology %s does not exist",
                              flavor->topology);
    if (topology && topology->error)
        return condition_make(TRUTH_FALSE, "TopologyInvalid", "Topology %s is invalid: %s",
                              flavor->topology, topology->error);
    return (struct condition){0};
}

static struct condition flavors_inactivity(const struct store *store,
                                           const struct api_member *queue)
{
    VEC_FOR_EACH (group, &queue->groups) {
        VEC_FOR_EACH (quotas, &group->flavors) {
            const struct object *flavor =
                store_object(store, KIND_RESOURCE_FLAVOR, cluster_key(quotas->name));

            if (!flavor)
                return condition_make(TRUTH_FALSE, "FlavorNotFound",
                                      "Admits nothing: ResourceFlavor %s does not exist",
                                      quotas->name);
            if (flavor->error)
                return condition_make(TRUTH_FALSE, "FlavorInvalid",
                                      "Admits nothing: ResourceFlavor %s is invalid: %s",
                                      quotas->name, flavor->error);

            struct condition inactivity =
                flavor_inactivity(store, (const struct api_flavor *)flavor);
            inactivity.message =
                error_wrap(inactivity.message, "Admits nothing: ResourceFlavor %s", quotas->name);
            if (inactivity.reason)
                return inactivity;
        }
    }
    return (struct condition){0};
}

static struct condition checks_inactivity(const struct store *store,
                                          const struct api_cluster_queue *queue)
{
    atom inactive = NULL;

    VEC_FOR_EACH (rule, &queue->checks) {
        const struct object *check =
            store_object(store, KIND_ADMISSION_CHECK, cluster_key(rule->name));

        if (!check)
            return condition_make(TRUTH_FALSE, "AdmissionCheckNotFound",
                                  "Admits nothing: AdmissionCheck %s does not exist", rule->name);
        if (!inactive && !conditions_hold(&check->conditions, "Active"))
            inactive = rule->name;
    }
    if (inactive)
        return condition_make(TRUTH_FALSE, "AdmissionCheckInactive",
                              "Admits nothing: AdmissionCheck %s is not Active", inactive);
    return (struct condition){0};
}

/* A job is given to MultiKueue when it is created, so it can neither run here on another flavor nor
 * use nodes that were provisioned here. Every check must exist. */
static struct condition multikueue_inactivity(const struct store *store,
                                              const struct api_cluster_queue *queue)
{
    const struct check_rule *dispatching = NULL, *provisioning = NULL;

    VEC_FOR_EACH (rule, &queue->checks) {
        const struct api_admission_check *check =
            store_object(store, KIND_ADMISSION_CHECK, cluster_key(rule->name));

        if (string_equal(check->controller, PROVISIONING_CONTROLLER))
            provisioning = rule;
        if (!store_multikueue_check(store, rule->name))
            continue;
        if (dispatching)
            return condition_make(TRUTH_FALSE, "MultipleMultiKueueAdmissionChecks",
                                  "Admits nothing: AdmissionChecks %s and %s are both MultiKueue's",
                                  dispatching->name, rule->name);
        dispatching = rule;
    }
    if (dispatching && !check_rule_covers_all(dispatching, queue))
        return condition_make(
            TRUTH_FALSE, "MultiKueueAdmissionCheckAppliedPerFlavor",
            "Admits nothing: AdmissionCheck %s is MultiKueue's, and its onFlavors "
            "leaves out a flavor",
            dispatching->name);
    if (dispatching && provisioning)
        return condition_make(
            TRUTH_FALSE, "MultiKueueWithProvisioningRequest",
            "Admits nothing: AdmissionCheck %s provisions nodes here, and %s sends "
            "jobs to other clusters",
            provisioning->name, dispatching->name);
    return (struct condition){0};
}

static struct condition queue_inactivity(const struct store *store,
                                         const struct api_cluster_queue *queue)
{
    if (queue->member.object.deleted)
        return condition_make(TRUTH_FALSE, "Terminating",
                              "Admits nothing: the queue is being deleted");
    if (queue->stop != STOP_NONE)
        return condition_make(TRUTH_FALSE, "Stopped", "Admits nothing: spec.stopPolicy is %s",
                              queue->stop == STOP_HOLD ? "Hold" : "HoldAndDrain");

    struct condition inactivity = flavors_inactivity(store, &queue->member);
    if (!inactivity.reason)
        inactivity = checks_inactivity(store, queue);
    if (!inactivity.reason)
        inactivity = multikueue_inactivity(store, queue);
    return inactivity;
}

/* NULL if the spec is valid, or there is none. */
static const char *spec_error(const struct member *member)
{
    const struct api_member *spec = (const void *)member_record_of(member)->record.object;

    if (!spec)
        return NULL;
    return spec->object.error ? spec->object.error : spec->mistake;
}

struct condition member_inactivity(const struct store *store, const struct member *member)
{
    const struct object *object = member_record_of(member)->record.object;

    if (spec_error(member))
        return condition_make(TRUTH_FALSE, "InvalidSpec", "%s", spec_error(member));
    if (member_root(member)->on_cycle)
        return cycle_condition(TRUTH_FALSE, member_root(member));
    if (object && member->is_queue)
        return queue_inactivity(store, (const struct api_cluster_queue *)object);
    return (struct condition){0};
}

struct condition member_active(const struct store *store, const struct member *member)
{
    struct condition inactivity = member_inactivity(store, member);
    bool is_real_queue = member->is_queue && member_record_of(member)->record.object;

    if (inactivity.reason)
        return inactivity;
    return condition_make(TRUTH_TRUE, "Ready",
                          is_real_queue ? "The queue is ready for Workloads" : "The spec is valid");
}

typedef VEC(const struct account *) account_vec;

static void collect_accounts(const struct cell *cell, account_vec *accounts)
{
    LIST_FOR_EACH (account, &cell->accounts, struct account, link)
        if (account->used > 0)
            VEC_PUSH(accounts, account);
    LIST_FOR_EACH (child, &cell->children, struct cell, sibling)
        collect_accounts(child, accounts);
}

static int by_use(const void *a_, const void *b_)
{
    const struct account *a = *(const struct account *const *)a_,
                         *b = *(const struct account *const *)b_;
    int order = COMPARE(b->used, a->used);

    if (!order)
        order = member_compare(a->key.cell->member, b->key.cell->member);
    return order ? order : strcmp(a->key.namespace, b->key.namespace);
}

static void put_consumers(struct buf *text, const struct cell *cell)
{
    account_vec accounts = {0};

    collect_accounts(cell, &accounts);
    VEC_SORT(&accounts, by_use);
    for (size_t i = 0; i < MIN(accounts.count, CONSUMERS_NAMED); i++) {
        const struct account *account = accounts.items[i];
        const struct member *payer = account->key.cell->member;

        buf_printf(text, "%snamespace %s in %s %s (%s)",
                   i ? ", " : ". Largest consumers: ", account->key.namespace,
                   member_kind_name(payer), payer->name,
                   amount_format(cell->own.fr.resource, account->used).text);
    }
    vec_free(&accounts);
}

struct condition member_within_limits(const struct member *member)
{
    static const char *const reasons[] = {
        [BREACH_BORROWING_LIMIT] = "BorrowingLimitExceeded",
        [BREACH_LENDING_LIMIT] = "LendingLimitExceeded",
        [BREACH_QUOTA] = "QuotaExceeded",
    };

    if (member_root(member)->on_cycle)
        return cycle_condition(TRUTH_UNKNOWN, member_root(member));

    struct verdict verdict = store_breach(member);
    if (!verdict.breach)
        return condition_make(TRUTH_TRUE, "WithinLimits", "No limit is exceeded");

    const struct cell *cell = verdict.cell;
    atom resource = cell->own.fr.resource;
    struct buf text = {0};

    buf_printf(&text, "%s in flavor %s: %s %s uses %s with a nominal quota of %s", resource,
               cell->own.fr.flavor, member_kind_name(cell->member), cell->member->name,
               amount_format(resource, cell->used).text,
               amount_format(resource, cell->nominal).text);
    if (verdict.breach == BREACH_BORROWING_LIMIT)
        buf_printf(&text, ", and borrows %s with a borrowingLimit of %s",
                   amount_format(resource, cell_borrowed(cell)).text,
                   amount_format(resource, cell->own.borrowing_limit).text);
    if (verdict.breach == BREACH_LENDING_LIMIT)
        buf_printf(&text, ", but lending limits leave %s to share and %s of it is in use",
                   amount_format(resource, cell->quota).text,
                   amount_format(resource, cell->usage[VIEW_NOW]).text);
    put_consumers(&text, cell);
    return (struct condition){TRUTH_FALSE, reasons[verdict.breach], buf_take(&text)};
}

static wide capacity_of(const struct store *store, const struct cell *cell)
{
    return resources_get(&store_supply(store, cell->own.fr.flavor)->capacity,
                         cell->own.fr.resource);
}

struct condition member_backed(const struct store *store, const struct member *member)
{
    struct condition doubt = {0};

    VEC_FOR_EACH (item, &member->cells) {
        const struct cell *cell = *item;
        atom resource = cell->own.fr.resource;
        wide capacity = capacity_of(store, cell);

        if (cell->nominal <= capacity ||
            resource_rules_produce(&store->configuration->resources, resource))
            continue;

        char *uncounted = store_uncounted_devices(store, resource);
        string_replace(&doubt.message, NULL);
        if (!uncounted)
            return condition_make(
                TRUTH_FALSE, "InsufficientCapacity",
                "%s in flavor %s: %s is promised and the Ready, schedulable nodes "
                "hold %s: short by %s",
                resource, cell->own.fr.flavor, amount_format(resource, cell->nominal).text,
                amount_format(resource, capacity).text,
                amount_format(resource, cell->nominal - capacity).text);
        doubt = (struct condition){TRUTH_UNKNOWN, "DevicesNotCounted",
                                   error_wrap(uncounted, "%s cannot be counted", resource)};
    }
    return doubt.reason
               ? doubt
               : condition_make(TRUTH_TRUE, "Backed", "The nodes hold all the nominal quota");
}

struct condition member_within_budget(const struct store *store, const struct budget *budget)
{
    struct condition within = {TRUTH_TRUE, .reason = "WithinBudget"};
    struct buf text = {0};

    if (!store->metering.is_recorded) {
        within = (struct condition){TRUTH_UNKNOWN, .reason = "UsageNotRecorded"};
        buf_puts(
            &text,
            "UsageRecords cannot be read, so more may be spent: apply cohortd's CRDs and roles. ");
    }
    VEC_FOR_EACH (line, &budget->lines) {
        buf_printf(&text, "%s: %s of %s spent, %s left. ", line->resource,
                   hours_format(line->shown).text, hours_format(in_hours(line->limit)).text,
                   hours_format(budget_line_left(line)).text);
        if (line->is_exhausted)
            within = (struct condition){TRUTH_FALSE, .reason = "BudgetExhausted"};
    }
    buf_printf(&text, "The %s ends at %s", period_names[budget->period],
               time_format(period_end(budget->period, store->now)).text);
    within.message = buf_take(&text);
    return within;
}

cJSON *budget_to_json(const struct store *store, const struct budget *budget)
{
    cJSON *json = cJSON_CreateObject();

    json_add_string(json, "period", period_names[budget->period]);
    json_add_time(json, "resetTime", period_end(budget->period, store->now));
    VEC_FOR_EACH (line, &budget->lines) {
        cJSON *resource = json_append_object(json_ensure_array(json, "resources"), line->resource);

        json_add_string(resource, "limit", hours_format(in_hours(line->limit)).text);
        json_add_string(resource, "spent", hours_format(line->shown).text);
        json_add_string(resource, "left", hours_format(budget_line_left(line)).text);
    }
    return json;
}

static bool has_any(const struct store *store, const struct member *member, enum figure figure)
{
    VEC_FOR_EACH (cell, &member->cells)
        if (cell_figure(store, *cell, figure) > 0)
            return true;
    return false;
}

enum member_state member_state(const struct store *store, const struct member *member)
{
    if (spec_error(member) || member_root(member)->on_cycle)
        return STATE_INVALID;
    if (store_breach(member).breach)
        return STATE_OVER_LIMIT;
    if (has_any(store, member, FIGURE_BORROWED))
        return STATE_BORROWING;
    return has_any(store, member, FIGURE_LENT) ? STATE_LENDING : STATE_OK;
}

wide cell_figure(const struct store *store, struct cell *cell, enum figure figure)
{
    switch (figure) {
    case FIGURE_NOMINAL:
        return cell->nominal;
    case FIGURE_USED:
        return cell->used;
    case FIGURE_ALLOCATED:
        return cell->allocated;
    case FIGURE_RELEASING:
        return cell->releasing;
    case FIGURE_BORROWED:
        return cell_borrowed(cell);
    case FIGURE_LENT:
        return cell_lent(&store->ledger, cell);
    case FIGURE_AVAILABLE:
        return amount_clamp(cell_room(cell, VIEW_NOW));
    default:
        return capacity_of(store, cell);
    }
}

static void add_promises(const struct store *store, enum kind_id kind, atom flavor,
                         resource_vec *promised)
{
    TABLE_FOR_EACH (record, store, kind, struct member_record)
        if (!record->member.parent)
            VEC_FOR_EACH (cell, &record->member.cells)
                if ((*cell)->own.fr.flavor == flavor)
                    resources_adjust(promised, (*cell)->own.fr.resource, (*cell)->nominal);
}

resource_vec flavor_promised(const struct store *store, atom flavor)
{
    resource_vec promised = {0};

    add_promises(store, KIND_COHORT, flavor, &promised);
    add_promises(store, KIND_CLUSTER_QUEUE, flavor, &promised);
    return promised;
}

struct condition local_queue_active(const struct store *store,
                                    const struct local_queue_record *queue)
{
    const struct api_local_queue *spec = (const struct api_local_queue *)queue->record.object;

    if (spec->object.error)
        return condition_make(TRUTH_FALSE, "InvalidSpec", "%s", spec->object.error);
    if (spec->stop != STOP_NONE)
        return condition_make(TRUTH_FALSE, "Stopped", "The LocalQueue is stopped");
    if (!queue->cluster_queue || !queue->cluster_queue->record.exists)
        return condition_make(TRUTH_FALSE, "ClusterQueueDoesNotExist",
                              "ClusterQueue %s does not exist", or_empty(spec->cluster_queue));

    struct condition above = member_active(store, &queue->cluster_queue->member);
    free(above.message);
    if (above.status != TRUTH_TRUE)
        return condition_make(TRUTH_FALSE, "ClusterQueueIsInactive",
                              "ClusterQueue %s is inactive (%s)", spec->cluster_queue,
                              above.reason);
    return condition_make(TRUTH_TRUE, "Ready", "The queue is ready for Workloads");
}
