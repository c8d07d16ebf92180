/* The write queue. It holds keys, not writes: when an object's turn comes, its class plans the
 * write from the state at that moment. So changes coalesce, and a retry is never stale.
 *
 * An object has one write in flight at most. A failed one is planned again after a backoff. */
#ifndef COHORTD_WRITER_H
#define COHORTD_WRITER_H

#include "cohortd/client.h"

enum urgency {
    URGENCY_DECISION,    /* An admission, an eviction, or something else that work waits for. */
    URGENCY_CONDITION,   /* A change of a condition's status or reason. */
    URGENCY_EXPLANATION, /* Of why a Workload waits. These can be very many, so they yield to the
                            rest. */
    /* The rest share a budget, and figures are spaced out per object. */
    URGENCY_COHORT_NEWS, /* The first change after a quiet time. The writer tells these apart. */
    URGENCY_COHORT_FIGURES,
    URGENCY_FIGURES,
    URGENCY_RIPPLE, /* Figures that moved only because something else in the tree did. */
    URGENCY_EVENT,
    URGENCY_COUNT,
};

/* The writer frees its strings. */
struct write {
    enum urgency urgency;
    const char *method, *content_type;
    char *path, *body;
    int64_t spacing;    /* The least time since the object's last write, if this is figures. */
    VEC(char *) events; /* Events as JSON, to be posted if the write succeeds. */
    bool must_be_quick; /* It gets no more than WRITE_TIMEOUT, since it must not land late. */
    unsigned failures;  /* Of the writes just before it. The writer fills this in. */
    int kind, flags;    /* For the class's own use, like `memo`. */
    uint32_t memo;
};

/* Whether the server refused a write for a cause that will last. */
static inline bool write_is_rejected(const struct kube_response *response)
{
    return response->status == 400 || response->status == 403 || response->status == 422;
}

/* Where the Events of a namespace are posted. */
char *event_path(const char *namespace) NEVER_NULL;

struct write_class {
    const char *name;
    /* Returns false if there is nothing to write. It may be called for a write that is then not
     * sent, so it must change nothing. */
    bool (*plan)(void *context, struct key key, struct write *write);

    void (*done)(void *context, struct key key, const struct write *write,
                 const struct kube_response *response);

    /* Optional. The object's explanation was dropped for want of room. Mark it again later. */
    void (*put_off)(void *context, struct key key);

    /* Optional. The write that was just planned is on its way. */
    void (*sent)(void *context, struct key key, const struct write *write);
};

struct writer_options {
    double rate, burst; /* The budget, in writes a second. */
    /* Called before anything is planned, to bring the state up to date. False holds all writes
     * back until the next writer_wake(). */
    bool (*prepare)(void *context);
    void *context;
    /* Optional. Any address that stands for whom a decision is for. Tenants take turns. */
    const void *(*tenant)(void *context, const struct write_class *class, struct key key);
};

enum write_result { WRITE_SUCCEEDED, WRITE_CONFLICTED, WRITE_FAILED, WRITE_RESULT_COUNT };

struct writer_stats {
    uint64_t results[WRITE_RESULT_COUNT], events_dropped;
    size_t to_review, queued[URGENCY_COUNT], in_flight;
};

/* How many explanations may wait, of a class that can put them off. */
#define MAX_EXPLANATIONS 512

/* How long the server is given for a write. Once that has proved too short, as it is for a slow
 * admission webhook, writes get as long as a webhook may take. */
#define WRITE_TIMEOUT 5000

struct writer;

struct writer *writer_create(struct kube_client *client, const struct writer_options *options);
void writer_free(struct writer *writer);

/* The object may need a write. `hint` is URGENCY_DECISION to go straight to the front,
 * URGENCY_RIPPLE if the object itself did not change, and otherwise URGENCY_FIGURES. */
void writer_mark(struct writer *writer, const struct write_class *class, struct key key,
                 enum urgency hint);

/* Takes over the JSON of an Event. The oldest is dropped if too many wait. */
void writer_post_event(struct writer *writer, char *event);

/* Has `prepare` called, and writes sent, once the loop has dealt with its pending input. */
void writer_wake(struct writer *writer);

/* Cancels the writes in flight, which may still take effect, and forgets all that wait. */
void writer_clear(struct writer *writer);

/* Whether no write is in flight, and none that went unanswered can still take effect. */
bool writer_is_quiet(const struct writer *writer);

/* Whether a decision for the tenant waits to be sent. */
bool writer_owes(const struct writer *writer, const void *tenant);

const struct writer_stats *writer_stats(const struct writer *writer);

#endif
