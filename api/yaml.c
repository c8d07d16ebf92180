#include "cohortd/yaml.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <yaml.h>

#include "cohortd/buf.h"
#include "cohortd/map.h"
#include "cohortd/scan.h"

/* From here up, cJSON prints an integer with an exponent, and drops digits. */
#define FIRST_INEXACT INT64_C(1000000000000000)

#define BINARY_TAG "tag:yaml.org,2002:binary"

struct anchor {
    struct map_entry entry;
    cJSON *value;
    size_t bytes;
    int height;
    char name[];
};

struct reader {
    struct span text;
    yaml_parser_t parser;
    yaml_event_t event;
    struct map anchors;
    size_t bytes; /* What the trees built so far take in memory. */
    int depth, deepest;
    char *error;
};

static cJSON *read_node(struct reader *reader);

static cJSON *fail(struct reader *reader, const char *problem)
{
    if (!reader->error)
        reader->error = xasprintf("line %zu: %s", reader->event.start_mark.line + 1, problem);
    return NULL;
}

/* libyaml decodes ahead of what it parses, so for a bad byte it has an offset but no line. */
static size_t line_of_problem(const struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    struct span newline = span_of("\n");
    size_t line = 1;

    if (parser->error != YAML_READER_ERROR)
        return parser->problem_mark.line + 1;
    if (parser->encoding != YAML_UTF8_ENCODING)
        newline = (struct span){parser->encoding == YAML_UTF16LE_ENCODING ? "\n\0" : "\0\n", 2};
    for (size_t at = 0; at + newline.size <= parser->problem_offset; at += newline.size)
        line += memcmp(reader->text.data + at, newline.data, newline.size) == 0;
    return line;
}

static bool advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    if (!reader->error && !yaml_parser_parse(&reader->parser, &reader->event))
        reader->error =
            xasprintf("line %zu: %s", line_of_problem(reader), or_empty(reader->parser.problem));
    return !reader->error;
}

/* Accounts for a tree of the given size and height at the current depth. */
static bool within_limits(struct reader *reader, size_t bytes, int height)
{
    reader->bytes += bytes;
    reader->deepest = MAX(reader->deepest, reader->depth + height);
    if (reader->bytes > YAML_MAX_EXPANDED_BYTES)
        fail(reader, "the content expands to more than the limit of 64 MiB");
    if (reader->depth + height > YAML_MAX_DEPTH)
        fail(reader, "nested deeper than the limit of 100 levels");
    return !reader->error;
}

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && strcmp(*words, text) != 0)
        words++;
    return *words != NULL;
}

/* cJSON keeps `valueint` only for old callers, and copies it along with the node. */
void yaml_set_line(cJSON *node, size_t line)
{
    if (node)
        node->valueint = (int)MIN(line, INT32_MAX);
}

int yaml_line(const cJSON *node)
{
    return node ? node->valueint : 0;
}

static cJSON *create_integer(int64_t value)
{
    char digits[24];

    if (value > -FIRST_INEXACT && value < FIRST_INEXACT)
        return cJSON_CreateNumber((double)value);
    snprintf(digits, sizeof digits, "%" PRId64, value);
    return cJSON_CreateRaw(digits);
}

/* Takes the digits without their underscores. */
static cJSON *resolve_digits(const char *digits)
{
    int base = 0;
    char *end;

    if (starts_with(digits, "0o") || starts_with(digits, "0b"))
        base = digits[1] == 'o' ? 8 : 2;

    const char *start = base ? digits + 2 : digits;
    errno = 0;
    long long integer = strtoll(start, &end, base);
    if (!errno && !*end && end != start)
        return create_integer(integer);

    errno = 0;
    unsigned long long large = strtoull(start, &end, base);
    if (!errno && !*end && end != start && *start != '-')
        return cJSON_CreateNumber((double)large);

    double real = strtod(digits, &end);
    bool decimal = !digits[strspn(digits, "+-.0123456789eE")];
    return decimal && !*end && end != digits && isfinite(real) ? cJSON_CreateNumber(real) : NULL;
}

