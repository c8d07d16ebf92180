#define ZLIB_CONST
#include "cohortd/packed.h"

#include <stdio.h>
#include <zlib.h>

/* A small window and hash table, since each text sets them up anew. Negative for no header. */
#define WINDOW_BITS (-13)
#define MEMORY_LEVEL 4
#define LONGEST_SAMPLE 4096

/* A sample is replaced once so many texts have kept more than a quarter of their size. */
#define MOST_MISSES 16

struct sample {
    struct packer *packer;
    uint32_t refs, size;
    unsigned char text[];
};

struct packed {
    struct sample *sample;
    uint32_t size, text_size;
    unsigned char bytes[];
};

/* zlib can fail here only for lack of memory. */
static void require(bool holds)
{
    if (!holds) {
        fputs("out of memory in zlib\n", stderr);
        abort();
    }
}

static struct sample *acquire_sample(struct packer *packer, const char *text, size_t size)
{
    if (!packer->sample || packer->misses >= MOST_MISSES) {
        size = MIN(size, LONGEST_SAMPLE);
        *packer = (struct packer){.sample = xmalloc(sizeof *packer->sample + size)};
        *packer->sample = (struct sample){packer, .size = (uint32_t)size};
        memcpy(packer->sample->text, text, size);
    }
    packer->sample->refs++;
    return packer->sample;
}

struct packed *packed_create(struct packer *packer, const char *text)
{
    size_t size = strlen(text);
    struct sample *sample = acquire_sample(packer, text, size);
    z_stream stream = {.next_in = (const Bytef *)text, .avail_in = (uInt)size};

    require(deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL,
                         Z_DEFAULT_STRATEGY) == Z_OK &&
            deflateSetDictionary(&stream, sample->text, sample->size) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, size);

    unsigned char *bytes = xmalloc(stream.avail_out);
    stream.next_out = bytes;
    require(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);

    struct packed *packed = xmalloc(sizeof *packed + stream.total_out);
    *packed = (struct packed){sample, (uint32_t)stream.total_out, (uint32_t)size};
    memcpy(packed->bytes, bytes, packed->size);
    free(bytes);
    packer->misses += packed->size > size / 4;
    return packed;
}

char *packed_text(const struct packed *packed)
{
    char *text = xmalloc(packed->text_size + 1);
    z_stream stream = {.next_in = packed->bytes,
                       .avail_in = packed->size,
                       .next_out = (Bytef *)text,
                       .avail_out = packed->text_size + 1};

    require(inflateInit2(&stream, WINDOW_BITS) == Z_OK &&
            inflateSetDictionary(&stream, packed->sample->text, packed->sample->size) == Z_OK &&
            inflate(&stream, Z_FINISH) == Z_STREAM_END && inflateEnd(&stream) == Z_OK);
    text[packed->text_size] = '\0';
    return text;
}

bool packed_equal(const struct packed *a, const struct packed *b)
{
    if (!a || !b)
        return a == b;
    return a->sample == b->sample && a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

void packed_free(struct packed *packed)
{
    struct sample *sample = packed ? packed->sample : NULL;

    if (sample && --sample->refs == 0) {
        if (sample->packer->sample == sample)
            sample->packer->sample = NULL;
        free(sample);
    }
    free(packed);
}
