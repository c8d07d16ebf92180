/* Cuts a stream of JSON into objects as it arrives, looking at each byte once, so that a list is
 * never held whole. */
#ifndef COHORTD_FRAMER_H
#define COHORTD_FRAMER_H

#include "cohortd/buf.h"
#include "cohortd/scan.h"

enum framing {
    FRAMING_WATCH, /* Objects, one after another. */
    FRAMING_LIST,  /* The objects in an array that is a member of one enclosing object. */
};

struct framer {
    enum framing framing;
    size_t limit;
    /* Gets each object. One that passes `limit` comes cut short, with `whole` false. Returning
     * false stops the framer. */
    bool (*emit)(void *context, struct span object, bool whole);
    void *context;

    struct buf envelope; /* Of a list: all but its items. */
    struct buf partial;  /* Of the object in hand, like `nesting`. */
    struct nesting nesting;
    size_t depth; /* In the envelope. */
    bool in_string, escaped, in_array, in_object, oversized;
};

/* Returns false if the stream is malformed, or `emit` stopped it. */
bool framer_feed(struct framer *framer, struct span data);

/* Forgets the stream so far. */
void framer_reset(struct framer *framer);

#endif
