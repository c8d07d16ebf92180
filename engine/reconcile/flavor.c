#include "internal.h"

static void add_resources(cJSON *fields, const struct supply *supply, const resource_vec *promised)
{
    cJSON *list = cJSON_AddArrayToObject(fields, "resources");
    resource_vec names = {0};

    resources_add(&names, &supply->capacity);
    resources_add(&names, &supply->allocated);
    resources_add(&names, promised);
    VEC_FOR_EACH (resource, &names) {
        atom name = resource->name;
        cJSON *item = json_append_object(list, name);

        json_add_amount(item, "capacity", name, resources_get(&supply->capacity, name));
        json_add_amount(item, "allocated", name, resources_get(&supply->allocated, name));
        json_add_amount(item, "releasing", name, resources_get(&supply->releasing, name));
        json_add_amount(item, "idle", name, resources_get(&supply->idle, name));
        json_add_amount(item, "promised", name, resources_get(promised, name));
    }
    resources_free(&names);
}

static void add_level(cJSON *levels, const struct domain_tree *tree, uint32_t depth)
{
    cJSON *level = json_append_object(levels, NULL);
    resource_vec largest = domain_tree_largest_free(tree, depth);

    json_add_string(level, "nodeLabel", tree->levels.items[depth - 1]);
    json_add_int(level, "domains", tree->first_at[depth + 1] - tree->first_at[depth]);
    VEC_FOR_EACH (resource, &largest)
        json_add_amount(json_ensure_object(level, "largestFree"), resource->name, resource->name,
                        resource->value);
    resources_free(&largest);
}

static cJSON *topology_to_json(const struct domain_tree *tree)
{
    if (!tree)
        return cJSON_CreateNull();

    cJSON *json = cJSON_CreateObject(), *levels = cJSON_AddArrayToObject(json, "levels");
    json_add_int(json, "unlabelledNodes", tree->unlabelled_nodes);
    for (uint32_t depth = 1; depth <= tree->levels.count; depth++)
        add_level(levels, tree, depth);
    return json;
}

static bool is_named_by_a_queue(const struct store *store, atom name)
{
    TABLE_FOR_EACH (queue, store, KIND_CLUSTER_QUEUE, struct member_record)
        VEC_FOR_EACH (quota, &queue->member.quotas)
            if (quota->fr.flavor == name)
                return true;
    return false;
}

static bool plan_flavor(const struct engine *engine, struct key key, struct write *write)
{
    const struct api_flavor *flavor = store_object(engine->store, KIND_RESOURCE_FLAVOR, key);
    if (!flavor)
        return false;
    if (patch_plan_guard(engine, write, KIND_RESOURCE_FLAVOR, &flavor->object, is_named_by_a_queue))
        return true;

    const struct supply *supply = store_supply(engine->store, key.name);
    resource_vec promised = flavor_promised(engine->store, key.name);
    struct condition inactivity = flavor_inactivity(engine->store, flavor);
    struct status status;

    status_begin(&status, engine, KIND_RESOURCE_FLAVOR, &flavor->object, write);
    json_add_int(status.fields, "observedGeneration", flavor->object.generation);
    json_add_int(status.fields, "nodes", supply->nodes);
    add_resources(status.fields, supply, &promised);
    resources_free(&promised);
    json_set(status.fields, "topology",
             topology_to_json(forest_tree(&engine->store->forest, key.name)));
    if (inactivity.reason)
        status_announce(&status, "Active", inactivity);
    else
        status_drop(&status, "Active");
    status_list_ignored(&status, &(struct buf){0}); /* An earlier release listed topologyName. */
    return status_finish(&status, URGENCY_FIGURES);
}

const struct reconciler flavor_reconciler = {.plan = plan_flavor};
