/* A remedy starts as the one change that an obstacle calls for. While a trial shows that something
 * else is then in the way, it grows by a change of the same approach. */
#include "remedy.h"

#include <inttypes.h>

#include "../output/report.h"
#include "cohortd/clock.h"
#include "cohortd/views.h"
#include "trial.h"

#define MAX_ROUNDS 14

/* After these, Workloads that are ahead must be taking what is added, so amounts double. */
#define EXACT_ROUNDS 3

static const struct member *queue_of(const struct adviser *adviser)
{
    return adviser->workload->core.queue->member;
}

static const struct pod_set *pod_set_of(const struct adviser *adviser, atom name)
{
    return pod_sets_find(&adviser->workload->core.shape->pod_sets, name);
}

/* The scheduler gives the shortage of the smallest size that it may admit. */
static int64_t least_pods(const struct pod_set *pod_set)
{
    return MAX(1, pod_set->min_count ? pod_set->min_count : pod_set->count);
}

/* NULL where the nodes say nothing: there are none yet, or a check finds them elsewhere. */
static const struct supply *nodes_of(const struct adviser *adviser, atom flavor)
{
    const struct supply *supply = store_supply(adviser->cluster->store, flavor);
    return supply->nodes && !queue_of(adviser)->queue->spec->checks.count ? supply : NULL;
}

/* ---- Approaches ---- */

/* Gives the change that would clear an obstacle, or returns false if this approach has none. */
typedef bool approach(const struct adviser *adviser, const struct obstacle *obstacle,
                      struct change *change);

static bool by_freeing(const struct adviser *adviser, const struct obstacle *obstacle,
                       struct change *change)
{
    if (!obstacle_is_shortage(obstacle) || obstacle->forever)
        return false;
    *change =
        (struct change){CHANGE_FREE, contested_cell(&adviser->workload->core, obstacle)->member,
                        obstacle->fr, .amount = obstacle->shortfall};
    return true;
}

/* Kueue has every flavor of a group list every resource, with 0 for those that it lacks. */
static bool flavor_lacks(const struct adviser *adviser, struct flavor_resource fr)
{
    const struct member *root = member_root(queue_of(adviser));
    const struct supply *nodes = nodes_of(adviser, fr.flavor);

    if (nodes && !resources_get(&nodes->capacity, fr.resource))
        return true;
    if (!member_cell(root, fr)->nominal)
        VEC_FOR_EACH (quota, &queue_of(adviser)->quotas)
            if (quota->fr.resource == fr.resource && member_cell(root, quota->fr)->nominal)
                return true;
    return false;
}

static bool by_raising(const struct adviser *adviser, const struct obstacle *obstacle,
                       struct change *change)
{
    if (!obstacle_is_shortage(obstacle) || flavor_lacks(adviser, obstacle->fr))
        return false;

    const struct member_record *limited = store_find(
        adviser->cluster->store, obstacle->member_is_queue ? KIND_CLUSTER_QUEUE : KIND_COHORT,
        cluster_key(obstacle->member));
    *change = (struct change){CHANGE_RAISE, &limited->member, obstacle->fr,
                              .field = obstacle_name(obstacle), .amount = obstacle->shortfall};
    if (obstacle->type == OBSTACLE_NOMINAL_QUOTA)
        change->member = queue_of(adviser);
    if (obstacle->type == OBSTACLE_LENDING_LIMIT)
        change->amount =
            (int64_t)MIN(change->amount, cell_kept(member_cell(change->member, change->fr)));
    return change->amount > 0;
}

static int64_t divide_up(int64_t amount, wide divisor)
{
    return (int64_t)((amount + divisor - 1) / divisor);
}

static bool by_asking_less(const struct adviser *adviser, const struct obstacle *obstacle,
                           struct change *change)
{
    const struct pod_set *pod_set = pod_set_of(adviser, obstacle->pod_set);

