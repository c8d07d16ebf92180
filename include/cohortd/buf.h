/* A growable string, and the escapes that keep users' text as text. A zeroed buf is empty. */
#ifndef COHORTD_BUF_H
#define COHORTD_BUF_H

#include "cohortd/util.h"

struct buf {
    char *data; /* Terminated, once anything was added. */
    size_t size, capacity;
};

void buf_reserve(struct buf *buf, size_t more);
void buf_append(struct buf *buf, const char *data, size_t size);
void buf_put_char(struct buf *buf, char c);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_FORMAT(2, 3);
void buf_truncate(struct buf *buf, size_t size);

/* Adds `separator` unless the buffer is empty. */
void buf_separate(struct buf *buf, const char *separator);

/* Percent-encodes `text` for a URL's path segment or query value. */
void buf_put_url_escaped(struct buf *buf, const char *text);

/* Adds &NAME=VALUE, unless the value is NULL. */
void url_add_parameter(struct buf *url, const char *name, const char *value);

/* Adds `text` as a JSON string that is also safe on a terminal: control characters are escaped
 * and invalid UTF-8 is replaced. */
void buf_put_quoted(struct buf *buf, const char *text);

/* Hands the text to the caller and leaves the buffer empty. */
char *buf_take(struct buf *buf) NEVER_NULL;
void buf_free(struct buf *buf);

static inline const char *buf_text(const struct buf *buf)
{
    return or_empty(buf->data);
}

static inline struct span buf_span(const struct buf *buf)
{
    return (struct span){buf_text(buf), buf->size};
}

/* A copy of `text` that is valid UTF-8 and at most `limit` bytes long. */
char *utf8_clip(const char *text, size_t limit) NEVER_NULL;

#endif
