/* What comes from an API server: answers to requests, and the events of lists and watches. */
#ifndef COHORTD_MESSAGES_H
#define COHORTD_MESSAGES_H

#include "cohortd/object.h"

/* Above anything that an API server accepts, which is 3 MiB in a request. */
#define OBJECT_MAX_BYTES (16 << 20)

#define MERGE_PATCH "application/merge-patch+json"

/* Why a request got no complete answer. */
enum kube_failure {
    KUBE_ANSWERED,
    KUBE_NO_CREDENTIALS,
    KUBE_TLS_FAILED,
    KUBE_TIMED_OUT,
    KUBE_CONNECTION_FAILED,
};

struct kube_response {
    enum kube_failure failure;
    int status; /* 0 unless it was answered. */
    struct span body;
    int64_t retry_after; /* In milliseconds; 0 if the server did not say. */
    const char *error;   /* NULL for a 2xx answer. The same fault gives the same text. */
};

/* Whether the server surely did not carry out the request. After a timeout or a 5xx it may have. */
static inline bool kube_refused(const struct kube_response *response)
{
    return response->status >= 400 && response->status < 500;
}

enum sync_state {
    SYNC_PENDING, /* The kind is not up to date. */
    SYNC_CURRENT, /* It was listed, and is being watched. */
    SYNC_BROKEN,  /* Retrying has not helped, and is unlikely to. */
    SYNC_ABSENT,  /* It is not installed, or not queued. */
};

enum watch_event_type {
    WATCH_LIST_BEGUN,
    WATCH_LIST_ENDED, /* Objects that were not put since it began have gone. */
    WATCH_PUT,
    WATCH_DELETED,
    WATCH_SYNC_CHANGED,
};

struct watch_event {
    enum watch_event_type type;
    enum kind_id kind;
    struct span object;   /* For WATCH_PUT and WATCH_DELETED. */
    enum sync_state sync; /* For WATCH_SYNC_CHANGED. */
    const char *version;  /* How far the watch has now got; NULL during a list. */
};

#endif
