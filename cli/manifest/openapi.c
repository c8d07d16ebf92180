#include "openapi.h"

#include <regex.h>

#include "../output/terminal.h"
#include "cohortd/clock.h"
#include "cohortd/json_walk.h"
#include "cohortd/yaml.h"

#define REJECT(validator, ...)                                                 \
    manifest_complain((validator)->set, (validator)->manifest, SEVERITY_ERROR, \
                      buf_text(&(validator)->path), __VA_ARGS__)

#define LONGEST_SUGGESTED 64
#define TYPO_DISTANCE 2

struct pattern {
    struct map_entry entry;
    regex_t regex;
    bool compiled;
};

/* The compiled pattern is kept under `source`, which must outlive the validator. */
bool openapi_matches(struct validator *validator, const char *source, const char *text)
{
    struct pattern *pattern = map_find(&validator->patterns, source, strlen(source));

    if (!pattern) {
        pattern = xcalloc(1, sizeof *pattern);
        pattern->compiled = regcomp(&pattern->regex, source, REG_EXTENDED | REG_NOSUB) == 0;
        map_insert(&validator->patterns, &pattern->entry, source, strlen(source));
    }
    return pattern->compiled && regexec(&pattern->regex, text, 0, NULL, 0) == 0;
}

void validator_destroy(struct validator *validator)
{
    MAP_FOR_EACH (pattern, &validator->patterns, struct pattern) {
        map_remove(&validator->patterns, &pattern->entry);
        if (pattern->compiled)
            regfree(&pattern->regex);
        free(pattern);
    }
    buf_free(&validator->path);
}

/* Extends the path, and returns the size to cut it back to. */
static size_t enter(struct validator *validator, const char *name)
{
    size_t size = validator->path.size;

    buf_separate(&validator->path, ".");
    buf_printf(&validator->path, "%.320s", name);
    return size;
}

/* ---- Scalars ---- */

static bool is_integer(const cJSON *value)
{
    double number = value->valuedouble;
    return cJSON_IsRaw(value) || (cJSON_IsNumber(value) && number > -0x1p63 && number < 0x1p63 &&
                                  number == (double)(int64_t)number);
}

static bool is_quantity(const cJSON *schema)
{
    return cJSON_IsTrue(json_get(schema, "x-kubernetes-int-or-string"));
}

/* What the value should be, if it is not that. */
static const char *type_wanted(const cJSON *schema, const cJSON *value)
{
    const char *type = text_at(schema, "type");

    if (is_quantity(schema) && !is_integer(value) && !cJSON_IsString(value))
        return cJSON_IsNumber(value) ? "a whole number or a string: put it in quotes"
                                     : "a quantity, such as 2, 500m or 4Gi";
    if (strcmp(type, "string") == 0 && cJSON_IsBool(value))
        return "a string, and YAML reads this as a boolean: put it in quotes";
    if (strcmp(type, "string") == 0 && is_number(value))
        return "a string, and YAML reads this as a number: put it in quotes";
    if (strcmp(type, "string") == 0 && !cJSON_IsString(value))
        return "a string";
    if (strcmp(type, "integer") == 0 && !is_integer(value))
        return "a whole number";
    if (strcmp(type, "boolean") == 0 && !cJSON_IsBool(value))
        return "true or false";
    if (strcmp(type, "array") == 0 && !cJSON_IsArray(value))
        return "a list";
    return strcmp(type, "object") == 0 && !cJSON_IsObject(value) ? "a mapping" : NULL;
}

static bool check_size(struct validator *validator, const cJSON *schema, size_t size,
                       const char *aspect, const char *unit)
{
    char name[32];

    snprintf(name, sizeof name, "min%s", aspect);
    size_t least = (size_t)json_get_int(schema, name, 0);
    snprintf(name, sizeof name, "max%s", aspect);
    size_t most = (size_t)json_get_int(schema, name, INT32_MAX);

    if (size < least)
        REJECT(validator, "has %zu %s, and needs at least %zu", size, unit, least);
    if (size > most)
        REJECT(validator, "has %zu %s, and may have at most %zu", size, unit, most);
    return size >= least && size <= most;
}