    if (!obstacle_is_shortage(obstacle) || !pod_set)
        return false;
    *change = (struct change){CHANGE_ASK_LESS, .fr = obstacle->fr, .pod_set = pod_set->name,
                              .amount = divide_up(obstacle->shortfall, least_pods(pod_set))};
    return true;
}

static bool by_fewer_pods(const struct adviser *adviser, const struct obstacle *obstacle,
                          struct change *change)
{
    const struct pod_set *pod_set = pod_set_of(adviser, obstacle->pod_set);

    if (!obstacle_is_shortage(obstacle) || !pod_set || pod_set->min_count)
        return false;

    wide each = MAX(1, resources_get(&pod_set->requests, obstacle->fr.resource));
    *change =
        (struct change){CHANGE_FEWER_PODS, .fr.flavor = obstacle->fr.flavor,
                        .pod_set = pod_set->name, .amount = divide_up(obstacle->shortfall, each)};
    return change->amount < pod_set->count;
}

/* Only the first obstacle can be one of topology, as a trial reports none. */
static bool by_smaller_gang(const struct adviser *adviser, const struct obstacle *obstacle,
                            struct change *change)
{
    const struct pod_set *pod_set = pod_set_of(adviser, obstacle->pod_set);

    if (obstacle->type != OBSTACLE_PLACEMENT || pod_set->min_count ||
        (pod_set->topology && pod_set->topology->layers.count))
        return false;
    *change =
        (struct change){CHANGE_FEWER_PODS, .fr.flavor = obstacle->fr.flavor,
                        .pod_set = pod_set->name, .amount = pod_set->count - obstacle->shortfall};
    return change->amount > 0 && change->amount < pod_set->count;
}

static bool by_preferring(const struct adviser *adviser, const struct obstacle *obstacle,
                          struct change *change)
{
    const struct pod_set *pod_set = pod_set_of(adviser, obstacle->pod_set);

    if (obstacle->type != OBSTACLE_PLACEMENT || !pod_set->topology || !pod_set->topology->required)
        return false;
    *change = (struct change){CHANGE_PREFER, .fr.flavor = obstacle->fr.flavor,
                              .pod_set = pod_set->name, .value = pod_set->topology->required};
    return true;
}

static bool by_placement(const struct adviser *adviser UNUSED, const struct obstacle *obstacle,
                         struct change *change)
{
    *change = (struct change){obstacle->type == OBSTACLE_TAINT ? CHANGE_TOLERATE : CHANGE_SELECT,
                              .fr.flavor = obstacle->fr.flavor, .pod_set = obstacle->pod_set,
                              .value = obstacle->detail};
    return obstacle->type == OBSTACLE_TAINT || obstacle->type == OBSTACLE_AFFINITY;
}

/* ---- Words ---- */

static void put_raise(const struct adviser *adviser, const struct change *change, struct buf *text)
{
    struct flavor_resource fr = change->fr;
    const struct supply *nodes = nodes_of(adviser, fr.flavor);
    wide wanted = 0;

    buf_printf(text, "raise the %s of %s %s by %s for %s in %s", change->field,
               member_kind_name(change->member), change->member->name,
               amount_format(fr.resource, change->amount).text, fr.resource, fr.flavor);
    VEC_FOR_EACH (pod_set, &adviser->workload->core.shape->pod_sets)
        wanted += least_pods(pod_set) * resources_get(&pod_set->requests, fr.resource);
    if (nodes && resources_get(&nodes->idle, fr.resource) < wanted)
        buf_printf(text, " (its pods will need more nodes: %s is idle)",
                   amount_format(fr.resource, resources_get(&nodes->idle, fr.resource)).text);
}

