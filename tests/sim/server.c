#include "server.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "../support/merge_patch.h"

static const char *text_at(const cJSON *object, const char *path)
{
    return cJSON_GetStringValue(json_at(object, path));
}

const char *name_of(const cJSON *object)
{
    return text_at(object, "metadata.name");
}

const char *uid_of(const cJSON *object)
{
    return text_at(object, "metadata.uid");
}

const char *owner_of(const cJSON *object)
{
    return json_get_string(cJSON_GetArrayItem(json_at(object, "metadata.ownerReferences"), 0),
                           "uid");
}

bool is_deleted(const cJSON *object)
{
    return json_at(object, "metadata.deletionTimestamp") != NULL;
}

bool holds(const cJSON *object, const char *condition)
{
    return json_condition_holds(json_get(object, "status"), condition);
}

struct collection *server_collection(struct server *server, const char *plural)
{
    VEC_FOR_EACH (collection, &server->collections)
        if (strcmp((*collection)->plural, plural) == 0)
            return *collection;

    struct collection *collection = xmalloc(sizeof *collection);
    *collection = (struct collection){server, xstrdup(plural), .objects = cJSON_CreateObject()};
    list_init(&collection->watches);
    VEC_PUSH(&server->collections, collection);
    return collection;
}

const cJSON *server_get(struct server *server, const char *plural, const char *name)
{
    return json_get(server_collection(server, plural)->objects, or_empty(name));
}

void server_destroy(struct server *server)
{
    VEC_FOR_EACH (collection, &server->collections) {
        cJSON_Delete((*collection)->objects);
        free((*collection)->plural);
        free(*collection);
    }
    VEC_FOR_EACH (change, &server->history)
        free(change->event);
    vec_free(&server->collections);
    vec_free(&server->history);
}

static void stamp(const struct server *server, cJSON *object, const char *path)
{
    json_set_at(object, path, cJSON_CreateString(time_format(env_wall(&server->world->env)).text));
}

/* Takes over `object`, and returns its text. */
static char *commit(struct collection *collection, cJSON *object)
{
    struct server *server = collection->server;
    int64_t version = server->history.count + 1;
    bool is_gone =
        is_deleted(object) && !cJSON_GetArraySize(json_at(object, "metadata.finalizers"));
    cJSON *old = json_get(collection->objects, name_of(object));
    const char *type = old ? "MODIFIED" : "ADDED";
    char number[24];

    snprintf(number, sizeof number, "%" PRId64, version);
    json_set_at(object, "metadata.resourceVersion", cJSON_CreateString(number));

    char *text = json_print(object);
    char *event = xasprintf("{\"type\":\"%s\",\"object\":%s}\n", is_gone ? "DELETED" : type, text);
    VEC_PUSH(&server->history, (struct change){collection, version, event});
    if (is_gone) {
        cJSON_Delete(cJSON_DetachItemViaPointer(collection->objects, old));
        cJSON_Delete(object);
    } else if (old) {
        cJSON_ReplaceItemInObjectCaseSensitive(collection->objects, name_of(object), object);
    } else {
        cJSON_AddItemToObject(collection->objects, name_of(object), object);
    }
    server->changed(server->context, collection);
    return text;
}

static cJSON *created(const struct server *server, const cJSON *body)
{
    cJSON *object = cJSON_Duplicate(body, true);
    char *uid = xasprintf("%s-%u", server->name, (unsigned)server->history.count);

    json_set_at(object, "metadata.uid", cJSON_CreateString(uid));
    json_set_at(object, "metadata.generation", cJSON_CreateNumber(1));
    stamp(server, object, "metadata.creationTimestamp");
    free(uid);
    return object;
}

