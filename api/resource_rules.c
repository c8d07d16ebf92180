#include "cohortd/configuration.h"

/* Far above any amount, and so far below the limit of a `wide` that sums cannot wrap. */
#define LARGEST_QUANTITY ((wide)INT64_MAX * QUANTITY_ONE)

static wide multiply(wide a, wide b)
{
    wide product;

    if (__builtin_mul_overflow(a, b, &product) || product / QUANTITY_ONE > LARGEST_QUANTITY)
        return (a < 0) == (b < 0) ? LARGEST_QUANTITY : -LARGEST_QUANTITY;
    return product / QUANTITY_ONE + (product % QUANTITY_ONE > 0);
}

static bool is_excluded(const struct resource_rules *rules, atom resource)
{
    VEC_FOR_EACH (prefix, &rules->excluded_prefixes)
        if (starts_with(resource, *prefix))
            return true;
    return false;
}

static const struct transformation *find_transformation(const struct resource_rules *rules,
                                                        atom input)
{
    VEC_FOR_EACH (transformation, &rules->transformations)
        if (transformation->input == input)
            return transformation;
    return NULL;
}

static void add_outputs(const struct transformation *transformation, const resource_vec *requests,
                        resource_vec *charged)
{
    const struct resource *multiplier = resources_find(requests, transformation->multiplier);
    wide input = resources_get(requests, transformation->input);

    if (multiplier)
        input = multiply(input, multiplier->value);
    VEC_FOR_EACH (output, &transformation->outputs)
        *resources_at(charged, output->name) += multiply(input, output->value);
}

bool resource_rules_apply(const struct resource_rules *rules, const resource_vec *amounts,
                          resource_vec *charged)
{
    resource_vec quantities = {0};
    bool applies = false;

    VEC_FOR_EACH (request, amounts)
        applies |= is_excluded(rules, request->name) || find_transformation(rules, request->name);
    if (!applies)
        return false;

    VEC_FOR_EACH (request, amounts)
        if (!is_excluded(rules, request->name))
            *resources_at(&quantities, request->name) =
                request->value * (QUANTITY_ONE / quantity_to_amount(request->name, QUANTITY_ONE));
    VEC_FOR_EACH (request, &quantities) {
        const struct transformation *transformation = find_transformation(rules, request->name);

        if (transformation)
            add_outputs(transformation, &quantities, charged);
        if (!transformation || transformation->strategy == TRANSFORM_RETAIN)
            *resources_at(charged, request->name) += request->value;
    }
    VEC_FOR_EACH (resource, charged)
        resource->value = MAX(0, resource->value);
    resources_round(charged);
    resources_free(&quantities);
    return true;
}

bool resource_rules_produce(const struct resource_rules *rules, atom resource)
{
    VEC_FOR_EACH (transformation, &rules->transformations)
        if (resources_find(&transformation->outputs, resource))
            return true;
    return false;
}

const struct device_mapping *resource_rules_mapping(const struct resource_rules *rules, atom class)
{
    VEC_FOR_EACH (mapping, &rules->devices)
        if (atoms_contain(&mapping->classes, class))
            return mapping;
    return NULL;
}

bool resource_rules_is_gpu(const struct resource_rules *rules, const char *resource)
{
    VEC_FOR_EACH (mapping, &rules->devices) {
        if (strcmp(mapping->resource, resource) != 0)
            continue;

        bool says_gpu = strcasestr(resource, "gpu");
        VEC_FOR_EACH (class, &mapping->classes)
            says_gpu |= strstr(*class, "gpu") != NULL;
        return says_gpu && !mapping->sources.count;
    }
    return ends_with(resource, "/gpu");
}
