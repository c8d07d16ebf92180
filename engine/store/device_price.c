/* What devices cost: by their class and their number, and never by a selector. */
#include "devices.h"

/* ---- Classes ---- */

static const struct resource_rules *rules_of(const struct store *store)
{
    return &store->configuration->resources;
}

static const struct api_device_class *class_named(const struct store *store, atom name)
{
    return store_object(store, KIND_DEVICE_CLASS, cluster_key(name));
}

static bool is_preferred(const struct object *a, const struct object *b)
{
    return a->created != b->created ? a->created > b->created
                                    : strcmp(a->key.name, b->key.name) < 0;
}

/* The one that kube-scheduler allocates an extended resource from, or NULL. */
static atom class_behind(const struct store *store, atom resource)
{
    const struct object *chosen = NULL;

    TABLE_FOR_EACH (record, store, KIND_DEVICE_CLASS, struct record) {
        const struct api_device_class *class = (const struct api_device_class *)record->object;

        if (class && class->extended_resource == resource &&
            (!chosen || is_preferred(&class->object, chosen)))
            chosen = &class->object;
    }
    return chosen ? chosen->key.name : NULL;
}

atom class_resource(const struct store *store, atom name)
{
    const struct device_mapping *mapping = resource_rules_mapping(rules_of(store), name);
    const struct api_device_class *class = class_named(store, name);

    if (mapping)
        return mapping->sources.count ? NULL : mapping->resource;
    return class && class->extended_resource &&
                   class_behind(store, class->extended_resource) == name
               ? class->extended_resource
               : NULL;
}

atom charged_name(const struct store *store, atom resource)
{
    atom class = class_behind(store, resource);
    atom mapped = class ? class_resource(store, class) : NULL;

    return mapped ? mapped : resource;
}

bool store_uses_devices(const struct store *store)
{
    TABLE_FOR_EACH (record, store, KIND_DEVICE_CLASS, struct record)
        if (record->object && ((const struct api_device_class *)record->object)->extended_resource)
            return true;
    return rules_of(store)->devices.count > 0;
}

static char *outage(const struct store *store)
{
    for (const enum kind_id *kind = KINDS(KIND_DEVICE_CLASS, DEVICE_KINDS); *kind != KIND_NONE;
         kind++) {
        const struct kind *named = kind_of(*kind);

        if (store_sync(store, *kind) == SYNC_ABSENT)
            return xasprintf("the cluster does not serve %s", named->api_version);
        if (store_sync(store, *kind) == SYNC_BROKEN)
            return xasprintf("cohortd cannot watch %s in %s", named->plural, named->api_version);
    }
    return NULL;
}

static bool is_loose(const struct store *store, atom driver)
{
    const struct driver_summary *summary = find_driver(store, driver);

    return summary && summary->is_loose;
}

static char *why_uncounted(const struct store *store, const struct api_device_class *class)
{
    if (!class->driver)
        return xasprintf("no selector of DeviceClass %s starts with device.driver == \"NAME\"",
                         class->object.key.name);
    return is_loose(store, class->driver)
               ? xasprintf("driver %s has devices that are not on one node", class->driver)
               : NULL;
}

char *store_uncounted_devices(const struct store *store, atom resource)
{
    bool is_of_devices = false;
    char *why = NULL;

    VEC_FOR_EACH (mapping, &rules_of(store)->devices) {
        is_of_devices |= mapping->resource == resource;
        VEC_FOR_EACH (source, &mapping->sources)
            if (!why && mapping->resource == resource && is_loose(store, source->driver))
                why = xasprintf("driver %s has devices that are not on one node", source->driver);
    }
    TABLE_FOR_EACH (class, store, KIND_DEVICE_CLASS, struct record) {
        if (!why && class->object && class_resource(store, class->key.name) == resource) {
            why = why_uncounted(store, (const struct api_device_class *)class->object);
            is_of_devices = true;
        }
    }
    if (!why && is_of_devices && store_sync(store, KIND_DEVICE_CLASS) != SYNC_ABSENT)
        why = outage(store);
    return why;
}

/* ---- Requests ---- */

struct price price_of_requests(const struct store *store, const resource_vec *own)
{
    struct price price = {0};

    if (!resource_rules_apply(rules_of(store), own, &price.charged))
        resources_add(&price.charged, own);

    /* A device is charged once, whatever the rules say of its extended resource. */
    VEC_FOR_EACH (request, own)
        if (class_behind(store, request->name))
            resources_adjust(&price.charged, request->name,
                             -resources_get(&price.charged, request->name));
    VEC_FOR_EACH (request, own) {
        atom name = charged_name(store, request->name);

        *resources_at(&price.on_node, name) += request->value;
        if (class_behind(store, request->name))
            resources_adjust(&price.charged, name, request->value);
    }
    return price;
}

/* ---- Pod sets ---- */

struct pricing {
    const struct store *store;
    struct shape_record *shape;
    struct price price;
};

/* The nodes are asked for only what they are known to list. */
static void add_devices(struct pricing *pricing, atom resource, wide amount)
{
    char *uncounted = store_uncounted_devices(pricing->store, resource);
    wide *charged = resources_at(&pricing->price.charged, resource);

    *charged = amount_clamp(*charged + amount);
    if (!uncounted) {
        wide *on_node = resources_at(&pricing->price.on_node, resource);

        *on_node = amount_clamp(*on_node + amount);
    }
    free(uncounted);
}

