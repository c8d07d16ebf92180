/* The Workloads that wait, by queue and shape, and what each has been told. */
#include <assert.h>

#include "pass.h"

static bool outranks(const struct workload *a, const struct workload *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority;
    if (a->queued_at != b->queued_at)
        return a->queued_at < b->queued_at;
    return key_compare(*a->key, *b->key) < 0;
}

int usage_compare(const struct workload *a, const struct workload *b)
{
    return a->queue == b->queue && a->tenant && b->tenant
               ? COMPARE(a->tenant->usage, b->tenant->usage)
               : 0;
}

bool workload_before(const struct workload *a, const struct workload *b)
{
    int by_usage = usage_compare(a, b);

    return by_usage ? by_usage < 0 : outranks(a, b);
}

static struct workload *workload_at(const struct heap_node *place)
{
    return CONTAINER_OF(place, struct workload, place);
}

static bool place_before(const struct heap_node *a, const struct heap_node *b)
{
    return outranks(workload_at(a), workload_at(b));
}

static struct waiting_class *class_at(const struct heap_node *place)
{
    return CONTAINER_OF(place, struct waiting_class, place);
}

static struct waiting_class *active_at(const struct heap_node *turn)
{
    return CONTAINER_OF(turn, struct waiting_class, turn);
}

static bool class_before(const struct heap_node *a_, const struct heap_node *b_)
{
    const struct waiting_class *a = class_at(a_), *b = class_at(b_);

    if (!a->bar != !b->bar)
        return !a->bar;
    return a->usage != b->usage ? a->usage < b->usage : outranks(a->head, b->head);
}

/* Among those that backfill, the one that will end first goes first. */
static bool active_before(const struct heap_node *a_, const struct heap_node *b_)
{
    const struct waiting_class *a = active_at(a_), *b = active_at(b_);

    if (a->usage != b->usage)
        return a->usage < b->usage;
    if (a->key.limit != b->key.limit && a->head->priority == b->head->priority)
        return a->key.limit < b->key.limit;
    return outranks(a->head, b->head);
}

void queue_init(struct queue *queue, struct member *member)
{
    *queue = (struct queue){member, .classes.before = class_before, .active.before = active_before,
                            .time = no_time_policy};
    member->queue = queue;
    list_init(&queue->holders);
    list_init(&queue->singled_out);
}

void queue_destroy(struct queue *queue)
{
    assert(!queue_has_waiting(queue) && !queue->lane && !queue->unblocking.node.position);
    VEC_FOR_EACH (chain, &queue->returning)
        free(*chain);
    vec_free(&queue->returning);
}

struct waiting_class *queue_first_class(const struct queue *queue)
{
    return heap_top(&queue->classes) ? class_at(heap_top(&queue->classes)) : NULL;
}

struct waiting_class *queue_first_active(const struct queue *queue)
{
    return heap_top(&queue->active) ? active_at(heap_top(&queue->active)) : NULL;
}

struct waiting_class *queue_head_class(const struct queue *queue)
{
    struct waiting_class *first = queue_first_class(queue);

    return first && !first->bar ? first : NULL;
}

const struct workload *queue_first(const struct queue *queue)
{
    return queue_head_class(queue) ? queue_head_class(queue)->head : NULL;
}

bool class_set_bar(struct waiting_class *class, enum bar bar)
{
    struct queue *queue = class->key.queue;
    const struct waiting_class *head = queue_head_class(queue);

    class->bar = bar;
    if (class->place.position)
        heap_put(&queue->classes, &class->place);
    return queue_head_class(queue) != head;
}

void class_activate(struct waiting_class *class)
{
    struct queue *queue = class->key.queue;

    queue->changed = true;
    member_wake(queue->member);
    if (class->head && !class->turn.position)
        heap_put(&queue->active, &class->turn);
}

static void follow_head(struct waiting_class *class)
{
    struct queue *queue = class->key.queue;

    if (!heap_top(&class->order)) {
        heap_remove(&queue->classes, &class->place);
        heap_remove(&queue->active, &class->turn);
        class->head = NULL;
        return;
    }
    class->head = workload_at(heap_top(&class->order));
    heap_put(&queue->classes, &class->place);
    if (class->turn.position)
        heap_put(&queue->active, &class->turn);
}

void class_take(struct workload *workload)
{
    heap_remove(&workload->class->order, &workload->place);
    follow_head(workload->class);
}

void class_put(struct workload *workload)
{
    heap_put(&workload->class->order, &workload->place);
    follow_head(workload->class);
}

void tenant_set_usage(struct tenant *tenant, double usage)
{
    tenant->usage = usage;
    LIST_FOR_EACH (class, &tenant->classes, struct waiting_class, tenant_link) {
        class->usage = usage;
        class->key.queue->changed = true;
        follow_head(class);
    }
}

