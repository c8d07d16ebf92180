/* Kubernetes' protobuf, in which an API server lists pods and nodes for a fraction of the CPU.
 *
 * An object becomes the JSON of the fields that cohortd reads, so both formats have one decoder. */
#ifndef COHORTD_PROTOBUF_H
#define COHORTD_PROTOBUF_H

#include "cohortd/buf.h"

#define PROTOBUF_TYPE "application/vnd.kubernetes.protobuf"

struct protobuf_form {
    const struct protobuf_field *fields;
    /* Objects in which this label is "true" are needed whole, and so as JSON. May be NULL. */
    const char *whole_label;
};

extern const struct protobuf_form pod_protobuf, node_protobuf;

/* Appends the JSON of one item of a list. Fails if it is malformed. */
bool protobuf_to_json(const struct protobuf_form *form, struct span item, struct buf *json);

/* Whether an answer that starts with these bytes, one or more, is protobuf rather than JSON. */
static inline bool is_protobuf(struct span start)
{
    return start.size && start.data[0] == 'k';
}

/* Appends the JSON of a whole answer that is a Status. Fails if it is malformed. */
bool protobuf_status_to_json(struct span answer, struct buf *json);

/* Cuts a list into its items as it arrives, as framer.h does for JSON. */
struct protobuf_list {
    const struct protobuf_form *form;
    size_t limit;
    /* Gets the JSON of each item; for one that passes `limit`, nothing, with `whole` false. */
    bool (*emit)(void *context, struct span object, bool whole);
    void *context;

    struct buf envelope; /* The list as JSON, without its items. */
    struct buf unread, json;
    enum { BEFORE_MAGIC, BEFORE_LIST, IN_LIST, AFTER_LIST } stage;
    uint32_t left, to_skip; /* Bytes of the list, and of a field that is not wanted. */
};

/* Returns false if the stream is malformed, or `emit` stopped it. */
bool protobuf_list_feed(struct protobuf_list *list, struct span data);

/* Whether the stream could end here. */
bool protobuf_list_is_complete(const struct protobuf_list *list);

/* Forgets the stream so far. */
void protobuf_list_reset(struct protobuf_list *list);

#endif
