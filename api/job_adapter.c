/* Reads a job's status through its adapter. */
#include "cohortd/job_adapter.h"

bool status_test_holds(const struct status_test *test, const cJSON *status)
{
    const char *text = test->path ? cJSON_GetStringValue(json_at(status, test->path)) : NULL;

    for (const char *const *value = test->values; value && *value; value++)
        if (test->path ? string_equal(text, *value) : json_condition_holds(status, *value))
            return true;
    return false;
}

enum ending adapter_ending(const struct job_adapter *adapter, const cJSON *status)
{
    if (adapter->ending)
        return adapter->ending(status);
    if (status_test_holds(&adapter->succeeded, status))
        return ENDED_WELL;
    return status_test_holds(&adapter->failed, status) ? ENDED_BADLY : NOT_ENDED;
}

/* Returns whether any count that `path` leads to is above 0. With `reset`, none is afterwards. */
static bool visit_counts(cJSON *object, const char *path, bool reset)
{
    struct span first = {path, strcspn(path, ".")};
    bool found = false;

    if (!path[first.size]) {
        found = json_get_int(object, path, 0) > 0;
        for (const char *const *name = STRINGS(path, "ready", "terminating"); reset && *name;
             name++)
            if (json_get_int(object, *name, 0))
                json_set(object, *name, cJSON_CreateNumber(0));
        return found;
    }
    for (cJSON *item = object ? object->child : NULL; item; item = item->next)
        if (span_is(first, "*") || span_is(first, or_empty(item->string)))
            found |= visit_counts(item, path + first.size + 1, reset);
    return found;
}

bool adapter_is_active(const struct job_adapter *adapter, const cJSON *status)
{
    return status_test_holds(&adapter->active, status) ||
           (adapter->active_counts && visit_counts((cJSON *)status, adapter->active_counts, false));
}

static void make_false(const struct status_test *test, cJSON *status)
{
    if (!status_test_holds(test, status))
        return;
    if (test->path) {
        json_remove_at(status, test->path);
        return;
    }
    for (const char *const *type = test->values; *type; type++)
        if (json_condition_holds(status, *type))
            json_set(json_find_condition(status, *type), "status", cJSON_CreateString("False"));
}

void adapter_put_at_rest(const struct job_adapter *adapter, cJSON *status)
{
    if (adapter->active_counts)
        visit_counts(status, adapter->active_counts, true);
    make_false(&adapter->active, status);
    make_false(&adapter->ready, status);
}

static void take_later(int64_t *latest, const cJSON *object, const char *name)
{
    int64_t time;

    if (time_parse(or_empty(json_get_string(object, name)), &time))
        *latest = MAX(*latest, time);
}

int64_t status_ended_at(const cJSON *status)
{
    static const char *const names[] = {"completionTime", "endTime", "terminationTime"};
    const cJSON *condition, *conditions = json_get(status, "conditions");
    int64_t latest = 0;

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        take_later(&latest, status, names[i]);
    if (!latest)
        cJSON_ArrayForEach (condition, conditions)
            take_later(&latest, condition, "lastTransitionTime");
    return latest;
}
