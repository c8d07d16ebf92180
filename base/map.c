#define uthash_malloc(size) xmalloc(size)
#define HASH_FUNCTION(key, size, hash) ((hash) = hash_key(key, size))

#include "cohortd/map.h"

void map_insert(struct map *map, struct map_entry *entry, const void *key, size_t key_size)
{
    HASH_ADD_KEYPTR(hh, map->head, key, key_size, entry);
}

void map_remove(struct map *map, struct map_entry *entry)
{
    HASH_DELETE(hh, map->head, entry);
}

void *map_find(const struct map *map, const void *key, size_t key_size)
{
    struct map_entry *entry;

    HASH_FIND(hh, map->head, key, key_size, entry);
    return entry;
}

size_t map_count(const struct map *map)
{
    return HASH_COUNT(map->head);
}
