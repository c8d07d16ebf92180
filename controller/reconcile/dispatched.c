/* Writes the dispatcher's wish into a Workload's status. */
#include "workload.h"

static bool same_names(const atom_vec *a, const atom_vec *b)
{
    return a->count == b->count &&
           (!a->count || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
}

static bool edit_clusters(struct edit *edit, const struct wish *wish)
{
    cJSON *fields = edit->status.fields;

    if (wish->cluster == edit->spec->annex->cluster_name &&
        same_names(&wish->nominated, &edit->spec->annex->nominated))
        return false;
    json_set(fields, "clusterName",
             wish->cluster ? cJSON_CreateString(wish->cluster) : cJSON_CreateNull());
    json_set(fields, "nominatedClusterNames",
             wish->nominated.count
                 ? cJSON_CreateStringArray(wish->nominated.items, (int)wish->nominated.count)
                 : cJSON_CreateNull());
    return true;
}

static bool edit_check(struct edit *edit, struct check_state *check, const struct wish *wish)
{
    if (!wish->message || (check->state == wish->state &&
                           wait_messages_agree(or_empty(check->message), wish->message)))
        return false;
    if (check->state != wish->state || wish->is_warning)
        status_event(&edit->status, wish->is_warning, "MultiKueue", wish->message);
    if (check->state != wish->state)
        check->since = edit->now;
    check->state = wish->state;
    check->requeue_after = wish->requeue_after;
    check->message = wish->message;
    edit->checks_changed = true;
    return true;
}

bool edit_follow_dispatch(struct edit *edit)
{
    const struct wish *wish =
        edit->record->assumed ? NULL
                              : dispatcher_wish(edit->status.reconciler->dispatcher, edit->spec);
    bool changed = wish && edit_clusters(edit, wish);

    VEC_FOR_EACH (check, &edit->checks)
        if (wish && check->name == wish->check)
            changed |= edit_check(edit, check, wish);
    return changed;
}
