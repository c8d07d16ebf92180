#include "provisioning_order.h"

#include <inttypes.h>

#include "cohortd/clock.h"
#include "cohortd/jobs.h"

static const char *const container_lists[] = {"initContainers", "containers"};

/* Declares `container`, for each of both kinds in a pod spec. */
#define CONTAINERS_FOR_EACH(container, spec)                                                  \
    for (size_t list = 0; list < ARRAY_SIZE(container_lists); list++)                         \
        for (cJSON *container = cJSON_GetArrayItem(json_get(spec, container_lists[list]), 0); \
             container; container = container->next)

const struct api_provisioning_config *
check_provisioning_config(const struct store *store, const struct api_admission_check *check,
                          char **problem)
{
    const char *kind = kind_of(KIND_PROVISIONING_CONFIG)->name, *name = check->parameters_name;
    const struct api_provisioning_config *config =
        store_object(store, KIND_PROVISIONING_CONFIG, cluster_key(name));
    char *error = NULL;

    if (!name || !string_equal(check->parameters_group, KUEUE_GROUP) ||
        !string_equal(check->parameters_kind, kind))
        error = xasprintf("spec.parameters must name a %s of the group " KUEUE_GROUP, kind);
    else if (!config)
        error = xasprintf("%s %s does not exist", kind, name);
    else if (config->object.error)
        error = xasprintf("%s %s is invalid: %s", kind, name, config->object.error);
    config = error ? NULL : config;
    if (problem)
        *problem = error;
    else
        free(error);
    return config;
}

/* ---- Pod sets ---- */

static bool is_managed(const struct api_provisioning_config *config, const cJSON *spec)
{
    VEC_FOR_EACH (resource, &config->managed_resources)
        CONTAINERS_FOR_EACH (container, spec)
            if (json_get(json_at(container, "resources.requests"), *resource) ||
                json_get(json_at(container, "resources.limits"), *resource))
                return true;
    return !config->managed_resources.count;
}

/* So that 1 and "1000m" compare equal. */
static void normalize_quantities(cJSON *resources)
{
    cJSON *amounts;

    cJSON_ArrayForEach (amounts, resources) {
        for (cJSON *item = cJSON_IsObject(amounts) ? amounts->child : NULL, *next; item;
             item = next) {
            int64_t amount = quantity_to_amount(item->string, json_get_quantity(item));

            next = item->next;
            cJSON_ReplaceItemInObjectCaseSensitive(
                amounts, item->string,
                cJSON_CreateString(amount_format(item->string, amount).text));
        }
    }
}

static void use_limits_as_missing_requests(cJSON *resources)
{
    const cJSON *limit, *limits = json_get(resources, "limits");

    cJSON_ArrayForEach (limit, limits)
        if (limit->string && !json_get(json_get(resources, "requests"), limit->string))
            json_copy_member(json_ensure_object(resources, "requests"), limits, limit->string);
}

/* Takes over `template`. */
static cJSON *scheduling_requirements(cJSON *template)
{
    static const char *const fields[] = {"resources", "nodeSelector", "tolerations", "affinity",
                                         "resourceClaims"};
    cJSON *spec = json_get(template, "spec"), *kept = cJSON_CreateObject();

    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        json_copy_member(kept, spec, fields[i]);
    CONTAINERS_FOR_EACH (container, spec) {
        use_limits_as_missing_requests(json_get(container, "resources"));
        json_copy_member(json_append_object(json_ensure_array(kept, container_lists[list]), NULL),
                         json_get(container, "resources"), "requests");
    }
    cJSON_Delete(template);
    return kept;
}

static uint64_t merge_digest(enum merge_policy policy, const cJSON *template)
{
    cJSON *copy = cJSON_Duplicate(template, true);

    CONTAINERS_FOR_EACH (container, json_get(copy, "spec"))
        normalize_quantities(json_get(container, "resources"));
    if (policy == MERGE_SAME_REQUIREMENTS)
        copy = scheduling_requirements(copy);

    uint64_t digest = json_digest(copy);
    cJSON_Delete(copy);
    return digest;
}

/* Pod sets in different flavors need different nodes, however alike they are. */
static struct order_line *line_for(struct order *order, const cJSON *template,
                                   const struct pod_set_assignment *assigned)
{
    enum merge_policy policy = order->config->merge;

    VEC_FOR_EACH (line, &order->lines)
        if (policy != MERGE_NOTHING && labels_equal(&line->assigned->flavors, &assigned->flavors) &&
            merge_digest(policy, line->template) == merge_digest(policy, template))
            return line;

    struct order_line *line = VEC_ADD(&order->lines);
    line->template = template;
    line->assigned = assigned;
    line->template_name = provisioning_template_name(order->name, assigned->name);
    return line;
}

