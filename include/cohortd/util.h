/* Allocation and the few macros that every module uses.
 *
 * Running out of memory aborts; inputs are bounded instead. A function that can fail returns an
 * error: NULL on success, else a message that the caller frees. */
#ifndef COHORTD_UTIL_H
#define COHORTD_UTIL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define UNUSED __attribute__((unused))
#define MUST_USE __attribute__((warn_unused_result))
#define NEVER_NULL __attribute__((returns_nonnull))
#define PRINTF_FORMAT(string, first) __attribute__((format(printf, string, first)))

/* Holds any sum of 64-bit amounts exactly, so that taking one away restores the sum. */
__extension__ typedef __int128 wide;

/* Bytes that someone else owns. Not terminated. */
struct span {
    const char *data;
    size_t size;
};

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xrealloc(void *block, size_t size) NEVER_NULL;
char *xstrdup(const char *text); /* NULL gives NULL. */
char *xstrndup(const char *text, size_t size) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_FORMAT(1, 2) NEVER_NULL;
char *xvasprintf(const char *format, va_list args) PRINTF_FORMAT(1, 0) NEVER_NULL;

/* Puts context in front of an error, which it frees. NULL stays NULL. */
char *error_wrap(char *error, const char *format, ...) PRINTF_FORMAT(2, 3) MUST_USE;

/* The first that is not NULL. It frees the others. */
char *first_error(char **errors, size_t count) MUST_USE;

/* Frees *place and stores `text`, which it now owns. */
void string_replace(char **place, char *text);

/* Equality for strings that may be NULL. */
bool string_equal(const char *a, const char *b);
void string_lower(char *text);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

/* A fast digest for noticing change. Chain calls through `seed`. */
uint64_t hash_bytes(const void *data, size_t size, uint64_t seed);

/* A faster one for hash tables, which holds only within this process. */
uint32_t hash_key(const void *key, size_t size);

static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline bool span_is(struct span span, const char *text)
{
    return strlen(text) == span.size && memcmp(span.data, text, span.size) == 0;
}

#endif
