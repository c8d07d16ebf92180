/* What pods ask for, kept once for all that ask for the same. */
#include "internal.h"

struct pod_requests *requests_acquire(struct store *store, const struct api_pod *pod)
{
    resource_vec amounts = pod_effective_requests(&pod->resources);

    *resources_at(&amounts, store->pods_resource) = 1;
    resources_drop_zeroes(&amounts);

    size_t size = amounts.count * sizeof(struct pod_request);
    struct pod_requests *wanted = xcalloc(1, sizeof *wanted + size);
    VEC_FOR_EACH (amount, &amounts)
        wanted->items[wanted->count++] = (struct pod_request){amount->name, (int64_t)amount->value};

    struct pod_requests *requests = map_find(&store->pod_requests, wanted->items, size);
    if (requests) {
        free(wanted);
    } else {
        requests = wanted;
        VEC_FOR_EACH (request, requests)
            atom_ref(request->resource);
        map_insert(&store->pod_requests, &requests->entry, requests->items, size);
    }
    resources_free(&amounts);
    requests->refs++;
    return requests;
}

void requests_release(struct store *store, struct pod_requests *requests)
{
    if (!requests || --requests->refs)
        return;
    map_remove(&store->pod_requests, &requests->entry);
    VEC_FOR_EACH (request, requests)
        atom_unref(request->resource);
    free(requests);
}
