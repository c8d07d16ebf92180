/* Makes preemption end.
 *
 * The rules for choosing victims can go round in circles: with several resources or flavors, each
 * of two Workloads may be entitled to the other's place. So each Workload carries the length of the
 * chain of preemptions that put it in the queue, and one at the end of a long chain may not
 * preempt. Every preemption replaces a waiting Workload with ones further down a chain, so their
 * number is finite.
 *
 * A victim may come back as a new object, as a Deployment's pod does. So the length is left with
 * its queue, for the next Workload of the same size and priority. */
#include "internal.h"

#define LONGEST_CHAIN 8
#define CHAIN_LIFETIME (5 * 60 * 1000)
#define MAX_RETURNING 1024

static uint64_t likeness(const struct workload *workload)
{
    uint64_t digest = hash_bytes(&workload->priority, sizeof workload->priority, 0);

    VEC_FOR_EACH (pod_set, &workload->shape->pod_sets) {
        digest = hash_bytes(&pod_set->count, sizeof pod_set->count, digest);
        VEC_FOR_EACH (request, &pod_set->requests)
            digest = hash_bytes(&request->value, sizeof request->value, digest);
    }
    return digest;
}

static bool is_recent(const struct scheduler *scheduler, const struct chain *chain)
{
    return scheduler->now - chain->since < CHAIN_LIFETIME;
}

static void forget_old(const struct scheduler *scheduler, struct queue *queue)
{
    while (queue->returning.count && (queue->returning.count >= MAX_RETURNING ||
                                      !is_recent(scheduler, &queue->returning.items[0].chain)))
        VEC_REMOVE(&queue->returning, 0);
    if (!queue->returning.count)
        vec_free(&queue->returning);
}

void chain_extend(const struct scheduler *scheduler, struct workload *preemptor,
                  const victim_vec *victims)
{
    if (!victims->count)
        return;

    /* Its own chain grows too, in case it loses its room and has to preempt again. */
    preemptor->chain =
        (struct chain){MIN(preemptor->chain.length + 1, LONGEST_CHAIN), scheduler->now};
    VEC_FOR_EACH (victim, victims) {
        struct queue *queue = victim->workload->queue;

        forget_old(scheduler, queue);
        VEC_PUSH(&queue->returning,
                 (struct returning){likeness(victim->workload), preemptor->chain});
    }
}

void chain_inherit(const struct scheduler *scheduler, struct workload *workload)
{
    struct queue *queue = workload->queue;

    forget_old(scheduler, queue);
    if (!queue->returning.count || workload->chain.length)
        return;

    uint64_t wanted = likeness(workload);
    for (size_t i = 0; i < queue->returning.count; i++) {
        if (queue->returning.items[i].likeness == wanted) {
            workload->chain = queue->returning.items[i].chain;
            VEC_REMOVE(&queue->returning, i);
            return;
        }
    }
}

bool chain_is_spent(const struct scheduler *scheduler, const struct workload *workload)
{
    return workload->chain.length >= LONGEST_CHAIN && is_recent(scheduler, &workload->chain);
}
