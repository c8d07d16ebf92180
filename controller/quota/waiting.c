/* The Workloads that wait, by queue and shape, and what each has been told. */
#include "internal.h"

void queue_init(struct queue *queue, struct member *member)
{
    *queue = (struct queue){.member = member};
    member->queue = queue;
    list_init(&queue->classes);
    list_init(&queue->holders);
    list_init(&queue->singled_out);
}

void queue_destroy(struct queue *queue)
{
    vec_free(&queue->returning);
}

size_t queue_count_untried(const struct queue *queue)
{
    size_t count = 0;

    LIST_FOR_EACH (class, &queue->classes, struct waiting_class, link)
        LIST_FOR_EACH (workload, &class->untried, struct workload, link)
            count++;
    return count;
}

bool workload_before(const struct workload *a, const struct workload *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority;
    if (a->queued_at != b->queued_at)
        return a->queued_at < b->queued_at;
    return key_compare(*a->key, *b->key) < 0;
}

static struct workload *workload_at(const struct heap_node *place)
{
    return CONTAINER_OF(place, struct workload, place);
}

static bool place_before(const struct heap_node *a, const struct heap_node *b)
{
    return workload_before(workload_at(a), workload_at(b));
}

struct workload *class_head(const struct waiting_class *class)
{
    return heap_top(&class->order) ? workload_at(heap_top(&class->order)) : NULL;
}

void scheduler_enqueue(struct scheduler *scheduler, struct workload *workload, struct queue *queue)
{
    struct class_key key = {queue, workload->shape};
    struct waiting_class *class = map_find(&scheduler->classes, &key, sizeof key);

    if (!class) {
        class = xcalloc(1, sizeof *class);
        class->key = key;
        class->order.before = place_before;
        list_init(&class->untried);
        list_append(&queue->classes, &class->link);
        map_insert(&scheduler->classes, &class->entry, &class->key, sizeof class->key);
    }
    class->members++;
    workload->queue = queue;
    workload->class = class;
    chain_inherit(scheduler, workload);
    heap_put(&class->order, &workload->place);
    list_append(&class->untried, &workload->link);
    ledger_touch(scheduler->ledger, queue->member);
}

void workload_rejoin_class(struct workload *workload)
{
    if (workload->own_wait)
        wait_destroy(workload->own_wait);
    free(workload->own_wait);
    workload->own_wait = NULL;
    list_append(&workload->class->untried, &workload->link);
}

void scheduler_dequeue(struct scheduler *scheduler, struct workload *workload)
{
    struct waiting_class *class = workload->class;

    workload_rejoin_class(workload);
    list_remove(&workload->link);
    heap_remove(&class->order, &workload->place);
    ledger_touch(scheduler->ledger, workload->queue->member);
    workload->class = NULL;
    workload->claim_order = 0;
    workload->queue = NULL;
    if (--class->members == 0) {
        map_remove(&scheduler->classes, &class->entry);
        list_remove(&class->link);
        wait_destroy(&class->wait);
        free(class);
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
    workload->own_wait = xmalloc(sizeof *wait);
    *workload->own_wait = *wait;
    *wait = (struct wait){0};
    list_append(&workload->queue->singled_out, &workload->link);
    scheduler->hooks->explain(scheduler->context, workload);
}

const struct wait *scheduler_wait(const struct workload *workload)
{
    if (workload->own_wait)
        return workload->own_wait;
    return workload->class && !list_is_linked(&workload->link) ? &workload->class->wait : NULL;
}
