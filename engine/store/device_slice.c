/* ResourceSlices: what they add to their nodes, and what their devices consume. */
#include "devices.h"

#define SLICES_FOR_EACH(item, list) LIST_FOR_EACH (item, list, const struct slice_record, link)

static const struct api_resource_slice *spec_of(const struct slice_record *slice)
{
    return (const struct api_resource_slice *)slice->record.object;
}

static bool has_counter_source(const struct store *store, atom driver)
{
    VEC_FOR_EACH (mapping, &store->configuration->resources.devices)
        VEC_FOR_EACH (source, &mapping->sources)
            if (source->driver == driver)
                return true;
    return false;
}

/* A driver that changes a pool replaces its slices one by one. */
static bool is_outdated(const struct slice_record *slice)
{
    const struct api_resource_slice *spec = spec_of(slice);

    if (slice->node)
        SLICES_FOR_EACH (other, &slice->node->slices)
            if (spec_of(other)->driver == spec->driver && spec_of(other)->pool == spec->pool &&
                spec_of(other)->pool_generation > spec->pool_generation)
                return true;
    return false;
}

/* ---- Drivers ---- */

static struct driver_summary *find_in(const driver_vec *drivers, atom driver)
{
    VEC_FOR_EACH (summary, drivers)
        if (summary->driver == driver)
            return summary;
    return NULL;
}

const struct driver_summary *find_driver(const struct store *store, atom driver)
{
    return find_in(&store->drivers, driver);
}

static bool is_summarized(const struct api_resource_slice *slice)
{
    return slice && slice->driver && (!slice->node || slice->devices.count);
}

static void summarize(driver_vec *drivers, const struct api_resource_slice *slice)
{
    struct driver_summary *summary = find_in(drivers, slice->driver);

    if (!summary) {
        summary = VEC_ADD(drivers);
        summary->driver = atom_ref(slice->driver);
    }
    summary->is_loose |= !slice->node;
    VEC_FOR_EACH (device, &slice->devices)
        resources_raise(&summary->largest, &device->consumed);
}

bool drivers_summarize(struct store *store)
{
    driver_vec drivers = {0};

    TABLE_FOR_EACH (slice, store, KIND_RESOURCE_SLICE, struct slice_record)
        if (is_summarized(spec_of(slice)) && !is_outdated(slice))
            summarize(&drivers, spec_of(slice));

    bool changed = drivers.count != store->drivers.count;
    VEC_FOR_EACH (summary, &drivers) {
        const struct driver_summary *old = find_driver(store, summary->driver);

        changed |= !old || old->is_loose != summary->is_loose ||
                   !resources_equal(&old->largest, &summary->largest);
    }
    drivers_free(&store->drivers);
    store->drivers = drivers;
    return changed;
}

void drivers_free(driver_vec *drivers)
{
    VEC_FOR_EACH (summary, drivers) {
        atom_unref(summary->driver);
        resources_free(&summary->largest);
    }
    vec_free(drivers);
}

/* ---- Nodes ---- */

/* Each device counts for every class of its driver, but only once in a resource. */
static void add_slice(const struct store *store, const struct api_resource_slice *slice,
                      resource_vec *sum)
{
    resource_vec offered = {0};

    TABLE_FOR_EACH (record, store, KIND_DEVICE_CLASS, struct record) {
        const struct api_device_class *class = (const struct api_device_class *)record->object;
        atom resource = class && class->driver && class->driver == slice->driver
                            ? class_resource(store, record->key.name)
                            : NULL;

        if (resource)
            *resources_at(&offered, resource) = slice->count;
    }
    VEC_FOR_EACH (mapping, &store->configuration->resources.devices)
        VEC_FOR_EACH (source, &mapping->sources)
            if (source->driver == slice->driver)
                *resources_at(&offered, mapping->resource) +=
                    resources_get(&slice->shared, source->counter);
    resources_add(sum, &offered);
    resources_free(&offered);
}

resource_vec node_allocatable(const struct store *store, const struct node_record *node,
                              const resource_vec *advertised)
{
    resource_vec allocatable = {0}, devices = {0};

    VEC_FOR_EACH (resource, advertised)
        *resources_at(&allocatable, charged_name(store, resource->name)) += resource->value;
    SLICES_FOR_EACH (slice, &node->slices)
        if (!is_outdated(slice))
            add_slice(store, spec_of(slice), &devices);
    resources_drop_zeroes(&devices);

    /* Where a device plugin runs beside the driver, both offer the same devices. */
    resources_raise(&allocatable, &devices);
    VEC_FOR_EACH (resource, &allocatable)
        resource->value = amount_clamp(resource->value);
    resources_free(&devices);
    return allocatable;
}

/* ---- Counters ---- */

atom device_id(const char *driver, const char *pool, const char *name)
{
    char *text = xasprintf("%s/%s/%s", or_empty(driver), or_empty(pool), or_empty(name));
    atom id = atom_intern(text);

    free(text);
    return id;
}

/* `rest` is an id without its driver. */
static const struct device *find_device(const struct list *slices, atom driver, const char *rest)
{
    const char *slash = strrchr(rest, '/');

    SLICES_FOR_EACH (slice, slices)
        if (spec_of(slice)->driver == driver && !is_outdated(slice) &&
            span_is((struct span){rest, (size_t)(slash - rest)}, or_empty(spec_of(slice)->pool)))
            VEC_FOR_EACH (device, &spec_of(slice)->devices)
                if (string_equal(device->name, slash + 1))
                    return device;
    return NULL;
}

wide device_consumption(const struct store *store, const struct node_record *node, atom id,
                        const struct counter_source *source)
{
    size_t length = strlen(source->driver);

    if (strncmp(id, source->driver, length) != 0 || id[length] != '/' ||
        !strchr(id + length + 1, '/'))
        return 0;

    const struct device *device = find_device(&node->slices, source->driver, id + length + 1);
    if (!device)
        device = find_device(&store->loose_slices, source->driver, id + length + 1);
    if (device)
        return resources_get(&device->consumed, source->counter);

    /* One that is no longer listed is not free. */
    const struct driver_summary *driver = find_driver(store, source->driver);
    return driver ? resources_get(&driver->largest, source->counter) : 0;
}

/* ---- The record ---- */

static void update_slice(struct store *store, struct record *record, const struct object *old_)
{
    struct slice_record *slice = (struct slice_record *)record;
    struct api_resource_slice *spec = (struct api_resource_slice *)record->object;
    const struct api_resource_slice *old = (const struct api_resource_slice *)old_;
    struct node_record *before = slice->node;

    if (spec && !has_counter_source(store, spec->driver))
        resource_slice_forget_devices(spec);
    store->drivers_are_stale |= is_summarized(spec) || is_summarized(old);
    store->prices_are_stale |=
        (spec && !spec->node && spec->devices.count) || (old && !old->node && old->devices.count);
    slice->node = record_acquire(store, KIND_NODE, cluster_key(spec ? spec->node : NULL));
    list_remove(&slice->link);
    if (spec)
        list_append(slice->node ? &slice->node->slices : &store->loose_slices, &slice->link);
    if (before && before != slice->node)
        node_follow_devices(store, before);
    if (slice->node)
        node_follow_devices(store, slice->node);
    record_release(store, before);
}

const struct record_class slice_class = {
    .size = sizeof(struct slice_record),
    .silent = true,
    .update = update_slice,
};
