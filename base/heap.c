#include "cohortd/heap.h"

static struct heap_node *at(const struct heap *heap, uint32_t position)
{
    return heap->nodes.items[position - 1];
}

static void place(struct heap *heap, struct heap_node *node, uint32_t position)
{
    heap->nodes.items[position - 1] = node;
    node->position = position;
}

/* Finds the place of `node`, starting from a hole at `hole`. */
static void sift(struct heap *heap, struct heap_node *node, uint32_t hole)
{
    for (; hole > 1 && heap->before(node, at(heap, hole / 2)); hole /= 2)
        place(heap, at(heap, hole / 2), hole);

    for (uint32_t child; (child = 2 * hole) <= heap->nodes.count; hole = child) {
        if (child < heap->nodes.count && heap->before(at(heap, child + 1), at(heap, child)))
            child++;
        if (!heap->before(at(heap, child), node))
            break;
        place(heap, at(heap, child), hole);
    }
    place(heap, node, hole);
}

void heap_put(struct heap *heap, struct heap_node *node)
{
    if (!node->position) {
        VEC_PUSH(&heap->nodes, node);
        node->position = heap->nodes.count;
    }
    sift(heap, node, node->position);
}

void heap_remove(struct heap *heap, struct heap_node *node)
{
    if (!node->position)
        return;

    struct heap_node *last = heap->nodes.items[--heap->nodes.count];
    if (last != node)
        sift(heap, last, node->position);
    node->position = 0;
    if (!heap->nodes.count)
        vec_free(&heap->nodes);
}

void heap_clear(struct heap *heap)
{
    VEC_FOR_EACH (node, &heap->nodes)
        (*node)->position = 0;
    vec_free(&heap->nodes);
}

static struct deadline *deadline_of(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct deadline, node);
}

static bool due_before(const struct heap_node *a, const struct heap_node *b)
{
    return deadline_of(a)->due < deadline_of(b)->due;
}

void deadlines_init(struct heap *heap)
{
    *heap = (struct heap){.before = due_before};
}

void deadlines_set(struct heap *heap, struct deadline *deadline, int64_t due)
{
    deadline->due = due;
    if (due == NEVER)
        heap_remove(heap, &deadline->node);
    else
        heap_put(heap, &deadline->node);
}

void deadlines_hasten(struct heap *heap, struct deadline *deadline, int64_t due)
{
    if (!deadline->node.position || due < deadline->due)
        deadlines_set(heap, deadline, due);
}

int64_t deadlines_next(const struct heap *heap)
{
    return heap_top(heap) ? deadline_of(heap_top(heap))->due : NEVER;
}

struct deadline *deadlines_pop(struct heap *heap, int64_t now)
{
    struct heap_node *top = heap_top(heap);

    if (!top || deadline_of(top)->due > now)
        return NULL;
    heap_remove(heap, top);
    return deadline_of(top);
}
