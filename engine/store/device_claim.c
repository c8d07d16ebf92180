/* Allocated ResourceClaims. One pod bears each, so that a shared claim is charged once, and in
 * every other way as that pod's own requests are. */
#include "devices.h"

static void add_device(const struct store *store, const struct pod_record *pod,
                       const struct claimed_device *device, resource_vec *sum)
{
    atom resource = class_resource(store, device->class);

    if (resource)
        resources_adjust(sum, resource, 1);
    if (device->id)
        VEC_FOR_EACH (mapping, &store->configuration->resources.devices)
            VEC_FOR_EACH (source, &mapping->sources)
                if (atoms_contain(&mapping->classes, device->class))
                    resources_adjust(sum, mapping->resource,
                                     device_consumption(store, pod->node, device->id, source));
}

void pod_add_claimed(const struct store *store, const struct pod_record *pod, resource_vec *sum)
{
    for (const struct claim_use *use = pod->claims; use && pod->node; use = use->next)
        for (size_t i = 0; use->claim->bearer == pod && i < use->claim->device_count; i++)
            add_device(store, pod, &use->claim->devices[i], sum);
}

/* The devices are not being released while any pod stays. Names make the choice the same always. */
static bool bears_sooner(const struct pod_record *a, const struct pod_record *b)
{
    if (!a->deleted != !b->deleted)
        return !a->deleted;
    return strcmp(a->record.key.name, b->record.key.name) < 0;
}

static void choose_bearer(struct store *store, struct claim_record *claim)
{
    struct pod_record *before = claim->bearer;

    claim->bearer = NULL;
    for (size_t i = 0; i < claim->use_count; i++) {
        struct pod_record *pod = claim->uses[i].pod;

        if (pod->node && (!claim->bearer || bears_sooner(pod, claim->bearer)))
            claim->bearer = pod;
    }
    if (before && before != claim->bearer)
        pod_reprice(store, before);
    if (claim->bearer)
        pod_reprice(store, claim->bearer);
}

void pod_pass_claims(struct store *store, const struct pod_record *pod)
{
    for (const struct claim_use *use = pod->claims; use; use = use->next)
        choose_bearer(store, use->claim);
}

/* ---- The record ---- */

static void take_devices(const struct store *store, struct claim_record *claim,
                         const struct api_resource_claim *spec)
{
    claim->devices = xcalloc(spec->devices.count, sizeof *claim->devices);
    VEC_FOR_EACH (device, &spec->devices) {
        atom class = resource_claim_class(spec, device);
        const struct device_mapping *mapping =
            class ? resource_rules_mapping(&store->configuration->resources, class) : NULL;
        bool has_counters = mapping && mapping->sources.count;

        if (class && !device->is_for_admin)
            claim->devices[claim->device_count++] = (struct claimed_device){
                atom_ref(class),
                has_counters ? device_id(device->driver, device->pool, device->name) : NULL};
    }
}

/* Takes over the reference to the pod. */
static void add_use(struct store *store, struct claim_record *claim, struct pod_record *pod)
{
    if (pod->claims && pod->claims->claim == claim) {
        record_release(store, pod); /* Two pods of one name, of which the first has gone. */
        return;
    }

    struct claim_use *use = &claim->uses[claim->use_count++];
    *use = (struct claim_use){claim, pod, pod->claims};
    pod->claims = use;
}

/* With no node, the devices are on one that has no labels. */
static struct pod_record *acquire_holder(struct store *store, const struct api_resource_claim *spec)
{
    struct key key = spec->asks.object.key;
    struct record *record = record_acquire(store, KIND_CLAIM_HOLDER, key);
    struct api_pod *holder = xcalloc(1, sizeof *holder);

    holder->object.key = key_ref(key);
    holder->queue_name = atom_ref(spec->queue_name);
    holder->node = atom_intern(or_empty(resource_claim_node(spec)));
    record_replace(store, record, &holder->object);
    return (struct pod_record *)record;
}

static void take_consumers(struct store *store, struct claim_record *claim,
                           const struct api_resource_claim *spec)
{
    claim->uses = xcalloc(MAX(1, spec->consumers.count), sizeof *claim->uses);
    VEC_FOR_EACH (consumer, &spec->consumers)
        if (!consumer->group && string_equal(consumer->resource, "pods") && consumer->name)
            add_use(store, claim,
                    record_acquire(store, KIND_POD,
                                   (struct key){claim->record.key.namespace, consumer->name}));
    if (!claim->use_count)
        add_use(store, claim, acquire_holder(store, spec));
}

static void drop_use(struct store *store, const struct claim_use *use)
{
    struct pod_record *pod = use->pod;
    struct claim_use **link = &pod->claims;

    while (*link != use)
        link = &(*link)->next;
    *link = use->next;
    pod_reprice(store, pod);
    if (pod->record.kind == KIND_CLAIM_HOLDER)
        record_replace(store, &pod->record, NULL);
    record_release(store, pod);
}

static void update_claim(struct store *store, struct record *record,
                         const struct object *old UNUSED)
{
    struct claim_record *claim = (struct claim_record *)record;
    const struct api_resource_claim *spec = (const struct api_resource_claim *)record->object;

    for (size_t i = 0; i < claim->use_count; i++)
        drop_use(store, &claim->uses[i]);
    for (size_t i = 0; i < claim->device_count; i++) {
        atom_unref(claim->devices[i].class);
        atom_unref(claim->devices[i].id);
    }
    free(claim->uses);
    free(claim->devices);
    *claim = (struct claim_record){.record = claim->record};

    /* The pod is charged for its extended resource already. */
    if (spec && spec->devices.count && !spec->is_for_extended_resource) {
        take_devices(store, claim, spec);
        take_consumers(store, claim, spec);
        choose_bearer(store, claim);
    }
}

const struct record_class claim_class = {
    .size = sizeof(struct claim_record),
    .silent = true,
    .summary_only = true,
    .update = update_claim,
};
