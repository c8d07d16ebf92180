/* Writes what the check controllers say into a Workload's status. */
#include "workload.h"

static bool edit_clusters(struct edit *edit, const struct desired_status *desired)
{
    cJSON *fields = edit->status.fields;

    if (desired->cluster == edit->spec->annex->cluster_name &&
        VEC_EQUAL(&desired->nominated, &edit->spec->annex->nominated))
        return false;
    json_set(fields, "clusterName",
             desired->cluster ? cJSON_CreateString(desired->cluster) : cJSON_CreateNull());
    json_set(fields, "nominatedClusterNames",
             desired->nominated.count
                 ? cJSON_CreateStringArray(desired->nominated.items, (int)desired->nominated.count)
                 : cJSON_CreateNull());
    return true;
}

static bool edit_check(struct edit *edit, struct check_state *check,
                       const struct desired_status *desired, const char *event_reason)
{
    if (!desired->message ||
        (check->state == desired->state && string_equal(check->message, desired->message)))
        return false;
    if (check->state != desired->state || desired->is_warning)
        status_event(&edit->status, desired->is_warning, event_reason, desired->message);
    if (check->state != desired->state)
        check->since = edit->now;
    check->state = desired->state;
    check->requeue_after = desired->requeue_after;
    check->message = desired->message;
    edit->checks_changed = true;
    return true;
}

bool edit_follow_check_controllers(struct edit *edit)
{
    bool changed = false;

    if (edit->record->assumed)
        return false;
    VEC_FOR_EACH (controller, &edit->status.engine->check_controllers) {
        const struct desired_status *desired =
            (*controller)->workload_status(*controller, edit->spec);

        if (!desired)
            continue;
        if (desired->outcome) {
            status_set(&edit->status, "Finished",
                       condition_make(TRUTH_TRUE, desired->outcome,
                                      "The job has ended on worker %s", desired->cluster));
            return true;
        }
        changed |= edit_clusters(edit, desired);
        VEC_FOR_EACH (check, &edit->checks)
            if (check->name == desired->check)
                changed |= edit_check(edit, check, desired, (*controller)->event_reason);
    }
    return changed;
}
