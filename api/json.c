#include "cohortd/json.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>

#include "cohortd/buf.h"
#include "cohortd/clock.h"
#include "cohortd/scan.h"

/* From here on cJSON prints an integer with an exponent, and soon a double cannot hold it. */
#define FIRST_LONG_INTEGER 1e15

/* cJSON ends a string at U+0000, so in a tree it is two bytes that valid UTF-8 never has. */
#define ESCAPED_NUL "\\u0000"
#define STORED_NUL "\xc0\x80"

/* Small under ASan, which cannot see into it. */
#ifdef __SANITIZE_ADDRESS__
#define ARENA_SIZE 1024
#else
#define ARENA_SIZE (192 << 10)
#endif

/* Lends memory to short-lived nodes, and is as new once all have been deleted. */
static struct {
    alignas(max_align_t) char space[ARENA_SIZE];
    size_t used, blocks;
    bool open;
} arena;

static void *allocate(size_t size)
{
    if (!arena.open || !size || size > sizeof arena.space - arena.used)
        return xmalloc(size);

    void *block = arena.space + arena.used;
    arena.used += roundup(size, alignof(max_align_t));
    arena.blocks++;
    return block;
}

static void deallocate(void *block)
{
    if ((uintptr_t)block - (uintptr_t)arena.space >= sizeof arena.space)
        free(block);
    else if (--arena.blocks == 0)
        arena.used = 0;
}

void json_init(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, deallocate});
}

static bool is_long(double number)
{
    return number <= -FIRST_LONG_INTEGER || number >= FIRST_LONG_INTEGER;
}

static bool has_long_number(const cJSON *json)
{
    for (const cJSON *child = json->child; child; child = child->next)
        if (has_long_number(child))
            return true;
    return is_long(json->valuedouble);
}

static bool parse_integer(const char *digits, int64_t *value)
{
    char *end;

    errno = 0;
    *value = strtoll(digits, &end, 10);
    return !errno && end != digits && !*end;
}

/* Walks a tree beside its text, and turns each long integer into a raw node with its digits. */
static void keep_digits(cJSON *json, struct span text)
{
    struct scanner scanner;
    struct span name, value;
    int64_t integer;

    if (cJSON_IsNumber(json) && is_long(json->valuedouble)) {
        json->valuestring = xstrndup(text.data, text.size);
        if (parse_integer(json->valuestring, &integer))
            json->type = cJSON_Raw;
    }
    if (!json->child || !scan_open(&scanner, text, cJSON_IsObject(json) ? '{' : '['))
        return;
    for (cJSON *child = json->child; child; child = child->next)
        if (cJSON_IsObject(json) ? scan_next_member(&scanner, &name, &value)
                                 : scan_next_item(&scanner, &value))
            keep_digits(child, value);
}

static cJSON *parse_whole(struct span text)
{
    const char *rest, *end = text.data + text.size;
    cJSON *json = cJSON_ParseWithLengthOpts(text.data, text.size, &rest, false);

    while (json && rest < end) {
        if (!isspace((unsigned char)*rest++)) {
            cJSON_Delete(json);
            return NULL;
        }
    }
    if (json && has_long_number(json))
        keep_digits(json, text);
    return json;
}

/* Steps over each escape whole, so that an escaped backslash before "u0000" is left alone. */
static void store_nuls(struct span text, struct buf *out)
{
    for (size_t at = 0, size; at < text.size; at += size) {
        struct span ahead = {text.data + at, MIN(text.size - at, strlen(ESCAPED_NUL))};

        if (span_is(ahead, ESCAPED_NUL)) {
            size = ahead.size;
            buf_puts(out, STORED_NUL);
        } else {
            size = MIN(ahead.size, ahead.data[0] == '\\' ? 2 : 1);
            buf_append(out, ahead.data, size);
        }
    }
}

cJSON *json_parse(struct span text)
{
    if (!text.size || !memmem(text.data, text.size, ESCAPED_NUL, strlen(ESCAPED_NUL)))
        return parse_whole(text);

    struct buf stored = {0};
    store_nuls(text, &stored);
    cJSON *json = parse_whole(buf_span(&stored));
    buf_free(&stored);
    return json;
}

cJSON *json_parse_object(const char *text)
{
    cJSON *json = text && *text == '{' ? json_parse(span_of(text)) : NULL;

    return json ? json : cJSON_CreateObject();
}

