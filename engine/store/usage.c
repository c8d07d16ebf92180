/* Admission fair sharing: what each LocalQueue has used, fading with a half-life. */
#include <math.h>

#include "internal.h"

static const struct usage_policy *policy_of(const struct store *store)
{
    return &store->configuration->usage;
}

/* How much of the past has faded after so long. */
static double faded(const struct store *store, int64_t elapsed)
{
    int64_t half_life = policy_of(store)->half_life;

    return half_life ? 1 - exp2(-(double)MAX(0, elapsed) / (double)half_life) : 0;
}

static void consume(struct local_queue_record *queue, atom resource, double units)
{
    VEC_FOR_EACH (known, &queue->consumed) {
        if (known->resource == resource) {
            known->units += units;
            return;
        }
    }
    if (units > 0)
        VEC_PUSH(&queue->consumed, (struct consumption){atom_ref(resource), units});
}

void usage_forget(struct local_queue_record *queue)
{
    VEC_FOR_EACH (known, &queue->consumed)
        atom_unref(known->resource);
    vec_free(&queue->consumed);
}

static double weighted(const struct store *store, atom resource, double units)
{
    const struct resource *weight = resources_find(&policy_of(store)->weights, resource);

    return weight ? units * (double)weight->value / QUANTITY_ONE : units;
}

/* What is reserved counts at once as if it had run for an interval, or one queue could take all
 * that is free before the next sample. */
void usage_rate(const struct store *store, struct local_queue_record *queue)
{
    const struct api_local_queue *spec = (const struct api_local_queue *)queue->record.object;
    double sum = 0, entry = faded(store, policy_of(store)->interval);

    if (!policy_of(store)->is_on)
        return;
    VEC_FOR_EACH (known, &queue->consumed)
        sum += weighted(store, known->resource,
                        round(known->units * 1000) / 1000); /* As a restart finds it. */
    VEC_FOR_EACH (held, &queue->usages)
        sum +=
            weighted(store, held->fr.resource,
                     entry * amount_in_units(held->fr.resource, held->reserved - held->admitted));
    if (spec && spec->has_weight)
        sum = spec->weight ? sum * QUANTITY_ONE / (double)spec->weight : INFINITY;
    if (sum != queue->tenant.usage)
        tenant_set_usage(&queue->tenant, sum);
}

static void note_sample(struct store *store, struct local_queue_record *queue)
{
    queue->sampled_at = store->now;
    deadlines_set(&store->deadlines, &queue->sampling,
                  store->now ? store->now + policy_of(store)->interval : 1);
    usage_rate(store, queue);
    record_changed(store, &queue->record);

    /* Another of its Workloads may now be the first. */
    if (queue->cluster_queue && !list_is_empty(&queue->tenant.classes))
        ledger_touch_usage(&store->ledger, &queue->cluster_queue->member);
}

static void fade(const struct store *store, struct local_queue_record *queue)
{
    double share = queue->sampled_at ? faded(store, store->now - queue->sampled_at) : 0;

    VEC_FOR_EACH (known, &queue->consumed)
        known->units *= 1 - share;
    VEC_FOR_EACH (held, &queue->usages)
        consume(queue, held->fr.resource,
                share * amount_in_units(held->fr.resource, held->admitted));
}

void usage_sample(struct store *store, struct local_queue_record *queue)
{
    if (queue->sampled_at || !queue->updated_at)
        queue->updated_at = store->now;
    fade(store, queue);
    note_sample(store, queue);
}

void usage_enter(struct store *store, const struct workload_record *admitted)
{
    struct local_queue_record *queue = admitted->local_queue;
    double entry = faded(store, policy_of(store)->interval);

    if (!policy_of(store)->is_on || !queue || !queue->record.exists)
        return;
    fade(store, queue);
    VEC_FOR_EACH (holding, &admitted->core.holdings) {
        atom resource = holding->account->key.cell->own.fr.resource;

        consume(queue, resource, entry * amount_in_units(resource, holding->reserved));
    }
    queue->updated_at = store->now;
    note_sample(store, queue);
}

/* A status that is newer than our own sample is from another leader, or from before a restart. No
 * time fades from it for as long as nobody was looking. */
void usage_follow_status(struct store *store, struct local_queue_record *queue,
                         const struct object *old)
{
    const struct api_local_queue *spec = (const struct api_local_queue *)queue->record.object;

    if (!policy_of(store)->is_on)
        return;
    if (!spec) {
        usage_forget(queue);
        deadlines_set(&store->deadlines, &queue->sampling, NEVER);
    } else if (!old || old->uid != spec->object.uid ||
               (spec->consumed_at > queue->sampled_at &&
                spec->consumed_at != ((const struct api_local_queue *)old)->consumed_at)) {
        usage_forget(queue);
        if (policy_of(store)->half_life)
            VEC_FOR_EACH (resource, &spec->consumed)
                consume(queue, resource->name, (double)resource->value / QUANTITY_ONE);
        queue->updated_at = spec->consumed_at ? spec->consumed_at : store->now;
        note_sample(store, queue);
    }
    usage_rate(store, queue);
}
