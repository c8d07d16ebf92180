/* A watch or a list gives the same objects however the network cuts it up. */
#include "cohortd/framer.h"
#include "cohortd/scan.h"
#include "fuzz.h"

/* Small, so that short inputs pass it. */
#define LIMIT 160

static bool record(void *transcript, struct span object, bool whole)
{
    char *copy = exact_copy(object.data, object.size);
    struct span inner = scan_member((struct span){copy, object.size}, "object");

    REQUIRE(object.size <= LIMIT);
    /* As a watch reads an event, even one that was cut short. */
    buf_printf(transcript, "%d %zu %zu:", whole, object.size,
               scan_string(scan_member(inner, "metadata"), "resourceVersion").size);
    buf_append(transcript, object.data, object.size);
    free(copy);
    return true;
}

static struct buf transcribe(enum framing framing, struct span stream, size_t step)
{
    struct buf transcript = {0};
    struct framer framer = {framing, LIMIT, record, .context = &transcript};
    bool sound = true;

    for (size_t at = 0; sound && at < stream.size; at += step) {
        size_t size = MIN(step, stream.size - at);
        char *piece = exact_copy(stream.data + at, size);

        sound = framer_feed(&framer, (struct span){piece, size});
        free(piece);
    }
    buf_puts(&transcript, sound ? "sound" : "malformed");
    if (sound)
        buf_append(&transcript, buf_text(&framer.envelope), framer.envelope.size);
    framer_reset(&framer);
    return transcript;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    const size_t steps[] = {1, 2 + size % 61};
    struct span stream = {data, size};

    for (enum framing framing = FRAMING_WATCH; framing <= FRAMING_LIST; framing++) {
        struct buf whole = transcribe(framing, stream, size);

        for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
            struct buf cut = transcribe(framing, stream, steps[i]);

            REQUIRE(cut.size == whole.size && memcmp(cut.data, whole.data, cut.size) == 0);
            buf_free(&cut);
        }
        buf_free(&whole);
    }
    return 0;
}
