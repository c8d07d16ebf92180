#include "internal.h"

bool patch_plan(struct write *write, enum kind_id kind, const struct object *object,
                const char *subresource, cJSON *patch)
{
    json_add_string(json_ensure_object(patch, "metadata"), "resourceVersion", object->version);
    write->path = kind_path(kind_of(kind), object->key, subresource);
    write->body = json_finish(patch);
    write->kind = kind;
    return true;
}

bool patch_plan_operations(struct write *write, enum kind_id kind, const struct object *object,
                           cJSON *patch)
{
    json_patch_add(patch, "/metadata/resourceVersion",
                   cJSON_CreateString(or_empty(object->version)));
    write->content_type = "application/json-patch+json";
    write->path = kind_path(kind_of(kind), object->key, NULL);
    write->body = json_finish(patch);
    write->kind = kind;
    return true;
}

bool patch_plan_create(struct write *write, enum kind_id kind, atom namespace, cJSON *manifest)
{
    write->method = "POST";
    write->content_type = NULL;
    write->path = kind_path(kind_of(kind), (struct key){namespace, NULL}, NULL);
    write->body = json_finish(manifest);
    write->kind = kind;
    return true;
}

bool patch_plan_delete(struct write *write, enum kind_id kind, const struct object *object,
                       bool if_unchanged)
{
    cJSON *options = cJSON_CreateObject();
    cJSON *preconditions = cJSON_AddObjectToObject(options, "preconditions");

    json_add_string(preconditions, "uid", object->uid);
    if (if_unchanged)
        json_add_string(preconditions, "resourceVersion", object->version);
    if (kind_adapter(kind))
        json_add_string(options, "propagationPolicy", "Background");
    write->method = "DELETE";
    write->content_type = NULL;
    write->path = kind_path(kind_of(kind), object->key, NULL);
    write->body = json_finish(options);
    write->kind = kind;
    return true;
}

bool patch_plan_guard(const struct engine *engine, struct write *write, enum kind_id kind,
                      const struct object *object,
                      bool (*in_use)(const struct store *store, atom name))
{
    bool guarded = atoms_contain(&object->finalizers, IN_USE_FINALIZER);

    if (engine->config->mode != MODE_ENFORCE || guarded == !object->deleted)
        return false;
    if (object->deleted && in_use(engine->store, object->key.name))
        return false;

    cJSON *patch = cJSON_CreateObject();
    object_patch_finalizer(patch, object, IN_USE_FINALIZER, !guarded);
    write->urgency = URGENCY_DECISION;
    return patch_plan(write, kind, object, NULL, patch);
}
