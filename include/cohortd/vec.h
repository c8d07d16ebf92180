/* Growable arrays. A zeroed VEC is empty. The macros evaluate `vec` more than once. */
#ifndef COHORTD_VEC_H
#define COHORTD_VEC_H

#include "cohortd/util.h"

#define VEC(type)                 \
    struct {                      \
        type *items;              \
        uint32_t count, capacity; \
    }

/* What every VEC looks like, for code that knows the item size only at run time. */
struct vec {
    char *items;
    uint32_t count, capacity;
};

/* Opens a zeroed gap at `index` and returns it. */
void *vec_open(void *vec, size_t index, size_t item_size) NEVER_NULL;
void vec_remove(void *vec, size_t index, size_t item_size);
void vec_reserve(void *vec, size_t capacity, size_t item_size);
void vec_sort(void *vec, size_t item_size, int (*compare)(const void *, const void *));
void vec_free(void *vec);
bool vec_equal(const void *a, const void *b, size_t item_size);

#define VEC_ITEM_SIZE(vec) sizeof(__typeof__(*(vec)->items))
#define VEC_OPEN(vec, index) ((__typeof__((vec)->items))vec_open(vec, index, VEC_ITEM_SIZE(vec)))
#define VEC_ADD(vec) VEC_OPEN(vec, (vec)->count)
#define VEC_PUSH(vec, ...) (void)(*VEC_ADD(vec) = (__VA_ARGS__))
#define VEC_REMOVE(vec, index) vec_remove(vec, index, VEC_ITEM_SIZE(vec))
#define VEC_RESERVE(vec, capacity) vec_reserve(vec, capacity, VEC_ITEM_SIZE(vec))
#define VEC_SORT(vec, compare) vec_sort(vec, VEC_ITEM_SIZE(vec), compare)

/* Compares bytes, so it is for items that have no padding. */
#define VEC_EQUAL(a, b) vec_equal(a, b, VEC_ITEM_SIZE(a))

/* Declares `item` as a pointer to each item in turn. */
#define VEC_FOR_EACH(item, vec)                          \
    for (__typeof__(*(vec)->items) *item = (vec)->items; \
         item && item < (vec)->items + (vec)->count; item++)

#endif
