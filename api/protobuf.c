/* Turns protobuf into JSON. nanopb reads the wire format. */
#include <pb_decode.h>

#include "cohortd/clock.h"
#include "protobuf_fields.h"

/* An answer is these bytes, and then a message that has the object in one field. */
#define MAGIC "k8s"
#define ANSWER_OBJECT 2

#define LIST_METADATA 1
#define LIST_ITEMS 2

#define LONGEST_HEADER 15
#define YEAR_10000 INT64_C(253402300800)

/* One field of a message, as it is on the wire. */
struct value {
    uint32_t number;
    pb_wire_type_t type;
    uint64_t integer;
    struct span bytes;
};

struct reader {
    pb_istream_t stream;
    const char *end;
    bool failed;
};

static struct reader reader_of(struct span message)
{
    return (struct reader){pb_istream_from_buffer((const pb_byte_t *)message.data, message.size),
                           message.data + message.size, false};
}

/* Of a field that has bytes, `integer` is then how many. */
static bool read_header(struct reader *reader, struct value *value)
{
    bool is_end;

    *value = (struct value){0};
    if (!pb_decode_tag(&reader->stream, &value->type, &value->number, &is_end))
        return false;
    return value->type == PB_WT_VARINT || value->type == PB_WT_STRING
               ? pb_decode_varint(&reader->stream, &value->integer)
               : pb_skip_field(&reader->stream, value->type);
}

static bool read_next(struct reader *reader, struct value *value)
{
    if (reader->failed || !reader->stream.bytes_left)
        return false;
    reader->failed = !read_header(reader, value);
    if (!reader->failed && value->type == PB_WT_STRING) {
        value->bytes = (struct span){reader->end - reader->stream.bytes_left, value->integer};
        reader->failed = value->integer > reader->stream.bytes_left ||
                         !pb_read(&reader->stream, NULL, value->bytes.size);
    }
    return !reader->failed;
}

/* One that is absent is zeroed, as protobuf has it. */
static bool find_value(struct span message, uint32_t number, pb_wire_type_t type,
                       struct value *found)
{
    struct reader reader = reader_of(message);

    *found = (struct value){.type = type, .bytes = span_of("")};
    for (struct value value; read_next(&reader, &value);)
        if (value.number == number)
            *found = value;
    return !reader.failed && found->type == type;
}

/* ---- Objects ---- */

static void put_string(struct buf *json, struct span text)
{
    bool is_plain = true;

    for (const char *c = text.data; c < text.data + text.size; c++)
        is_plain &= *c >= ' ' && *c <= '~' && *c != '"' && *c != '\\';
    if (is_plain) {
        buf_put_char(json, '"');
        buf_append(json, text.data, text.size);
        buf_put_char(json, '"');
        return;
    }

    /* A NUL becomes U+FFFD, as it does when it comes in JSON. */
    struct buf copy = {0};
    for (const char *c = text.data; c < text.data + text.size; c++)
        buf_append(&copy, *c ? c : "\xff", 1);
    buf_put_quoted(json, copy.data);
    buf_free(&copy);
}

static bool put_time(struct buf *json, struct span time)
{
    struct value seconds;

    if (!find_value(time, 1, PB_WT_VARINT, &seconds))
        return false;
    if (!time.size) {
        buf_puts(json, "null");
        return true;
    }
    if (seconds.integer >= YEAR_10000)
        return false;
    put_string(json, span_of(time_format((int64_t)seconds.integer * SECOND).text));
    return true;
}

static bool put_map_entry(struct buf *json, struct span entry, bool is_quantity)
{
    struct value key, value;

    if (!find_value(entry, 1, PB_WT_STRING, &key) || !find_value(entry, 2, PB_WT_STRING, &value) ||
        (is_quantity && !find_value(value.bytes, 1, PB_WT_STRING, &value)))
        return false;
    put_string(json, key.bytes);
    buf_put_char(json, ':');
    put_string(json, value.bytes);
    return true;
}

static bool put_message(struct buf *json, const struct protobuf_field *fields, struct span message);

static bool put_value(struct buf *json, const struct protobuf_field *field,
                      const struct value *value)
{
    if (value->type != (field->type == PROTOBUF_BOOL ? PB_WT_VARINT : PB_WT_STRING))
        return false;
    switch (field->type) {
    case PROTOBUF_STRING:
        put_string(json, value->bytes);
        return true;
    case PROTOBUF_BOOL:
        buf_puts(json, value->integer ? "true" : "false");
        return true;
    case PROTOBUF_TIME:
        return put_time(json, value->bytes);
    case PROTOBUF_MESSAGE:
    case PROTOBUF_MESSAGES:
        return put_message(json, field->fields, value->bytes);
    default:
        return put_map_entry(json, value->bytes, field->type == PROTOBUF_QUANTITIES);
    }
}

/* Those of a field that may be repeated, or NULL. */
static const char *brackets_of(const struct protobuf_field *field)
{
    if (!field || field->type < PROTOBUF_MESSAGES)
        return NULL;
    return field->type == PROTOBUF_MESSAGES ? "[]" : "{}";
}

/* Ends the member for `last`, and begins one for `next`. Either may be NULL. */
static void change_member(struct buf *json, const struct protobuf_field *last,
                          const struct protobuf_field *next)
{
    if (brackets_of(last))
        buf_put_char(json, brackets_of(last)[1]);
    if (!next)
        return;
    buf_puts(json, last ? ",\"" : "\"");
    buf_puts(json, next->name);
    buf_puts(json, "\":");
    if (brackets_of(next))
        buf_put_char(json, brackets_of(next)[0]);
}

