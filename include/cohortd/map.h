/* An intrusive hash map over uthash. A zeroed map is empty, and an empty one holds no memory.
 * Iteration follows the order of insertion. */
#ifndef COHORTD_MAP_H
#define COHORTD_MAP_H

#include <uthash.h>

#include "cohortd/util.h"

/* Must be the first member of the struct that it indexes. */
struct map_entry {
    UT_hash_handle hh;
};

struct map {
    struct map_entry *head;
};

/* The key's bytes must stay in place while the entry is in the map. */
void map_insert(struct map *map, struct map_entry *entry, const void *key, size_t key_size);
void map_remove(struct map *map, struct map_entry *entry);
void *map_find(const struct map *map, const void *key, size_t key_size);
size_t map_count(const struct map *map);

static inline void *map_next(const void *entry)
{
    return entry ? ((const struct map_entry *)entry)->hh.next : NULL;
}

/* Declares `item`. The body may remove the current item, and no other. */
#define MAP_FOR_EACH(item, map, type)                                           \
    for (type *item = (void *)(map)->head, *item##_next = map_next(item); item; \
         item = item##_next, item##_next = map_next(item))

#endif
