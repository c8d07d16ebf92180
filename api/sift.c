/* Most of a pod is text that nobody here reads. Dropping it before cJSON builds a tree saves most
 * of the time and nearly all of the allocations. */
#include "cohortd/scan.h"
#include "cohortd/schema.h"

/* A double holds every integer of this many digits. */
#define EXACT_DIGITS 15

static bool sift_value(const struct field *field, struct span value, struct buf *out);

/* cJSON ends a string at \u0000 without a word, so that becomes U+FFFD. */
static void copy_text(struct span text, struct buf *out)
{
    size_t start = out->size;

    buf_append(out, text.data, text.size);
    char *end = out->data + out->size;
    for (char *at = out->data + start; end - at >= 6; at += 2) {
        at = memchr(at, '\\', (size_t)(end - at - 5));
        if (!at)
            break;
        if (memcmp(at, "\\u0000", 6) == 0)
            memcpy(at, (char[]){'\\', 'u', 'f', 'f', 'f', 'd'}, 6);
    }
}

/* A long bare number is quoted, which keeps it out of cJSON's doubles. */
static void copy_quantity(struct span value, struct buf *out)
{
    bool quote = value.size > EXACT_DIGITS && value.data[0] >= '0' && value.data[0] <= '9';

    buf_append(out, "\"", quote);
    copy_text(value, out);
    buf_append(out, "\"", quote);
}

/* With no `fields`, the object is one of quantities, and all its members are kept. */
static bool sift_object(const struct field *fields, struct span json, struct buf *out)
{
    static const struct field quantity = {.type = FIELD_QUANTITY};
    struct scanner scanner;
    struct span name, value;
    bool first = true;

    scan_open(&scanner, json, '{');
    buf_append(out, "{", 1);
    while (scan_next_member(&scanner, &name, &value)) {
        const struct field *field = fields ? schema_find(fields, name) : &quantity;
        if (!field)
            continue;
        buf_append(out, ",", !first);
        first = false;
        copy_text((struct span){name.data - 1, name.size + 2}, out);
        buf_append(out, ":", 1);
        if (!sift_value(field, value, out))
            return false;
    }
    buf_append(out, "}", 1);
    return !scanner.failed;
}

static bool sift_list(const struct field *fields, struct span json, struct buf *out)
{
    const struct field item = {.type = FIELD_OBJECT, .fields = fields};
    struct scanner scanner;
    struct span value;

    scan_open(&scanner, json, '[');
    buf_append(out, "[", 1);
    for (bool first = true; scan_next_item(&scanner, &value); first = false) {
        buf_append(out, ",", !first);
        if (!sift_value(&item, value, out))
            return false;
    }
    buf_append(out, "]", 1);
    return !scanner.failed;
}

static bool sift_value(const struct field *field, struct span value, struct buf *out)
{
    if ((field->type == FIELD_OBJECT || field->type == FIELD_QUANTITIES) && value.data[0] == '{')
        return sift_object(field->fields, value, out);
    if ((field->type == FIELD_LIST || field->type == FIELD_JSON) && field->fields &&
        value.data[0] == '[')
        return sift_list(field->fields, value, out);

    if (field->type == FIELD_PRESENCE && !span_is(value, "null"))
        buf_puts(out, "true");
    else if (field->type == FIELD_QUANTITY)
        copy_quantity(value, out);
    else
        copy_text(value, out);
    return true;
}

bool schema_sift(const struct field *fields, struct span json, struct buf *out)
{
    return sift_object(fields, json, out);
}
