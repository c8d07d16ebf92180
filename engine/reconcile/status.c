#include "internal.h"

#include "cohortd/clock.h"

#define FIGURES_SPACING SECOND
#define IGNORED_CONDITION "FieldsIgnored"

void status_begin(struct status *status, const struct engine *engine, enum kind_id kind,
                  const struct object *object, struct write *write)
{
    *status = (struct status){engine, kind, object, write, .fields = cJSON_CreateObject()};
    write->spacing = FIGURES_SPACING;
    VEC_FOR_EACH (condition, &object->conditions) {
        VEC_PUSH(&status->conditions, *condition);
        atom_ref(condition->type);
        atom_ref(condition->reason);
        atom_ref(condition->message);
    }
}

static void release_condition(struct api_condition *condition)
{
    atom_unref(condition->type);
    atom_unref(condition->reason);
    atom_unref(condition->message);
}

bool status_set(struct status *status, const char *type, struct condition value)
{
    struct api_condition *condition =
        (struct api_condition *)conditions_find(&status->conditions, type);
    char *message = utf8_clip(or_empty(value.message), STATUS_MESSAGE_MAX_BYTES);
    struct api_condition wanted = {
        .type = atom_intern(type),
        .reason = atom_intern(value.reason),
        .message = atom_intern(*message ? message : NULL),
        .status = value.status,
        .since = condition && condition->status == value.status ? condition->since
                                                                : status->engine->now.wall,
        .generation = status->object->generation,
    };

    if (!condition)
        condition = VEC_ADD(&status->conditions);
    bool flipped = condition->status != wanted.status || condition->reason != wanted.reason;
    status->condition_flipped |= flipped;
    status->conditions_changed |= flipped || condition->message != wanted.message ||
                                  condition->generation != wanted.generation;
    release_condition(condition);
    *condition = wanted;
    free(message);
    free(value.message);
    return flipped;
}

void status_event(struct status *status, bool warning, const char *reason, const char *note)
{
    VEC_PUSH(&status->write->events,
             event_make(status->engine, status->kind, status->object, warning, reason, note));
}

void status_announce(struct status *status, const char *type, struct condition condition)
{
    bool is_first = !conditions_find(&status->conditions, type),
         bad = condition.status != TRUTH_TRUE;

    if (status_set(status, type, condition) && (bad || !is_first))
        status_event(status, bad, condition.reason,
                     conditions_find(&status->conditions, type)->message);
}

void status_drop(struct status *status, const char *type)
{
    struct api_condition *condition =
        (struct api_condition *)conditions_find(&status->conditions, type);

    if (condition) {
        release_condition(condition);
        VEC_REMOVE(&status->conditions, (size_t)(condition - status->conditions.items));
        status->conditions_changed = status->condition_flipped = true;
    }
}

void status_backdate(struct status *status, const char *type, int64_t since)
{
    VEC_FOR_EACH (condition, &status->conditions)
        if (string_equal(condition->type, type))
            condition->since = MIN(condition->since, since);
}

void list_field(struct buf *ignored, bool is_set, const char *field)
{
    if (is_set) {
        buf_separate(ignored, ", ");
        buf_puts(ignored, field);
    }
}

void status_list_ignored(struct status *status, struct buf *ignored)
{
    if (!ignored->size)
        status_drop(status, IGNORED_CONDITION);
    else if (status_set(status, IGNORED_CONDITION,
                        condition_make(TRUTH_TRUE, "Unsupported", "cohortd does not act on %s",
                                       ignored->data)))
        status_event(status, true, "Unsupported",
                     conditions_find(&status->conditions, IGNORED_CONDITION)->message);
    buf_free(ignored);
}

static bool is_stored(const struct object *object, const cJSON *field)
{
    VEC_FOR_EACH (digest, &object->status)
        if (strcmp(digest->name, field->string) == 0)
            return !cJSON_IsNull(field) && digest->value == json_digest(field);
    return cJSON_IsNull(field);
}

static void add_conditions(cJSON *fields, const condition_vec *conditions)
{
    cJSON *list = cJSON_AddArrayToObject(fields, "conditions");

    VEC_FOR_EACH (condition, conditions) {
        cJSON *item = json_append_object(list, NULL);

        json_add_string(item, "type", condition->type);
        json_add_string(item, "status", choice_name(truth_choices, condition->status));
        json_add_string(item, "reason", or_empty(condition->reason));
        json_add_string(item, "message", or_empty(condition->message));
        json_add_time(item, "lastTransitionTime", condition->since);
        if (condition->generation)
            json_add_int(item, "observedGeneration", condition->generation);
    }
}

bool status_finish(struct status *status, enum urgency urgency)
{
    struct write *write = status->write;

    for (cJSON *field = status->fields->child, *next; field; field = next) {
        next = field->next;
        if (!status->fields_all_differ && is_stored(status->object, field))
            cJSON_Delete(cJSON_DetachItemViaPointer(status->fields, field));
    }
    if (status->conditions_changed)
        add_conditions(status->fields, &status->conditions);
    VEC_FOR_EACH (condition, &status->conditions)
        release_condition(condition);
    vec_free(&status->conditions);

    if (!status->fields->child) {
        cJSON_Delete(status->fields);
        return false;
    }

    cJSON *patch = cJSON_CreateObject();

    cJSON_AddItemToObject(patch, "status", status->fields);
    write->urgency = status->condition_flipped ? MIN(urgency, URGENCY_CONDITION) : urgency;
    return patch_plan(write, status->kind, status->object, "status", patch);
}
