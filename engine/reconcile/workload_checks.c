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

/* As a string that lasts as long as the edit. Takes over `text`. */
static atom keep(struct edit *edit, char *text)
{
    VEC_PUSH(&edit->kept, atom_intern(text));
    free(text);
    return edit->kept.items[edit->kept.count - 1];
}

/* Takes over the answer. */
static bool edit_check(struct edit *edit, struct check_state *check, struct check_answer answer,
                       const char *event_reason)
{
    atom message =
        answer.message ? keep(edit, utf8_clip(answer.message, STATUS_MESSAGE_MAX_BYTES)) : NULL;
    atom updates = answer.pod_set_updates ? keep(edit, json_finish(answer.pod_set_updates)) : NULL;

    free(answer.message);
    if (!message || (check->state == answer.state && string_equal(check->message, message)))
        return false;
    if (check->state != answer.state || answer.is_warning)
        status_event(&edit->status, answer.is_warning, event_reason, message);
    if (check->state != answer.state)
        check->since = edit->now;
    check->state = answer.state;
    check->requeue_after = answer.requeue_after;
    check->message = message;
    check->pod_set_updates = updates ? updates : check->pod_set_updates;
    edit->checks_changed = true;
    return true;
}

static bool edit_answers(struct edit *edit, const struct check_controller *controller)
{
    bool changed = false;

    VEC_FOR_EACH (check, &edit->checks)
        changed |= edit_check(edit, check, controller->answer_check(controller, edit->spec, check),
                              controller->event_reason);
    return changed;
}

bool edit_follow_check_controllers(struct edit *edit)
{
    bool changed = false;

    if (edit->record->assumed)
        return false;
    VEC_FOR_EACH (controller, &edit->status.engine->check_controllers) {
        const struct desired_status *desired =
            (*controller)->workload_status ? (*controller)->workload_status(*controller, edit->spec)
                                           : NULL;

        if ((*controller)->answer_check && !edit->record->eviction)
            changed |= edit_answers(edit, *controller);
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
                changed |=
                    edit_check(edit, check,
                               (struct check_answer){desired->state, xstrdup(desired->message),
                                                     desired->is_warning,
                                                     .requeue_after = desired->requeue_after},
                               (*controller)->event_reason);
    }
    return changed;
}
