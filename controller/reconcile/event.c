#include <inttypes.h>

#include "cohortd/clock.h"
#include "cohortd/timer.h"
#include "status.h"

#define NOTE_MAX_BYTES 1024
#define NAME_PREFIX_MAX_BYTES 200

/* Unique, so that a retry after a lost answer cannot post the Event twice. */
static char *event_name(const char *subject)
{
    size_t size =
        MIN(strspn(subject, "abcdefghijklmnopqrstuvwxyz0123456789-."), NAME_PREFIX_MAX_BYTES);

    while (size && strchr("-.", subject[size - 1]))
        size--;
    return xasprintf("%.*s%s%016" PRIx64, (int)size, subject, size ? "." : "", random_number());
}

char *event_make_for(const struct reconciler *reconciler, const struct kind *kind,
                     const struct object *object, bool warning, const char *reason,
                     const char *note)
{
    cJSON *event = cJSON_CreateObject();
    char *name = event_name(object->key.name), *clipped = utf8_clip(or_empty(note), NOTE_MAX_BYTES);

    cJSON *metadata = cJSON_AddObjectToObject(event, "metadata");
    json_add_string(metadata, "name", name);
    json_add_string(metadata, "namespace",
                    object->key.namespace ? object->key.namespace : "default");

    cJSON *regarding = cJSON_AddObjectToObject(event, "regarding");
    json_add_string(regarding, "apiVersion", kind->api_version);
    json_add_string(regarding, "kind", kind->name);
    json_add_string(regarding, "namespace", object->key.namespace);
    json_add_string(regarding, "name", object->key.name);
    json_add_string(regarding, "uid", object->uid);

    json_add_string(event, "eventTime", time_format_micro(clock_now()).text);
    json_add_string(event, "type", warning ? "Warning" : "Normal");
    json_add_string(event, "action", "Reconcile");
    json_add_string(event, "reason", reason);
    json_add_string(event, "note", clipped);
    json_add_string(event, "reportingController", "cohortd");
    json_add_string(event, "reportingInstance", reconciler->options.identity);
    free(name);
    free(clipped);
    return json_finish(event);
}

char *event_make(const struct reconciler *reconciler, enum kind_id kind,
                 const struct object *object, bool warning, const char *reason, const char *note)
{
    return event_make_for(reconciler, kind_of(kind), object, warning, reason, note);
}
