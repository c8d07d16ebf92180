#include "fields.h"

const struct choice truth_choices[] = {
    {"Unknown", TRUTH_UNKNOWN},
    {"False", TRUTH_FALSE},
    {"True", TRUTH_TRUE},
    {0},
};

const struct field condition_fields[] = {
    {FIELD("type", ATOM, struct api_condition, type)},
    {FIELD("status", ENUM, struct api_condition, status), .choices = truth_choices},
    {FIELD("reason", ATOM, struct api_condition, reason)},
    {FIELD("message", ATOM, struct api_condition, message)},
    {FIELD("lastTransitionTime", TIME, struct api_condition, since)},
    {FIELD("observedGeneration", INT, struct api_condition, generation)},
    {0},
};

const struct field brief_condition_fields[] = {
    {FIELD("type", ATOM, struct api_condition, type)},
    {FIELD("status", ENUM, struct api_condition, status), .choices = truth_choices},
    {FIELD("reason", ATOM, struct api_condition, reason)},
    {0},
};

const struct field owner_fields[] = {
    {FIELD("apiVersion", ATOM, struct owner, api_version)},
    {FIELD("kind", ATOM, struct owner, kind)},
    {FIELD("name", ATOM, struct owner, name)},
    {FIELD("uid", ATOM, struct owner, uid)},
    {FIELD("controller", BOOL, struct owner, is_controller)},
    {0},
};

const struct field metadata_fields[] = {IDENTITY_FIELDS, LIFECYCLE_FIELDS, {0}};
const struct field status_fields[] = {{CONDITIONS_FIELD}, {0}};

static const struct choice operator_choices[] = {
    {"In", SELECT_IN},
    {"NotIn", SELECT_NOT_IN},
    {"Exists", SELECT_EXISTS},
    {"DoesNotExist", SELECT_DOES_NOT_EXIST},
    {"Gt", SELECT_GT},
    {"Lt", SELECT_LT},
    {0},
};

const struct field requirement_fields[] = {
    {FIELD("key", ATOM, struct requirement, key)},
    {FIELD("operator", ENUM, struct requirement, operator), .choices = operator_choices},
    {FIELD("values", ATOMS, struct requirement, values)},
    {0},
};

const struct field selector_fields[] = {
    {FIELD("matchLabels", LABELS, struct selector, labels)},
    {FIELD_ITEMS("matchExpressions", struct selector, expressions, requirement_fields)},
    {0},
};

const struct field taint_fields[] = {
    {FIELD("key", ATOM, struct taint, key)},
    {FIELD("value", ATOM, struct taint, value)},
    {FIELD("effect", ATOM, struct taint, effect)},
    {0},
};

const struct field toleration_fields[] = {
    {FIELD("key", ATOM, struct toleration, key)},
    {FIELD("operator", ATOM, struct toleration, operator)},
    {FIELD("value", ATOM, struct toleration, value)},
    {FIELD("effect", ATOM, struct toleration, effect)},
    {FIELD("tolerationSeconds", INT, struct toleration, seconds),
     FIELD_OPTIONAL(struct toleration, has_seconds)},
    {0},
};

const char *selector_operator_name(enum selector_operator operator)
{
    return choice_name(operator_choices, (int)operator);
}
