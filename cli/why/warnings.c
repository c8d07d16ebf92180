#include "warnings.h"

#include "../cluster/events.h"
#include "cohortd/json_walk.h"

#define MAX_REASONS 10

static void note_event(void *list, struct span json)
{
    cJSON *event = json_parse(json), *entry = json_find_named(list, text_at(event, "reason"));
    struct time_text time = time_format(event_time(event));

    if (!entry && cJSON_GetArraySize(list) < MAX_REASONS)
        entry = json_append_object(list, text_at(event, "reason"));
    if (entry && strcmp(time.text, text_at(entry, "time")) >= 0) {
        json_set(entry, "time", cJSON_CreateString(time.text));
        json_set(entry, "message", cJSON_CreateString(text_at(event, "message")));
    }
    cJSON_Delete(event);
}

cJSON *warnings_read(struct cluster *cluster, const char *uid)
{
    cJSON *list = cJSON_CreateArray();

    if (uid) {
        char *fields = xasprintf("type=Warning,involvedObject.uid=%s", uid);

        free(cluster_list(cluster,
                          &(struct listing){&event_kind, cluster->namespace, .fields = fields,
                                            note_event, list, .optional = true}));
        free(fields);
    }
    return list;
}
