#include "cohortd/buf.h"

#include <ctype.h>
#include <stdio.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

void buf_reserve(struct buf *buf, size_t more)
{
    if (!buf->data || buf->size + more >= buf->capacity) {
        buf->capacity = MAX(2 * buf->capacity, buf->size + more + 64);
        buf->data = xrealloc(buf->data, buf->capacity);
    }
}

void buf_append(struct buf *buf, const char *data, size_t size)
{
    buf_reserve(buf, size);
    memcpy(buf->data + buf->size, data, size);
    buf->size += size;
    buf->data[buf->size] = '\0';
}

void buf_put_char(struct buf *buf, char c)
{
    buf_reserve(buf, 1);
    buf->data[buf->size++] = c;
    buf->data[buf->size] = '\0';
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_append(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    for (size_t needed = 0;;) {
        buf_reserve(buf, needed);

        size_t room = buf->capacity - buf->size;
        va_list args;
        va_start(args, format);
        needed = (size_t)vsnprintf(buf->data + buf->size, room, format, args);
        va_end(args);
        if (needed < room) {
            buf->size += needed;
            return;
        }
    }
}

void buf_truncate(struct buf *buf, size_t size)
{
    if (size < buf->size) {
        buf->size = size;
        buf->data[size] = '\0';
    }
}

void buf_separate(struct buf *buf, const char *separator)
{
    if (buf->size)
        buf_puts(buf, separator);
}

void buf_put_url_escaped(struct buf *buf, const char *text)
{
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text))
            buf_put_char(buf, *text);
        else
            buf_printf(buf, "%%%02X", (unsigned char)*text);
    }
}

/* The length of the UTF-8 sequence at `text`, or 0 if it is not a valid one. */
static size_t utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)*text;

    *code = lead;
    if (lead < 0x80)
        return 1;
    if (lead < 0xc0 || lead > 0xf4)
        return 0;

    size_t size = 2 + (lead >= 0xe0) + (lead >= 0xf0);
    *code &= 0xffU >> (size + 1);
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[size] || *code > 0x10ffff || surrogate ? 0 : size;
}

void url_add_parameter(struct buf *url, const char *name, const char *value)
{
    if (value) {
        buf_printf(url, "&%s=", name);
        buf_put_url_escaped(url, value);
    }
}

void buf_put_quoted(struct buf *buf, const char *text)
{
    buf_puts(buf, "\"");
    while (*text) {
        uint32_t code;
        size_t size = utf8_decode(text, &code);

        if (!size)
            buf_puts(buf, REPLACEMENT_CHARACTER);
        else if (code == '"' || code == '\\')
            buf_printf(buf, "\\%c", *text);
        else if (code < 0x20 || (code >= 0x7f && code <= 0x9f))
            buf_printf(buf, "\\u%04x", code);
        else
            buf_append(buf, text, size);
        text += MAX(size, 1);
    }
    buf_puts(buf, "\"");
}

char *utf8_clip(const char *text, size_t limit)
{
    struct buf clipped = {0};
    size_t ascii = 0;

    while (ascii < limit && text[ascii] && !(text[ascii] & 0x80))
        ascii++;
    buf_append(&clipped, text, ascii);
    for (text += ascii; *text;) {
        uint32_t code;
        size_t size = utf8_decode(text, &code);
        struct span next = size ? (struct span){text, size} : span_of(REPLACEMENT_CHARACTER);

        if (clipped.size + next.size > limit)
            break;
        buf_append(&clipped, next.data, next.size);
        text += MAX(size, 1);
    }
    return buf_take(&clipped);
}

char *buf_take(struct buf *buf)
{
    char *text = buf->data ? buf->data : xcalloc(1, 1);

    *buf = (struct buf){0};
    return text;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
