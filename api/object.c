#include "fields.h"

const struct kind *kind_of(enum kind_id id)
{
    static const struct kind *const kinds[KIND_COUNT] = {
        [KIND_COHORT] = &cohort_kind,
        [KIND_CLUSTER_QUEUE] = &cluster_queue_kind,
        [KIND_LOCAL_QUEUE] = &local_queue_kind,
        [KIND_RESOURCE_FLAVOR] = &resource_flavor_kind,
        [KIND_MULTIKUEUE_CLUSTER] = &multikueue_cluster_kind,
        [KIND_MULTIKUEUE_CONFIG] = &multikueue_config_kind,
        [KIND_ADMISSION_CHECK] = &admission_check_kind,
        [KIND_WORKLOAD_PRIORITY_CLASS] = &workload_priority_class_kind,
        [KIND_PRIORITY_CLASS] = &priority_class_kind,
        [KIND_LIMIT_RANGE] = &limit_range_kind,
        [KIND_RUNTIME_CLASS] = &runtime_class_kind,
        [KIND_WORKLOAD] = &workload_kind,
        [KIND_NAMESPACE] = &namespace_kind,
        [KIND_NODE] = &node_kind,
        [KIND_POD] = &pod_kind,
        [KIND_SECRET] = &secret_kind,
        [KIND_JOB] = &job_kind,
        [KIND_JOB_SET] = &job_set_kind,
        [KIND_QUEUED_POD] = &queued_pod_kind,
        [KIND_STATEFUL_SET] = &stateful_set_kind,
        [KIND_DEPLOYMENT] = &deployment_kind,
    };
    return kinds[id];
}

char *kind_path(const struct kind *kind, struct key key, const char *subresource)
{
    struct buf path = {0};

    buf_printf(&path, "/%s/%s", strchr(kind->api_version, '/') ? "apis" : "api", kind->api_version);
    if (key.namespace) {
        buf_puts(&path, "/namespaces/");
        buf_put_url_escaped(&path, key.namespace);
    }
    buf_printf(&path, "/%s", kind->plural);
    if (key.name) {
        buf_puts(&path, "/");
        buf_put_url_escaped(&path, key.name);
    }
    if (subresource)
        buf_printf(&path, "/%s", subresource);
    return buf_take(&path);
}

struct object *object_decode(const struct kind *kind, struct span json)
{
    struct object *object = xcalloc(1, kind->size);
    char *malformed = schema_decode_text(kind->fields, json, object);

    object->error = kind->finish ? kind->finish(object) : NULL;
    if (malformed)
        string_replace(&object->error, malformed);
    if (!kind->namespaced)
        atom_assign(&object->key.namespace, NULL);
    return object;
}

void object_free(const struct kind *kind, struct object *object)
{
    if (object) {
        schema_free(kind->fields, object);
        if (kind->destroy)
            kind->destroy(object);
        free(object->error);
        free(object);
    }
}

const struct condition *conditions_find(const condition_vec *conditions, const char *type)
{
    VEC_FOR_EACH (condition, conditions)
        if (string_equal(condition->type, type))
            return condition;
    return NULL;
}

bool conditions_hold(const condition_vec *conditions, const char *type)
{
    const struct condition *condition = conditions_find(conditions, type);
    return condition && condition->status == TRUTH_TRUE;
}

void object_patch_finalizer(cJSON *patch, const struct object *object, const char *finalizer,
                            bool present)
{
    cJSON *list = cJSON_AddArrayToObject(json_ensure_object(patch, "metadata"), "finalizers");

    VEC_FOR_EACH (other, &object->finalizers)
        if (!string_equal(*other, finalizer))
            cJSON_AddItemToArray(list, cJSON_CreateString(*other));
    if (present)
        cJSON_AddItemToArray(list, cJSON_CreateString(finalizer));
}

const struct owner *owners_controller(const owner_vec *owners)
{
    VEC_FOR_EACH (owner, owners)
        if (owner->is_controller)
            return owner;
    return NULL;
}

enum kind_id owner_kind(const struct owner *owner)
{
    enum kind_id id = KIND_JOB;

    while (id < KIND_COUNT && !(string_equal(owner->kind, kind_of(id)->name) &&
                                string_equal(owner->api_version, kind_of(id)->api_version)))
        id++;
    return id;
}

char *key_format(struct key key)
{
    return xasprintf("%s%s%s", or_empty(key.namespace), key.namespace ? "/" : "",
                     or_empty(key.name));
}

int version_compare(const char *a, const char *b)
{
    int by_length = COMPARE(strlen(or_empty(a)), strlen(or_empty(b)));
    return by_length ? by_length : strcmp(or_empty(a), or_empty(b));
}
