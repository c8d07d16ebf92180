/* Not libyaml's emitter, which either escapes every letter outside ASCII or lets the controls
 * that reorder text through to the terminal. */
#include "emit.h"

#include <ctype.h>
#include <strings.h>

#include "terminal.h"

static void put_scalar(struct buf *out, const cJSON *value)
{
    if (cJSON_IsString(value)) {
        put_quoted(out, value->valuestring);
        return;
    }

    char *text = json_print(value);
    buf_puts(out, text);
    free(text);
}

void emit_json(struct buf *out, const cJSON *value, int indent)
{
    bool is_object = cJSON_IsObject(value);

    if (!value->child) {
        put_scalar(out, value);
        return;
    }
    buf_puts(out, is_object ? "{" : "[");
    for (const cJSON *child = value->child; child; child = child->next) {
        buf_printf(out, "\n%*s", indent + 2, "");
        if (is_object) {
            put_quoted(out, child->string);
            buf_puts(out, ": ");
        }
        emit_json(out, child, indent + 2);
        buf_puts(out, child->next ? "," : "");
    }
    buf_printf(out, "\n%*s%c", indent, "", is_object ? '}' : ']');
}

/* Only what every YAML reader takes for a string: a word that starts with a letter, and is not one
 * of YAML 1.1's names for true, false and nothing. */
static bool can_be_plain(const char *text)
{
    static const char *const keywords[] = {"y",   "n",    "yes",   "no",  "on",
                                           "off", "true", "false", "null"};

    for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
        if (strcasecmp(text, keywords[i]) == 0)
            return false;
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_./", *at))
            return false;
    return isalpha((unsigned char)*text);
}

static void put_yaml_string(struct buf *out, const char *text)
{
    if (can_be_plain(text))
        buf_puts(out, text);
    else
        put_quoted(out, text);
}

static void put_yaml_member(struct buf *out, const cJSON *member, int indent)
{
    int inner = cJSON_IsArray(member) ? indent : indent + 2;

    put_yaml_string(out, member->string);
    if (member->child)
        buf_printf(out, ":\n%*s", inner, "");
    else
        buf_puts(out, ": ");
    emit_yaml(out, member, inner);
}

void emit_yaml(struct buf *out, const cJSON *value, int indent)
{
    if (!value->child) {
        if (cJSON_IsString(value))
            put_yaml_string(out, value->valuestring);
        else
            put_scalar(out, value);
        buf_puts(out, "\n");
    }
    for (const cJSON *child = value->child; child; child = child->next) {
        buf_printf(out, "%*s", child == value->child ? 0 : indent, "");
        if (cJSON_IsObject(value)) {
            put_yaml_member(out, child, indent);
        } else {
            buf_puts(out, "- ");
            emit_yaml(out, child, indent + 2);
        }
    }
}

void emit_document(struct buf *out, cJSON *document, enum output_format format)
{
    if (format == OUTPUT_JSON) {
        emit_json(out, document, 0);
        buf_puts(out, "\n");
    } else {
        emit_yaml(out, document, 0);
    }
    cJSON_Delete(document);
}
