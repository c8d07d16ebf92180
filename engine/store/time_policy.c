/* Hands the settings on time down the tree, and says what they mean for a Workload. */
#include "cohortd/views.h"
#include "meters.h"

const struct time_settings *member_settings(const struct member *member)
{
    const struct api_member *spec = (const void *)member_record_of(member)->record.object;

    return spec ? spec->settings : NULL;
}

static void follow_ancestors(struct store *store, struct member_record *queue)
{
    struct time_policy policy = no_time_policy;

    for (const struct member *member = &queue->member; member; member = member->parent)
        if (member_settings(member))
            time_policy_inherit(&policy, &member_settings(member)->policy);
    if (memcmp(&policy, &queue->queue.time, sizeof policy) == 0)
        return;

    LIST_FOR_EACH (local, &queue->local_queues, struct local_queue_record, cluster_queue_link)
        LIST_FOR_EACH (workload, &local->workloads, struct workload_record, local_queue_link)
            if (workload->core.class && policy.backfill != queue->queue.time.backfill)
                workload_unseat(store, workload);
    queue->queue.time = policy;
    store->mends_breaches |= policy.evict_after != NOT_SET;
    LIST_FOR_EACH (holder, &queue->queue.holders, struct workload_record, core.link)
        workload_place(store, holder);
    queue_place_workloads(store, queue);
    for (struct member *member = &queue->member; member; member = member->parent)
        ledger_touch_status(&store->ledger, member);
}

void policies_settle(struct store *store)
{
    LIST_FOR_EACH (top, &store->ledger.reshaped, struct member, reshaped_link) {
        SUBTREE_FOR_EACH (member, top) {
            if (!member->is_queue)
                continue;
            meters_follow_tree(store, member);
            follow_ancestors(store, member_record_of(member));
            /* It may have come under a budget that is spent, or out from under one. */
            if (store_has_budgets(store))
                queue_place_workloads(store, member_record_of(member));
        }
    }
}

/* ---- Workloads ---- */

static const struct queue *queue_of(const struct workload_record *workload)
{
    const struct local_queue_record *local = workload->local_queue;

    if (workload->admission)
        return workload->core.queue;
    return local && local->cluster_queue ? &local->cluster_queue->queue : NULL;
}

int64_t workload_total_limit(const struct workload_record *workload)
{
    const struct queue *queue = queue_of(workload);

    return workload_time_limit(workload_spec(workload), queue ? &queue->time : &no_time_policy);
}

int64_t workload_limit_left(const struct workload_record *workload)
{
    int64_t limit = workload_total_limit(workload);

    return limit == NEVER
               ? NEVER
               : MAX(1, limit - workload_spec(workload)->annex->past_execution_seconds * SECOND);
}

int64_t workload_execution_deadline(const struct workload_record *workload)
{
    return workload->admission && !workload->assumed && workload->core.admitted
               ? workload_ends_at(&workload->core, 0)
               : NEVER;
}

static struct condition inadmissible_by_budget(const struct store *store,
                                               const struct workload_record *workload)
{
    const struct member *queue = queue_of(workload)->member;

    VEC_FOR_EACH (quota, &queue->quotas) {
        atom resource = quota->fr.resource;
        const struct budget *budget = budget_exhausted_at(queue, resource);
        wide each;

        if (budget)
            VEC_FOR_EACH (pod_set, &workload->core.shape->pod_sets)
                if (pod_set_request(pod_set, resource, &each) && each && pod_set->count)
                    return condition_make(
                        TRUTH_FALSE, "BudgetExhausted",
                        "%s %s has spent its budget of %s for the %s, which ends at %s",
                        member_kind_name(budget->member), budget->member->name, resource,
                        period_names[budget->period],
                        time_format(period_end(budget->period, store->now)).text);
    }
    return (struct condition){0};
}

struct condition inadmissible_by_time(const struct store *store,
                                      const struct workload_record *workload)
{
    const struct queue *queue = queue_of(workload);
    int64_t limit = workload_total_limit(workload);

    if (queue->time.max_limit > 0 && limit > queue->time.max_limit)
        return condition_make(
            TRUTH_FALSE, "ExceedsMaxExecTime",
            "It asks for %lld s, and the max-exec-time of ClusterQueue %s is %lld s",
            (long long)(limit / SECOND), queue->member->name,
            (long long)(queue->time.max_limit / SECOND));
    return store_has_budgets(store) ? inadmissible_by_budget(store, workload)
                                    : (struct condition){0};
}
