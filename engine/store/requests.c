/* What pods ask for, kept once for all that ask for the same. */
#include <stdlib.h>

#include "devices.h"

/* It only borrows the atoms, and `base`. */
static struct pod_requests *pack(resource_vec *amounts, struct pod_requests *base)
{
    resources_drop_zeroes(amounts);

    struct pod_requests *requests =
        xcalloc(1, sizeof *requests + amounts->count * sizeof(struct pod_request));
    requests->base = base;
    VEC_FOR_EACH (amount, amounts)
        requests->items[requests->count++] =
            (struct pod_request){amount->name, amount_clamp(amount->value)};
    return requests;
}

static resource_vec unpack(const struct pod_requests *requests)
{
    resource_vec amounts = {0};

    VEC_FOR_EACH (request, requests)
        *resources_at(&amounts, request->resource) = request->amount;
    return amounts;
}

static struct pod_requests *keep(struct pod_requests *requests)
{
    VEC_FOR_EACH (request, requests)
        atom_ref(request->resource);
    return requests;
}

static void discard(struct pod_requests *requests)
{
    VEC_FOR_EACH (request, requests)
        atom_unref(request->resource);
    free(requests);
}

/* The key runs from `base` to the end. */
static size_t key_size(const struct pod_requests *requests)
{
    return sizeof(void *) + requests->count * sizeof(struct pod_request);
}

/* Takes over `wanted`, and returns a reference. If it is new, its `charged` is NULL. */
static struct pod_requests *intern(struct store *store, struct pod_requests *wanted)
{
    struct pod_requests *requests = map_find(&store->pod_requests, &wanted->base, key_size(wanted));

    if (requests) {
        free(wanted);
    } else {
        requests = keep(wanted);
        if (requests->base)
            requests->base->refs++;
        map_insert(&store->pod_requests, &requests->entry, &requests->base, key_size(requests));
    }
    requests->refs++;
    return requests;
}

struct pod_requests *requests_acquire(struct store *store, const struct api_pod *pod,
                                      bool takes_a_slot)
{
    resource_vec amounts = pod_effective_requests(&pod->resources), charged = {0};

    *resources_at(&amounts, store->pods_resource) = takes_a_slot;

    struct pod_requests *requests = intern(store, pack(&amounts, NULL));
    if (!requests->charged)
        requests->charged =
            resource_rules_apply(&store->configuration->resources, &amounts, &charged)
                ? keep(pack(&charged, NULL))
                : requests;
    resources_free(&amounts);
    resources_free(&charged);
    return requests;
}

static bool says(const struct pod_requests *requests, resource_vec *amounts)
{
    struct pod_requests *other = pack(amounts, NULL);
    bool same = requests->count == other->count &&
                memcmp(requests->items, other->items, other->count * sizeof *other->items) == 0;

    free(other);
    return same;
}

/* Equal requests on a node can be charged differently, so each is found by way of its charge. */
static struct pod_requests *intern_price(struct store *store, struct pod_requests *own,
                                         struct price *price)
{
    struct pod_requests *charged = intern(store, pack(&price->charged, own));
    struct pod_requests *requests = intern(store, pack(&price->on_node, charged));

    requests->charged = charged;
    requests_release(store, charged);
    return requests;
}

struct pod_requests *requests_with_devices(struct store *store, struct pod_requests *own,
                                           const struct pod_record *pod)
{
    struct pod_requests *requests = NULL;

    if (pod->claims || map_count(&store->tables[KIND_DEVICE_CLASS].records)) {
        resource_vec amounts = unpack(own), claimed = {0};
        struct price price = price_of_requests(store, &amounts);

        pod_add_claimed(store, pod, &claimed);
        resources_add(&price.on_node, &claimed);
        resources_add(&price.charged, &claimed);
        if (!says(own, &price.on_node) || !says(own->charged, &price.charged))
            requests = intern_price(store, own, &price);
        resources_free(&price.on_node);
        resources_free(&price.charged);
        resources_free(&claimed);
        resources_free(&amounts);
    }
    if (!requests)
        (requests = own)->refs++;
    return requests;
}

struct pod_requests *requests_of_containers(struct pod_requests *requests)
{
    while (requests && requests->base)
        requests = requests->base;
    return requests;
}

void requests_release(struct store *store, struct pod_requests *requests)
{
    while (requests && !--requests->refs) {
        struct pod_requests *next = requests->base;

        map_remove(&store->pod_requests, &requests->entry);
        if (!next && requests->charged != requests)
            discard(requests->charged);
        discard(requests);
        requests = next;
    }
}
