#include "holders.h"

#include <inttypes.h>

#include "cohortd/places.h"

#define HOLDERS_NAMED 5

struct holder {
    atom namespace;
    const struct member *member;     /* NULL for pods that no queue is charged for. */
    const struct workload *workload; /* NULL for the pods that have none. */
    wide amount;
};

typedef VEC(struct holder) holder_vec;

static void collect_account(const struct account *account, holder_vec *holders)
{
    const struct member *member = account->key.cell->member;
    const struct queue *queue = member->queue;
    wide rest = account->used;

    if (queue) {
        LIST_FOR_EACH (workload, &queue->holders, struct workload, link) {
            VEC_FOR_EACH (holding, &workload->holdings) {
                wide amount =
                    holding->account == account ? MAX(holding->reserved, holding->live) : 0;

                if (amount)
                    VEC_PUSH(holders,
                             (struct holder){account->key.namespace, member, workload, amount});
                rest -= amount;
            }
        }
    }
    if (rest > 0)
        VEC_PUSH(holders, (struct holder){account->key.namespace, member, NULL, rest});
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

    order = order ? order : strcmp(a->namespace, b->namespace);
    if (order)
        return order;
    return strcmp(a->workload ? a->workload->key->name : "",
                  b->workload ? b->workload->key->name : "");
}

static void add_largest(cJSON *entry, const struct inquiry *inquiry, holder_vec *holders)
{
    cJSON *list = cJSON_AddArrayToObject(entry, "holders");
    int64_t count = 0;
    wide of_others = 0;

    VEC_SORT(holders, largest_first);
    VEC_FOR_EACH (holder, holders) {
        if (!may_name(inquiry, holder->namespace)) {
            of_others += holder->amount;
        } else if (++count <= HOLDERS_NAMED) {
            cJSON *item =
                json_append_object(list, holder->workload ? holder->workload->key->name : NULL);

            json_add_string(item, "namespace", holder->namespace);
            json_add_string(item, "member", holder->member ? holder->member->name : NULL);
            json_add_int(item, "amount", amount_clamp(holder->amount));
            if (holder->workload)
                json_add_int(item, "priority", holder->workload->priority);
        }
    }
    json_add_int(entry, "moreHolders", MAX(0, count - HOLDERS_NAMED));
    if (of_others)
        json_add_int(entry, "heldByOthers", amount_clamp(of_others));
}

/* ---- Why it cannot preempt them ---- */

/* What keeps one holder from being a victim. */
enum shield {
    SHIELD_NO_WORKLOAD,
    SHIELD_QUEUE_POLICY,
    SHIELD_OWN_QUOTA,
    SHIELD_RECLAIM_POLICY,
    SHIELD_FAIR_SHARE,
    SHIELD_BORROW_POLICY,
    SHIELD_THRESHOLD,
    SHIELD_NONE,
    SHIELD_COUNT,
};

static bool policy_covers(enum preemption_policy policy, const struct workload *preemptor,
                          const struct workload *holder)
{
    if (policy == PREEMPT_NEVER || policy == PREEMPT_ANY)
        return policy == PREEMPT_ANY;
    if (holder->priority != preemptor->priority)
        return holder->priority < preemptor->priority;
    return policy == PREEMPT_LOWER_OR_NEWER_EQUAL_PRIORITY &&
           preemptor->queued_at < holder->queued_at;
}

static bool is_above(const struct cell *top, const struct cell *cell)
{
    while (cell && cell != top)
        cell = cell->parent;
    return cell != NULL;
}

/* The highest cell over `cell` that is not over `other` too. */
static const struct cell *side_of(const struct cell *cell, const struct cell *other)
{
    while (cell->parent && !is_above(cell->parent, other))
        cell = cell->parent;
    return cell;
}

static bool would_borrow(const struct workload *workload, const struct cell *cell)
{
    wide usage = cell->usage[VIEW_SOON];

    VEC_FOR_EACH (pod_set, &workload->shape->pod_sets)
        usage += pod_set->count * resources_get(&pod_set->requests, cell->own.fr.resource);
    return usage > cell->quota;
}

