#include "cohortd/schema.h"

#include <stdio.h>

#include "cohortd/clock.h"

#define USUAL_SIFTED_SIZE 900

/* Where the decoder is, kept on the stack so that a path costs nothing until it is needed. */
struct path {
    const struct path *parent;
    const char *name; /* NULL for an item of a list. */
    size_t index;
    char **error;
};

static void decode_object(const struct field *fields, const cJSON *json, char *base,
                          const struct path *path);

static void put_path(struct buf *text, const struct path *path)
{
    if (!path->parent)
        return;
    put_path(text, path->parent);
    if (path->name)
        buf_printf(text, "%s%s", text->size ? "." : "", path->name);
    else
        buf_printf(text, "[%zu]", path->index);
}

PRINTF_FORMAT(2, 3) static void fail(const struct path *path, const char *format, ...)
{
    if (*path->error)
        return;

    va_list args;
    va_start(args, format);
    *path->error = xvasprintf(format, args);
    va_end(args);

    struct buf where = {0};
    put_path(&where, path);
    if (where.size)
        *path->error = error_wrap(*path->error, "%s", where.data);
    buf_free(&where);
}

static bool expect(bool holds, const char *what, const struct path *path)
{
    if (!holds)
        fail(path, "must be %s", what);
    return holds;
}

static const char *text_of(const cJSON *json, const struct path *path)
{
    return expect(cJSON_IsString(json), "a string", path) ? json->valuestring : "";
}

static void decode_atom(const cJSON *json, atom *out, const struct path *path)
{
    const char *text = text_of(json, path);

    if (!*out && *text)
        *out = atom_intern(text);
    else if (*text && strcmp(*out, text) != 0)
        fail(path, "is \"%.253s\", but the field's other spelling is \"%.253s\"", text, *out);
}

static void decode_int(const cJSON *json, int64_t *out, const struct path *path)
{
    int64_t value;

    if (expect(json_to_int(json, &value), "an integer", path))
        *out = value;
}

static wide decode_quantity(const struct field *field, const cJSON *json, const struct path *path)
{
    char number[32];
    wide quantity = 0;

    if (cJSON_IsNumber(json))
        snprintf(number, sizeof number, "%.15g", json->valuedouble);
    else if (!expect(cJSON_IsString(json) || cJSON_IsRaw(json), "a quantity", path))
        return 0;

    const char *text = cJSON_IsNumber(json) ? number : json->valuestring;
    if (!quantity_parse(text, &quantity))
        fail(path, "\"%.64s\" is not a quantity, such as 2, 500m or 4Gi", text);
    else if (quantity < 0 && !field->is_signed)
        fail(path, "%.64s is negative", text);
    return field->is_signed ? quantity : MAX(quantity, 0);
}

static void decode_enum(const struct choice *choices, const cJSON *json, int *out,
                        const struct path *path)
{
    const char *text = text_of(json, path);
    struct buf names = {0};

    for (const struct choice *choice = choices; choice->name; choice++) {
        if (strcmp(choice->name, text) == 0) {
            *out = choice->value;
            return;
        }
    }
    if (!*text)
        return;
    for (const struct choice *choice = choices; choice->name; choice++) {
        buf_separate(&names, ", ");
        buf_puts(&names, choice->name);
    }
    fail(path, "\"%.64s\" is not one of %s", text, buf_text(&names));
    buf_free(&names);
}

static size_t item_size(const struct field *field)
{
    switch (field->type) {
    case FIELD_ATOMS:
        return sizeof(atom);
    case FIELD_LABELS:
    case FIELD_PREFIXED:
        return sizeof(struct label);
    case FIELD_QUANTITIES:
        return sizeof(struct resource);
    case FIELD_DIGESTS:
        return sizeof(struct digest);
    default:
        return field->size;
    }
}