static cJSON *resolve_number(const char *text)
{
    struct buf digits = {0};

    if (!strchr("+-.0123456789", *text))
        return NULL;
    for (; *text; text++)
        if (*text != '_')
            buf_append(&digits, text, 1);

    cJSON *number = resolve_digits(buf_text(&digits));
    buf_free(&digits);
    return number;
}

/* What a scalar with neither quotes nor a tag stands for. */
static cJSON *resolve(struct reader *reader, const char *text)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    static const char *const truths[] = {"y",  "Y",  "yes",  "Yes",  "YES",  "on",
                                         "On", "ON", "true", "True", "TRUE", NULL};
    static const char *const falsehoods[] = {"n",   "N",   "no",    "No",    "NO",    "off",
                                             "Off", "OFF", "false", "False", "FALSE", NULL};
    static const char *const infinities[] = {".inf", ".Inf", ".INF", NULL};
    static const char *const nans[] = {".nan", ".NaN", ".NAN", NULL};

    if (is_one_of(text, nulls))
        return cJSON_CreateNull();
    if (is_one_of(text, truths) || is_one_of(text, falsehoods))
        return cJSON_CreateBool(is_one_of(text, truths));
    if (is_one_of(text + (*text == '+' || *text == '-'), infinities) || is_one_of(text, nans))
        return fail(reader, "YAML reads this as a number that JSON lacks: put it in quotes");

    cJSON *number = resolve_number(text);
    return number ? number : cJSON_CreateString(text);
}

/* Any tag that is not named here makes a string, as in kubectl. */
static cJSON *resolve_tagged(struct reader *reader, const char *tag, const char *text)
{
    static const struct {
        const char *tag;
        int types;
    } tags[] = {
        {YAML_NULL_TAG, cJSON_NULL},
        {YAML_BOOL_TAG, cJSON_True | cJSON_False},
        {YAML_INT_TAG, cJSON_Number | cJSON_Raw},
        {YAML_FLOAT_TAG, cJSON_Number | cJSON_Raw},
    };

    if (strcmp(tag, BINARY_TAG) == 0 || strcmp(tag, YAML_TIMESTAMP_TAG) == 0)
        return fail(reader, "the tags !!binary and !!timestamp are not supported: use a string");
    for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
        if (strcmp(tag, tags[i].tag) != 0)
            continue;

        cJSON *value = resolve(reader, text);
        if (!value || !(value->type & tags[i].types) ||
            (strcmp(tag, YAML_INT_TAG) == 0 && !json_to_int(value, &(int64_t){0})))
            fail(reader, "a value is not of the type that its tag names");
        return value;
    }
    return cJSON_CreateString(text);
}

static cJSON *read_scalar(struct reader *reader)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    const char *tag = (const char *)reader->event.data.scalar.tag;
    size_t size = reader->event.data.scalar.length;

    if (strlen(text) != size)
        return fail(reader, "a value contains a NUL character");
    if (!within_limits(reader, size, 0))
        return NULL;
    if (tag)
        return resolve_tagged(reader, tag, text);
    return reader->event.data.scalar.plain_implicit ? resolve(reader, text)
                                                    : cJSON_CreateString(text);
}

static cJSON *read_sequence(struct reader *reader)
{
    cJSON *array = cJSON_CreateArray();

    while (advance(reader) && reader->event.type != YAML_SEQUENCE_END_EVENT)
        cJSON_AddItemToArray(array, read_node(reader));
    return array;
}

/* Finding a key is linear, so the search is charged like memory: that bounds the time. */
static void set_member(struct reader *reader, cJSON *object, const char *name, cJSON *value)
{
    if (within_limits(reader, (size_t)cJSON_GetArraySize(object), 0))
        json_set(object, name, value);
    else
        cJSON_Delete(value);
}

/* A merge overwrites earlier keys; within a list of merges the first wins. */
static void merge(struct reader *reader, cJSON *object, const cJSON *source)
{
    if (cJSON_IsArray(source)) {
        for (const cJSON *item = source->child; item && !reader->error;) {
            item = item->prev; /* cJSON links the first item back to the last. */
            if (cJSON_IsArray(item))
                fail(reader, "<< takes no list of lists");
            else
                merge(reader, object, item);
            if (item == source->child)
                break;
        }
    } else if (cJSON_IsObject(source)) {
        for (const cJSON *item = source->child; item && !reader->error; item = item->next)
            set_member(reader, object, item->string, cJSON_Duplicate(item, true));
    } else {
        fail(reader, "<< takes a mapping or a list of mappings");
    }
}

