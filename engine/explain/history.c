#include "history.h"

static const struct api_condition *true_condition(const struct api_workload *spec, const char *type)
{
    const struct api_condition *condition = conditions_find(&spec->object.conditions, type);
    return condition && condition->status == TRUTH_TRUE ? condition : NULL;
}

/* cohortd and Kueue both give only its UID, so that no name leaves its namespace. */
static const struct workload_record *
find_preemptor(const struct store *store, const struct workload_record *victim, const char *message)
{
    TABLE_FOR_EACH (other, store, KIND_WORKLOAD, struct workload_record)
        if (other != victim && other->record.exists && other->record.object->uid &&
            strstr(message, other->record.object->uid))
            return other;
    return NULL;
}

static void add_eviction(cJSON *item, const struct inquiry *inquiry,
                         const struct workload_record *workload)
{
    const struct api_workload *spec = workload_spec(workload);
    const struct api_condition *evicted = true_condition(spec, "DeactivationTarget");

    evicted = evicted ? evicted : true_condition(spec, "Evicted");
    if (!evicted)
        return;

    cJSON *eviction = cJSON_AddObjectToObject(item, "eviction");
    json_add_string(eviction, "reason", evicted->reason);
    json_add_string(eviction, "message", evicted->message);
    json_add_time(eviction, "time", evicted->since);
    if (!string_equal(evicted->reason, "Preempted"))
        return;

    const struct api_condition *preempted = true_condition(spec, "Preempted");
    const struct workload_record *preemptor =
        find_preemptor(inquiry->store, workload, or_empty(evicted->message));
    if (preempted)
        json_add_string(eviction, "cause", preempted->reason);
    if (preemptor && may_name(inquiry, preemptor->record.key.namespace))
        json_set(eviction, "preemptor", workload_item(preemptor));
    else
        cJSON_AddNullToObject(eviction, "preemptor");
}

void history_add(cJSON *item, const struct inquiry *inquiry, const struct workload_record *workload)
{
    cJSON *failed = cJSON_AddArrayToObject(item, "failedChecks");

    VEC_FOR_EACH (check, &workload_spec(workload)->annex->checks) {
        if (check->state == CHECK_RETRY || check->state == CHECK_REJECTED) {
            cJSON *entry = json_append_object(failed, or_empty(check->name));

            json_add_string(entry, "state", check->state == CHECK_RETRY ? "Retry" : "Rejected");
            json_add_string(entry, "message", check->message);
        }
    }
    add_eviction(item, inquiry, workload);
}
