#include "cohortd/devices.h"

#include <stdio.h>

#include "cohortd/job.h"
#include "fields.h"

#define RESOURCE_API_VERSION "resource.k8s.io/v1"

/* ---- DeviceClass ---- */

static const struct field device_selector_fields[] = {
    {FIELD_NESTED("cel", {FIELD("expression", ATOM, struct device_selector, expression)})},
    {0},
};

static const struct field class_fields[] = {
    {METADATA_FIELD},
    {FIELD_NESTED(
        "spec", {FIELD("extendedResourceName", ATOM, struct api_device_class, extended_resource)},
        {FIELD_ITEMS("selectors", struct api_device_class, selectors, device_selector_fields)})},
    {0},
};

/* Drivers ship classes that start `device.driver == "NAME"`. What follows && can only narrow them.
 */
static atom named_driver(const char *expression)
{
    char name[64];

    if (strstr(expression, "||") || strchr(expression, '?') ||
        sscanf(expression, " device.driver == %*1['\"]%63[^'\"]", name) != 1)
        return NULL;
    return atom_intern(name);
}

static char *finish_class(struct object *object)
{
    struct api_device_class *class = (struct api_device_class *)object;

    VEC_FOR_EACH (selector, &class->selectors)
        if (!class->driver)
            class->driver = named_driver(or_empty(selector->expression));
    return NULL;
}

static void destroy_class(struct object *object)
{
    atom_unref(((struct api_device_class *)object)->driver);
}

const struct kind device_class_kind = {
    .name = "DeviceClass",
    .plural = "deviceclasses",
    .api_version = RESOURCE_API_VERSION,
    .optional = true,
    .size = sizeof(struct api_device_class),
    .fields = class_fields,
    .finish = finish_class,
    .destroy = destroy_class,
};

/* ---- ResourceSlice ---- */

#define SLICE(json, type, member) FIELD(json, type, struct api_resource_slice, member)

static const struct field device_fields[] = {
    {FIELD("name", ATOM, struct device, name)},
    {FIELD("consumesCounters", JSON, struct device, consumes)},
    {0},
};

static void release_device(void *device)
{
    resources_free(&((struct device *)device)->consumed);
}

static const struct field device_list_fields[] = {
    {FIELD_ITEMS("devices", struct api_resource_slice, devices, device_fields),
     .release = release_device},
    {0},
};

static const struct field slice_fields[] = {
    {FIELD_NESTED("metadata", IDENTITY_FIELDS)},
    {FIELD_NESTED("spec", {SLICE("driver", ATOM, driver)}, {SLICE("nodeName", ATOM, node)},
                  {FIELD_NESTED("pool", {SLICE("name", ATOM, pool)},
                                {SLICE("generation", INT, pool_generation)})},
                  {SLICE("sharedCounters", JSON, shares)},
                  {FIELD_ITEMS("devices", struct api_resource_slice, devices, device_fields),
                   .release = release_device})},
    {0},
};

/* Reads a list of counter sets, and lets go of it. */
static resource_vec take_counters(atom *json, void (*combine)(resource_vec *, const resource_vec *))
{
    cJSON *set, *counter, *sets = *json ? json_parse(span_of(*json)) : NULL;
    resource_vec all = {0};

    cJSON_ArrayForEach (set, sets) {
        const cJSON *counters = json_get(set, "counters");
        resource_vec one = {0};

        cJSON_ArrayForEach (counter, counters) {
            atom name = atom_intern(or_empty(counter->string));

            *resources_at(&one, name) =
                quantity_to_amount("", MAX(0, json_get_quantity(json_get(counter, "value"))));
            atom_unref(name);
        }
        combine(&all, &one);
        resources_free(&one);
    }
    cJSON_Delete(sets);
    atom_assign(json, NULL);
    return all;
}

static char *finish_slice(struct object *object)
{
    struct api_resource_slice *slice = (struct api_resource_slice *)object;

    slice->count = slice->devices.count;
    slice->shared = take_counters(&slice->shares, resources_add);
    VEC_FOR_EACH (device, &slice->devices)
        device->consumed = take_counters(&device->consumes, resources_raise);
    return slice->driver ? NULL : xstrdup("spec.driver is not set");
}

static void destroy_slice(struct object *object)
{
    resources_free(&((struct api_resource_slice *)object)->shared);
}

void resource_slice_forget_devices(struct api_resource_slice *slice)
{
    schema_free(device_list_fields, slice);
}

const struct kind resource_slice_kind = {
    .name = "ResourceSlice",
    .plural = "resourceslices",
    .api_version = RESOURCE_API_VERSION,
    .role = ROLE_ON_DEMAND,
    .size = sizeof(struct api_resource_slice),
    .fields = slice_fields,
    .finish = finish_slice,
    .destroy = destroy_slice,
};

/* ---- ResourceClaimTemplate and ResourceClaim ---- */