static void decode_item(const struct field *field, const cJSON *json, struct vec *out,
                        const struct path *path)
{
    if (field->type == FIELD_QUANTITIES) {
        atom name = atom_intern(json->string);
        *resources_at((resource_vec *)out, name) = decode_quantity(field, json, path);
        atom_unref(name);
        return;
    }

    void *item = vec_open(out, out->count, item_size(field));
    if (field->type == FIELD_ATOMS)
        *(atom *)item = atom_intern(text_of(json, path));
    else if (field->type == FIELD_LABELS || field->type == FIELD_PREFIXED)
        *(struct label *)item =
            (struct label){atom_intern(json->string), atom_intern(text_of(json, path))};
    else if (field->type == FIELD_DIGESTS)
        *(struct digest *)item = (struct digest){atom_intern(json->string), json_digest(json)};
    else
        decode_object(field->fields, json, item, path);
}

static void decode_items(const struct field *field, const cJSON *json, struct vec *out,
                         const struct path *path)
{
    bool is_list = field->type == FIELD_LIST || field->type == FIELD_ATOMS;
    struct path item = {path, NULL, 0, path->error};

    if (!expect(is_list ? cJSON_IsArray(json) : cJSON_IsObject(json),
                is_list ? "a list" : "an object", path))
        return;
    vec_reserve(out, out->count + (size_t)cJSON_GetArraySize(json), item_size(field));
    for (const cJSON *child = json->child; child; child = child->next, item.index++) {
        item.name = is_list ? NULL : child->string;
        decode_item(field, child, out, &item);
    }
}

static void decode_json(const cJSON *json, atom *out)
{
    char *text = json_print(json);

    atom_unref(*out);
    *out = atom_intern(text);
    free(text);
}

/* Where the field's value is kept, or NULL if that is in an annex which has not been made. */
static void *place_of(const struct field *field, char *base)
{
    char *holder = field->annex ? *(char **)(base + field->annex - 1) : base;
    return holder ? holder + field->offset : NULL;
}

static void decode_field(const struct field *field, const cJSON *json, char *base,
                         const struct path *path)
{
    if (!place_of(field, base))
        *(void **)(base + field->annex - 1) = xcalloc(1, field->annex_size);

    void *out = place_of(field, base);

    if (field->presence)
        *(bool *)(base + field->presence - 1) = true;

    switch (field->type) {
    case FIELD_ATOM:
        decode_atom(json, out, path);
        break;
    case FIELD_STRING:
        if (*text_of(json, path))
            string_replace(out, xstrdup(json->valuestring));
        break;
    case FIELD_BOOL:
        if (expect(cJSON_IsBool(json), "true or false", path))
            *(bool *)out = cJSON_IsTrue(json);
        break;
    case FIELD_INT:
        decode_int(json, out, path);
        break;
    case FIELD_TIME:
        expect(time_parse(text_of(json, path), out), "an RFC 3339 time", path);
        break;
    case FIELD_DURATION:
        expect(cJSON_IsString(json) && duration_parse(json->valuestring, out),
               "a duration, such as 30s or 1h30m", path);
        break;
    case FIELD_UNUSED:
        break;
    case FIELD_QUANTITY:
        *(wide *)out = decode_quantity(field, json, path);
        break;
    case FIELD_ENUM:
        decode_enum(field->choices, json, out, path);
        break;
    case FIELD_JSON:
        decode_json(json, out);
        break;
    case FIELD_PRESENCE:
        *(bool *)out = true;
        break;
    case FIELD_OBJECT:
        decode_object(field->fields, json, out, path);
        break;
    case FIELD_DIGESTS:
    case FIELD_LABELS:
        if (field->fields)
            decode_object(field->fields, json, base, path);
        decode_items(field, json, out, path);
        break;
    case FIELD_PREFIXED:
        decode_item(field, json, out, path);
        break;
    case FIELD_ATOMS:
    case FIELD_QUANTITIES:
    case FIELD_LIST:
        decode_items(field, json, out, path);
        break;
    }
}

