#include "cohortd/quantity.h"

struct resource *resources_find(const resource_vec *resources, atom name)
{
    VEC_FOR_EACH (resource, resources)
        if (resource->name == name)
            return resource;
    return NULL;
}

wide resources_get(const resource_vec *resources, atom name)
{
    const struct resource *resource = resources_find(resources, name);
    return resource ? resource->value : 0;
}

wide *resources_at(resource_vec *resources, atom name)
{
    struct resource *resource = resources_find(resources, name);
    if (resource)
        return &resource->value;

    size_t index = resources->count;
    while (index && strcmp(resources->items[index - 1].name, name) > 0)
        index--;
    resource = VEC_OPEN(resources, index);
    resource->name = atom_ref(name);
    return &resource->value;
}

void resources_drop_zeroes(resource_vec *resources)
{
    for (size_t i = resources->count; i-- > 0;) {
        if (!resources->items[i].value) {
            atom_unref(resources->items[i].name);
            VEC_REMOVE(resources, i);
        }
    }
}

void resources_adjust(resource_vec *resources, atom name, wide change)
{
    if (change && (*resources_at(resources, name) += change) == 0)
        resources_drop_zeroes(resources);
}

void resources_add(resource_vec *sum, const resource_vec *more)
{
    VEC_FOR_EACH (resource, more)
        *resources_at(sum, resource->name) += resource->value;
}

void resources_raise(resource_vec *peak, const resource_vec *other)
{
    VEC_FOR_EACH (resource, other) {
        wide *value = resources_at(peak, resource->name);
        *value = MAX(*value, resource->value);
    }
}

void resources_default(resource_vec *resources, const resource_vec *defaults)
{
    VEC_FOR_EACH (resource, defaults)
        if (!resources_find(resources, resource->name))
            *resources_at(resources, resource->name) = resource->value;
}

void resources_round(resource_vec *resources)
{
    VEC_FOR_EACH (resource, resources)
        resource->value = quantity_to_amount(resource->name, resource->value);
}

bool resources_equal(const resource_vec *a, const resource_vec *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (a->items[i].name != b->items[i].name || a->items[i].value != b->items[i].value)
            return false;
    return true;
}

void resources_free(resource_vec *resources)
{
    VEC_FOR_EACH (resource, resources)
        atom_unref(resource->name);
    vec_free(resources);
}

resource_vec *resources_set_aside(resource_vec *resources)
{
    resource_vec *moved = xmalloc(sizeof *moved);

    *moved = *resources;
    *resources = (resource_vec){0};
    return moved;
}

void resources_discard(resource_vec *resources)
{
    if (resources)
        resources_free(resources);
    free(resources);
}
