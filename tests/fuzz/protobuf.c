/* Any bytes give sound JSON or a failure, and the same however the network cuts them up. */
#include "cohortd/protobuf.h"
#include "cohortd/object.h"
#include "fuzz.h"

/* Small, so that short inputs pass it. */
#define LIMIT 4000

struct transcript {
    const struct kind *kind;
    struct buf text;
};

static void require_json(struct span text)
{
    cJSON *json = json_parse(text);

    REQUIRE(json);
    cJSON_Delete(json);
}

static bool record(void *transcript_, struct span object, bool whole)
{
    struct transcript *transcript = transcript_;

    if (whole) {
        require_json(object);
        object_free(transcript->kind, object_decode(transcript->kind, object));
    }
    buf_printf(&transcript->text, "%d:", whole);
    buf_append(&transcript->text, object.data, object.size);
    return true;
}

static struct buf transcribe(const struct kind *kind, struct span stream, size_t step)
{
    struct transcript transcript = {.kind = kind};
    struct protobuf_list list = {kind->protobuf, LIMIT, record, .context = &transcript};
    bool sound = true;

    for (size_t at = 0; sound && at < stream.size; at += step)
        sound =
            protobuf_list_feed(&list, (struct span){stream.data + at, MIN(step, stream.size - at)});
    if (sound && protobuf_list_is_complete(&list))
        buf_printf(&transcript.text, "complete %s", buf_text(&list.envelope));
    protobuf_list_reset(&list);
    return transcript.text;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    struct span stream = {data, size};
    struct buf json = {0};

    for (const enum kind_id *id = KINDS(KIND_POD, KIND_NODE); *id != KIND_NONE; id++) {
        struct buf whole = transcribe(kind_of(*id), stream, size);
        struct buf cut = transcribe(kind_of(*id), stream, 1 + size % 61);

        REQUIRE(strcmp(buf_text(&whole), buf_text(&cut)) == 0);
        buf_free(&whole);
        buf_free(&cut);

        /* Here nothing is copied first, so ASan sees a read past the end. */
        if (protobuf_to_json(kind_of(*id)->protobuf, stream, &json))
            require_json(buf_span(&json));
        buf_free(&json);
    }
    if (protobuf_status_to_json(stream, &json))
        require_json(buf_span(&json));
    buf_free(&json);
    return 0;
}