/* The pods of the slice that it is to replace have their nodes. */
static int64_t pods_held(const struct store *store, const struct order *order, atom name)
{
    const struct workload_record *record =
        store_find(store, KIND_WORKLOAD, order->workload->object.key);
    const struct pod_set *pod_set =
        record && record->core.shape ? pod_sets_find(&record->core.shape->pod_sets, name) : NULL;

    return pod_set ? pod_set->held : 0;
}

static void add_lines(struct order *order, const struct store *store)
{
    const cJSON *pod_set;

    order->pod_sets = json_parse(span_of(or_empty(order->workload->annex->whole_pod_sets)));
    cJSON_ArrayForEach (pod_set, order->pod_sets) {
        const char *name = json_get_string(pod_set, "name");
        const cJSON *template = json_get(pod_set, "template");
        const struct pod_set_assignment *assigned =
            admission_find(&order->workload->annex->admission, name ? name : "main");
        int64_t count = json_get_int(pod_set, "count", 1);

        if (assigned && assigned->has_count)
            count = MIN(count, assigned->count) - pods_held(store, order, assigned->name);
        if (!assigned || count <= 0 || !cJSON_IsObject(template) ||
            !is_managed(order->config, json_get(template, "spec")))
            continue;

        struct order_line *line = line_for(order, template, assigned);
        VEC_PUSH(&line->pod_sets, assigned->name);
        line->count = MIN(line->count + MIN(count, INT32_MAX), INT32_MAX);
    }
}

/* ---- The order ---- */

/* Its time alone would not do, since that is in whole seconds. */
static char *name_reservation(const struct api_workload *workload)
{
    const struct api_condition *reserved =
        conditions_find(&workload->object.conditions, "QuotaReserved");
    cJSON *entry, *evictions = json_parse(span_of(or_empty(workload->annex->evictions)));
    int64_t count = 0;

    cJSON_ArrayForEach (entry, evictions)
        count += MAX(0, MIN(json_get_int(entry, "count", 0), INT32_MAX));
    cJSON_Delete(evictions);
    return xasprintf("%s/%" PRId64, time_format(reserved ? reserved->since : 0).text, count);
}

bool order_owns(const struct order *order, const struct api_provision *provision)
{
    const struct owner *owner = provision_workload(provision);

    return owner && owner->uid == order->workload->object.uid &&
           (!provision->reservation || strcmp(provision->reservation, order->reservation) == 0);
}

/* The Workload's annotations go before the config's. */
static cJSON *parameters_of(const struct order *order)
{
    cJSON *parameters = cJSON_CreateObject();

    VEC_FOR_EACH (parameter, &order->config->parameters)
        json_add_string(parameters, parameter->key, parameter->value);
    VEC_FOR_EACH (annotation, &order->workload->annex->provisioning_parameters)
        json_set(parameters, annotation->key + strlen(PROVISIONING_PARAMETER_PREFIX),
                 cJSON_CreateString(annotation->value));
    return parameters;
}

static bool follows_config(const struct order *order,
                           const struct api_provisioning_request *request)
{
    cJSON *parameter, *parameters = parameters_of(order);
    bool follows = request->class == order->config->class && order->lines.count;

    cJSON_ArrayForEach (parameter, parameters)
        follows &= string_equal(labels_get(&request->parameters, parameter->string),
                                parameter->valuestring);
    cJSON_Delete(parameters);
    return follows;
}

/* Once it has been answered, no edit of the config takes its nodes away. */
static bool counts(const struct order *order, const struct api_provisioning_request *request)
{
    if (!order_owns(order, &request->provision))
        return false;
    return order->check->state != CHECK_PENDING || !order->config ||
           (!request->provision.object.deleted && follows_config(order, request));
}

bool order_open(struct order *order, const struct store *store, const struct api_workload *workload,
                const struct check_state *check)
{
    const struct api_admission_check *object =
        store_object(store, KIND_ADMISSION_CHECK, cluster_key(check->name));

    if (!object || !string_equal(object->controller, PROVISIONING_CONTROLLER) ||
        !workload_has_reservation(workload) || workload_is_finished(workload) ||
        conditions_hold(&workload->object.conditions, "Evicted"))
        return false;

    *order = (struct order){
        .store = store,
        .workload = workload,
        .check = check,
        .config = check_provisioning_config(store, object, NULL),
        .attempt = MAX(0, MIN(check->retry_count, INT32_MAX)) + 1,
        .reservation = name_reservation(workload),
    };
    order->name = provisioning_request_name(workload->object.key.name, check->name, order->attempt);
    if (order->config && check->state == CHECK_PENDING)
        add_lines(order, store);

    const struct api_provisioning_request *request =
        store_object(store, KIND_PROVISIONING_REQUEST,
                     (struct key){workload->object.key.namespace, atom_find(order->name)});
    order->request = request && counts(order, request) ? request : NULL;
    return true;
}