static enum shield shield_of(const struct store *store, const struct workload *workload,
                             const struct holder *holder, struct flavor_resource fr)
{
    const struct queue_policy *policy = &workload->queue->spec->policy;
    const struct cell *theirs = member_cell(holder->member, fr);
    const struct cell *ours = member_cell(workload->queue->member, fr);
    const struct workload *other = holder->workload;

    if (!other)
        return SHIELD_NO_WORKLOAD;
    if (theirs == ours)
        return policy_covers(policy->within_queue, workload, other) ? SHIELD_NONE
                                                                    : SHIELD_QUEUE_POLICY;
    if (!cell_borrowed(theirs) || !cell_borrowed(side_of(theirs, ours)))
        return SHIELD_OWN_QUOTA;
    if (!policy_covers(policy->reclaim, workload, other))
        return SHIELD_RECLAIM_POLICY;
    if (!would_borrow(workload, ours) || !would_borrow(workload, side_of(ours, theirs)))
        return SHIELD_NONE;
    if (store->scheduler.fair_sharing)
        return SHIELD_FAIR_SHARE;
    if (!policy_covers(policy->borrow, workload, other))
        return SHIELD_BORROW_POLICY;
    return policy->has_borrow_threshold && other->priority > policy->borrow_threshold
               ? SHIELD_THRESHOLD
               : SHIELD_NONE;
}

static void put_policy(struct buf *text, const struct workload *workload, const char *field,
                       enum preemption_policy policy)
{
    static const char *const names[] = {"Never", "LowerPriority", "LowerOrNewerEqualPriority",
                                        "Any"};

    buf_printf(text, "preemption.%s of ClusterQueue %s is %s", field, workload->queue->member->name,
               names[policy]);
    if (policy != PREEMPT_NEVER)
        buf_printf(text, ", and their priority is not below %" PRId64, workload->priority);
}

static void put_shield(struct buf *text, const struct workload *workload, enum shield shield)
{
    const struct queue_policy *policy = &workload->queue->spec->policy;

    switch (shield) {
    case SHIELD_NO_WORKLOAD:
        buf_puts(text, "is held by pods with no Workload, which are never preempted");
        break;
    case SHIELD_QUEUE_POLICY:
        buf_puts(text, "is held in its own queue: ");
        put_policy(text, workload, "withinClusterQueue", policy->within_queue);
        break;
    case SHIELD_OWN_QUOTA:
        buf_puts(text, "is held by other queues within their own quota");
        break;
    case SHIELD_RECLAIM_POLICY:
        buf_puts(text, "is held by borrowers: ");
        put_policy(text, workload, "reclaimWithinCohort", policy->reclaim);
        break;
    case SHIELD_FAIR_SHARE:
        buf_puts(text,
                 "is held by borrowers, and it would borrow too: fair sharing lets it preempt "
                 "only while its own share stays the smaller");
        break;
    case SHIELD_BORROW_POLICY:
        buf_puts(text, "is held by borrowers, and it would borrow too: ");
        put_policy(text, workload, "borrowWithinCohort.policy", policy->borrow);
        break;
    case SHIELD_THRESHOLD:
        buf_printf(text,
                   "is held by borrowers, and it would borrow too: their priority is above "
                   "preemption.borrowWithinCohort.maxPriorityThreshold, which is %" PRId64,
                   policy->borrow_threshold);
        break;
    default:
        buf_puts(text, "is held by Workloads that it may preempt, but that would not let it in");
    }
}

static void add_shields(cJSON *entry, const struct store *store, const struct workload *workload,
                        const holder_vec *holders, struct flavor_resource fr)
{
    cJSON *list = cJSON_AddArrayToObject(entry, "preemption");
    wide amounts[SHIELD_COUNT] = {0};
    struct buf text = {0};

    VEC_FOR_EACH (holder, holders)
        if (!holder->workload || !holder->workload->evicted)
            amounts[shield_of(store, workload, holder, fr)] += holder->amount;
    for (enum shield shield = 0; shield < SHIELD_COUNT; shield++) {
        if (amounts[shield]) {
            buf_printf(&text, "%s ", amount_format(fr.resource, amounts[shield]).text);
            put_shield(&text, workload, shield);
            cJSON_AddItemToArray(list, cJSON_CreateString(text.data));
            buf_free(&text);
        }
    }
}

