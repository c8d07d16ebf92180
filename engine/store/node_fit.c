/* Tells whether all the pods of a Workload fit at once on the nodes that there are.
 *
 * It is a forecast of what kube-scheduler will do. Pods that were admitted and have no node yet are
 * placed first, spread out as the scheduler spreads them. */
#include <inttypes.h>

#include "internal.h"
#include "placer.h"

/* What steps count for in the scheduler's work. */
#define WORK_OF_A_BIN 12
#define WORK_OF_AN_OFFER 5

struct bin {
    struct map_entry entry;
    const struct node_record *node;
    resource_vec free;
};

struct packing {
    VEC(struct bin) bins;
    resource_vec largest; /* No bin has more than this free. */
    size_t work;          /* Since it was last taken. */

    /* Of the store's own packing. */
    struct packing *soon; /* Once all that is leaving has gone; or NULL. */
    uint64_t version;     /* Of the ledger, when the scheduler last ran. */
};

/* Pods of one pod set that are still to be placed. */
struct load {
    const struct pod_set *pod_set;
    const struct pod_set_assignment *assigned;
    int64_t count;
    double scarcity;
};

/* How many pods of a load a bin can take, and has been given. */
struct offer {
    struct bin *bin;
    const struct pod_set *pod_set;
    int64_t room, taken;
};

typedef VEC(struct offer) offer_vec;

static bool may_run_on(const struct store *store, const struct load *load,
                       const struct api_node *node)
{
    const struct placement *placement = &load->pod_set->placement;

    VEC_FOR_EACH (name, &load->assigned->flavors) {
        const struct api_flavor *flavor =
            store_object(store, KIND_RESOURCE_FLAVOR, cluster_key(name->value));
        if (flavor && !labels_include(&node->object.labels, &flavor->node_labels))
            return false;
    }
    VEC_FOR_EACH (taint, &node->taints) {
        bool tolerated = !taint_blocks(taint) || tolerations_cover(&placement->tolerations, taint);

        VEC_FOR_EACH (name, &load->assigned->flavors) {
            const struct api_flavor *flavor =
                store_object(store, KIND_RESOURCE_FLAVOR, cluster_key(name->value));
            tolerated |= flavor && tolerations_cover(&flavor->tolerations, taint);
        }
        if (!tolerated)
            return false;
    }
    return placement_selects_node(placement, &node->object);
}

static int64_t room_in(const struct store *store, const struct bin *bin,
                       const struct pod_set *pod_set)
{
    const struct api_node *node = (const struct api_node *)bin->node->record.object;
    wide room = resources_find(&node->allocatable, store->pods_resource)
                    ? resources_get(&bin->free, store->pods_resource)
                    : INT32_MAX;

    VEC_FOR_EACH (request, pod_set_node_requests(pod_set))
        if (request->value)
            room = MIN(room, resources_get(&bin->free, request->name) / request->value);
    return amount_clamp(room);
}

static bool is_too_large(const struct packing *packing, const struct pod_set *pod_set)
{
    VEC_FOR_EACH (request, pod_set_node_requests(pod_set))
        if (request->value && request->value > resources_get(&packing->largest, request->name))
            return true;
    return false;
}

/* Appends to `offers`, and returns their total room. */
static int64_t gather_offers(const struct store *store, struct packing *packing,
                             const struct load *load, offer_vec *offers)
{
    int64_t total = 0;

    if (is_too_large(packing, load->pod_set))
        return 0;
    packing->work += WORK_OF_AN_OFFER * (size_t)packing->bins.count;
    VEC_FOR_EACH (bin, &packing->bins) {
        int64_t room = MIN(room_in(store, bin, load->pod_set), INT32_MAX);

        if (room && may_run_on(store, load, (const struct api_node *)bin->node->record.object)) {
            VEC_PUSH(offers, (struct offer){bin, load->pod_set, room, 0});
            total += room;
        }
    }
    return total;
}

static void occupy(const struct store *store, const struct offer *offer, int sign)
{
    if (!offer->taken)
        return;
    *resources_at(&offer->bin->free, store->pods_resource) -= sign * offer->taken;
    VEC_FOR_EACH (request, pod_set_node_requests(offer->pod_set))
        *resources_at(&offer->bin->free, request->name) -= sign * request->value * offer->taken;
}