static void put_change(const struct adviser *adviser, const struct change *change, struct buf *text)
{
    const struct pod_set *pod_set = pod_set_of(adviser, change->pod_set);
    const char *resource = or_empty(change->fr.resource);
    struct amount_text amount = amount_format(resource, change->amount);

    switch (change->type) {
    case CHANGE_FREE:
        buf_printf(text, "free %s of %s in %s %s", amount.text, resource,
                   member_kind_name(change->member), change->member->name);
        break;
    case CHANGE_RAISE:
        put_raise(adviser, change, text);
        break;
    case CHANGE_SET:
        buf_printf(text, "%s %s of ClusterQueue %s%s%s", change->value ? "set" : "remove",
                   change->field, change->member->name, change->value ? " to " : "",
                   or_empty(change->value));
        break;
    case CHANGE_ASK_LESS:
        buf_printf(text, "ask for %s less of %s%s", amount.text, resource,
                   pod_set->count > 1 ? " for each pod" : "");
        break;
    case CHANGE_FEWER_PODS:
        buf_printf(text, "run only %" PRId64 " of its %" PRId64 " pods at a time",
                   pod_set->count - change->amount, pod_set->count);
        break;
    case CHANGE_TOLERATE:
        buf_printf(text, "add a toleration for the taint %s", change->value);
        break;
    case CHANGE_SELECT:
        buf_printf(text, "let its node selector and affinity allow the nodeLabels of flavor %s",
                   change->fr.flavor);
        break;
    case CHANGE_PREFER:
        buf_printf(text, "prefer one %s instead of requiring it", change->value);
        break;
    case CHANGE_PRIORITY:
        buf_printf(text, "give it a priority above %" PRId64, change->amount);
        break;
    }
    if (pod_set && adviser->workload->core.shape->pod_sets.count > 1)
        buf_printf(text, " in pod set %s", pod_set->name);
}

static void add_remedy(const struct adviser *adviser, const change_vec *changes, cJSON *list)
{
    struct buf text = {0};

    VEC_FOR_EACH (change, changes) {
        buf_separate(&text, ", and ");
        put_change(adviser, change, &text);
    }
    if (text.size)
        text.data[0] += 'A' - 'a';
    list_take_text(list, &text);
}

/* ---- Searching ---- */

static struct trial attempt(struct adviser *adviser, const change_vec *changes)
{
    adviser->gave_up |= clock_now() > adviser->deadline;
    return adviser->gave_up ? (struct trial){0}
                            : trial_run(adviser->cluster, adviser->workload, changes);
}

static void merge(change_vec *changes, struct change change, bool doubles)
{
    VEC_FOR_EACH (old, changes) {
        if (old->type == change.type && old->member == change.member &&
            flavor_resource_equal(old->fr, change.fr) && old->pod_set == change.pod_set &&
            old->field == change.field && old->value == change.value) {
            old->amount =
                amount_clamp((wide)old->amount + MAX(change.amount, doubles ? old->amount : 0));
            return;
        }
    }
    VEC_PUSH(changes, change);
}

/* It keeps to a flavor that it has begun with. One that is new is for other resources or pods. */
static const struct obstacle *next_obstacle(const struct adviser *adviser, approach *propose,
                                            const change_vec *changes, const struct trial *trial)
{
    VEC_FOR_EACH (obstacle, trial)
        VEC_FOR_EACH (change, changes)
            if (obstacle->fr.flavor == change->fr.flavor)
                return obstacle;
    VEC_FOR_EACH (obstacle, trial)
        if (propose(adviser, obstacle, &(struct change){0}))
            return obstacle;
    return NULL;
}

static void pursue(struct adviser *adviser, approach *propose, struct obstacle obstacle,
                   cJSON *list)
{
    change_vec changes = {0};
    struct change change;

    for (int round = 0; round < MAX_ROUNDS && propose(adviser, &obstacle, &change); round++) {
        merge(&changes, change, round >= EXACT_ROUNDS && change.member);

        struct trial trial = attempt(adviser, &changes);
        const struct obstacle *next = next_obstacle(adviser, propose, &changes, &trial);
        if (trial.works)
            add_remedy(adviser, &changes, list);
        if (trial.works || !next)
            break;
        obstacle = *next;
    }
    vec_free(&changes);
}

