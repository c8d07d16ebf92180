#include "expected.h"

#include "../json_walk.h"
#include "cohortd/replay.h"

#define TIME_FOR_A_FORECAST (10 * SECOND)

static bool has_time(void *deadline)
{
    return clock_now() < *(int64_t *)deadline;
}

static void add_expectation(cJSON *item, const struct expectation *expectation, const char *excuse)
{
    static const char *const words[] = {
        [PROSPECT_OPEN] = "unknown", [PROSPECT_UNKNOWN] = "unknown", [PROSPECT_NEVER] = "never"};

    if (expectation->prospect == PROSPECT_STARTS)
        json_add_time(item, "expectedStart", expectation->start);
    else
        json_add_string(item, "expectedStart", words[expectation->prospect]);
    json_add_string(item, "startNote",
                    expectation->prospect == PROSPECT_OPEN ? excuse : expectation->note);
}

void add_expected_starts(const struct cluster *cluster, cJSON *const *items, size_t count)
{
    struct expectation *expectations = xcalloc(MAX(1, count), sizeof *expectations);
    int64_t deadline = clock_now() + TIME_FOR_A_FORECAST;
    const char *excuse = "you may read only part of the cluster";

    for (size_t i = 0; i < count; i++)
        expectations[i].key = (struct key){atom_intern(text_at(items[i], "namespace")),
                                           atom_intern(text_at(items[i], "name"))};
    if (!cluster_is_partial(cluster)) {
        forecast(cluster->store, expectations, count, has_time, &deadline);
        excuse = "it is further off than 10 s of forecasting could reach";
    }
    for (size_t i = 0; i < count; i++) {
        add_expectation(items[i], &expectations[i], excuse);
        key_unref(expectations[i].key);
        free(expectations[i].note);
    }
    free(expectations);
}
