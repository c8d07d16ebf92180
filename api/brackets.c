/* Finds the bracket that closes a JSON value, 64 bytes at a time. Every byte that the API server
 * sends passes through here, and most go no further. */
#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "cohortd/scan.h"

#define BLOCK 64

typedef char bytes __attribute__((vector_size(16)));

/* A bit for each byte of a block, the first byte's lowest. */
struct marks {
    uint64_t quotes, backslashes, openers, closers;
};

static uint64_t bits_of(bytes matches)
{
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)matches);
#else
    const uint64_t one_bit_each = 0x8040201008040201, sum_of_bytes = 0x0101010101010101;
    uint64_t halves[2];

    memcpy(halves, &matches, sizeof halves);
    return (le64toh(halves[0]) & one_bit_each) * sum_of_bytes >> 56 |
           (le64toh(halves[1]) & one_bit_each) * sum_of_bytes >> 56 << 8;
#endif
}

static struct marks marks_in(const char *block)
{
    struct marks marks = {0};

    for (size_t at = 0; at < BLOCK; at += sizeof(bytes)) {
        bytes text;

        memcpy(&text, block + at, sizeof text);
        marks.quotes |= bits_of((bytes)(text == '"')) << at;
        marks.backslashes |= bits_of((bytes)(text == '\\')) << at;
        text |= '{' ^ '['; /* Square brackets become braces, and nothing else does. */
        marks.openers |= bits_of((bytes)(text == '{')) << at;
        marks.closers |= bits_of((bytes)(text == '}')) << at;
    }
    return marks;
}

static uint64_t lowest(uint64_t bits)
{
    return bits & -bits;
}

/* The bytes that a backslash escapes, among the first `size`. */
static uint64_t find_escaped(struct nesting *nesting, uint64_t backslashes, size_t size)
{
    uint64_t escaped = nesting->escaped, last = UINT64_C(1) << (size - 1);

    nesting->escaped = false;
    for (backslashes &= ~escaped; backslashes;) {
        uint64_t backslash = lowest(backslashes);

        nesting->escaped = backslash == last;
        escaped |= backslash << 1;
        backslashes &= ~(backslash | escaped);
    }
    return escaped;
}

/* The bytes with an odd number of quotes at or before them. */
static uint64_t find_strings(struct nesting *nesting, uint64_t quotes)
{
    uint64_t inside = quotes ^ nesting->in_string;

    inside ^= inside << 1;
    inside ^= inside << 2;
    inside ^= inside << 4;
    inside ^= inside << 8;
    inside ^= inside << 16;
    inside ^= inside << 32;
    nesting->in_string = inside >> (BLOCK - 1);
    return inside;
}

/* The bit of the bracket that closes the value, or 0. */
static uint64_t find_closer(struct nesting *nesting, struct marks marks, size_t size)
{
    uint64_t escaped = find_escaped(nesting, marks.backslashes, size);
    uint64_t plain = ~(escaped | find_strings(nesting, marks.quotes & ~escaped));

    for (uint64_t brackets = (marks.openers | marks.closers) & plain; brackets;
         brackets &= brackets - 1) {
        nesting->depth += marks.openers & lowest(brackets) ? 1 : -1;
        if (nesting->depth <= 0)
            return lowest(brackets);
    }
    return 0;
}

const char *scan_to_closer(struct nesting *state, const char *at, const char *end)
{
    struct nesting nesting = *state;

    while (at < end) {
        size_t size = MIN(BLOCK, (size_t)(end - at));
        char padded[BLOCK];

        if (size < BLOCK)
            memcpy(memset(padded, ' ', BLOCK), at, size);

        uint64_t closer = find_closer(&nesting, marks_in(size < BLOCK ? padded : at), size);
        if (closer) {
            *state = (struct nesting){0};
            return at + __builtin_ctzll(closer) + 1;
        }
        at += size;
    }
    *state = nesting;
    return NULL;
}
