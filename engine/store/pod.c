/* Pods: each is charged to its node and to the member that its route leads to. A pod remembers
 * what it was charged, so a discharge undoes exactly that, whatever has changed since. */
#include "cohortd/clock.h"
#include "devices.h"

/* How long a deleted pod counts when no kubelet is there to confirm that it has gone. */
#define STUCK_POD_GRACE (60 * SECOND)

static enum pod_state state_of(struct store *store, const struct pod_record *pod)
{
    if (!pod->route)
        return POD_UNCOUNTED;
    if (!pod->node)
        return pod->deleted ? POD_UNCOUNTED : POD_PENDING;
    if (!pod->deleted || !node_is_down(pod->node))
        return POD_LIVE;

    int64_t expiry = pod->deleted + STUCK_POD_GRACE;
    if (expiry <= store->now)
        return POD_UNCOUNTED;
    if (expiry < pod->node->expiry.due)
        deadlines_set(&store->deadlines, &pod->node->expiry, expiry);
    return POD_LIVE;
}

/* That of the pod's own pod set; for a pod that does not say which, of the first to have one. */
static atom reserved_flavor(const struct route *route, atom resource)
{
    atom first = NULL;

    VEC_FOR_EACH (assigned, &route->key.workload->admission->pod_sets) {
        atom flavor = labels_get(&assigned->flavors, resource);
        if (assigned->name == route->key.pod_set)
            return flavor;
        first = first ? first : flavor;
    }
    return first;
}

/* The reservation's flavor; else the first that covers the resource and matches the node; or NULL.
 */
static atom choose_flavor(const struct store *store, struct pod_record *pod, atom resource)
{
    atom reserved = pod->route->through_workload ? reserved_flavor(pod->route, resource) : NULL;
    bool covered = false;

    if (reserved)
        return reserved;

    VEC_FOR_EACH (fr, &pod->route->member->member.search_order) {
        if (fr->resource != resource)
            continue;
        if (node_in_flavor(store, pod->node, fr->flavor))
            return fr->flavor;
        covered = true;
    }
    pod->unmatched |= covered;
    return NULL;
}

static void open_accounts(struct store *store, struct pod_record *pod)
{
    const struct pod_requests *charged = pod->requests->charged;

    pod->accounts = xcalloc(MAX(1, charged->count), sizeof(struct account *));
    for (size_t i = 0; i < charged->count; i++) {
        atom resource = charged->items[i].resource;
        struct flavor_resource fr = {choose_flavor(store, pod, resource), resource};

        if (fr.flavor)
            pod->accounts[i] = ledger_open(&store->ledger, &pod->route->member->member, fr,
                                           pod->record.key.namespace);
    }
}

/* Enters the pod in the books, or with a `sign` of -1 takes it out. */
static void post(struct store *store, const struct pod_record *pod, int sign)
{
    if (pod->state == POD_UNCOUNTED)
        return;

    size_t *count = pod->state == POD_LIVE ? &pod->route->live_pods : &pod->route->pending_pods;

    if (pod->state == POD_LIVE)
        node_add_pod(store, pod, sign);
    *count += (size_t)sign;

    /* Its job may be waiting for the last pod to go, and a gated pod for any. */
    struct workload_record *workload = pod->route->key.workload;
    bool frees_a_place = workload && sign < 0 && pod->route->pending_pods &&
                         (workload->placed || (workload->slices && pod->deleted));
    if (frees_a_place ||
        (workload && !*count && (pod->state == POD_LIVE || workload->core.evicted)))
        record_changed(store, &workload->record);
    if (workload && workload->placed && pod->state == POD_PENDING && sign > 0 && *count == 1)
        list_append(&store->to_review, &workload->placed->review_link);
    if (!pod->route->member)
        return;

    struct member *member = &pod->route->member->member;
    if (pod->record.kind == KIND_POD) {
        ledger_count(&store->ledger, member,
                     pod->state == POD_LIVE ? TALLY_PODS_LIVE : TALLY_PODS_PENDING, sign);
        ledger_count(&store->ledger, member, TALLY_PODS_UNMATCHED, pod->unmatched ? sign : 0);
    }
    VEC_FOR_EACH (request, pod->requests->charged) {
        wide amount = (wide)sign * request->amount, leaving = pod->deleted ? amount : 0;
        struct account *account = pod_account(pod, request);

        if (account && pod->route->through_workload)
            workload_charge(&store->ledger, &pod->route->key.workload->core,
                            account->key.cell->own.fr,
                            (struct holding){.live = amount, .releasing = leaving});
        else if (account)
            ledger_charge(&store->ledger, account,
                          (struct charge){amount, leaving, amount, .releasing = leaving});
    }
}

