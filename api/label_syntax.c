/* What the API server accepts as labels, selectors, taints and tolerations. */
#include "cohortd/labels.h"

#define NAME_MAX_LENGTH 63
#define PREFIX_MAX_LENGTH 253

#define LOWER_ALPHANUMERIC "abcdefghijklmnopqrstuvwxyz0123456789"
#define ALPHANUMERIC LOWER_ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Whether the first `size` bytes are all `allowed`, and start and end with a letter or digit. */
static bool is_word(const char *text, size_t size, const char *allowed)
{
    return size && strspn(text, allowed) >= size && strchr(ALPHANUMERIC, text[0]) &&
           strchr(ALPHANUMERIC, text[size - 1]);
}

static bool is_name(const char *text)
{
    size_t size = strlen(text);
    return size <= NAME_MAX_LENGTH && is_word(text, size, ALPHANUMERIC "-_.");
}

bool label_key_is_valid(const char *key)
{
    const char *slash = strchr(or_empty(key), '/');

    if (!slash)
        return is_name(or_empty(key));
    for (const char *part = key; part <= slash; part += strcspn(part, "./") + 1)
        if (!is_word(part, strcspn(part, "./"), LOWER_ALPHANUMERIC "-"))
            return false;
    return slash - key <= PREFIX_MAX_LENGTH && is_name(slash + 1);
}

bool label_value_is_valid(const char *value)
{
    return !value || !*value || is_name(value);
}

static char *check_value(const char *value)
{
    if (label_value_is_valid(value))
        return NULL;
    return xasprintf("\"%s\" is not a label value: at most 63 letters, digits and inner - _ or .",
                     value);
}

char *label_check(const char *key, const char *value)
{
    if (!label_key_is_valid(key))
        return xasprintf("\"%s\" is not a label key, such as zone or example.com/zone",
                         or_empty(key));
    return check_value(value);
}

char *labels_check(const label_vec *labels)
{
    char *error = NULL;

    for (size_t i = 0; !error && i < labels->count; i++)
        error = label_check(labels->items[i].key, labels->items[i].value);
    return error;
}

static char *check_requirement(const struct requirement *requirement)
{
    enum selector_operator test = requirement->operator;
    bool takes_values = test == SELECT_IN || test == SELECT_NOT_IN;

    if (!takes_values && test != SELECT_EXISTS && test != SELECT_DOES_NOT_EXIST)
        return xstrdup("an operator must be In, NotIn, Exists or DoesNotExist");
    if (takes_values != (requirement->values.count > 0))
        return xstrdup("In and NotIn need values, and the other operators take none");

    char *error = label_check(requirement->key, NULL);
    for (size_t i = 0; !error && i < requirement->values.count; i++)
        error = check_value(requirement->values.items[i]);
    return error;
}

char *selector_check(const struct selector *selector)
{
    char *error = labels_check(&selector->labels);

    for (size_t i = 0; !error && i < selector->expressions.count; i++)
        error = check_requirement(&selector->expressions.items[i]);
    return error;
}

static char *check_taint(const taint_vec *taints, const struct taint *taint)
{
    for (const struct taint *earlier = taints->items; earlier < taint; earlier++)
        if (earlier->key == taint->key && earlier->effect == taint->effect)
            return xstrdup("no two taints may have the same key and effect");
    return label_check(taint->key, taint->value);
}

char *taints_check(const taint_vec *taints, const char *field)
{
    char *error = NULL;

    for (size_t i = 0; !error && i < taints->count; i++)
        error = error_wrap(check_taint(taints, &taints->items[i]), "%s[%zu]", field, i);
    return error;
}

static char *check_toleration(const struct toleration *toleration)
{
    if (toleration->key)
        return label_check(toleration->key, toleration->value);
    if (!string_equal(toleration->operator, "Exists"))
        return xstrdup("a toleration with no key needs operator Exists");
    return NULL;
}

char *tolerations_check(const toleration_vec *tolerations, const char *field)
{
    char *error = NULL;

    for (size_t i = 0; !error && i < tolerations->count; i++)
        error = error_wrap(check_toleration(&tolerations->items[i]), "%s[%zu]", field, i);
    return error;
}
