/* What libFuzzer calls, and what every target needs. */
#ifndef COHORTD_TESTS_FUZZ_FUZZ_H
#define COHORTD_TESTS_FUZZ_FUZZ_H

#include <stdio.h>

#include "cohortd/util.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size);

/* Unlike assert(), no build flag turns it off. */
#define REQUIRE(condition)                                                      \
    do {                                                                        \
        if (!(condition)) {                                                     \
            fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                            \
        }                                                                       \
    } while (0)

/* A block of exactly that size, so that ASan sees a read past its end. The caller frees it. */
static inline char *exact_copy(const char *data, size_t size)
{
    return memcpy(xmalloc(MAX(size, 1)), data, size);
}

#endif
