/* What devices add to pods, pod sets and nodes. Everything is in amounts. */
#ifndef COHORTD_STORE_DEVICES_H
#define COHORTD_STORE_DEVICES_H

#include "cohortd/devices.h"
#include "internal.h"

/* ---- device_price.c ---- */

/* The resource as which one device of a class counts; NULL if it has none, or counts counters. */
atom class_resource(const struct store *store, atom class);

/* The name under which a resource is charged: another, if a mapped class stands behind it. */
atom charged_name(const struct store *store, atom resource);

/* What is taken of a node, and what is charged. The caller frees both. */
struct price {
    resource_vec on_node, charged;
};

/* For containers that request `own`. */
struct price price_of_requests(const struct store *store, const resource_vec *own);

/* Turns a pod set's resolved `requests` into what each pod is charged. Returns why it cannot. */
char *pod_set_price(const struct store *store, struct shape_record *shape,
                    struct pod_set *pod_set) MUST_USE;

/* Acts on what has changed in the classes and the drivers. */
void prices_settle(struct store *store);

/* ---- device_slice.c ---- */

/* NULL for a driver whose devices are all on nodes, and whose counters are of no interest. */
const struct driver_summary *find_driver(const struct store *store, atom driver);

/* Returns whether any summary has changed. */
bool drivers_summarize(struct store *store);
void drivers_free(driver_vec *drivers);

/* What a node that advertises so much can hold with its devices. The caller frees it. */
resource_vec node_allocatable(const struct store *store, const struct node_record *node,
                              const resource_vec *advertised);

/* As a new reference. */
atom device_id(const char *driver, const char *pool, const char *name);

/* What a device that `node` can reach consumes of a counter. 0 if it is another driver's. */
wide device_consumption(const struct store *store, const struct node_record *node, atom id,
                        const struct counter_source *source);

/* ---- device_claim.c ---- */

/* Adds the devices of the claims that the pod bears. */
void pod_add_claimed(const struct store *store, const struct pod_record *pod, resource_vec *sum);

/* For a pod that has come, changed or gone. */
void pod_pass_claims(struct store *store, const struct pod_record *pod);

#endif