static cJSON *changed(const struct server *server, const char *method, bool is_status,
                      const cJSON *old, const cJSON *body)
{
    cJSON *object = cJSON_Duplicate(strcmp(method, "PUT") == 0 ? body : old, true);

    if (strcmp(method, "DELETE") == 0 && !is_deleted(old))
        stamp(server, object, "metadata.deletionTimestamp");
    if (strcmp(method, "PATCH") != 0)
        return object;
    if (is_status) {
        merge_patch(json_ensure_object(object, "status"), json_get(body, "status"));
        return object;
    }
    assert(!json_get(body, "status"));
    merge_patch(object, body);
    if (json_digest(json_ensure_object(object, "spec")) !=
        (json_get(old, "spec") ? json_digest(json_get(old, "spec")) : 0))
        json_set_at(object, "metadata.generation",
                    cJSON_CreateNumber(
                        (double)json_get_int(json_get(old, "metadata"), "generation", 0) + 1));
    return object;
}

static bool meets_preconditions(const cJSON *object, const cJSON *body)
{
    const cJSON *wanted =
        json_get(body, json_get(body, "preconditions") ? "preconditions" : "metadata");
    const char *uid = json_get_string(wanted, "uid"),
               *version = json_get_string(wanted, "resourceVersion");

    return (!uid || string_equal(uid, uid_of(object))) &&
           (!version || string_equal(version, text_at(object, "metadata.resourceVersion")));
}

/* Turns a JSON Patch, whose operations set members, into a merge patch. Takes over `patch`. */
static cJSON *as_merge_patch(const cJSON *old, cJSON *patch)
{
    cJSON *operation, *object = cJSON_Duplicate(old, true);

    cJSON_ArrayForEach (operation, patch) {
        char *path = xstrdup(json_get_string(operation, "path")), *rest = path + 1;
        cJSON *parent = object;

        while (strchr(rest, '/')) {
            const char *step = strsep(&rest, "/");

            parent = cJSON_IsArray(parent) ? cJSON_GetArrayItem(parent, (int)strtol(step, NULL, 10))
                                           : json_get(parent, step);
        }
        json_set(parent, rest, cJSON_Duplicate(json_get(operation, "value"), true));
        free(path);
    }
    cJSON_Delete(patch);
    patch = json_merge_diff(old, object);
    cJSON_Delete(object);
    return patch;
}

static int write_parsed(struct server *server, const char *method, struct target target,
                        const cJSON *body, char **answer)
{
    struct collection *collection = server_collection(server, target.plural);
    bool is_creation = strcmp(method, "POST") == 0;
    const cJSON *old = server_get(server, target.plural, is_creation ? name_of(body) : target.name);

    if (!old && !is_creation)
        return 404; /* Also for a whole collection, in which nothing is old enough to expire. */
    if (old && (is_creation || !meets_preconditions(old, body)))
        return 409;

    cJSON *object =
        old ? changed(server, method, target.is_status, old, body) : created(server, body);
    if (old && json_digest(old) == json_digest(object))
        *answer = json_finish(object);
    else
        *answer = commit(collection, object);
    return 200;
}

int server_write(struct server *server, const char *method, struct target target, const char *body,
                 char **answer)
{
    cJSON *parsed = json_parse(span_of(body));
    char *text = NULL;

    assert(parsed);
    if (cJSON_IsArray(parsed) && server_get(server, target.plural, target.name))
        parsed = as_merge_patch(server_get(server, target.plural, target.name), parsed);

    int status = write_parsed(server, method, target, parsed, &text);
    cJSON_Delete(parsed);
    if (answer)
        *answer = text;
    else
        free(text);
    return status;
}

void server_do(struct server *server, const char *method, struct target target, const char *format,
               ...)
{
    char body[4096];
    va_list arguments;

    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it is started just above. */
    int size = vsnprintf(body, sizeof body, format, arguments);
    va_end(arguments);
    assert(size < (int)sizeof body);
    for (char *quote = body; (quote = strchr(quote, '\''));)
        *quote = '"';
    world_note(server->world, "%s: %s %s/%s %s", server->name, method, target.plural,
               or_empty(target.name), body);
    server_write(server, method, target, body, NULL);
}