static void read_pair(struct reader *reader, cJSON *object)
{
    const yaml_event_t *event = &reader->event;
    bool is_merge = event->type == YAML_SCALAR_EVENT && event->data.scalar.plain_implicit &&
                    strcmp((const char *)event->data.scalar.value, "<<") == 0;
    cJSON *key = read_node(reader);

    if (cJSON_IsArray(key) || cJSON_IsObject(key))
        fail(reader, "a key must be a scalar");
    if (cJSON_IsNull(key))
        fail(reader, "YAML reads this key as null: put it in quotes");

    cJSON *value = advance(reader) ? read_node(reader) : NULL;
    if (key && value && is_merge) {
        merge(reader, object, value);
        cJSON_Delete(value);
    } else if (key && value) {
        char *name = cJSON_IsString(key) ? xstrdup(key->valuestring) : json_print(key);
        yaml_set_line(value, (size_t)yaml_line(key));
        set_member(reader, object, name, value);
        free(name);
    }
    cJSON_Delete(key);
}

static cJSON *read_mapping(struct reader *reader)
{
    cJSON *object = cJSON_CreateObject();

    while (advance(reader) && reader->event.type != YAML_MAPPING_END_EVENT)
        read_pair(reader, object);
    return object;
}

static cJSON *read_alias(struct reader *reader)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct anchor *anchor = map_find(&reader->anchors, name, strlen(name));

    if (!anchor)
        return fail(reader,
                    "an alias names no anchor that is complete at this point of its document");
    return within_limits(reader, anchor->bytes, anchor->height)
               ? cJSON_Duplicate(anchor->value, true)
               : NULL;
}

static void forget_anchor(struct reader *reader, struct anchor *anchor)
{
    if (anchor) {
        map_remove(&reader->anchors, &anchor->entry);
        cJSON_Delete(anchor->value);
        free(anchor);
    }
}

static void define_anchor(struct reader *reader, const char *name, const cJSON *value, size_t bytes)
{
    size_t size = strlen(name);

    if (!within_limits(reader, bytes, 0))
        return;
    forget_anchor(reader, map_find(&reader->anchors, name, size));

    struct anchor *anchor = xmalloc(sizeof *anchor + size + 1);
    anchor->value = cJSON_Duplicate(value, true);
    anchor->bytes = bytes;
    anchor->height = reader->deepest - reader->depth;
    memcpy(anchor->name, name, size + 1);
    map_insert(&reader->anchors, &anchor->entry, anchor->name, size);
}

static const char *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (const char *)event->data.sequence_start.anchor;
    return (const char *)event->data.mapping_start.anchor;
}

/* Reads the node that starts at the current event. NULL means an error. */
static cJSON *read_node(struct reader *reader)
{
    yaml_event_type_t type = reader->event.type;
    if (type == YAML_ALIAS_EVENT)
        return read_alias(reader);

    char *anchor = xstrdup(anchor_of(&reader->event));
    size_t bytes_before = reader->bytes, line = reader->event.start_mark.line + 1;
    int deepest_before = reader->deepest;
    cJSON *node = NULL;

    reader->deepest = 0;
    if (within_limits(reader, sizeof(cJSON), 1)) {
        reader->depth++;
        if (type == YAML_SCALAR_EVENT)
            node = read_scalar(reader);
        else if (type == YAML_SEQUENCE_START_EVENT)
            node = read_sequence(reader);
        else
            node = read_mapping(reader);
        reader->depth--;
        yaml_set_line(node, line);
    }
    if (anchor && !reader->error)
        define_anchor(reader, anchor, node, reader->bytes - bytes_before);
    reader->deepest = MAX(reader->deepest, deepest_before);
    free(anchor);
    if (!reader->error)
        return node;
    cJSON_Delete(node);
    return NULL;
}

