#include "cohortd/framer.h"

/* Passes the rest of a string, or of the data if that ends first. */
static const char *pass_string(struct framer *framer, const char *at, const char *end)
{
    if (framer->escaped && at < end) {
        framer->escaped = false;
        at++;
    }
    while (at < end) {
        char c = *at++;
        if (c == '"') {
            framer->in_string = false;
            break;
        }
        if (c == '\\' && at == end)
            framer->escaped = true;
        else if (c == '\\')
            at++;
    }
    return at;
}

static size_t object_depth(const struct framer *framer)
{
    return framer->framing == FRAMING_LIST ? 2 : 0;
}

static bool take_piece(struct framer *framer, struct span piece)
{
    size_t room = framer->limit - framer->partial.size;

    if (!framer->in_object && !framer->partial.size && piece.size <= room)
        return framer->emit(framer->context, piece, true);

    framer->oversized |= piece.size > room;
    buf_append(&framer->partial, piece.data, MIN(piece.size, room));
    if (framer->in_object)
        return true;

    bool go_on = framer->emit(framer->context, buf_span(&framer->partial), !framer->oversized);
    buf_free(&framer->partial);
    framer->oversized = false;
    return go_on;
}

static bool take_envelope(struct framer *framer, const char **at, const char *end)
{
    const char *start = *at;
    char c = *start;

    if (framer->in_string) {
        *at = pass_string(framer, start, end);
    } else {
        ++*at;
        if (framer->framing == FRAMING_WATCH)
            return c == '\n' || c == '\r' || c == ' ' || c == '\t';
        if (c == ',' && framer->in_array && framer->depth == 2)
            return true;
        framer->in_string = c == '"';
        if ((c == '{' || c == '[') && ++framer->depth == 2)
            framer->in_array = c == '[';
        if ((c == '}' || c == ']') && framer->depth-- == 0)
            return false;
    }
    buf_append(&framer->envelope, start, (size_t)(*at - start));
    return framer->envelope.size <= framer->limit;
}

bool framer_feed(struct framer *framer, struct span data)
{
    for (const char *at = data.data, *end = at + data.size; at < end;) {
        bool at_items = framer->depth == object_depth(framer) &&
                        (framer->in_array || framer->framing == FRAMING_WATCH);

        if (framer->in_object || (at_items && !framer->in_string && *at == '{')) {
            const char *start = at;

            at = scan_to_closer(&framer->nesting, at, end);
            framer->in_object = !at;
            at = at ? at : end;
            if (!take_piece(framer, (struct span){start, (size_t)(at - start)}))
                return false;
        } else if (!take_envelope(framer, &at, end)) {
            return false;
        }
    }
    return true;
}

void framer_reset(struct framer *framer)
{
    buf_free(&framer->envelope);
    buf_free(&framer->partial);
    *framer = (struct framer){.framing = framer->framing,
                              .limit = framer->limit,
                              .emit = framer->emit,
                              .context = framer->context};
}