static void advise_on_obstacle(struct adviser *adviser, const struct obstacle *obstacle,
                               cJSON *list)
{
    static approach *const approaches[] = {by_freeing,    by_raising,      by_asking_less,
                                           by_fewer_pods, by_smaller_gang, by_preferring,
                                           by_placement};

    for (size_t i = 0; i < ARRAY_SIZE(approaches); i++)
        pursue(adviser, approaches[i], *obstacle, list);
}

/* ---- Going before others ---- */

static struct change setting(const struct adviser *adviser, const char *field, const char *value)
{
    return (struct change){CHANGE_SET, queue_of(adviser), .field = field, .value = value};
}

/* Adds them to the list if they work, and frees them. */
static bool offer(struct adviser *adviser, change_vec *changes, cJSON *list)
{
    bool works = changes->count && attempt(adviser, changes).works;

    if (works)
        add_remedy(adviser, changes, list);
    vec_free(changes);
    return works;
}

static bool offer_setting(struct adviser *adviser, const char *field, const char *value,
                          cJSON *list)
{
    change_vec changes = {0};

    VEC_PUSH(&changes, setting(adviser, field, value));
    return offer(adviser, &changes, list);
}

/* Only the mildest policy that works. */
static void advise_on_cohort_policy(struct adviser *adviser, const struct queue_policy *policy,
                                    cJSON *list)
{
    static const char reclaim[] = "preemption.reclaimWithinCohort";
    change_vec changes = {0};

    if (!policy->reclaim && offer_setting(adviser, reclaim, "LowerPriority", list))
        return;
    if (policy->reclaim != PREEMPT_ANY && offer_setting(adviser, reclaim, "Any", list))
        return;
    if (!policy->reclaim)
        VEC_PUSH(&changes, setting(adviser, reclaim, "LowerPriority"));
    if (!policy->borrow)
        VEC_PUSH(&changes,
                 setting(adviser, "preemption.borrowWithinCohort.policy", "LowerPriority"));
    if (policy->has_borrow_threshold)
        VEC_PUSH(&changes,
                 setting(adviser, "preemption.borrowWithinCohort.maxPriorityThreshold", NULL));
    offer(adviser, &changes, list);
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Bisects for the lowest priority in its tree that it would have to beat. */
static void advise_on_priority(struct adviser *adviser, cJSON *list)
{
    const struct workload_record *own = adviser->workload;
    struct change change = {.type = CHANGE_PRIORITY};
    const change_vec changes = {&change, 1, 1};
    VEC(int64_t) priorities = {0};

    TABLE_FOR_EACH (other, adviser->cluster->store, KIND_WORKLOAD, struct workload_record)
        if (other != own && other->core.queue && other->core.priority >= own->core.priority &&
            member_root(other->core.queue->member) == member_root(queue_of(adviser)))
            VEC_PUSH(&priorities, other->core.priority);
    VEC_SORT(&priorities, ascending);

    size_t low = 0, high = priorities.count;
    while (low < high) {
        size_t middle = high == priorities.count ? high - 1 : (low + high) / 2;

        change.amount = priorities.items[middle];
        if (attempt(adviser, &changes).works)
            high = middle;
        else
            low = middle + 1;
    }
    if (high < priorities.count) {
        change.amount = priorities.items[high];
        add_remedy(adviser, &changes, list);
    }
    vec_free(&priorities);
}

static void advise_on_precedence(struct adviser *adviser, cJSON *list)
{
    const struct queue_policy *policy = &queue_of(adviser)->queue->spec->policy;

    advise_on_priority(adviser, list);
    if (queue_is_strict(queue_of(adviser)->queue))
        offer_setting(adviser, "queueingStrategy", "BestEffortFIFO", list);
    if (!policy->within_queue)
        offer_setting(adviser, "preemption.withinClusterQueue", "LowerPriority", list);
    if (queue_of(adviser)->parent)
        advise_on_cohort_policy(adviser, policy, list);
}

void advise(void *adviser, const struct obstacle *obstacle, cJSON *list)
{
    if (obstacle)
        advise_on_obstacle(adviser, obstacle, list);
    else
        advise_on_precedence(adviser, list);
}
