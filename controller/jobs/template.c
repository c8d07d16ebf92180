/* What an admission adds to a pod template, and how that is undone. */
#include "internal.h"

#define LOCAL_QUEUE_LABEL KUEUE_NAME("local-queue-name")
#define CLUSTER_QUEUE_LABEL KUEUE_NAME("cluster-queue-name")
#define LABEL_VALUE_MAX 63

static void set_entry(cJSON *parent, const char *map, const char *key, const char *value)
{
    json_set(json_ensure_object(parent, map), key, cJSON_CreateString(or_empty(value)));
}

/* Takes over `toleration`. */
static void add_toleration(cJSON *spec, cJSON *toleration)
{
    cJSON *known, *list = json_get(spec, "tolerations");

    if (!cJSON_IsArray(list))
        json_set(spec, "tolerations", list = cJSON_CreateArray());
    cJSON_ArrayForEach (known, list) {
        if (json_digest(known) == json_digest(toleration)) {
            cJSON_Delete(toleration);
            return;
        }
    }
    cJSON_AddItemToArray(list, toleration);
}

static void add_flavor(cJSON *spec, const struct api_flavor *flavor)
{
    VEC_FOR_EACH (label, &flavor->node_labels)
        set_entry(spec, "nodeSelector", label->key, label->value);
    VEC_FOR_EACH (toleration, &flavor->tolerations) {
        cJSON *json = cJSON_CreateObject();

        json_add_string(json, "key", toleration->key);
        json_add_string(json, "operator", toleration->operator);
        json_add_string(json, "value", toleration->value);
        json_add_string(json, "effect", toleration->effect);
        if (toleration->has_seconds)
            json_add_int(json, "tolerationSeconds", toleration->seconds);
        add_toleration(spec, json);
    }
}

static void add_entries(cJSON *parent, const cJSON *update, const char *map, cJSON *added)
{
    const cJSON *entry, *entries = json_get(update, map);

    cJSON_ArrayForEach (entry, entries) {
        if (added && !json_get(json_get(parent, map), entry->string))
            set_entry(added, map, entry->string, "");
        set_entry(parent, map, entry->string, cJSON_GetStringValue(entry));
    }
}

static void add_updates(cJSON *template, const struct check_state *check, atom pod_set,
                        cJSON *added)
{
    cJSON *updates = check->pod_set_updates ? json_parse(span_of(check->pod_set_updates)) : NULL;
    const cJSON *update = json_find_named(updates, pod_set);
    const cJSON *toleration, *tolerations = json_get(update, "tolerations");

    add_entries(json_get(template, "metadata"), update, "labels", added);
    add_entries(json_get(template, "metadata"), update, "annotations", added);
    add_entries(json_get(template, "spec"), update, "nodeSelector", NULL);
    cJSON_ArrayForEach (toleration, tolerations)
        add_toleration(json_get(template, "spec"), cJSON_Duplicate(toleration, true));
    cJSON_Delete(updates);
}

void template_start(const struct store *store, const struct workload_record *workload, atom pod_set,
                    cJSON *template, cJSON *added)
{
    const struct api_workload *spec = workload_spec(workload);
    cJSON *metadata = json_ensure_object(template, "metadata"),
          *pod_spec = json_ensure_object(template, "spec");
    atom queue = spec->annex->admission.cluster_queue;

    set_entry(metadata, "annotations", WORKLOAD_ANNOTATION, spec->object.key.name);
    set_entry(metadata, "labels", POD_SET_LABEL, pod_set);
    if (spec->queue_name && strlen(spec->queue_name) <= LABEL_VALUE_MAX)
        set_entry(metadata, "labels", LOCAL_QUEUE_LABEL, spec->queue_name);
    if (strlen(queue) <= LABEL_VALUE_MAX && !strchr(queue, '.'))
        set_entry(metadata, "labels", CLUSTER_QUEUE_LABEL, queue);

    VEC_FOR_EACH (assigned, &spec->annex->admission.pod_sets) {
        VEC_FOR_EACH (name, &assigned->flavors) {
            const struct api_flavor *flavor =
                store_object(store, KIND_RESOURCE_FLAVOR, cluster_key(name->value));
            if (flavor && assigned->name == pod_set)
                add_flavor(pod_spec, flavor);
        }
    }
    VEC_FOR_EACH (check, &spec->annex->checks)
        add_updates(template, check, pod_set, added);
}

bool template_is_started(const cJSON *template)
{
    return json_get(json_at(template, "metadata.labels"), POD_SET_LABEL) != NULL;
}

static void drop_entry(cJSON *metadata, const char *map, const char *key)
{
    cJSON *entries = json_get(metadata, map);

    cJSON_DeleteItemFromObjectCaseSensitive(entries, key);
    if (entries && !entries->child)
        cJSON_DeleteItemFromObjectCaseSensitive(metadata, map);
}

static void copy_or_drop(cJSON *to, const cJSON *from, const char *name)
{
    cJSON_DeleteItemFromObjectCaseSensitive(to, name);
    if (to && json_get(from, name))
        cJSON_AddItemToObject(to, name, cJSON_Duplicate(json_get(from, name), true));
}

void template_restore(cJSON *template, const cJSON *original, const cJSON *added)
{
    cJSON *metadata = json_get(template, "metadata");
    const cJSON *map, *entry;

    drop_entry(metadata, "annotations", WORKLOAD_ANNOTATION);
    drop_entry(metadata, "labels", POD_SET_LABEL);
    drop_entry(metadata, "labels", LOCAL_QUEUE_LABEL);
    drop_entry(metadata, "labels", CLUSTER_QUEUE_LABEL);
    cJSON_ArrayForEach (map, added)
        cJSON_ArrayForEach (entry, map)
            if (map->string && entry->string)
                drop_entry(metadata, map->string, entry->string);
    if (original) {
        copy_or_drop(json_get(template, "spec"), json_get(original, "spec"), "nodeSelector");
        copy_or_drop(json_get(template, "spec"), json_get(original, "spec"), "tolerations");
    }
}
