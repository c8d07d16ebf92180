#include "cohortd/job.h"
#include "fields.h"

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

    if (kind->adapter)
        job_name_workload(kind, (struct api_job *)object);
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

const struct api_condition *conditions_find(const condition_vec *conditions, const char *type)
{
    VEC_FOR_EACH (condition, conditions)
        if (string_equal(condition->type, type))
            return condition;
    return NULL;
}

bool conditions_hold(const condition_vec *conditions, const char *type)
{
    const struct api_condition *condition = conditions_find(conditions, type);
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

cJSON *owner_append(cJSON *references, const struct owner *owner)
{
    cJSON *reference = json_append_object(references, owner->name);

    json_add_string(reference, "apiVersion", owner->api_version);
    json_add_string(reference, "kind", owner->kind);
    json_add_string(reference, "uid", owner->uid);
    if (owner->is_controller)
        cJSON_AddTrueToObject(reference, "controller");
    return reference;
}

enum kind_id owner_kind(const struct owner *owner)
{
    enum kind_id kind = kind_find(owner->api_version, owner->kind);

    if (kind == KIND_POD)
        return KIND_QUEUED_POD;
    return kind_is_job(kind) ? kind : KIND_NONE;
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
