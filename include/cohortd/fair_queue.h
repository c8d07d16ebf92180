/* A queue in which tenants take turns, so that one with a long line delays no other. A tenant that
 * had nothing waiting goes first.
 *
 * Items are list links, and may leave at any time by list_remove(). */
#ifndef COHORTD_FAIR_QUEUE_H
#define COHORTD_FAIR_QUEUE_H

#include "cohortd/list.h"
#include "cohortd/map.h"

struct fair_queue {
    struct map lines;
    struct list fresh, served; /* Lines, in the order of their turns. */
};

void fair_queue_init(struct fair_queue *queue);

/* Unlinks the items that are left. */
void fair_queue_destroy(struct fair_queue *queue);

/* Moves `link` to the end of the tenant's line. A tenant is any address, or NULL. */
void fair_queue_put(struct fair_queue *queue, const void *tenant, struct list *link);

/* The item whose turn it is, which stays in the queue; or NULL. The turn passes to the next tenant.
 */
struct list *fair_queue_next(struct fair_queue *queue);

bool fair_queue_has(const struct fair_queue *queue, const void *tenant);

/* Visits every item. */
bool fair_queue_is_empty(const struct fair_queue *queue);
size_t fair_queue_count(const struct fair_queue *queue);

#endif
