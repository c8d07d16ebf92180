#include "cohortd/vec.h"

void vec_reserve(void *vec_, size_t capacity, size_t item_size)
{
    struct vec *vec = vec_;

    if (capacity > vec->capacity) {
        vec->items = xrealloc(vec->items, capacity * item_size);
        vec->capacity = (uint32_t)capacity;
    }
}

void *vec_open(void *vec_, size_t index, size_t item_size)
{
    struct vec *vec = vec_;

    if (vec->count == vec->capacity)
        vec_reserve(vec, vec->count + vec->count / 2 + 1, item_size);

    char *gap = vec->items + index * item_size;
    memmove(gap + item_size, gap, (vec->count++ - index) * item_size);
    return memset(gap, 0, item_size);
}

void vec_remove(void *vec_, size_t index, size_t item_size)
{
    struct vec *vec = vec_;
    char *item = vec->items + index * item_size;

    memmove(item, item + item_size, (--vec->count - index) * item_size);
}

void vec_sort(void *vec_, size_t item_size, int (*compare)(const void *, const void *))
{
    struct vec *vec = vec_;

    if (vec->count > 1)
        qsort(vec->items, vec->count, item_size, compare);
}

void vec_free(void *vec_)
{
    struct vec *vec = vec_;

    free(vec->items);
    *vec = (struct vec){0};
}

bool vec_equal(const void *a_, const void *b_, size_t item_size)
{
    const struct vec *a = a_, *b = b_;

    return a->count == b->count &&
           (!a->count || memcmp(a->items, b->items, a->count * item_size) == 0);
}
