#include "cohortd/job_adapter.h"

const char *adapter_ending(const struct job_adapter *adapter, const cJSON *status)
{
    const cJSON *condition, *conditions = json_get(status, "conditions");

    cJSON_ArrayForEach (condition, conditions) {
        const char *type = json_get_string(condition, "type");

        if (!string_equal(json_get_string(condition, "status"), "True"))
            continue;
        if (string_equal(type, adapter->succeeded))
            return adapter->succeeded;
        if (string_equal(type, adapter->failed))
            return adapter->failed;
    }
    return NULL;
}
