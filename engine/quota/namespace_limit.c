/* The most that one namespace may hold in a queue. A shape is of one namespace, and so is a class.
 */
#include "internal.h"

static const resource_vec *limits_of(const struct queue *queue)
{
    const struct time_settings *settings = queue->spec->member.settings;

    return settings && settings->namespace_limit.count ? &settings->namespace_limit : NULL;
}

static wide total_request(const pod_set_vec *pod_sets, const int64_t *counts, atom resource)
{
    wide sum = 0, each;

    for (size_t i = 0; i < pod_sets->count; i++)
        if (pod_set_request(&pod_sets->items[i], resource, &each))
            sum += MAX(0, each) * (counts ? counts[i] : fewest_pods(&pod_sets->items[i]));
    return sum;
}

bool exceeds_namespace_limit(const struct scheduler *scheduler, const struct workload *workload,
                             const int64_t *counts, struct wait *wait)
{
    const struct member *member = workload->queue->member;
    const resource_vec *limits = limits_of(workload->queue);

    if (!limits)
        return false;
    VEC_FOR_EACH (limit, limits) {
        wide asked = total_request(&workload->shape->pod_sets, counts, limit->name);
        wide held =
            asked && asked <= limit->value
                ? namespace_usage(scheduler->ledger, member, workload->key->namespace, limit->name)
                : 0;

        if (asked + held <= limit->value)
            continue;
        if (wait) {
            atom most = atom_intern(amount_format(limit->name, limit->value).text);

            wait->reason = NAMESPACE_LIMIT_EXCEEDED;
            wait_add(wait, (struct obstacle){
                               OBSTACLE_NAMESPACE_LIMIT, asked > limit->value,
                               .fr.resource = limit->name, .member = member->name, .detail = most,
                               .shortfall = amount_clamp(asked + held - limit->value)});
            atom_unref(most);
        }
        return true;
    }
    return false;
}

void queue_follow_namespaces(const struct scheduler *scheduler, struct queue *queue)
{
    VEC(struct waiting_class *) changed = {0};

    if (!limits_of(queue))
        return;

    /* In two steps, since a bar moves a class in the heap. */
    VEC_FOR_EACH (place, &queue->classes.nodes) {
        struct waiting_class *class = CONTAINER_OF(*place, struct waiting_class, place);
        bool exceeds = exceeds_namespace_limit(scheduler, class->head, NULL, NULL);

        if (exceeds != (class->bar == BARRED_BY_NAMESPACE) || (exceeds && class->turn.position))
            VEC_PUSH(&changed, class);
    }
    VEC_FOR_EACH (class, &changed) {
        struct wait wait = {0};

        if (exceeds_namespace_limit(scheduler, (*class)->head, NULL, &wait)) {
            class_set_bar(*class, BARRED_BY_NAMESPACE);
            class_deactivate(scheduler, *class, &wait, &(need_vec){0});
        } else {
            class_set_bar(*class, NOT_BARRED);
            class_activate(*class);
        }
    }
    vec_free(&changed);
}
