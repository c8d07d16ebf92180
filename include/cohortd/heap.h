/* An intrusive binary heap from which any node can be removed. A zeroed node is in no heap. */
#ifndef COHORTD_HEAP_H
#define COHORTD_HEAP_H

#include "cohortd/vec.h"

struct heap_node {
    uint32_t position; /* Counted from 1. */
};

struct heap {
    VEC(struct heap_node *) nodes;
    bool (*before)(const struct heap_node *a, const struct heap_node *b);
};

/* Adds the node, or moves it to where its key now belongs. */
void heap_put(struct heap *heap, struct heap_node *node);

/* Does nothing to a node that is in no heap. */
void heap_remove(struct heap *heap, struct heap_node *node);
void heap_clear(struct heap *heap);

static inline struct heap_node *heap_top(const struct heap *heap)
{
    return heap->nodes.count ? heap->nodes.items[0] : NULL;
}

/* The usual node: something that falls due. */
struct deadline {
    struct heap_node node;
    uint32_t type; /* Tells what it is part of, in a heap that has several sorts. */
    int64_t due;
};

#define NEVER INT64_MAX

void deadlines_init(struct heap *heap);

/* A `due` of NEVER takes the deadline out. */
void deadlines_set(struct heap *heap, struct deadline *deadline, int64_t due);

/* The same, unless the deadline is in the heap already and falls due sooner. */
void deadlines_hasten(struct heap *heap, struct deadline *deadline, int64_t due);

/* The earliest due time, or NEVER. */
int64_t deadlines_next(const struct heap *heap);

/* Takes out and returns a deadline that `now` has reached, or NULL. */
struct deadline *deadlines_pop(struct heap *heap, int64_t now);

#endif
