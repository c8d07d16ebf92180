/* Most of a pod is text that nobody here reads. Dropping it before cJSON builds a tree saves most
 * of the time and nearly all of the allocations. */
#include "cohortd/scan.h"
#include "cohortd/schema.h"

static void sift_value(const struct field *field, struct scanner *scanner, struct buf *out);

/* Text that is decoded may be shown, so \u0000 becomes U+FFFD. */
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

/* With no `fields`, the object is one of quantities, and all its members are kept. */
static void sift_members(const struct field *fields, struct scanner *scanner, struct buf *out)
{
    static const struct field quantity = {.type = FIELD_QUANTITY};
    struct span name, skipped;
    char separator = '{';

    while (scan_to_member(scanner, &name)) {
        const struct field *field = fields ? schema_find(fields, name) : &quantity;

        if (!field) {
            scan_take(scanner, &skipped);
            continue;
        }
        buf_put_char(out, separator);
        separator = ',';
        copy_text((struct span){name.data - 1, name.size + 2}, out);
        buf_put_char(out, ':');
        sift_value(field, scanner, out);
    }
    buf_puts(out, separator == '{' ? "{}" : "}");
}

static void sift_items(const struct field *fields, struct scanner *scanner, struct buf *out)
{
    const struct field item = {.type = FIELD_OBJECT, .fields = fields};
    char separator = '[';

    for (; scan_to_item(scanner); separator = ',') {
        buf_put_char(out, separator);
        sift_value(&item, scanner, out);
    }
    buf_puts(out, separator == '[' ? "[]" : "]");
}

static void copy_value(const struct field *field, struct span value, struct buf *out)
{
    if (field->type == FIELD_PRESENCE && !span_is(value, "null"))
        buf_puts(out, "true");
    else if (field->type == FIELD_JSON)
        buf_append(out, value.data, value.size);
    else
        copy_text(value, out);
}

static void sift_value(const struct field *field, struct scanner *scanner, struct buf *out)
{
    bool has_members = field->type == FIELD_OBJECT || field->type == FIELD_QUANTITIES;
    bool has_items = (field->type == FIELD_LIST || field->type == FIELD_JSON) && field->fields;
    struct scanner inner;
    struct span value;

    if (has_members && scan_enter(scanner, '{', &inner)) {
        sift_members(field->fields, &inner, out);
        scan_leave(scanner, &inner);
    } else if (has_items && scan_enter(scanner, '[', &inner)) {
        sift_items(field->fields, &inner, out);
        scan_leave(scanner, &inner);
    } else if (scan_take(scanner, &value)) {
        copy_value(field, value, out);
    }
}

bool schema_sift(const struct field *fields, struct span json, struct buf *out)
{
    struct scanner scanner;

    scan_open(&scanner, json, '{');
    sift_members(fields, &scanner, out);
    return !scanner.failed;
}