/* Whether the newcomer may take the place of a Workload for which room is kept. */
static bool may_displace(const struct workload *newcomer)
{
    LIST_FOR_EACH (other, &newcomer->queue->singled_out, struct workload, link)
        if (workload_before(newcomer, other))
            return true;
    return false;
}

static bool is_promised_room(const struct workload *workload)
{
    return queue_backfills(workload->queue) && queue_first(workload->queue) == workload;
}

void scheduler_enqueue(struct scheduler *scheduler, struct workload *workload, struct queue *queue)
{
    struct class_key key = {queue, workload->shape, workload->tenant,
                            queue_backfills(queue) ? workload->limit : 0};
    struct waiting_class *class = map_find(&scheduler->classes, &key, sizeof key);

    assert(!workload->queue);
    if (!class) {
        class = xcalloc(1, sizeof *class);
        class->key = key;
        class->order.before = place_before;
        list_init(&class->untried);
        if (key.tenant) {
            class->usage = key.tenant->usage;
            list_append(&key.tenant->classes, &class->tenant_link);
        }
        map_insert(&scheduler->classes, &class->entry, &class->key, sizeof class->key);
    }
    class->members++;
    workload->queue = queue;
    workload->class = class;
    chain_inherit(scheduler, workload);
    class_put(workload);
    class_activate(class);
    list_append(&class->untried, &workload->link);
    ledger_touch_status(scheduler->ledger, queue->member);
    if (may_displace(workload) || is_promised_room(workload))
        ledger_touch_usage(scheduler->ledger, queue->member);
}

void workload_rejoin_class(struct workload *workload)
{
    if (workload->aside) {
        assert(!workload->aside->claim.count);
        wait_destroy(&workload->aside->wait);
        drop_places(workload->aside);
    }
    free(workload->aside);
    workload->aside = NULL;
    list_append(&workload->class->untried, &workload->link);
}

static void free_class(struct scheduler *scheduler, struct waiting_class *class)
{
    map_remove(&scheduler->classes, &class->entry);
    list_remove(&class->tenant_link);
    wait_destroy(&class->wait);
    vec_free(&class->needs);
    free(class);
}

void scheduler_dequeue(struct scheduler *scheduler, struct workload *workload)
{
    struct waiting_class *class = workload->class;
    struct queue *queue = workload->queue;

    ledger_touch_status(scheduler->ledger, queue->member);
    if (workload->aside || is_promised_room(workload))
        ledger_touch_usage(scheduler->ledger, queue->member);
    workload_rejoin_class(workload);
    list_remove(&workload->link);
    class_take(workload);
    class_activate(class);
    chain_leave(scheduler, workload);
    workload->class = NULL;
    workload->queue = NULL;
    if (--class->members == 0)
        free_class(scheduler, class);
    if (!queue_has_waiting(queue) && list_is_empty(&queue->singled_out)) {
        heap_remove(scheduler->deadlines, &queue->unblocking.node);
        if (queue->lane && !queue->lane->pass)
            lane_free(queue->lane);
    }
}

void class_explain(const struct scheduler *scheduler, struct waiting_class *class,
                   struct wait *wait)
{
    bool is_news = !wait_equal(&class->wait, wait);

    wait_destroy(&class->wait);
    class->wait = *wait;
    *wait = (struct wait){0};
    LIST_FOR_EACH (workload, &class->untried, struct workload, link) {
        list_remove(&workload->link);
        scheduler->hooks->explain(scheduler->context, workload);
    }
    if (is_news)
        VEC_FOR_EACH (place, &class->order.nodes)
            scheduler->hooks->explain(scheduler->context, workload_at(*place));
}

void workload_single_out(const struct scheduler *scheduler, struct workload *workload,
                         struct wait *wait)
{
    workload->aside = xcalloc(1, sizeof *workload->aside);
    workload->aside->wait = *wait;
    *wait = (struct wait){0};
    list_append(&workload->queue->singled_out, &workload->link);
    scheduler->hooks->explain(scheduler->context, workload);
}

const struct wait *scheduler_wait(const struct workload *workload)
{
    if (workload->aside)
        return &workload->aside->wait;
    return workload->class && !list_is_linked(&workload->link) ? &workload->class->wait : NULL;
}

bool workload_is_active(const struct workload *workload)
{
    if (!workload->class || workload->queue->inactive)
        return false;
    if (queue_is_strict(workload->queue) && !workload->class->bar)
        return true;
    return workload->aside ? workload->aside->claim_order > 0 : list_is_linked(&workload->link);
}

size_t queue_count_active(const struct queue *queue)
{
    size_t count = 0;

    VEC_FOR_EACH (place, &queue->classes.nodes)
        VEC_FOR_EACH (member, &class_at(*place)->order.nodes)
            count += workload_is_active(workload_at(*member));
    return count;
}
