/* The write queue. It holds keys, not writes: when an object's turn comes, its class plans the
 * write from the state at that moment. So changes coalesce, and a retry is never stale.
 *
 * An object has one write in flight at most. A failed one is planned again after a backoff. It does
 * no I/O and reads no clock: times are passed in, by the steady clock. */
#ifndef COHORTD_WRITE_QUEUE_H
#define COHORTD_WRITE_QUEUE_H

#include "cohortd/clock.h"
#include "cohortd/heap.h"
#include "cohortd/messages.h"

enum urgency {
    URGENCY_DECISION,    /* An admission, an eviction, or something else that work waits for. */
    URGENCY_CONDITION,   /* A change of a condition's status or reason. */
    URGENCY_EXPLANATION, /* Of why a Workload waits. These can be very many, so they yield to the
                            rest. */
    /* The rest share a budget, and figures are spaced out per object. */
    URGENCY_COHORT_NEWS, /* The first change after a quiet time. The write queue tells these apart.
                          */
    URGENCY_COHORT_FIGURES,
    URGENCY_FIGURES,
    URGENCY_INDIRECT, /* Figures that moved only because something else in the tree did. */
    URGENCY_EVENT,
    URGENCY_COUNT,
};

/* The write queue frees its strings. */
struct write {
    /* Filled in by the write queue. */
    enum kind_id subject; /* The kind that was marked; KIND_NONE for an Event. */
    struct key key;
    unsigned failures; /* Of the writes just before it. */
    int timeout;       /* How long the server is given. */

    enum urgency urgency;
    const char *method, *content_type;
    char *path, *body;
    enum kind_id kind;  /* Of the object in the answer; KIND_NONE if that is of no interest. */
    int64_t spacing;    /* The least time since the object's last write, if this is figures. */
    VEC(char *) events; /* Events as JSON, to be posted if the write succeeds. */
    bool must_be_quick; /* It gets no more than WRITE_TIMEOUT, since it must not land late. */
    bool is_strict;     /* The server is to refuse it if it has an unknown field. */
    int flags;          /* For the planner's own use, like `memo`. */
    uint32_t memo;
    char *remark; /* The same. It is freed with the write. */
    atom domain;  /* The same. It is borrowed, and good only until the write has been sent. */
};

/* Whether the server refused a write for a cause that will last. */
static inline bool write_is_rejected(const struct kube_response *response)
{
    return response->status == 400 || response->status == 403 || response->status == 422;
}

/* Makes it a write that posts an Event. Takes over the Event's JSON. */
void write_set_event(struct write *write, char *event);

struct write_planner {
    /* Returns false if there is nothing to write. It may be called for a write that is then not
     * sent, so it must change nothing. */
    bool (*plan)(void *context, struct write *write);

    /* The write that was just planned is on its way. */
    void (*sent)(void *context, const struct write *write);
    void (*answered)(void *context, const struct write *write,
                     const struct kube_response *response);

    /* Too many explanations wait. Returns true to have this one dropped, and marks it later. */
    bool (*put_off)(void *context, const struct write *write);

    /* Any address that stands for whom a decision is for. Tenants take turns. */
    const void *(*tenant)(void *context, enum kind_id kind, struct key key);
};

struct write_queue_options {
    double rate, burst; /* The budget, in writes a second. */
    uint64_t seed;
    const struct write_planner *planner;
    void *context;
};

enum write_result { WRITE_SUCCEEDED, WRITE_CONFLICTED, WRITE_FAILED, WRITE_RESULT_COUNT };

struct write_queue_stats {
    uint64_t results[WRITE_RESULT_COUNT], events_dropped;
    size_t to_review, queued[URGENCY_COUNT], in_flight;
};

/* How many explanations may wait before they are put off. */
#define MAX_EXPLANATIONS 512

/* How long the server is given for a write. Once that has proved too short, as it is for a slow
 * admission webhook, writes get as long as a webhook may take. */
#define WRITE_TIMEOUT 5000

struct write_queue;

struct write_queue *write_queue_create(const struct write_queue_options *options, int64_t now);
void write_queue_free(struct write_queue *queue);

/* The object may need a write. `hint` is URGENCY_DECISION to go straight to the front,
 * URGENCY_INDIRECT if the object itself did not change, and otherwise URGENCY_FIGURES. */
void write_queue_mark(struct write_queue *queue, enum kind_id kind, struct key key,
                      enum urgency hint);

/* Takes over the JSON of an Event. The oldest is dropped if too many wait. */
void write_queue_post_event(struct write_queue *queue, char *event);

/* Also allows a new batch of marked objects to be planned. */
void write_queue_set_time(struct write_queue *queue, int64_t now);

/* The next write to send, or NULL. It stays valid until it is answered, or the queue is cleared. */
const struct write *write_queue_take(struct write_queue *queue);
void write_queue_answer(struct write_queue *queue, const struct write *write,
                        const struct kube_response *response);

/* Once write_queue_take() has given NULL: when it may give more with no mark or answer; or NEVER.
 */
int64_t write_queue_deadline(const struct write_queue *queue);

/* Forgets the writes in flight, which may still take effect, and all that wait. */
void write_queue_clear(struct write_queue *queue);

/* From when no write that went unanswered can take effect. NEVER while one is in flight. */
int64_t write_queue_quiet_from(const struct write_queue *queue);

/* Whether an answer is waited for: that to a decision, or any, for the sake of its connection. */
bool write_queue_is_in_a_hurry(const struct write_queue *queue);

/* Whether a decision for the tenant waits to be sent. */
bool write_queue_owes(const struct write_queue *queue, const void *tenant);

const struct write_queue_stats *write_queue_stats(const struct write_queue *queue);

#endif
