/* cmocka, and what every C test needs beside it. */
#ifndef COHORTD_TESTS_SUPPORT_TEST_H
#define COHORTD_TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cohortd/util.h"

#define TEST(name) static void name(void **state UNUSED)

#define assert_contains(text, part)                                           \
    do {                                                                      \
        if (!strstr(or_empty(text), part))                                    \
            fail_msg("\"%s\" does not contain \"%s\"", or_empty(text), part); \
    } while (0)

/* A number below `bound`, from a generator whose whole state is *seed. */
static inline unsigned pick(uint64_t *seed, unsigned bound)
{
    ++*seed;
    return (unsigned)(hash_bytes(seed, sizeof *seed, 0) % bound);
}

/* How many seeds a property test runs: $PROPERTY_SEEDS, or else `usual`. */
static inline uint64_t property_seeds(uint64_t usual)
{
    const char *text = getenv("PROPERTY_SEEDS");

    return text ? strtoull(text, NULL, 10) : usual;
}

/* Lets the static analyzer know that a failed assertion does not return. */
#ifdef __clang_analyzer__
#undef assert_non_null
#define assert_non_null(pointer) ((pointer) ? (void)0 : abort())
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), abort())
#endif

#endif
