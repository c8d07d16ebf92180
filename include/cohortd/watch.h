/* Follows one collection: lists it in pages, then watches from the list's version.
 *
 * It never gives up. A watch that ends is resumed, one that has expired leads to a new list, and
 * failures are retried with backoff. A list whose pages expire is asked for in one piece, as by
 * client-go. Each watch is asked to end after a time, so one that outlasts that is known to be
 * dead.
 *
 * With a protobuf form, lists are asked for in protobuf, and the objects that are needed whole are
 * then listed as JSON, at the same version. If that fails, the next attempt is all JSON. */
#ifndef COHORTD_WATCH_H
#define COHORTD_WATCH_H

#include "cohortd/client.h"

/* These are called from within libcurl: they must not send requests or free the watch. All but
 * `put` are optional. */
struct watch_handler {
    void (*begin_list)(void *context);
    void (*end_list)(void *context); /* Not called for a list that was cut short. */
    void (*put)(void *context, struct span object);
    void (*remove)(void *context, struct span object);
    /* `current` may have changed. `failure` is NULL unless an attempt has just failed. */
    void (*progress)(void *context, const struct kube_response *failure);
};

struct watch_options {
    const char *path;
    const char *label_selector, *field_selector; /* Optional. */
    int64_t timeout; /* The shortest time that a watch is asked to last. */
    const struct watch_handler *handler;
    void *context;
    const char *version; /* Optional. Of a list that the caller has read, to go on from. */
    /* Optional, with no label selector. The first list may then come from the server's cache, and
     * so be a little old, as for any controller that is built on client-go. */
    const struct protobuf_form *protobuf;
};

struct watch_state {
    bool listed;       /* A list was complete at some time. */
    bool current;      /* The last list was complete, and the watch is following it. */
    unsigned failures; /* In a row. */
    uint64_t events, lists, errors;
};

struct watch;

struct watch *watch_start(struct kube_client *client, const struct watch_options *options);
void watch_free(struct watch *watch);

/* Starts over with a list, which shows every write that was complete before this call. */
void watch_relist(struct watch *watch);

const struct watch_state *watch_state(const struct watch *watch);

/* How far a watch has got: the version of its list, or of its last event. NULL during a list. */
const char *watch_version(const struct watch *watch);

#endif
