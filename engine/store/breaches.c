/* Since when each limit has been broken, for evict-over-quota-after. */
#include "internal.h"

/* After a restart only the status knows. That of an implicit cohort is on its children. */
static int64_t stored_since(const struct member *member)
{
    const struct object *object = member_record_of(member)->record.object;
    int64_t since = NEVER;

    if (object) {
        const struct api_condition *within = conditions_find(&object->conditions, "WithinLimits");

        /* Its time was rounded down. */
        return within && within->status == TRUTH_FALSE ? within->since + SECOND : NEVER;
    }
    LIST_FOR_EACH (child, &member->children, struct member, sibling)
        since = MIN(since, stored_since(child));
    return since;
}

bool breach_follow(struct store *store, struct member_record *member)
{
    bool is_broken = member_breach(&member->member).breach && !member->member.on_cycle;

    if (is_broken && !list_is_linked(&member->broken_link)) {
        member->broken_since =
            member->broken_since ? store->now : MIN(store->now, stored_since(&member->member));
        list_append(&store->broken, &member->broken_link);
    } else if (!is_broken && list_is_linked(&member->broken_link)) {
        list_remove(&member->broken_link);
        deadlines_set(&store->deadlines, &member->mending, NEVER);
    }
    return is_broken && store->mends_breaches;
}

static int lowest_first(const void *a, const void *b)
{
    return COMPARE((*(struct member_record *const *)a)->member.height,
                   (*(struct member_record *const *)b)->member.height);
}

/* A spec that cannot be read gives no quota, and a slip of the pen must not evict all. */
static bool has_invalid_member(struct member *root)
{
    SUBTREE_FOR_EACH (member, root)
        if (member_record_of(member)->record.malformed)
            return true;
    return false;
}

size_t breaches_mend(struct store *store, struct member *root)
{
    VEC(struct member_record *) broken = {0};
    size_t evicted = 0;

    if (!store->mends_breaches)
        return 0;
    LIST_FOR_EACH (member, &store->broken, struct member_record, broken_link)
        if (member_root(&member->member) == root)
            VEC_PUSH(&broken, member);
    if (broken.count && has_invalid_member(root))
        vec_free(&broken);
    VEC_SORT(&broken, lowest_first);
    VEC_FOR_EACH (member, &broken)
        deadlines_set(&store->deadlines, &(*member)->mending,
                      scheduler_mend(&store->scheduler, &(*member)->member, (*member)->broken_since,
                                     &evicted));
    vec_free(&broken);
    return evicted;
}