static void check_enum(struct validator *validator, const cJSON *schema, const char *text)
{
    struct buf choices = {0};
    bool found = !first_at(schema, "enum");

    JSON_FOR_EACH (choice, schema, "enum") {
        found |= string_equal(choice->valuestring, text);
        buf_separate(&choices, ", ");
        buf_puts(&choices, or_empty(choice->valuestring));
    }
    if (!found)
        REJECT(validator, "\"%.64s\" is not one of %s", text, buf_text(&choices));
    buf_free(&choices);
}

static void check_string(struct validator *validator, const cJSON *schema, const char *text)
{
    const char *pattern = json_get_string(schema, "pattern");
    int64_t time;

    if (!check_size(validator, schema, count_characters(text), "Length", "characters"))
        return;
    check_enum(validator, schema, text);
    if (string_equal(text_at(schema, "format"), "date-time") && !time_parse(text, &time))
        REJECT(validator, "\"%.64s\" is not an RFC 3339 time", text);
    if (!pattern || openapi_matches(validator, pattern, text))
        return;
    if (is_quantity(schema))
        REJECT(validator, "\"%.64s\" is not a quantity of 0 or more, such as 2, 500m or 4Gi", text);
    else
        REJECT(validator, "\"%.64s\" does not match %s", text, pattern);
}

static void check_integer(struct validator *validator, const cJSON *schema, double number)
{
    const cJSON *minimum = json_get(schema, "minimum"), *maximum = json_get(schema, "maximum");

    if (minimum && number < minimum->valuedouble)
        REJECT(validator, "must be at least %.0f", minimum->valuedouble);
    else if (maximum && number > maximum->valuedouble)
        REJECT(validator, "must be at most %.0f", maximum->valuedouble);
    else if (string_equal(text_at(schema, "format"), "int32") &&
             (number < INT32_MIN || number > INT32_MAX))
        /* The API server lets this through, though a typed client cannot read it back. */
        manifest_complain(validator->set, validator->manifest, SEVERITY_WARNING,
                          buf_text(&validator->path), "does not fit in 32 bits");
}

/* ---- Lists ---- */

/* What must be unique about an item, or NULL if nothing must. */
static atom identity_of(const cJSON *schema, const cJSON *item)
{
    struct buf text = {0};

    if (string_equal(text_at(schema, "x-kubernetes-list-type"), "set"))
        buf_puts(&text, or_empty(cJSON_GetStringValue(item)));
    JSON_FOR_EACH (key, schema, "x-kubernetes-list-map-keys") {
        buf_separate(&text, "/");
        buf_puts(&text, text_at(item, key->valuestring));
    }

    atom identity = text.size ? atom_intern(text.data) : NULL;
    buf_free(&text);
    return identity;
}

static void check_list(struct validator *validator, const cJSON *schema, cJSON *list)
{
    size_t base = validator->path.size, index = 0;
    atom_vec seen = {0};

    if (!validator->fields_only &&
        !check_size(validator, schema, (size_t)cJSON_GetArraySize(list), "Items", "items"))
        return;
    for (cJSON *item = list->child; item; item = item->next) {
        buf_printf(&validator->path, "[%zu]", index++);
        openapi_validate(validator, json_get(schema, "items"), item);

        atom identity = validator->fields_only ? NULL : identity_of(schema, item);
        if (identity && atoms_contain(&seen, identity))
            REJECT(validator, "\"%.253s\" is listed twice", identity);
        if (identity)
            VEC_PUSH(&seen, identity);
        buf_truncate(&validator->path, base);
    }
    atoms_free(&seen);
}

/* ---- Objects ---- */

