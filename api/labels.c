#include "cohortd/labels.h"

#include <errno.h>

atom labels_get(const label_vec *labels, const char *key)
{
    VEC_FOR_EACH (label, labels)
        if (string_equal(label->key, key))
            return label->value;
    return NULL;
}

static bool has_label(const label_vec *labels, const struct label *wanted)
{
    VEC_FOR_EACH (label, labels)
        if (label->key == wanted->key)
            return label->value == wanted->value;
    return false;
}

bool labels_include(const label_vec *labels, const label_vec *wanted)
{
    VEC_FOR_EACH (label, wanted)
        if (!has_label(labels, label))
            return false;
    return true;
}

bool labels_equal(const label_vec *a, const label_vec *b)
{
    return a->count == b->count && labels_include(a, b);
}

static bool parse_integer(const char *text, long long *value)
{
    char *end;

    if (!text || !*text)
        return false;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return !errno && !*end;
}

/* Whether both are integers, and `a` lies on the given side of `b`. */
static bool compares_as(const char *a, const char *b, int sign)
{
    long long left, right;
    return parse_integer(a, &left) && parse_integer(b, &right) && COMPARE(left, right) == sign;
}

bool requirement_matches(const struct requirement *requirement, const char *value)
{
    const atom_vec *values = &requirement->values;

    switch (requirement->operator) {
    case SELECT_IN:
        return value && atoms_contain(values, value);
    case SELECT_NOT_IN:
        return !value || !atoms_contain(values, value);
    case SELECT_EXISTS:
        return value != NULL;
    case SELECT_DOES_NOT_EXIST:
        return value == NULL;
    case SELECT_GT:
        return values->count == 1 && compares_as(value, values->items[0], 1);
    case SELECT_LT:
        return values->count == 1 && compares_as(value, values->items[0], -1);
    case SELECT_INVALID:
        break;
    }
    return false;
}

bool selector_matches(const struct selector *selector, const label_vec *labels)
{
    VEC_FOR_EACH (requirement, &selector->expressions)
        if (!requirement_matches(requirement, labels_get(labels, requirement->key)))
            return false;
    return selector->present && labels_include(labels, &selector->labels);
}

static bool requirement_equal(const struct requirement *a, const struct requirement *b)
{
    if (a->key != b->key || a->operator!= b->operator|| a->values.count != b->values.count)
        return false;
    for (size_t i = 0; i < a->values.count; i++)
        if (a->values.items[i] != b->values.items[i])
            return false;
    return true;
}

bool selector_equal(const struct selector *a, const struct selector *b)
{
    if (a->present != b->present || a->expressions.count != b->expressions.count)
        return false;
    for (size_t i = 0; i < a->expressions.count; i++)
        if (!requirement_equal(&a->expressions.items[i], &b->expressions.items[i]))
            return false;
    return labels_equal(&a->labels, &b->labels);
}

bool taint_blocks(const struct taint *taint)
{
    return string_equal(taint->effect, "NoSchedule") || string_equal(taint->effect, "NoExecute");
}

static bool tolerates(const struct toleration *toleration, const struct taint *taint)
{
    if (toleration->effect && toleration->effect != taint->effect)
        return false;
    if (toleration->key && toleration->key != taint->key)
        return false;
    if (!toleration->operator|| string_equal(toleration->operator, "Equal"))
        return toleration->value == taint->value;
    if (string_equal(toleration->operator, "Gt"))
        return compares_as(taint->value, toleration->value, 1);
    if (string_equal(toleration->operator, "Lt"))
        return compares_as(taint->value, toleration->value, -1);
    return string_equal(toleration->operator, "Exists");
}

bool tolerations_cover(const toleration_vec *tolerations, const struct taint *taint)
{
    VEC_FOR_EACH (toleration, tolerations)
        if (tolerates(toleration, taint))
            return true;
    return false;
}