void pod_charge(struct store *store, struct pod_record *pod)
{
    pod->state = state_of(store, pod);
    if (pod->state == POD_LIVE && pod->route->member)
        open_accounts(store, pod);
    post(store, pod, 1);
}

void pod_discharge(struct store *store, struct pod_record *pod)
{
    post(store, pod, -1);
    for (size_t i = 0; pod->accounts && i < pod->requests->charged->count; i++)
        if (pod->accounts[i])
            ledger_close(&store->ledger, pod->accounts[i]);
    free(pod->accounts);
    pod->accounts = NULL;
    pod->state = POD_UNCOUNTED;
    pod->unmatched = false;
}

void pod_recharge(struct store *store, struct pod_record *pod)
{
    pod_discharge(store, pod);
    pod_charge(store, pod);
}

void pod_reprice(struct store *store, struct pod_record *pod)
{
    struct pod_requests *before = pod->requests;
    if (!before)
        return;

    struct pod_requests *after = requests_with_devices(store, requests_of_containers(before), pod);
    if (after != before) {
        pod_discharge(store, pod);
        pod->requests = after;
        pod_charge(store, pod);
    }
    requests_release(store, before);
}

static void forget(struct store *store, struct pod_record *pod)
{
    pod_discharge(store, pod);
    route_leave(store, pod);
    list_remove(&pod->node_link);
    record_release(store, pod->node);
    pod->node = NULL;
    requests_release(store, pod->requests);
    pod->requests = NULL;
}

static void remember(struct store *store, struct pod_record *pod, const struct api_pod *object,
                     struct pod_requests *requests)
{
    pod->deleted = object->object.deleted;
    pod->node = record_acquire(store, KIND_NODE, cluster_key(object->node));
    pod->requests = requests_with_devices(store, requests, pod);
    if (pod->node)
        list_append(&pod->node->pods, &pod->node_link);
    route_join(store, pod, object);
    pod_charge(store, pod);
}

/* Most updates of a pod change nothing that matters here. */
static bool is_unchanged(const struct pod_record *pod, const struct api_pod *object,
                         const struct pod_requests *requests)
{
    return requests_of_containers(pod->requests) == requests &&
           pod->deleted == object->object.deleted && record_name(pod->node) == object->node &&
           route_fits(pod->route, object);
}

/* A pod of an elastic job that leaves makes way for a gated one, or lets its Workload shrink. */
static void note_departure(struct store *store, const struct pod_record *pod)
{
    if (pod->route && pod->route->key.first_slice)
        record_changed(store, &pod->route->key.workload->record);
}

static void update_pod(struct store *store, struct record *record, const struct object *old UNUSED)
{
    struct pod_record *pod = (struct pod_record *)record;
    const struct api_pod *object = (const struct api_pod *)record->object;

    if (!object || pod_is_finished(object) || object->object.deleted)
        note_departure(store, pod);
    if (!object || pod_is_finished(object)) {
        forget(store, pod);
        pod_pass_claims(store, pod);
        return;
    }

    struct pod_requests *requests = requests_acquire(store, object, record->kind == KIND_POD);
    if (!is_unchanged(pod, object, requests)) {
        forget(store, pod);
        remember(store, pod, object, requests);
        pod_pass_claims(store, pod);
    }
    requests_release(store, requests);
}

const struct record_class pod_class = {
    .size = sizeof(struct pod_record),
    .silent = true,
    .summary_only = true,
    .update = update_pod,
};