bool json_set_brief(bool is_brief)
{
    bool was_brief = arena.open;

    arena.open = is_brief;
    return was_brief;
}

/* Takes over `text`. */
static char *escape_nuls(char *text)
{
    struct buf escaped = {0};
    const char *rest = text;

    for (const char *nul; (nul = strstr(rest, STORED_NUL)); rest = nul + strlen(STORED_NUL)) {
        buf_append(&escaped, rest, (size_t)(nul - rest));
        buf_puts(&escaped, ESCAPED_NUL);
    }
    if (rest == text)
        return text;
    buf_puts(&escaped, rest);
    free(text);
    return buf_take(&escaped);
}

char *json_print(const cJSON *json)
{
    bool was_brief = json_set_brief(false); /* The text is for free(). */
    char *text = cJSON_PrintBuffered(json, 1024, false);

    json_set_brief(was_brief);
    return text ? escape_nuls(text) : xasprintf("null");
}

char *json_finish(cJSON *json)
{
    char *text = json_print(json);

    cJSON_Delete(json);
    return text;
}

cJSON *json_get(const cJSON *object, const char *name)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
}

const char *json_get_string(const cJSON *object, const char *name)
{
    return cJSON_GetStringValue(json_get(object, name));
}

bool json_to_int(const cJSON *json, int64_t *value)
{
    if (cJSON_IsRaw(json))
        return parse_integer(json->valuestring, value);
    if (!cJSON_IsNumber(json) || !(json->valuedouble > -9e18 && json->valuedouble < 9e18))
        return false;
    *value = (int64_t)json->valuedouble;
    return (double)*value == json->valuedouble;
}

int64_t json_get_int(const cJSON *object, const char *name, int64_t fallback)
{
    int64_t value;
    return json_to_int(json_get(object, name), &value) ? value : fallback;
}

wide json_get_quantity(const cJSON *value)
{
    char *printed = value && !cJSON_IsString(value) ? json_print(value) : NULL;
    wide quantity;
    bool is_valid =
        quantity_parse(printed ? printed : or_empty(cJSON_GetStringValue(value)), &quantity);

    free(printed);
    return is_valid ? quantity : 0;
}

cJSON *json_at(const cJSON *object, const char *path)
{
    size_t size = strcspn(path, ".[");
    cJSON *member = object && cJSON_IsObject(object) ? object->child : NULL;

    while (member && !span_is((struct span){path, size}, member->string))
        member = member->next;
    for (char *end; path[size] == '['; size = (size_t)(end + 1 - path)) {
        long index = strtol(path + size + 1, &end, 10);

        if (*end != ']' || index != (int)index || !cJSON_IsArray(member))
            return NULL;
        member = cJSON_GetArrayItem(member, (int)index);
    }
    return path[size] ? json_at(member, path + size + 1) : member;
}

cJSON *json_find_named(const cJSON *array, const char *name)
{
    cJSON *item = array && cJSON_IsArray(array) ? array->child : NULL;

    while (item && !string_equal(json_get_string(item, "name"), name))
        item = item->next;
    return item;
}

void json_set(cJSON *object, const char *name, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    cJSON_AddItemToObject(object, name, value);
}

cJSON *json_ensure_object(cJSON *object, const char *name)
{
    cJSON *member = json_get(object, name);

    if (!cJSON_IsObject(member))
        json_set(object, name, member = cJSON_CreateObject());
    return member;
}

void json_set_at(cJSON *object, const char *path, cJSON *value)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        char *name = xstrndup(path, (size_t)(dot - path));
        object = json_ensure_object(object, name);
        free(name);
    }
    json_set(object, path, value);
}

void json_copy_member(cJSON *to, const cJSON *from, const char *name)
{
    cJSON_DeleteItemFromObjectCaseSensitive(to, name);
    if (to && json_get(from, name))
        cJSON_AddItemToObject(to, name, cJSON_Duplicate(json_get(from, name), true));
}

void json_merge_into(cJSON *parent, const char *name, const cJSON *from)
{
    for (const cJSON *member = from && cJSON_IsObject(from) ? from->child : NULL; member;
         member = member->next)
        json_set(json_ensure_object(parent, name), member->string, cJSON_Duplicate(member, true));
}

