#include "events.h"

#include "cohortd/json_walk.h"

const struct kind event_kind = {"Event", "events", "v1", .namespaced = true};

/* Which of these are set depends on the API that the Event was written through. */
int64_t event_time(const cJSON *event)
{
    static const char *const paths[] = {"series.lastObservedTime", "lastTimestamp", "eventTime",
                                        "metadata.creationTimestamp"};
    int64_t time;

    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        if (time_parse(text_at(event, paths[i]), &time))
            return time;
    return 0;
}