/* Fills the emptiest bins first: finds the level down to which all are filled. */
static void spread(struct offer *offers, size_t size, int64_t count)
{
    int64_t low = 0, high = 0;

    for (size_t i = 0; i < size; i++)
        high = MAX(high, offers[i].room);
    while (low < high) {
        int64_t level = (low + high) / 2, above = 0;

        for (size_t i = 0; i < size; i++)
            above += MAX(0, offers[i].room - level);
        if (above > count)
            low = level + 1;
        else
            high = level;
    }
    for (size_t i = 0; i < size; i++)
        count -= offers[i].taken = MAX(0, offers[i].room - low);
    for (size_t i = 0; i < size && count > 0 && low > 0; i++) {
        if (offers[i].room >= low) {
            offers[i].taken++;
            count--;
        }
    }
}

/* Places as many as fit, and returns how many do not. `placed` gets what is needed to undo that. */
static int64_t place(const struct store *store, struct packing *packing, const struct load *load,
                     offer_vec *placed)
{
    size_t first = placed->count;
    int64_t room = gather_offers(store, packing, load, placed);

    if (room)
        spread(placed->items + first, placed->count - first, load->count);
    for (size_t i = first; i < placed->count; i++)
        occupy(store, &placed->items[i], 1);
    return MAX(0, load->count - room);
}

typedef VEC(struct load) load_vec;

/* Adds the holder's pods that have no node yet. A run of like pods is placed as one load. */
static void add_unbound(load_vec *loads, const struct workload_record *holder)
{
    VEC_FOR_EACH (assigned, &holder->admission->pod_sets) {
        const struct pod_set *pod_set =
            pod_sets_find(&holder->core.shape->pod_sets, assigned->name);
        if (!pod_set)
            continue;

        struct load *last = loads->count ? &loads->items[loads->count - 1] : NULL;
        int64_t count = pod_set_granted(pod_set, holder->admission) -
                        (int64_t)workload_live_pods(holder, assigned->name);

        if (count <= 0)
            continue;
        if (last && last->pod_set == pod_set &&
            labels_equal(&last->assigned->flavors, &assigned->flavors))
            last->count += count;
        else
            VEC_PUSH(loads, (struct load){pod_set, assigned, count, 0});
    }
}

/* Frees `loads`. */
static void place_all(const struct store *store, struct packing *packing, load_vec *loads)
{
    offer_vec placed = {0};

    VEC_FOR_EACH (load, loads) {
        placed.count = 0;
        place(store, packing, load, &placed);
    }
    vec_free(&placed);
    vec_free(loads);
}

static void packing_add(const struct store *store, const struct workload_record *holder)
{
    for (struct packing *packing = store->packing; packing; packing = packing->soon) {
        load_vec loads = {0};

        add_unbound(&loads, holder);
        place_all(store, packing, &loads);
    }
}

static int by_workload(const void *a, const void *b)
{
    return COMPARE((uintptr_t)((const struct victim *)a)->workload,
                   (uintptr_t)((const struct victim *)b)->workload);
}

/* `victims` is sorted by_workload(). */
static bool is_leaving(struct workload *workload, const victim_vec *victims)
{
    struct victim wanted = {.workload = workload};

    return workload->evicted || (victims->count && bsearch(&wanted, victims->items, victims->count,
                                                           sizeof wanted, by_workload));
}

static struct bin make_bin(const struct node_record *node, enum view view)
{
    struct bin bin = {.node = node};

    resources_add(&bin.free, &((const struct api_node *)node->record.object)->allocatable);
    VEC_FOR_EACH (used, &node->used)
        *resources_at(&bin.free, used->name) -= used->value;
    if (view == VIEW_SOON)
        resources_add(&bin.free, &node->releasing);
    return bin;
}

/* Those of its pods that are terminating are out of the bins already. */
static void take_pods_out(const struct map *bins, const struct workload_record *holder)
{
    LIST_FOR_EACH (link, &holder->routes, struct route_link, link) {
        LIST_FOR_EACH (pod, &link->route->pods, struct pod_record, route_link) {
            struct bin *bin = map_find(bins, &pod->node, sizeof(struct node_record *));

            if (bin && pod->state == POD_LIVE && !pod->deleted && link->route->through_workload)
                VEC_FOR_EACH (request, pod->requests)
                    *resources_at(&bin->free, request->resource) += request->amount;
        }
    }
}