void holders_add(cJSON *entry, const struct inquiry *inquiry, const struct workload *workload,
                 const struct cell *cell, bool is_stuck)
{
    holder_vec holders = {0};

    collect_holders(cell, &holders);
    add_largest(entry, inquiry, &holders);
    if (is_stuck)
        add_shields(entry, inquiry->store, workload, &holders, cell->own.fr);
    vec_free(&holders);
}

/* ---- In a domain of a topology ---- */

static int64_t pods_that_fit(const struct domain_tree *tree, uint32_t domain, struct resource each)
{
    struct range leaves = domain_descendants(tree, domain, tree->levels.count);
    wide pods = 0;

    for (uint32_t at = leaves.begin; at < leaves.end; at++)
        pods += domain_room(tree, at, each.name, ROOM_FREE) / each.value;
    return amount_clamp(pods);
}

/* The request that lets the fewest pods in. */
static struct resource scarcest_request(const struct store *store, const struct domain_tree *tree,
                                        uint32_t domain, const struct pod_set *pod_set)
{
    const struct resource *leading = pod_set_leading_request(pod_set);
    struct resource slot = {store->pods_resource, 1}, scarcest = leading ? *leading : slot;

    VEC_FOR_EACH (request, pod_set_node_requests(pod_set))
        if (request->value &&
            pods_that_fit(tree, domain, *request) < pods_that_fit(tree, domain, scarcest))
            scarcest = *request;
    return pods_that_fit(tree, domain, slot) < pods_that_fit(tree, domain, scarcest) ? slot
                                                                                     : scarcest;
}

static void add_to_holder(holder_vec *holders, struct holder more)
{
    VEC_FOR_EACH (holder, holders) {
        if (holder->namespace == more.namespace && holder->member == more.member &&
            holder->workload == more.workload) {
            holder->amount += more.amount;
            return;
        }
    }
    VEC_PUSH(holders, more);
}

/* Those of a Workload that has places are in those. */
static void collect_other_pods(const struct node_record *node, atom resource, holder_vec *holders)
{
    LIST_FOR_EACH (pod, &node->pods, struct pod_record, node_link) {
        if (pod->state != POD_LIVE)
            continue;

        const struct route *route = pod->route;
        const struct workload_record *own = route->through_workload ? route->key.workload : NULL;
        VEC_FOR_EACH (request, pod->requests)
            if (request->resource == resource && request->amount && !(own && own->placed))
                add_to_holder(holders,
                              (struct holder){pod->record.key.namespace,
                                              route->member ? &route->member->member : NULL,
                                              own ? &own->core : NULL, request->amount});
    }
}

static void collect_in_domain(const struct store *store, const struct domain_tree *tree,
                              uint32_t domain, atom resource, holder_vec *holders)
{
    TABLE_FOR_EACH (node, store, KIND_NODE, struct node_record)
        VEC_FOR_EACH (at, &node->leaves)
            if (at->tree == tree && domain_holds(tree, domain, at->leaf))
                collect_other_pods(node, resource, holders);
    LIST_FOR_EACH (placed, &store->placed, struct placed, link) {
        const struct workload *workload = &placed->workload->core;
        wide amount = places_amount(store, placed->workload, tree, domain, resource);

        if (amount)
            VEC_PUSH(holders, (struct holder){workload->key->namespace, workload->queue->member,
                                              workload, amount});
    }
}

void holders_add_of_domain(cJSON *entry, const struct inquiry *inquiry,
                           const struct workload *workload, const struct obstacle *obstacle)
{
    const struct store *store = inquiry->store;
    const struct domain_tree *tree = forest_tree(&store->forest, obstacle->fr.flavor);
    const struct pod_set *pod_set = pod_sets_find(&workload->shape->pod_sets, obstacle->pod_set);
    atom resource = scarcest_request(store, tree, obstacle->domain, pod_set).name;
    holder_vec holders = {0};

    json_add_string(entry, "resource", resource);
    json_add_int(entry, "capacity", domain_room(tree, obstacle->domain, resource, ROOM_EMPTY));
    json_add_int(entry, "free", domain_room(tree, obstacle->domain, resource, ROOM_FREE));
    collect_in_domain(store, tree, obstacle->domain, resource, &holders);
    add_largest(entry, inquiry, &holders);
    vec_free(&holders);
}
