#include "template.h"

#define LOCAL_QUEUE_LABEL KUEUE_NAME("local-queue-name")
#define CLUSTER_QUEUE_LABEL KUEUE_NAME("cluster-queue-name")
#define LABEL_VALUE_MAX 63

static void set_entry(cJSON *parent, const char *map, const char *key, const char *value)
{
    json_set(json_ensure_object(parent, map), key, cJSON_CreateString(or_empty(value)));
}

bool template_has_gate(const cJSON *template, const char *name)
{
    return json_find_named(json_at(template, "spec.schedulingGates"), name) != NULL;
}

void template_add_gate(cJSON *template, const char *name)
{
    if (!template_has_gate(template, name))
        json_append_object(
            json_ensure_array(json_ensure_object(template, "spec"), "schedulingGates"), name);
}

static void remove_gate(cJSON *template, const char *name)
{
    cJSON *spec = json_get(template, "spec"), *gates = json_get(spec, "schedulingGates");

    cJSON_Delete(cJSON_DetachItemViaPointer(gates, json_find_named(gates, name)));
    if (gates && !gates->child)
        cJSON_Delete(cJSON_DetachItemViaPointer(spec, gates));
}

/* Takes over `toleration`. */
static void add_toleration(cJSON *spec, cJSON *toleration)
{
    cJSON *known, *list = json_ensure_array(spec, "tolerations");

    cJSON_ArrayForEach (known, list) {
        if (json_digest(known) == json_digest(toleration)) {
            cJSON_Delete(toleration);
            return;
        }
    }
    cJSON_AddItemToArray(list, toleration);
}

