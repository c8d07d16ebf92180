#include <inttypes.h>

#include "cohortd/clock.h"
#include "internal.h"

#define NOTE_MAX_BYTES 1024
#define NAME_PREFIX_MAX_BYTES 200

/* It is named by its content, so that a retry after a lost answer cannot post it twice. */
static char *event_name(const char *subject, uint64_t digest)
{
    size_t size =
        MIN(strspn(subject, "abcdefghijklmnopqrstuvwxyz0123456789-."), NAME_PREFIX_MAX_BYTES);

    while (size && strchr("-.", subject[size - 1]))
        size--;
    return xasprintf("%.*s%s%016" PRIx64, (int)size, subject, size ? "." : "", digest);
}

static char *event_make_for(const struct engine *engine, const struct kind *kind,
                            const struct object *object, bool warning, const char *reason,
                            const char *note)
{
    cJSON *event = cJSON_CreateObject();
    char *clipped = utf8_clip(or_empty(note), NOTE_MAX_BYTES);

    cJSON *metadata = cJSON_AddObjectToObject(event, "metadata");
    json_add_string(metadata, "namespace",
                    object->key.namespace ? object->key.namespace : "default");

    cJSON *regarding = cJSON_AddObjectToObject(event, "regarding");
    json_add_string(regarding, "apiVersion", kind->api_version);
    json_add_string(regarding, "kind", kind->name);
    json_add_string(regarding, "namespace", object->key.namespace);
    json_add_string(regarding, "name", object->key.name);
    json_add_string(regarding, "uid", object->uid);

    json_add_string(event, "eventTime", time_format_micro(engine->now.wall).text);
    json_add_string(event, "type", warning ? "Warning" : "Normal");
    json_add_string(event, "action", "Reconcile");
    json_add_string(event, "reason", reason);
    json_add_string(event, "note", clipped);
    json_add_string(event, "reportingController", "cohortd");
    json_add_string(event, "reportingInstance", engine->config->identity);

    char *name = event_name(object->key.name, json_digest(event));
    json_add_string(metadata, "name", name);
    free(name);
    free(clipped);

    /* A thousand may wait, so the printer's spare room is given back. */
    char *text = json_finish(event);
    return xrealloc(text, strlen(text) + 1);
}

char *event_make(const struct engine *engine, enum kind_id kind, const struct object *object,
                 bool warning, const char *reason, const char *note)
{
    return event_make_for(engine, kind_of(kind), object, warning, reason, note);
}

void engine_warn(struct engine *engine, const struct kind *kind, const struct object *object,
                 const char *reason, const char *note, struct moment now)
{
    note_input(engine, now);
    write_queue_post_event(engine->queue, event_make_for(engine, kind, object, true, reason, note));
}