static char *read_documents(struct span text, cJSON *documents)
{
    struct reader reader = {.text = text};

    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text.data, text.size);
    while (advance(&reader) && reader.event.type != YAML_STREAM_END_EVENT) {
        if (reader.event.type != YAML_DOCUMENT_START_EVENT || !advance(&reader))
            continue;

        cJSON *document = read_node(&reader);
        if (cJSON_IsNull(document))
            cJSON_Delete(document);
        else
            cJSON_AddItemToArray(documents, document);
        MAP_FOR_EACH (anchor, &reader.anchors, struct anchor)
            forget_anchor(&reader, anchor);
    }
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return reader.error;
}

/* As in YAML, the last of a repeated key wins. Otherwise a look-up, which finds the first, could
 * pass a check on a value other than the one that a walk over the members goes on to use. */
static void drop_repeated_keys(cJSON *json)
{
    struct sighting {
        struct map_entry entry;
        cJSON *member;
    };
    struct map seen = {0};

    for (cJSON *child = json->child; child; child = child->next) {
        drop_repeated_keys(child);
        if (!cJSON_IsObject(json))
            continue;

        struct sighting *sighting = map_find(&seen, child->string, strlen(child->string));
        if (sighting) {
            map_remove(&seen, &sighting->entry);
            cJSON_Delete(cJSON_DetachItemViaPointer(json, sighting->member));
        } else {
            sighting = xmalloc(sizeof *sighting);
        }
        sighting->member = child;
        map_insert(&seen, &sighting->entry, child->string, strlen(child->string));
    }
    MAP_FOR_EACH (sighting, &seen, struct sighting) {
        map_remove(&seen, &sighting->entry);
        free(sighting);
    }
}

/* How far into a JSON text the lines have been counted. */
struct cursor {
    const char *at;
    size_t line;
};

static size_t line_at(struct cursor *cursor, const char *at)
{
    for (; cursor->at < at; cursor->at++)
        cursor->line += *cursor->at == '\n';
    return cursor->line;
}

/* Walks a tree beside its text, to give each node its line. False if it is too deep. */
static bool annotate(cJSON *json, struct span text, struct cursor *cursor, int depth)
{
    struct scanner scanner;
    struct span name, value;
    bool is_object = cJSON_IsObject(json);

    yaml_set_line(json, line_at(cursor, text.data));
    if (depth > YAML_MAX_DEPTH)
        return false;
    if (!json->child || !scan_open(&scanner, text, is_object ? '{' : '['))
        return true;
    for (cJSON *child = json->child; child; child = child->next) {
        if (!(is_object ? scan_next_member(&scanner, &name, &value)
                        : scan_next_item(&scanner, &value)))
            break;
        if (!annotate(child, value, cursor, depth + 1))
            return false;
    }
    return true;
}

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && isspace((unsigned char)*at))
        at++;
    return at;
}

/* Whether the text is nothing but JSON objects, one after another. */
static bool read_json_stream(struct span text, cJSON *documents)
{
    const char *at = text.data, *end = at + text.size, *rest;
    struct cursor cursor = {at, 1};

    /* No name or credential can hold a NUL. libyaml is left to refuse it. */
    if (memmem(text.data, text.size, "\\u0000", 6) || memchr(text.data, '\0', text.size))
        return false;
    if (text.size >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0)
        at += 3;
    for (; (at = skip_space(at, end)) < end && *at == '{'; at = rest) {
        rest = scan_to_closer(&(struct nesting){0}, at, end);
        if (!rest)
            return false;

        struct span object = {at, (size_t)(rest - at)};
        cJSON *json = json_parse(object);
        if (!cJSON_AddItemToArray(documents, json) || !annotate(json, object, &cursor, 1))
            return false;
        drop_repeated_keys(json);
    }
    return at == end;
}

char *yaml_read(struct span text, cJSON **documents)
{
    /* libyaml refuses some JSON, such as surrogate pairs, so cJSON has the first try. */
    *documents = cJSON_CreateArray();
    if (read_json_stream(text, *documents))
        return NULL;
    cJSON_Delete(*documents);
    *documents = cJSON_CreateArray();

    char *error = read_documents(text, *documents);
    if (error) {
        cJSON_Delete(*documents);
        *documents = NULL;
    }
    return error;
}
