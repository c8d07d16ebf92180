/* Makes preemption end.
 *
 * The rules for choosing victims can go round in circles: with several resources or flavors, each
 * of two Workloads may be entitled to the other's place. So a victim carries on the chain of
 * preemptions that put it in the queue, which remembers who has preempted in it. A chain that keeps
 * coming back to the same preemptors is a circle, and may not go on for a while.
 *
 * A victim may come back as a new object, as a Deployment's pod does. So Workloads are known by
 * their likeness, and a chain is left with the victim's queue for the next one that is alike. */
#include <assert.h>

#include "internal.h"

#define MAX_REPEATS 6
#define MAX_EXCUSES 64
#define CHAIN_LIFETIME (5 * 60 * 1000)
#define MAX_RETURNING 1024

struct chain {
    uint64_t heir; /* The likeness of the Workload that it is for. */
    int64_t since; /* The last preemption. */
    unsigned repeats, excuses;
    bool heir_has_preempted;
    size_t count;
    uint64_t preemptors[]; /* Likenesses. */
};

/* Its queue, priority and size. */
static uint64_t likeness(const struct workload *workload)
{
    atom queue = workload->queue->member->name;
    uint64_t digest = hash_bytes(queue, strlen(queue), 0);

    digest = hash_bytes(&workload->priority, sizeof workload->priority, digest);
    VEC_FOR_EACH (pod_set, &workload->shape->pod_sets) {
        digest = hash_bytes(&pod_set->count, sizeof pod_set->count, digest);
        VEC_FOR_EACH (request, &pod_set->requests)
            digest = hash_bytes(&request->value, sizeof request->value, digest);
    }
    return digest;
}

static size_t size_for(size_t preemptors)
{
    return sizeof(struct chain) + preemptors * sizeof(uint64_t);
}

static bool is_recent(const struct scheduler *scheduler, const struct chain *chain)
{
    return scheduler->now - chain->since < CHAIN_LIFETIME;
}

static void forget_old(const struct scheduler *scheduler, struct queue *queue)
{
    while (queue->returning.count && (queue->returning.count >= MAX_RETURNING ||
                                      !is_recent(scheduler, queue->returning.items[0]))) {
        free(queue->returning.items[0]);
        VEC_REMOVE(&queue->returning, 0);
    }
    if (!queue->returning.count)
        vec_free(&queue->returning);
}

/* Takes over `chain`. */
static void leave_with_queue(const struct scheduler *scheduler, const struct workload *heir,
                             struct chain *chain)
{
    chain->heir = likeness(heir);
    chain->heir_has_preempted = false;
    forget_old(scheduler, heir->queue);
    VEC_PUSH(&heir->queue->returning, chain);
}

/* Preemptions that only ever go down the order of priority and age cannot make a circle. */
static bool goes_down(const struct workload *preemptor, const victim_vec *victims)
{
    VEC_FOR_EACH (victim, victims)
        if (!policy_allows(PREEMPT_LOWER_OR_NEWER_EQUAL_PRIORITY, preemptor, victim->workload))
            return false;
    return true;
}

/* Returns false if the preemptor was in its chain already. */
static bool add_preemptor(struct workload *preemptor)
{
    struct chain *chain = preemptor->chain;
    uint64_t added = likeness(preemptor);

    for (size_t i = 0; i < chain->count; i++)
        if (chain->preemptors[i] == added)
            return false;
    chain = preemptor->chain = xrealloc(chain, size_for(chain->count + 1));
    chain->preemptors[chain->count++] = added;
    return true;
}

/* An old chain proves nothing, unless it was a circle: that is blocked again at its next repeat. */
static void renew(const struct scheduler *scheduler, struct workload *preemptor)
{
    if (preemptor->chain && !is_recent(scheduler, preemptor->chain)) {
        if (preemptor->chain->repeats < MAX_REPEATS)
            chain_end(preemptor);
        else
            preemptor->chain->repeats = MAX_REPEATS - 1;
    }
    if (!preemptor->chain)
        preemptor->chain = xcalloc(1, size_for(0));
    preemptor->chain->since = scheduler->now;
}

void chain_extend(const struct scheduler *scheduler, struct workload *preemptor,
                  const victim_vec *victims)
{
    if (!victims->count)
        return;
    assert(!chain_is_spent(scheduler, preemptor));
    renew(scheduler, preemptor);

    bool is_repeat = !goes_down(preemptor, victims) && !add_preemptor(preemptor);
    struct chain *chain = preemptor->chain;

    /* It is a repeat too if the preemptor lost the room that it had made. */
    chain->repeats += is_repeat || chain->heir_has_preempted;
    chain->heir_has_preempted = true;
    VEC_FOR_EACH (victim, victims) {
        size_t size = size_for(chain->count);

        if (!victim->workload->class)
            leave_with_queue(scheduler, victim->workload, memcpy(xmalloc(size), chain, size));
    }
}

void chain_excuse(struct workload *claimant)
{
    struct chain *chain = claimant->chain;

    if (!chain || !chain->heir_has_preempted || chain->excuses == MAX_EXCUSES)
        return;
    chain->excuses++;
    chain->heir_has_preempted = false;
    if (chain->count && chain->preemptors[chain->count - 1] == likeness(claimant))
        chain->count--;
}

void chain_inherit(const struct scheduler *scheduler, struct workload *workload)
{
    struct queue *queue = workload->queue;

    assert(!workload->chain);
    forget_old(scheduler, queue);
    if (!queue->returning.count)
        return;

    uint64_t wanted = likeness(workload);
    for (size_t i = 0; i < queue->returning.count; i++) {
        if (queue->returning.items[i]->heir == wanted) {
            workload->chain = queue->returning.items[i];
            VEC_REMOVE(&queue->returning, i);
            return;
        }
    }
}

void chain_leave(const struct scheduler *scheduler, struct workload *workload)
{
    if (workload->chain && is_recent(scheduler, workload->chain)) {
        leave_with_queue(scheduler, workload, workload->chain);
        workload->chain = NULL;
    }
    chain_end(workload);
}

void chain_end(struct workload *workload)
{
    free(workload->chain);
    workload->chain = NULL;
}

bool chain_is_spent(const struct scheduler *scheduler, const struct workload *workload)
{
    const struct chain *chain = workload->chain;
    return chain && chain->repeats >= MAX_REPEATS && is_recent(scheduler, chain);
}

void chain_await(struct scheduler *scheduler, const struct workload *workload)
{
    struct deadline *unblocking = &workload->queue->unblocking;
    int64_t due = workload->chain->since + CHAIN_LIFETIME;

    if (!unblocking->node.position || due < unblocking->due)
        deadlines_set(scheduler->deadlines, unblocking, due);
}

/* A block on preemption has run out. */
void scheduler_on_deadline(struct scheduler *scheduler, struct deadline *deadline)
{
    ledger_touch_usage(scheduler->ledger, CONTAINER_OF(deadline, struct queue, unblocking)->member);
}
