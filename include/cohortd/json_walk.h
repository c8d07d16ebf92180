/* Shorthands for reading trees whose shape is not to be trusted. */
#ifndef COHORTD_JSON_WALK_H
#define COHORTD_JSON_WALK_H

#include "cohortd/json.h"

/* "" for anything but a string. */
static inline const char *text_at(const cJSON *object, const char *path)
{
    return or_empty(cJSON_GetStringValue(json_at(object, path)));
}

/* An integer that must stay exact is a raw node. */
static inline bool is_number(const cJSON *value)
{
    return value && (cJSON_IsNumber(value) || cJSON_IsRaw(value));
}

static inline double number_of(const cJSON *value)
{
    return cJSON_IsRaw(value) ? strtod(value->valuestring, NULL) : value->valuedouble;
}

/* Reads a quantity, which may be a string or a number. */
static inline bool amount_of_json(const cJSON *value, const char *resource, int64_t *amount)
{
    char *text = is_number(value) ? json_print(value) : xstrdup(cJSON_GetStringValue(value));
    wide quantity;
    bool parsed = text && quantity_parse(text, &quantity);

    if (parsed)
        *amount = quantity_to_amount(resource, quantity);
    free(text);
    return parsed;
}

/* The first item or member at a path, or NULL. */
static inline cJSON *first_at(const cJSON *object, const char *path)
{
    const cJSON *list = json_at(object, path);
    return list ? list->child : NULL;
}

/* Declares `item`. */
#define JSON_FOR_EACH(item, object, path) \
    for (cJSON *item = first_at(object, path); item; item = item->next)

#endif
