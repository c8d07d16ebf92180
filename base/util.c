#include "cohortd/util.h"

#include <ctype.h>
#include <stdio.h>

static void *or_abort(void *block)
{
    if (!block) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return block;
}

void *xmalloc(size_t size)
{
    return or_abort(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return or_abort(calloc(count ? count : 1, size ? size : 1));
}

void *xrealloc(void *block, size_t size)
{
    return or_abort(realloc(block, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return text ? or_abort(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t size)
{
    return or_abort(strndup(text, size));
}

char *xvasprintf(const char *format, va_list args)
{
    char *text;
    return or_abort(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    return text;
}

char *error_wrap(char *error, const char *format, ...)
{
    if (!error)
        return NULL;

    va_list args;
    va_start(args, format);
    char *context = xvasprintf(format, args);
    va_end(args);

    char *wrapped = xasprintf("%s: %s", context, error);
    free(context);
    free(error);
    return wrapped;
}

char *first_error(char **errors, size_t count)
{
    char *first = NULL;

    while (count-- > 0)
        if (errors[count])
            string_replace(&first, errors[count]);
    return first;
}

void string_replace(char **place, char *text)
{
    free(*place);
    *place = text;
}

bool string_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

void string_lower(char *text)
{
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), tail = strlen(suffix);
    return size >= tail && strcmp(text + size - tail, suffix) == 0;
}

/* FNV-1a, with a final mix so that digests can be summed. */
uint64_t hash_bytes(const void *data, size_t size, uint64_t seed)
{
    const unsigned char *bytes = data;
    uint64_t hash = seed ^ UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t fold(uint64_t value)
{
    wide product = (wide)value * INT64_C(0x5851f42d4c957f2d);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint32_t hash_key(const void *key, size_t size)
{
    const char *at = key;
    /* The address differs from run to run, so names cannot be picked to collide. */
    uint64_t hash = fold((uintptr_t)hash_key + size), word;

    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = fold(hash ^ word);
    }
    for (word = 0; size--;)
        word = word << 8 | (unsigned char)at[size];
    return (uint32_t)fold(fold(hash ^ word));
}