static char *add_counters(struct pricing *pricing, const struct device_mapping *mapping,
                          const struct device_request *request, int64_t count)
{
    const struct api_device_class *class = class_named(pricing->store, request->class);
    wide each = 0;

    if (!class)
        return xasprintf("DeviceClass %s does not exist", request->class);
    VEC_FOR_EACH (source, &mapping->sources) {
        const struct driver_summary *driver = find_driver(pricing->store, source->driver);

        if (driver && (!class->driver || class->driver == source->driver))
            each += resources_get(&driver->largest, source->counter);
    }
    if (!each)
        return xasprintf("no ResourceSlice has a device of DeviceClass %s that consumes counter %s",
                         request->class, mapping->sources.items[0].counter);
    add_devices(pricing, mapping->resource, (wide)amount_clamp(each) * count);
    pricing->shape->is_estimate |= request->has_selectors;
    return NULL;
}

static char *add_request(struct pricing *pricing, const struct device_request *request)
{
    const struct resource_rules *rules = rules_of(pricing->store);
    int64_t count = MAX(1, request->count);
    char *error = NULL;

    if (request->is_for_admin)
        return NULL;
    if (request->alternatives.count || !request->class)
        return xstrdup("firstAvailable cannot be priced: ask for one class, with exactly");
    if (request->mode && strcmp(request->mode, "ExactCount") != 0)
        return xasprintf("allocationMode %s cannot be priced: ask for a count", request->mode);
    if (!resource_rules_mapping(rules, request->class))
        return xasprintf("DeviceClass %s is not in resources.deviceClassMappings", request->class);
    VEC_FOR_EACH (mapping, &rules->devices) {
        if (error || !atoms_contain(&mapping->classes, request->class))
            continue;
        if (mapping->sources.count)
            error = add_counters(pricing, mapping, request, count);
        else
            add_devices(pricing, mapping->resource, count);
    }
    return error;
}

static char *add_claim(struct pricing *pricing, const struct pod_claim *claim)
{
    const struct store *store = pricing->store;
    const struct api_claim_template *template =
        store_object(store, KIND_CLAIM_TEMPLATE,
                     (struct key){record_name(pricing->shape->key.namespace), claim->template});

    if (!claim->template)
        return xasprintf("ResourceClaim %s cannot be priced, since others may share it: use a "
                         "ResourceClaimTemplate",
                         or_empty(claim->claim));
    if (!rules_of(store)->devices.count)
        return xasprintf(
            "ResourceClaimTemplate %s cannot be priced: cohortd's configuration has no "
            "resources.deviceClassMappings",
            claim->template);

    char *error = outage(store);
    if (!error && !template)
        return xasprintf("ResourceClaimTemplate %s does not exist", claim->template);
    if (!error)
        error = xstrdup(template->object.error);
    for (size_t i = 0; !error && i < template->requests.count; i++)
        error = error_wrap(add_request(pricing, &template->requests.items[i]), "request %s",
                           or_empty(template->requests.items[i].name));
    return error_wrap(error, "ResourceClaimTemplate %s", claim->template);
}

static char *check_extended(const struct store *store, const struct resource *request)
{
    atom class = request->value ? class_behind(store, request->name) : NULL;

    return class && !class_resource(store, class)
               ? xasprintf("%s comes from DeviceClass %s, which is charged by a counter: use a "
                           "ResourceClaimTemplate",
                           request->name, class)
               : NULL;
}

/* Takes over `list`. NULL if it says the same as `other`. */
static resource_vec *unless_equal(resource_vec *list, const resource_vec *other)
{
    if (!resources_equal(list, other))
        return resources_set_aside(list);
    resources_free(list);
    return NULL;
}

char *pod_set_price(const struct store *store, struct shape_record *shape, struct pod_set *pod_set)
{
    struct pricing pricing = {store, shape, price_of_requests(store, &pod_set->requests)};
    char *error = NULL;

    VEC_FOR_EACH (request, &pod_set->requests)
        error = error ? error : check_extended(store, request);
    VEC_FOR_EACH (claim, &pod_set->claims)
        error = error ? error : add_claim(&pricing, claim);
    pod_set->own_requests = unless_equal(&pod_set->requests, &pricing.price.on_node);
    pod_set->node_requests = unless_equal(&pricing.price.on_node, &pricing.price.charged);
    pod_set->requests = pricing.price.charged;
    return error_wrap(error, "pod set %s", pod_set->name);
}

/* ---- Changes ---- */

static void update_class(struct store *store, struct record *record, const struct object *old)
{
    store->prices_are_stale |= !same_spec(record->object, old);
}

const struct record_class device_class_class = {
    .size = sizeof(struct record),
    .silent = true,
    .update = update_class,
};

void prices_settle(struct store *store)
{
    if (store->drivers_are_stale)
        store->prices_are_stale |= drivers_summarize(store);
    if (store->prices_are_stale) {
        RECORDS_FOR_EACH (node, store, KIND_NODE, struct node_record)
            node_follow_devices(store, node);
        shapes_follow_prices(store);
        supplies_outdate(store);
    }
    store->drivers_are_stale = store->prices_are_stale = false;
}
