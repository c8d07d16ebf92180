/* When a class that has failed is tried again.
 *
 * After a change of a spec, every class is. After a change of usage, a class that was out of reach
 * is tried only if it no longer is, or if the reasons that it was given have ceased to hold. One
 * that failed in another way, such as by fair share or on the nodes, is always tried. An arrival
 * changes no usage, and activates only its own class. */
#include "internal.h"

#define READ_AHEAD ((size_t)8)

static bool is_a_limit(const struct obstacle *obstacle)
{
    return !obstacle->forever && !obstacle->is_promised && obstacle->type <= OBSTACLE_LENDING_LIMIT;
}

void class_deactivate(const struct scheduler *scheduler, struct waiting_class *class,
                      struct wait *wait, need_vec *shortage)
{
    struct queue *queue = class->key.queue;

    heap_remove(&queue->active, &class->turn);
    vec_free(&class->needs);
    class->only_needs_help = shortage != NULL;
    if (shortage) {
        class->needs = *shortage;
        *shortage = (need_vec){0};
    }
    VEC_FOR_EACH (obstacle, &wait->obstacles) {
        class->only_needs_help &= obstacle->type != OBSTACLE_PLACEMENT;
        if (is_a_limit(obstacle)) {
            struct cell *cell = member_cell(queue->member, obstacle->fr);

            VEC_PUSH(&class->needs,
                     (struct need){cell_free(cell) + obstacle->shortfall, cell, obstacle});
        }
    }
    class_explain(scheduler, class, wait);
}

/* Brings the shortfalls of its wait up to date on the way.
 *
 * An interrupted queue must get to the end of its active classes, however busy its tree is. So it
 * takes back only those for which room has come up, which must not be overtaken. */
static bool may_have_been_helped(struct effort *effort, const struct waiting_class *class)
{
    bool is_thorough = !class->key.queue->interrupted;

    if (is_thorough && !class->only_needs_help)
        return true;
    VEC_FOR_EACH (need, &class->needs) {
        if (!need->obstacle) {
            if (is_in_reach(effort, class->head, need->cell, need->amount))
                return true;
            continue;
        }

        /* A queue that backfills gives the same reasons for quota that is promised. */
        if (need->amount <= cell_free(need->cell)) {
            if (!queue_backfills(class->key.queue) ||
                promise_excess(effort, class->head, need->cell, need->amount, NULL) <= 0)
                return true;
            continue;
        }

        struct obstacle now = limit_in_the_way(effort, need->cell, need->amount);
        need->obstacle->shortfall = now.shortfall;
        if (is_thorough &&
            (now.type != need->obstacle->type || now.member != need->obstacle->member))
            return true;
    }
    return false;
}

uint64_t queue_usage_version(const struct scheduler *scheduler, const struct queue *queue)
{
    uint64_t version = member_root(queue->member)->usage_version;

    if (queue->topology_use)
        version = MAX(version, scheduler->room_version);
    return queue->spec->policy.requires_node_fit ? MAX(version, scheduler->nodes_version) : version;
}

static struct waiting_class *nth_class(const struct queue *queue, size_t index)
{
    return CONTAINER_OF(queue->classes.nodes.items[index], struct waiting_class, place);
}

bool queue_follow_specs(const struct scheduler *scheduler, struct queue *queue, bool inactive)
{
    uint64_t version = member_root(queue->member)->spec_version;

    if (version == queue->spec_version && inactive == queue->inactive)
        return false;
    queue->spec_version = version;
    queue->usage_version = queue_usage_version(scheduler, queue);
    queue->inactive = inactive;
    queue->owes_retry = false;
    for (size_t i = 0; i < queue->classes.nodes.count; i++) {
        struct waiting_class *class = nth_class(queue, i);

        class_activate(class);
        if (class->bar)
            class_set_bar(class, NOT_BARRED); /* It rises, among those that have been seen. */
    }
    return true;
}

/* A long line is spread over more memory than any cache holds, and waiting for that would take most
 * of the time. What a class points to is asked for once the class itself has arrived. */
static void read_ahead(const struct queue *queue, size_t index)
{
    if (index + 2 * READ_AHEAD >= queue->classes.nodes.count)
        return;

    const struct waiting_class *far = nth_class(queue, index + 2 * READ_AHEAD),
                               *near = nth_class(queue, index + READ_AHEAD);
    __builtin_prefetch(&far->key);
    __builtin_prefetch(&far->wait);
    __builtin_prefetch(&far->only_needs_help);
    VEC_FOR_EACH (need, &near->needs)
        __builtin_prefetch(need);
    if (near->wait.obstacles.count) {
        __builtin_prefetch(&near->wait.obstacles.items->type);
        __builtin_prefetch(&near->wait.obstacles.items->shortfall);
    }
    __builtin_prefetch(&near->head->queue);
    __builtin_prefetch(&near->head->limit);
}

bool queue_follow_usage(struct effort *effort, struct queue *queue)
{
    uint64_t version = queue_usage_version(effort->scheduler, queue);

    if (version == queue->usage_version && (!queue->owes_retry || queue->interrupted))
        return false;
    queue->usage_version = version;
    queue->owes_retry = queue->interrupted;
    for (size_t i = 0; i < queue->classes.nodes.count; i++) {
        struct waiting_class *class = nth_class(queue, i);

        read_ahead(queue, i);
        if (!class->turn.position && may_have_been_helped(effort, class))
            class_activate(class);
    }
    return !queue->owes_retry;
}

void scheduler_touch_nodes(struct scheduler *scheduler)
{
    scheduler->nodes_version = ++scheduler->ledger->version;
}

void scheduler_touch_room(struct scheduler *scheduler)
{
    scheduler->room_version = ++scheduler->ledger->version;
}