#define REQUEST(json, type, member) FIELD(json, type, struct device_request, member)
#define CLAIM(json, type, member) FIELD(json, type, struct api_resource_claim, member)

static const struct field alternative_fields[] = {
    {FIELD("name", ATOM, struct device_alternative, name)},
    {FIELD("deviceClassName", ATOM, struct device_alternative, class)},
    {0},
};

static const struct field request_fields[] = {
    {REQUEST("name", ATOM, name)},
    {FIELD_NESTED("exactly", {REQUEST("deviceClassName", ATOM, class)},
                  {REQUEST("allocationMode", ATOM, mode)}, {REQUEST("count", INT, count)},
                  {REQUEST("selectors", PRESENCE, has_selectors)},
                  {REQUEST("adminAccess", BOOL, is_for_admin)})},
    {FIELD_ITEMS("firstAvailable", struct device_request, alternatives, alternative_fields)},
    {0},
};

static const struct field claim_spec_fields[] = {
    {FIELD_NESTED("devices",
                  {FIELD_ITEMS("requests", struct api_claim_template, requests, request_fields)})},
    {0},
};

static const struct field template_fields[] = {
    {METADATA_FIELD},
    {FIELD_NESTED("spec", {"spec", FIELD_OBJECT, .fields = claim_spec_fields})},
    {0},
};

const struct kind claim_template_kind = {
    .name = "ResourceClaimTemplate",
    .plural = "resourceclaimtemplates",
    .api_version = RESOURCE_API_VERSION,
    .role = ROLE_ON_DEMAND,
    .namespaced = true,
    .size = sizeof(struct api_claim_template),
    .fields = template_fields,
};

static const struct field result_fields[] = {
    {FIELD("request", ATOM, struct allocated_device, request)},
    {FIELD("driver", ATOM, struct allocated_device, driver)},
    {FIELD("pool", ATOM, struct allocated_device, pool)},
    {FIELD("device", ATOM, struct allocated_device, name)},
    {FIELD("adminAccess", BOOL, struct allocated_device, is_for_admin)},
    {0},
};

static const struct field consumer_fields[] = {
    {FIELD("apiGroup", ATOM, struct claim_consumer, group)},
    {FIELD("resource", ATOM, struct claim_consumer, resource)},
    {FIELD("name", ATOM, struct claim_consumer, name)},
    {0},
};

static const struct field node_term_fields[] = {
    {FIELD_ITEMS("matchFields", struct claim_node_term, fields, requirement_fields)},
    {0},
};

static const struct field allocation_fields[] = {
    {FIELD_NESTED("devices",
                  {FIELD_ITEMS("results", struct api_resource_claim, devices, result_fields)})},
    {FIELD_NESTED("nodeSelector", {FIELD_ITEMS("nodeSelectorTerms", struct api_resource_claim,
                                               node_terms, node_term_fields)})},
    {0},
};

static const struct field claim_fields[] = {
    {FIELD_NESTED(
        "metadata", IDENTITY_FIELDS,
        {FIELD_NESTED("labels", {CLAIM(QUEUE_LABEL, ATOM, queue_name)})},
        {FIELD_NESTED("annotations", {CLAIM("resource.kubernetes.io/extended-resource-claim",
                                            PRESENCE, is_for_extended_resource)})})},
    {"spec", FIELD_OBJECT, .fields = claim_spec_fields},
    {FIELD_NESTED(
        "status", {"allocation", FIELD_OBJECT, .fields = allocation_fields},
        {FIELD_ITEMS("reservedFor", struct api_resource_claim, consumers, consumer_fields)})},
    {0},
};

const struct kind resource_claim_kind = {
    .name = "ResourceClaim",
    .plural = "resourceclaims",
    .api_version = RESOURCE_API_VERSION,
    .role = ROLE_ON_DEMAND,
    .namespaced = true,
    .size = sizeof(struct api_resource_claim),
    .fields = claim_fields,
};

/* A result names an alternative as "REQUEST/ALTERNATIVE". */
atom resource_claim_class(const struct api_resource_claim *claim,
                          const struct allocated_device *device)
{
    const char *path = or_empty(device->request), *slash = strchrnul(path, '/');

    VEC_FOR_EACH (request, &claim->asks.requests) {
        if (!span_is((struct span){path, (size_t)(slash - path)}, or_empty(request->name)))
            continue;
        VEC_FOR_EACH (alternative, &request->alternatives)
            if (*slash && string_equal(alternative->name, slash + 1))
                return alternative->class;
        return request->class;
    }
    return NULL;
}

atom resource_claim_node(const struct api_resource_claim *claim)
{
    if (claim->node_terms.count == 1)
        VEC_FOR_EACH (field, &claim->node_terms.items[0].fields)
            if (string_equal(field->key, "metadata.name") && field->operator== SELECT_IN &&
                                                             field->values.count == 1)
                return field->values.items[0];
    return NULL;
}