cJSON *json_ensure_array(cJSON *object, const char *name)
{
    cJSON *member = json_get(object, name);

    if (!cJSON_IsArray(member))
        json_set(object, name, member = cJSON_CreateArray());
    return member;
}

void json_remove_at(cJSON *object, const char *path)
{
    const char *dot = strrchr(path, '.');
    char *above = dot ? xstrndup(path, (size_t)(dot - path)) : NULL;
    cJSON *parent = dot ? json_at(object, above) : object;

    if (cJSON_IsObject(parent))
        cJSON_DeleteItemFromObjectCaseSensitive(parent, dot ? dot + 1 : path);
    free(above);
}

void json_add_string(cJSON *object, const char *name, const char *text)
{
    if (text)
        cJSON_AddStringToObject(object, name, text);
}

void json_add_int(cJSON *object, const char *name, int64_t value)
{
    char digits[24];

    snprintf(digits, sizeof digits, "%" PRId64, value);
    cJSON_AddRawToObject(object, name, digits);
}

void json_add_time(cJSON *object, const char *name, int64_t time)
{
    json_add_string(object, name, time_format(time).text);
}

void json_add_amount(cJSON *object, const char *name, const char *resource, wide amount)
{
    json_add_string(object, name, amount_format(resource, amount).text);
}

cJSON *json_append_object(cJSON *array, const char *name)
{
    cJSON *object = cJSON_CreateObject();

    json_add_string(object, "name", name);
    cJSON_AddItemToArray(array, object);
    return object;
}

static uint64_t digest_number(double value)
{
    return hash_bytes(&value, sizeof value, cJSON_Number);
}

uint64_t json_digest(const cJSON *json)
{
    if (cJSON_IsNumber(json))
        return digest_number(json->valuedouble);
    if (cJSON_IsRaw(json) && !is_long(strtod(json->valuestring, NULL)))
        return digest_number(strtod(json->valuestring, NULL));
    if (cJSON_IsString(json) || cJSON_IsRaw(json))
        return hash_bytes(json->valuestring, strlen(json->valuestring), json->type & 0xff);

    uint64_t digest = (uint64_t)json->type & 0xff;
    for (const cJSON *item = json->child; item; item = item->next) {
        uint64_t value = json_digest(item);
        if (cJSON_IsObject(json))
            digest += hash_bytes(item->string, strlen(item->string), value);
        else
            digest = hash_bytes(&value, sizeof value, digest);
    }
    return digest;
}

cJSON *json_merge_diff(const cJSON *before, const cJSON *after)
{
    cJSON *patch = cJSON_CreateObject();
    const cJSON *member;

    cJSON_ArrayForEach (member, before)
        if (!json_get(after, member->string))
            cJSON_AddNullToObject(patch, member->string);
    cJSON_ArrayForEach (member, after) {
        const cJSON *old = json_get(before, member->string);

        if (old && json_digest(old) == json_digest(member))
            continue;
        cJSON_AddItemToObject(patch, member->string,
                              cJSON_IsObject(old) && cJSON_IsObject(member)
                                  ? json_merge_diff(old, member)
                                  : cJSON_Duplicate(member, true));
    }
    return patch;
}

bool json_contains(const cJSON *whole, const cJSON *part)
{
    if (!cJSON_IsObject(part) && !cJSON_IsArray(part))
        return cJSON_Compare(whole, part, true);
    if (!whole || whole->type != part->type)
        return false;

    const cJSON *item, *next = whole->child;
    cJSON_ArrayForEach (item, part) {
        if (!json_contains(cJSON_IsObject(part) ? json_get(whole, item->string) : next, item))
            return false;
        next = next ? next->next : NULL;
    }
    return cJSON_IsObject(part) || !next;
}

cJSON *json_find_condition(const cJSON *status, const char *type)
{
    cJSON *condition, *conditions = json_get(status, "conditions");

    cJSON_ArrayForEach (condition, conditions)
        if (string_equal(json_get_string(condition, "type"), type))
            return condition;
    return NULL;
}

bool json_condition_holds(const cJSON *status, const char *type)
{
    return string_equal(json_get_string(json_find_condition(status, type), "status"), "True");
}

void json_patch_add(cJSON *patch, const char *pointer, cJSON *value)
{
    cJSON *operation = json_append_object(patch, NULL);

    json_add_string(operation, "op", "add");
    json_add_string(operation, "path", pointer);
    cJSON_AddItemToObject(operation, "value", value);
}