static void add_flavor(cJSON *spec, const struct api_flavor *flavor, cJSON *wanted)
{
    VEC_FOR_EACH (label, &flavor->node_labels)
        set_entry(wanted, "nodeSelector", label->key, label->value);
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

/* Copies one map of `update` into `parent`, and its new keys into `undo` if that is given. */
static char *add_entries(cJSON *parent, const cJSON *update, const char *map, cJSON *undo)
{
    const cJSON *entry, *entries = json_get(update, map);

    cJSON_ArrayForEach (entry, entries) {
        const char *key = or_empty(entry->string), *value = or_empty(cJSON_GetStringValue(entry));
        const char *own = json_get_string(json_get(parent, map), key);

        if (own && strcmp(own, value) != 0)
            return xasprintf("%s=%s is wanted in its %s, which has %s=%s", key, value, map, key,
                             own);
        if (!own && undo)
            set_entry(undo, map, key, "");
        set_entry(parent, map, key, value);
    }
    return NULL;
}

struct start_failure pod_spec_add_flavors(const struct store *store,
                                          const struct pod_set_assignment *assigned, cJSON *spec)
{
    struct start_failure failure = {0};
    cJSON *wanted = cJSON_CreateObject();

    VEC_FOR_EACH (name, &assigned->flavors) {
        const struct api_flavor *flavor =
            store_object(store, KIND_RESOURCE_FLAVOR, cluster_key(name->value));

        if (flavor)
            add_flavor(spec, flavor, wanted);
        else if (!failure.message)
            failure.message = xasprintf("ResourceFlavor %s does not exist", name->value);
    }
    if (!failure.message) {
        failure.message = error_wrap(add_entries(spec, wanted, "nodeSelector", NULL),
                                     "Pod set %s conflicts with its flavors", assigned->name);
        failure.is_final = true;
    }
    cJSON_Delete(wanted);
    return failure;
}

/* The pods of an elastic job get the node selector when they are ungated. */
static char *add_updates(cJSON *template, const struct check_state *check, atom pod_set,
                         cJSON *undo)
{
    cJSON *updates = check->pod_set_updates ? json_parse(span_of(check->pod_set_updates)) : NULL;
    cJSON *metadata = json_get(template, "metadata"), *spec = json_get(template, "spec");
    const cJSON *update = json_find_named(updates, pod_set);
    const cJSON *toleration, *tolerations = json_get(update, "tolerations");
    char *conflict = add_entries(metadata, update, "labels", undo);

    if (!conflict)
        conflict = add_entries(metadata, update, "annotations", undo);
    if (!conflict && !template_has_gate(template, ELASTIC_GATE))
        conflict = add_entries(spec, update, "nodeSelector", NULL);
    cJSON_ArrayForEach (toleration, tolerations)
        add_toleration(spec, cJSON_Duplicate(toleration, true));
    cJSON_Delete(updates);
    return error_wrap(conflict, "Pod set %s conflicts with AdmissionCheck %s", pod_set,
                      check->name);
}

static void add_names(cJSON *metadata, const struct api_workload *workload, atom pod_set)
{
    atom queue = workload->annex->admission.cluster_queue;

    set_entry(metadata, "annotations", WORKLOAD_ANNOTATION, workload->object.key.name);
    set_entry(metadata, "labels", POD_SET_LABEL, pod_set);
    if (workload->queue_name && strlen(workload->queue_name) <= LABEL_VALUE_MAX)
        set_entry(metadata, "labels", LOCAL_QUEUE_LABEL, workload->queue_name);
    if (strlen(queue) <= LABEL_VALUE_MAX && !strchr(queue, '.'))
        set_entry(metadata, "labels", CLUSTER_QUEUE_LABEL, queue);
}

/* The annotation is how Kueue, too, knows a pod that is placed by topology. */
static void add_topology_gate(cJSON *template, cJSON *undo)
{
    cJSON *metadata = json_get(template, "metadata");

    template_add_gate(template, TOPOLOGY_GATE);
    if (topology_annotations_have_mode(json_get(metadata, "annotations")))
        return;
    set_entry(metadata, "annotations", UNCONSTRAINED_ANNOTATION, "true");
    if (undo)
        set_entry(undo, "annotations", UNCONSTRAINED_ANNOTATION, "");
}

struct start_failure template_start(const struct store *store, const struct api_workload *workload,
                                    const struct pod_set_assignment *assigned, cJSON *template,
                                    cJSON *undo)
{
    add_names(json_ensure_object(template, "metadata"), workload, assigned->name);
    if (assigned->topology.levels.count)
        add_topology_gate(template, undo);
    if (workload_is_elastic(workload) && undo) {
        template_add_gate(template, ELASTIC_GATE);
        set_entry(json_get(template, "metadata"), "annotations", FIRST_SLICE_ANNOTATION,
                  workload->annex->first_slice);
    } else if (template_has_gate(template, ELASTIC_GATE)) {
        remove_gate(template, ELASTIC_GATE);
    }

    struct start_failure failure =
        pod_spec_add_flavors(store, assigned, json_ensure_object(template, "spec"));
    VEC_FOR_EACH (check, &workload->annex->checks)
        if (!failure.message)
            failure =
                (struct start_failure){add_updates(template, check, assigned->name, undo), true};
    return failure;
}

static void drop_entry(cJSON *metadata, const char *map, const char *key)
{
    cJSON *entries = json_get(metadata, map);

    cJSON_DeleteItemFromObjectCaseSensitive(entries, key);
    if (entries && !entries->child)
        cJSON_DeleteItemFromObjectCaseSensitive(metadata, map);
}

static void copy_placement(cJSON *to, const cJSON *from)
{
    json_copy_member(json_ensure_object(to, "spec"), json_get(from, "spec"), "nodeSelector");
    json_copy_member(json_ensure_object(to, "spec"), json_get(from, "spec"), "tolerations");
}

void template_remember(const cJSON *template, cJSON *undo)
{
    copy_placement(undo, template);
}

static void drop_added(cJSON *metadata, const cJSON *undo, const char *map)
{
    const cJSON *entry, *entries = json_get(undo, map);

    cJSON_ArrayForEach (entry, entries)
        drop_entry(metadata, map, or_empty(entry->string));
}

void template_ungate(cJSON *template)
{
    remove_gate(template, ADMISSION_GATE);
    remove_gate(template, TOPOLOGY_GATE);
}

/* A job that Kueue started has no `undo` to say so. */
static bool has_added_annotation(const cJSON *template, const cJSON *pod_set)
{
    return pod_set && !json_at(pod_set, "topologyRequest.unconstrained") &&
           template_has_gate(template, TOPOLOGY_GATE);
}

void template_restore(cJSON *template, const cJSON *pod_set, const cJSON *undo)
{
    const cJSON *original = json_get(pod_set, "template");
    cJSON *metadata = json_get(template, "metadata");

    if (has_added_annotation(template, pod_set))
        drop_entry(metadata, "annotations", UNCONSTRAINED_ANNOTATION);
    drop_entry(metadata, "annotations", WORKLOAD_ANNOTATION);
    drop_entry(metadata, "annotations", FIRST_SLICE_ANNOTATION);
    drop_entry(metadata, "labels", POD_SET_LABEL);
    drop_entry(metadata, "labels", LOCAL_QUEUE_LABEL);
    drop_entry(metadata, "labels", CLUSTER_QUEUE_LABEL);
    drop_added(metadata, undo, "labels");
    drop_added(metadata, undo, "annotations");
    template_ungate(template);
    if (json_get(undo, "spec"))
        copy_placement(template, undo);
    else if (original)
        copy_placement(template, original);
}