void order_close(struct order *order)
{
    VEC_FOR_EACH (line, &order->lines) {
        vec_free(&line->pod_sets);
        free(line->template_name);
    }
    vec_free(&order->lines);
    cJSON_Delete(order->pod_sets);
    free(order->name);
    free(order->reservation);
}

/* ---- Manifests ---- */

/* Unlike Kueue's, the reference does not block the owner's deletion, which takes more rights. */
static void set_controller(cJSON *manifest, enum kind_id kind, const struct object *owner)
{
    owner_append(
        cJSON_AddArrayToObject(json_ensure_object(manifest, "metadata"), "ownerReferences"),
        &(struct owner){kind_of(kind)->api_version, kind_of(kind)->name, owner->key.name,
                        owner->uid, true});
}

static cJSON *begin_manifest(const struct order *order, enum kind_id kind, const char *name)
{
    cJSON *manifest = cJSON_CreateObject();

    json_add_string(manifest, "apiVersion", kind_of(kind)->api_version);
    json_add_string(manifest, "kind", kind_of(kind)->name);
    set_controller(manifest, KIND_WORKLOAD, &order->workload->object);

    cJSON *metadata = json_get(manifest, "metadata");
    json_add_string(metadata, "name", name);
    json_add_string(json_ensure_object(metadata, "labels"), MANAGED_LABEL, "true");
    json_add_string(json_ensure_object(metadata, "annotations"), RESERVATION_ANNOTATION,
                    order->reservation);
    return manifest;
}

cJSON *order_template(const struct order *order, const struct order_line *line, char **problem)
{
    cJSON *template = cJSON_Duplicate(line->template, true);
    cJSON *spec = json_ensure_object(template, "spec");

    *problem = pod_spec_add_flavors(order->store, line->assigned, spec).message;
    if (*problem) {
        cJSON_Delete(template);
        return NULL;
    }

    /* The API server does this for a pod, but not for a template. */
    CONTAINERS_FOR_EACH (container, spec)
        use_limits_as_missing_requests(json_get(container, "resources"));
    use_limits_as_missing_requests(json_get(spec, "resources"));

    cJSON *manifest = begin_manifest(order, KIND_POD_TEMPLATE, line->template_name);
    json_set(manifest, "template", template);
    return manifest;
}

cJSON *order_request(const struct order *order)
{
    cJSON *manifest = begin_manifest(order, KIND_PROVISIONING_REQUEST, order->name);
    cJSON *spec = json_ensure_object(manifest, "spec");

    json_add_string(spec, "provisioningClassName", order->config->class);
    json_set(spec, "parameters", parameters_of(order));
    VEC_FOR_EACH (line, &order->lines) {
        cJSON *pod_set = json_append_object(json_ensure_array(spec, "podSets"), NULL);

        json_add_string(json_ensure_object(pod_set, "podTemplateRef"), "name", line->template_name);
        json_add_int(pod_set, "count", line->count);
    }
    return manifest;
}

cJSON *order_handover(const struct order *order)
{
    cJSON *patch = cJSON_CreateObject();

    set_controller(patch, KIND_PROVISIONING_REQUEST, &order->request->provision.object);
    return patch;
}

static void add_update(const struct order *order, cJSON *update)
{
    cJSON *annotations = json_ensure_object(update, "annotations");

    json_add_string(annotations, AUTOSCALING_NAME("consume-provisioning-request"), order->name);
    json_add_string(annotations, AUTOSCALING_NAME("provisioning-class-name"),
                    order->request->class);
    VEC_FOR_EACH (selector, &order->config->selectors) {
        atom value = labels_get(&order->request->details, selector->detail);

        if (value)
            json_set(json_ensure_object(update, "nodeSelector"), selector->key,
                     cJSON_CreateString(value));
    }
}

cJSON *order_updates(const struct order *order)
{
    cJSON *updates = cJSON_CreateArray();

    VEC_FOR_EACH (line, &order->lines)
        if (provisioning_request_names(order->request, line->template_name))
            VEC_FOR_EACH (pod_set, &line->pod_sets)
                add_update(order, json_append_object(updates, *pod_set));
    return updates;
}