/* Levenshtein's, for `b` no longer than LONGEST_SUGGESTED. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_SUGGESTED + 1], size = strlen(b);

    for (size_t j = 0; j <= size; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= size; j++) {
            size_t replaced = diagonal + (*a != b[j - 1]);

            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[size];
}

static void reject_unknown(struct validator *validator, const cJSON *schema, const char *name)
{
    JSON_FOR_EACH (known, schema, "properties") {
        if (strlen(name) <= LONGEST_SUGGESTED &&
            edit_distance(known->string, name) <= TYPO_DISTANCE) {
            REJECT(validator, "unknown field; did you mean %s?", known->string);
            return;
        }
    }
    REJECT(validator, "unknown field");
}

static const cJSON *schema_of_member(const cJSON *schema, const char *name)
{
    const cJSON *property = json_get(json_get(schema, "properties"), name);
    return property ? property : json_get(schema, "additionalProperties");
}

/* As the API server does, before it validates: null is absent, and what is absent is defaulted. */
static void apply_defaults(const cJSON *schema, cJSON *object)
{
    for (cJSON *member = object->child, *next; member; member = next) {
        next = member->next;
        if (cJSON_IsNull(member) && schema_of_member(schema, member->string))
            cJSON_Delete(cJSON_DetachItemViaPointer(object, member));
    }
    JSON_FOR_EACH (property, schema, "properties") {
        if (json_get(property, "default") && !json_get(object, property->string)) {
            cJSON *value = cJSON_Duplicate(json_get(property, "default"), true);

            yaml_set_line(value, (size_t)yaml_line(object));
            cJSON_AddItemToObject(object, property->string, value);
        }
    }
}

static void check_member(struct validator *validator, const cJSON *schema, cJSON *member)
{
    const cJSON *own = schema_of_member(schema, member->string);
    bool at_top = !validator->path.size, fields_only = validator->fields_only;
    size_t base = enter(validator, member->string);

    /* Status is a subresource, which creating an object does not set. */
    validator->fields_only |= at_top && strcmp(member->string, "status") == 0;
    if (own)
        openapi_validate(validator, own, member);
    else if (json_get(schema, "properties") &&
             !json_get(schema, "x-kubernetes-preserve-unknown-fields"))
        reject_unknown(validator, schema, member->string);
    validator->fields_only = fields_only;
    buf_truncate(&validator->path, base);
}

static void check_object(struct validator *validator, const cJSON *schema, cJSON *object)
{
    apply_defaults(schema, object);
    for (cJSON *member = object->child; member; member = member->next)
        check_member(validator, schema, member);
    if (validator->fields_only)
        return;
    check_size(validator, schema, (size_t)cJSON_GetArraySize(object), "Properties", "entries");
    JSON_FOR_EACH (name, schema, "required") {
        size_t base = enter(validator, name->valuestring);

        if (!json_get(object, name->valuestring))
            REJECT(validator, "is required");
        buf_truncate(&validator->path, base);
    }
}

static void check_rules(struct validator *validator, const cJSON *schema, const cJSON *value)
{
    JSON_FOR_EACH (rule, schema, "x-kubernetes-validations") {
        const char *field = json_get_string(rule, "fieldPath");
        size_t base = field ? enter(validator, field + 1) : validator->path.size;

        if (!rule_holds(rule, value))
            REJECT(validator, "%s", text_at(rule, "message"));
        buf_truncate(&validator->path, base);
    }
}

void openapi_validate(struct validator *validator, const cJSON *schema, cJSON *value)
{
    const char *wanted = type_wanted(schema, value);
    size_t errors = validator->set->errors;

    if (wanted && !validator->fields_only)
        REJECT(validator, "must be %s", wanted);
    if (wanted)
        return;
    if (cJSON_IsObject(value))
        check_object(validator, schema, value);
    else if (cJSON_IsArray(value) && json_get(schema, "items"))
        check_list(validator, schema, value);
    if (validator->fields_only)
        return;
    if (cJSON_IsString(value))
        check_string(validator, schema, value->valuestring);
    else if (is_integer(value))
        check_integer(validator, schema, number_of(value));

    /* A rule may count on the types and required fields below it. */
    if (validator->set->errors == errors)
        check_rules(validator, schema, value);
}

void openapi_validate_member(struct validator *validator, const cJSON *schema, cJSON *object,
                             const char *name)
{
    size_t base = enter(validator, name);

    if (json_get(object, name))
        openapi_validate(validator, schema, json_get(object, name));
    buf_truncate(&validator->path, base);
}