/* Adds the pods that are still to come to `loads`, and in VIEW_SOON frees the room of those that
 * are to go. */
static void follow_holders(const struct store *store, struct packing *packing, enum view view,
                           const victim_vec *victims, load_vec *loads)
{
    struct map bins = {0};

    if (view == VIEW_SOON)
        VEC_FOR_EACH (bin, &packing->bins)
            map_insert(&bins, &bin->entry, &bin->node, sizeof(struct node_record *));
    RECORDS_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record) {
        LIST_FOR_EACH (holder, &queue->queue.holders, struct workload_record, core.link) {
            packing->work += WORK_OF_AN_OFFER;
            if (!is_leaving(&holder->core, victims))
                add_unbound(loads, holder);
            else if (view == VIEW_SOON)
                take_pods_out(&bins, holder);
        }
    }
    MAP_FOR_EACH (bin, &bins, struct bin)
        map_remove(&bins, &bin->entry);
}

static void find_largest(struct packing *packing)
{
    VEC_FOR_EACH (bin, &packing->bins) {
        VEC_FOR_EACH (room, &bin->free) {
            wide *largest = resources_at(&packing->largest, room->name);
            *largest = MAX(*largest, room->value);
        }
    }
}

/* With `victims`, as it will be once they and everything else that is leaving have gone. */
static struct packing *make_packing(const struct store *store, const victim_vec *victims)
{
    struct packing *packing = xcalloc(1, sizeof *packing);
    enum view view = victims ? VIEW_SOON : VIEW_NOW;
    victim_vec sorted = {0};
    load_vec loads = {0};

    if (victims)
        VEC_FOR_EACH (victim, victims)
            VEC_PUSH(&sorted, *victim);
    VEC_SORT(&sorted, by_workload);
    RECORDS_FOR_EACH (node, store, KIND_NODE, struct node_record)
        if (node_is_usable(node->record.object))
            VEC_PUSH(&packing->bins, make_bin(node, view));
    packing->work = WORK_OF_A_BIN * (size_t)packing->bins.count;
    follow_holders(store, packing, view, &sorted, &loads);
    find_largest(packing);
    place_all(store, packing, &loads);
    vec_free(&sorted);
    return packing;
}

static void packing_free(struct packing *packing)
{
    if (!packing)
        return;
    packing_free(packing->soon);
    VEC_FOR_EACH (bin, &packing->bins)
        resources_free(&bin->free);
    vec_free(&packing->bins);
    resources_free(&packing->largest);
    free(packing);
}

static void packing_forget(struct store *store)
{
    packing_free(store->packing);
    store->packing = NULL;
}

static void packing_resume(struct store *store)
{
    if (store->packing && store->packing->version != store->ledger.version)
        packing_forget(store);
    store->deciding = true;
}

static void packing_suspend(struct store *store, bool keep)
{
    if (!keep)
        packing_forget(store);
    if (store->packing)
        store->packing->version = store->ledger.version;
    store->deciding = false;
}

static int scarcest_first(const void *a_, const void *b_)
{
    const struct load *a = a_, *b = b_;
    return a->scarcity != b->scarcity ? COMPARE(b->scarcity, a->scarcity)
                                      : COMPARE(a->assigned, b->assigned);
}

static atom describe_misfit(const struct load *load, int64_t missing)
{
    struct buf text = {0};

    buf_printf(&text,
               "Pod set %s does not fit on the nodes: the number of its pods that they can hold is "
               "short by %" PRId64 ", as each needs ",
               load->pod_set->name, missing);
    VEC_FOR_EACH (request, pod_set_node_requests(load->pod_set))
        if (request->value)
            buf_printf(&text, "%s %s, ", request->name,
                       amount_format(request->name, request->value).text);
    buf_puts(&text, "idle on one Ready, schedulable node that it may run on");

    atom message = atom_intern(text.data);
    buf_free(&text);
    return message;
}

