/* Kubernetes quantities, and lists of them by resource name.
 *
 * A *quantity* is exact, in billionths, as Kubernetes keeps it. An *amount* is what the ledger
 * counts: millicores for cpu and whole units otherwise, rounded up. Both saturate; neither wraps.
 */
#ifndef COHORTD_QUANTITY_H
#define COHORTD_QUANTITY_H

#include "cohortd/atom.h"

#define QUANTITY_ONE INT64_C(1000000000)

/* An amount that was clamped. A request for it never fits. */
#define AMOUNT_MAX INT64_MAX

struct amount_text {
    char text[24];
};

bool quantity_parse(const char *text, wide *quantity);
int64_t quantity_to_amount(const char *resource, wide quantity);

/* Into the range from 0 to AMOUNT_MAX. */
int64_t amount_clamp(wide amount);

/* Cores for cpu, and otherwise the amount itself. */
double amount_in_units(const char *resource, wide amount);

/* Canonical text that parses back to amount_clamp(amount). */
struct amount_text amount_format(const char *resource, wide amount);

struct resource {
    atom name;
    wide value; /* A quantity or an amount: the owner of the list says which. */
};

/* Sorted by name. Owns its atoms. */
typedef VEC(struct resource) resource_vec;

struct resource *resources_find(const resource_vec *resources, atom name);

/* 0 for a name that is not there. */
wide resources_get(const resource_vec *resources, atom name);

/* The value for `name`, which is added as 0 if need be. Valid until the list next changes. */
wide *resources_at(resource_vec *resources, atom name);

/* Adds to one value, and takes the name out if that leaves 0. */
void resources_adjust(resource_vec *resources, atom name, wide change);
void resources_drop_zeroes(resource_vec *resources);

void resources_add(resource_vec *sum, const resource_vec *more);

/* Raises each value in `peak` to at least that in `other`. */
void resources_raise(resource_vec *peak, const resource_vec *other);

/* Copies from `defaults` the names that `resources` lacks. */
void resources_default(resource_vec *resources, const resource_vec *defaults);

/* Turns quantities into amounts. */
void resources_round(resource_vec *resources);

bool resources_equal(const resource_vec *a, const resource_vec *b);
void resources_free(resource_vec *resources);

/* For a list that is seldom there: moves one to the heap; and frees such a one, or NULL. */
resource_vec *resources_set_aside(resource_vec *resources) NEVER_NULL;
void resources_discard(resource_vec *resources);

#endif