static void decode_object(const struct field *fields, const cJSON *json, char *base,
                          const struct path *path)
{
    if (!expect(cJSON_IsObject(json), "an object", path))
        return;
    for (const cJSON *member = json->child; member; member = member->next) {
        const struct field *field = schema_find(fields, span_of(member->string));
        if (field && !cJSON_IsNull(member))
            decode_field(field, member, base, &(struct path){path, field->name, 0, path->error});
    }
}

static bool is_named(const struct field *field, struct span name)
{
    if (field->type == FIELD_PREFIXED)
        name.size = MIN(name.size, strlen(field->name));
    return span_is(name, field->name);
}

const struct field *schema_find(const struct field *fields, struct span name)
{
    for (; name.size && fields->name; fields++)
        if (fields->name[0] == name.data[0] && is_named(fields, name))
            return fields;
    return NULL;
}

char *schema_decode(const struct field *fields, const cJSON *json, void *out)
{
    char *error = NULL;

    decode_object(fields, json, out, &(struct path){.error = &error});
    return error;
}

char *schema_decode_text(const struct field *fields, struct span json, void *out)
{
    struct buf sifted = {0};
    buf_reserve(&sifted, MIN(json.size, USUAL_SIFTED_SIZE));
    bool was_brief = json_set_brief(true);
    cJSON *tree = schema_sift(fields, json, &sifted) ? json_parse(buf_span(&sifted)) : NULL;
    char *error = tree ? schema_decode(fields, tree, out) : xstrdup("not a valid JSON object");

    json_set_brief(was_brief);
    cJSON_Delete(tree);
    buf_free(&sifted);
    return error;
}

static void audit(const struct field *fields, const cJSON *json, const struct path *path,
                  atom_vec *unused)
{
    struct path inner = {path, NULL, 0, path->error};

    for (const cJSON *member = json->child; member; member = member->next, inner.index++) {
        const struct field *field =
            cJSON_IsObject(json) ? schema_find(fields, span_of(member->string)) : NULL;

        inner.name = cJSON_IsObject(json) ? member->string : NULL;
        if (!inner.name) {
            audit(fields, member, &inner, unused);
        } else if (!field) {
            fail(&inner, "unknown setting");
        } else if (field->type == FIELD_UNUSED && unused && !cJSON_IsNull(member)) {
            struct buf where = {0};

            put_path(&where, &inner);
            VEC_PUSH(unused, atom_intern(where.data));
            buf_free(&where);
        }
        if (field && field->fields)
            audit(field->fields, member, &inner, field->type == FIELD_UNUSED ? NULL : unused);
    }
}

char *schema_audit(const struct field *fields, const cJSON *json, atom_vec *unused)
{
    char *error = NULL;

    audit(fields, json, &(struct path){.error = &error}, unused);
    return error;
}

static void free_items(const struct field *field, struct vec *vec)
{
    for (size_t i = 0; i < vec->count; i++) {
        void *item = vec->items + i * item_size(field);

        if (field->release)
            field->release(item);
        if (field->type == FIELD_LIST)
            schema_free(field->fields, item);
        else
            atom_unref(*(atom *)item); /* Every other kind of item starts with one. */
        if (field->type == FIELD_LABELS || field->type == FIELD_PREFIXED)
            atom_unref(((struct label *)item)->value);
    }
    vec_free(vec);
}

void schema_free(const struct field *fields, void *object)
{
    for (const struct field *field = fields; field->name; field++) {
        void *member = place_of(field, object);

        if (!member)
            continue;

        if (field->type == FIELD_ATOM || field->type == FIELD_JSON)
            atom_assign(member, NULL);
        else if (field->type == FIELD_STRING)
            string_replace(member, NULL);
        else if (field->type == FIELD_OBJECT)
            schema_free(field->fields, member);
        else if (item_size(field))
            free_items(field, member);
        if (field->fields && (field->type == FIELD_DIGESTS || field->type == FIELD_LABELS))
            schema_free(field->fields, object);
    }
}

const char *choice_name(const struct choice *choices, int value)
{
    while (choices->name && choices->value != value)
        choices++;
    return choices->name;
}