static atom try_packing(const struct store *store, struct packing *packing,
                        const struct shape *shape, const struct admission *admission)
{
    load_vec loads = {0};
    offer_vec placed = {0};
    atom misfit = NULL;

    for (size_t i = 0; i < admission->pod_sets.count; i++) {
        struct load load = {&shape->pod_sets.items[i], &admission->pod_sets.items[i],
                            admission->pod_sets.items[i].count, 0};

        if (admission->pod_sets.count > 1)
            load.scarcity =
                (double)load.count / (double)(gather_offers(store, packing, &load, &placed) + 1);
        placed.count = 0;
        VEC_PUSH(&loads, load);
    }
    VEC_SORT(&loads, scarcest_first);
    for (size_t i = 0; !misfit && i < loads.count; i++) {
        int64_t missing = place(store, packing, &loads.items[i], &placed);
        misfit = missing ? describe_misfit(&loads.items[i], missing) : NULL;
    }
    VEC_FOR_EACH (offer, &placed)
        occupy(store, offer, -1);
    vec_free(&placed);
    vec_free(&loads);
    return misfit;
}

/* NULL if it would serve for this one question only. */
static struct packing *shared_packing(struct store *store, const victim_vec *victims)
{
    if (!store->deciding || (victims && victims->count))
        return NULL;
    if (!store->packing)
        store->packing = make_packing(store, NULL);
    if (victims && !store->packing->soon)
        store->packing->soon = make_packing(store, victims);
    return victims ? store->packing->soon : store->packing;
}

static atom nodes_misfit(struct store *store, const struct shape *shape,
                         const struct admission *admission, const victim_vec *victims, size_t *work)
{
    struct packing *shared = shared_packing(store, victims);
    struct packing *packing = shared ? shared : make_packing(store, victims);
    atom misfit = try_packing(store, packing, shape, admission);

    *work += packing->work;
    packing->work = 0;
    if (!shared)
        packing_free(packing);
    return misfit;
}

static bool packs(const struct store *store, struct packing *packing, const struct shape *shape,
                  const struct admission *admission, size_t *work)
{
    atom misfit = try_packing(store, packing, shape, admission);

    *work += packing->work + WORK_OF_A_BIN * (size_t)packing->bins.count;
    packing_free(packing);
    atom_unref(misfit);
    return !misfit;
}

static bool nodes_could_fit(struct store *store, const struct shape *shape,
                            const struct admission *admission, size_t *work)
{
    struct packing *packing = xcalloc(1, sizeof *packing);

    RECORDS_FOR_EACH (record, store, KIND_NODE, struct node_record) {
        const struct api_node *node = (const struct api_node *)record->record.object;

        if (node_is_usable(record->record.object)) {
            VEC_PUSH(&packing->bins, (struct bin){.node = record});
            resources_add(&packing->bins.items[packing->bins.count - 1].free, &node->allocatable);
        }
    }
    find_largest(packing);
    return packs(store, packing, shape, admission, work);
}

/* The pods land where there is room today, and are still there then. Both have the same bins. */
static bool nodes_crowd_out(struct store *store, struct applicant now, struct applicant later,
                            const victim_vec *gone, size_t *work)
{
    struct packing *today = make_packing(store, NULL), *then = make_packing(store, gone);
    offer_vec placed = {0};

    for (size_t i = 0; i < now.admission->pod_sets.count; i++) {
        const struct pod_set_assignment *assigned = &now.admission->pod_sets.items[i];

        place(store, today,
              &(struct load){&now.shape->pod_sets.items[i], assigned, assigned->count, 0}, &placed);
    }
    VEC_FOR_EACH (offer, &placed) {
        offer->bin = then->bins.items + (offer->bin - today->bins.items);
        occupy(store, offer, 1);
    }
    *work += today->work;
    vec_free(&placed);
    packing_free(today);
    return !packs(store, then, later.shape, later.admission, work);
}

static bool requires_node_fit(const struct api_cluster_queue *queue)
{
    return queue->policy.requires_node_fit;
}

const struct placer node_fit_placer = {requires_node_fit, nodes_misfit,   nodes_could_fit,
                                       nodes_crowd_out,   packing_resume, packing_suspend,
                                       packing_add,       packing_forget};