/* Kubernetes writes fields in the order of their numbers. Any other order counts as malformed. */
static bool put_message(struct buf *json, const struct protobuf_field *fields, struct span message)
{
    struct reader reader = reader_of(message);
    const struct protobuf_field *field = fields, *last = NULL;
    uint32_t previous = 0;

    buf_put_char(json, '{');
    for (struct value value; read_next(&reader, &value); previous = value.number) {
        if (value.number < previous)
            return false;
        while (field->name && field->number < value.number)
            field++;
        if (!field->name || field->number != value.number)
            continue;
        if (field != last)
            change_member(json, last, field);
        else if (brackets_of(field))
            buf_put_char(json, ',');
        else
            return false;
        if (!put_value(json, field, &value))
            return false;
        last = field;
    }
    change_member(json, last, NULL);
    buf_put_char(json, '}');
    return !reader.failed;
}

bool protobuf_to_json(const struct protobuf_form *form, struct span item, struct buf *json)
{
    return put_message(json, form->fields, item);
}

static struct span after(struct span text, size_t count)
{
    return (struct span){text.data + count, text.size - count};
}

static bool has_magic(struct span answer)
{
    return answer.size >= sizeof MAGIC && memcmp(answer.data, MAGIC, sizeof MAGIC) == 0;
}

bool protobuf_status_to_json(struct span answer, struct buf *json)
{
    struct value status;

    return has_magic(answer) &&
           find_value(after(answer, sizeof MAGIC), ANSWER_OBJECT, PB_WT_STRING, &status) &&
           protobuf_to_json(&status_protobuf, status.bytes, json);
}

/* ---- Lists ---- */

enum progress { GOES_ON, NEEDS_MORE, HAS_FAILED };

static bool take_member(struct protobuf_list *list, uint32_t number, struct span bytes)
{
    buf_truncate(&list->json, 0);
    if (number == LIST_ITEMS)
        return protobuf_to_json(list->form, bytes, &list->json) &&
               list->emit(list->context, buf_span(&list->json), true);
    if (list->envelope.size || !protobuf_to_json(&list_metadata_protobuf, bytes, &list->json))
        return false;
    buf_printf(&list->envelope, "{\"metadata\":%s}", list->json.data);
    return true;
}

static enum progress read_member(struct protobuf_list *list, const struct value *field,
                                 size_t header_size, struct span rest)
{
    size_t size = header_size + field->integer;
    bool is_wanted = field->number == LIST_METADATA || field->number == LIST_ITEMS;

    if (size > list->left)
        return HAS_FAILED;
    if (is_wanted && field->integer <= list->limit) {
        if (size > rest.size)
            return NEEDS_MORE;
        if (!take_member(list, field->number,
                         (struct span){rest.data + header_size, field->integer}))
            return HAS_FAILED;
    } else if (field->number == LIST_ITEMS && !list->emit(list->context, span_of(""), false)) {
        return HAS_FAILED;
    }
    list->to_skip = (uint32_t)size;
    list->left -= (uint32_t)size;
    return GOES_ON;
}

/* Reads the field that `rest` starts with, and sets how much of the stream that has used up. */
static enum progress read_field(struct protobuf_list *list, struct span rest)
{
    struct reader reader = reader_of(rest);
    struct value field;

    if (!read_header(&reader, &field))
        return rest.size < LONGEST_HEADER ? NEEDS_MORE : HAS_FAILED;
    if (field.type != PB_WT_STRING || field.integer > UINT32_MAX - LONGEST_HEADER)
        return HAS_FAILED;

    size_t header_size = rest.size - reader.stream.bytes_left;
    if (list->stage == IN_LIST)
        return read_member(list, &field, header_size, rest);
    list->to_skip = (uint32_t)header_size;
    if (list->stage == BEFORE_LIST && field.number == ANSWER_OBJECT) {
        list->stage = IN_LIST;
        list->left = (uint32_t)field.integer;
    } else {
        list->to_skip += (uint32_t)field.integer;
    }
    return GOES_ON;
}

static enum progress read_on(struct protobuf_list *list, struct span rest)
{
    if (list->stage != BEFORE_MAGIC)
        return read_field(list, rest);
    if (rest.size < sizeof MAGIC)
        return NEEDS_MORE;
    list->stage = BEFORE_LIST;
    list->to_skip = sizeof MAGIC;
    return has_magic(rest) ? GOES_ON : HAS_FAILED;
}

bool protobuf_list_feed(struct protobuf_list *list, struct span data)
{
    enum progress progress = GOES_ON;

    buf_append(&list->unread, data.data, data.size);

    struct span rest = buf_span(&list->unread);
    while (progress == GOES_ON) {
        uint32_t skipped = (uint32_t)MIN(list->to_skip, rest.size);

        rest = after(rest, skipped);
        list->to_skip -= skipped;
        if (list->stage == IN_LIST && !list->left)
            list->stage = AFTER_LIST;
        progress = rest.size ? read_on(list, rest) : NEEDS_MORE;
    }
    if (rest.data != list->unread.data) {
        memmove(list->unread.data, rest.data, rest.size);
        buf_truncate(&list->unread, rest.size);
    }
    return progress != HAS_FAILED;
}

bool protobuf_list_is_complete(const struct protobuf_list *list)
{
    return list->stage == AFTER_LIST && !list->to_skip && !list->unread.size;
}

void protobuf_list_reset(struct protobuf_list *list)
{
    buf_free(&list->envelope);
    buf_free(&list->unread);
    buf_free(&list->json);
    *list = (struct protobuf_list){list->form, list->limit, list->emit, .context = list->context};
}
