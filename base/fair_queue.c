#include "cohortd/fair_queue.h"

struct line {
    struct map_entry entry;
    const void *tenant;
    struct list items, link;
};

void fair_queue_init(struct fair_queue *queue)
{
    queue->lines = (struct map){0};
    list_init(&queue->fresh);
    list_init(&queue->served);
}

static void free_line(struct fair_queue *queue, struct line *line)
{
    while (!list_is_empty(&line->items))
        list_remove(line->items.next);
    map_remove(&queue->lines, &line->entry);
    list_remove(&line->link);
    free(line);
}

void fair_queue_destroy(struct fair_queue *queue)
{
    MAP_FOR_EACH (line, &queue->lines, struct line)
        free_line(queue, line);
}

void fair_queue_put(struct fair_queue *queue, const void *tenant, struct list *link)
{
    struct line *line = map_find(&queue->lines, &tenant, sizeof tenant);

    if (!line) {
        line = xcalloc(1, sizeof *line);
        line->tenant = tenant;
        list_init(&line->items);
        list_append(&queue->fresh, &line->link);
        map_insert(&queue->lines, &line->entry, &line->tenant, sizeof line->tenant);
    }
    list_append(&line->items, link);
}

/* An empty line is kept until its turn, so that a steady trickle is not fresh each time. */
static struct line *first_of(struct fair_queue *queue, const struct list *lines)
{
    LIST_FOR_EACH (line, lines, struct line, link) {
        if (!list_is_empty(&line->items))
            return line;
        free_line(queue, line);
    }
    return NULL;
}

struct list *fair_queue_next(struct fair_queue *queue)
{
    struct line *line = first_of(queue, &queue->fresh);

    if (!line)
        line = first_of(queue, &queue->served);
    if (!line)
        return NULL;
    list_append(&queue->served, &line->link);
    return line->items.next;
}

bool fair_queue_has(const struct fair_queue *queue, const void *tenant)
{
    const struct line *line = map_find(&queue->lines, &tenant, sizeof tenant);
    return line && !list_is_empty(&line->items);
}

bool fair_queue_is_empty(const struct fair_queue *queue)
{
    MAP_FOR_EACH (line, &queue->lines, struct line)
        if (!list_is_empty(&line->items))
            return false;
    return true;
}

size_t fair_queue_count(const struct fair_queue *queue)
{
    size_t count = 0;

    MAP_FOR_EACH (line, &queue->lines, struct line)
        for (const struct list *item = line->items.next; item != &line->items; item = item->next)
            count++;
    return count;
}
