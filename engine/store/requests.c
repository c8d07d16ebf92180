/* What pods ask for, kept once for all that ask for the same. */
#include <stdlib.h>

#include "internal.h"

/* It only borrows the atoms. */
static struct pod_requests *pack(resource_vec *amounts)
{
    resources_drop_zeroes(amounts);

    struct pod_requests *requests =
        xcalloc(1, sizeof *requests + amounts->count * sizeof(struct pod_request));
    VEC_FOR_EACH (amount, amounts)
        requests->items[requests->count++] =
            (struct pod_request){amount->name, (int64_t)amount->value};
    return requests;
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

struct pod_requests *requests_acquire(struct store *store, const struct api_pod *pod)
{
    resource_vec amounts = pod_effective_requests(&pod->resources), charged = {0};

    *resources_at(&amounts, store->pods_resource) = 1;

    struct pod_requests *wanted = pack(&amounts);
    size_t size = wanted->count * sizeof(struct pod_request);
    struct pod_requests *requests = map_find(&store->pod_requests, wanted->items, size);

    if (requests) {
        free(wanted);
    } else {
        bool differs = resource_rules_apply(&store->configuration->resources, &amounts, &charged);

        requests = keep(wanted);
        requests->charged = differs ? keep(pack(&charged)) : requests;
        map_insert(&store->pod_requests, &requests->entry, requests->items, size);
    }
    resources_free(&amounts);
    resources_free(&charged);
    requests->refs++;
    return requests;
}

void requests_release(struct store *store, struct pod_requests *requests)
{
    if (!requests || --requests->refs)
        return;
    map_remove(&store->pod_requests, &requests->entry);
    if (requests->charged != requests)
        discard(requests->charged);
    discard(requests);
}
