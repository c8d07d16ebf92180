/* A second look at a Workload that holds quota: to place its pods once its admission checks have
 * passed, or to replace the nodes that have failed under it. Nothing is preempted for either. */
#include <assert.h>

#include "internal.h"

static const struct api_admission_check *check_named(const struct store *store, atom name)
{
    return store_object(store, KIND_ADMISSION_CHECK, cluster_key(name));
}

/* On a manager, it is the worker that places the pods. With provisioning, the nodes are to come. */
bool queue_delays_placement(void *store, const struct queue *queue, atom flavor)
{
    VEC_FOR_EACH (rule, &queue->spec->checks) {
        const struct api_admission_check *check = check_named(store, rule->name);

        if (store_multikueue_check(store, rule->name) ||
            (check && string_equal(check->controller, PROVISIONING_CONTROLLER) &&
             (!rule->flavors.count || atoms_contain(&rule->flavors, flavor))))
            return true;
    }
    return false;
}

/* ---- What both have in common ---- */

struct look {
    struct store *store;
    struct placed *placed;
    const struct api_workload *spec;
    const pod_set_vec *pod_sets;
    struct admission *revised, *added;
    struct placement updates[MAX_POD_SETS];
};

static struct gang_part part_for(struct look *look, const struct pod_set_assignment *assigned)
{
    const struct pod_set *pod_set = pod_sets_find(look->pod_sets, assigned->name);
    if (!pod_set)
        return (struct gang_part){0};

    struct placement *updates = &look->updates[pod_set - look->pod_sets->items];
    placement_destroy(updates);
    *updates = checks_placement(&look->spec->annex->checks, assigned->name);
    return (struct gang_part){pod_set, forest_tree_for(&look->store->forest, assigned),
                              assigned->has_count ? MIN(assigned->count, pod_set->count)
                                                  : pod_set->count,
                              .added = updates};
}

/* Why the part's flavor cannot serve any longer, or NULL. */
static char *check_tree(const struct gang_part *part)
{
    const struct topology_request *request = part->pod_set->topology;
    atom missing = part->tree && request ? domain_tree_missing_level(part->tree, request) : NULL;

    if (!part->tree)
        return xasprintf("Pod set %s: its flavor has no Topology", part->pod_set->name);
    return missing ? xasprintf("Pod set %s: Topology %s has no level %.316s", part->pod_set->name,
                               part->tree->topology, missing)
                   : NULL;
}

static char *describe(const struct misfit *misfit)
{
    return error_wrap(misfit_describe(misfit), "Pod set %s", misfit->part->pod_set->name);
}

static struct pod_set_assignment *entry_of(struct admission *admission,
                                           const struct gang_part *part)
{
    return (struct pod_set_assignment *)admission_find(admission, part->pod_set->name);
}

static void begin_revision(struct look *look)
{
    look->revised = admission_copy(look->placed->workload->admission);
    look->added = admission_copy(look->revised);
    VEC_FOR_EACH (assigned, &look->added->pod_sets)
        assignment_destroy(&assigned->topology);
}

static void keep_revision(struct look *look, char *news)
{
    placed_revise(look->store, look->placed, look->revised, look->added, news);
    look->revised = look->added = NULL;
    look->placed->workload->in_doubt = false;
}

/* ---- After the admission checks ---- */

static bool checks_are_ready(const struct look *look, bool *is_dispatched)
{
    VEC_FOR_EACH (check, &look->spec->annex->checks) {
        if (check->state != CHECK_READY)
            return false;
        *is_dispatched |= store_multikueue_check(look->store, check->name) != NULL;
    }
    return true;
}

static char *place_delayed(struct look *look, bool is_dispatched)
{
    gang_vec gang = {0};
    struct misfit misfit;
    char *error = NULL;

    VEC_FOR_EACH (assigned, &look->revised->pod_sets) {
        if (assigned->delay != DELAY_PENDING || assigned->topology.levels.count)
            continue;

        struct gang_part part = part_for(look, assigned);
        assigned->delay = DELAY_OVER;
        if (part.count && !is_dispatched && !error && !(error = check_tree(&part)))
            VEC_PUSH(&gang, part);
    }
    if (!error && !gang_place(&look->store->forest, &gang, ROOM_FREE, &misfit))
        error = describe(&misfit);
    VEC_FOR_EACH (part, &gang) {
        entry_of(look->revised, part)->topology = assignment_copy(&part->assignment);
        entry_of(look->added, part)->topology = assignment_copy(&part->assignment);
    }
    gang_destroy(&gang);
    return error;
}

static void follow_checks(struct look *look)
{
    bool is_dispatched = false;

    if (!checks_are_ready(look, &is_dispatched))
        return;
    begin_revision(look);

    char *error = place_delayed(look, is_dispatched);
    if (!error) {
        keep_revision(look, NULL);
        return;
    }
    placed_revise(look->store, look->placed, NULL, NULL, error);
    list_append(&look->store->unplaced, &look->placed->review_link);
}

/* ---- Failed nodes ---- */

bool store_host_has_failed(const struct store *store, const struct workload_record *workload,
                           const struct pod_set_assignment *assigned, atom host)
{
    struct domain_tree *tree = forest_tree_for(&store->forest, assigned);
    const struct pod_set *pod_set = pod_sets_find(&workload->core.shape->pod_sets, assigned->name);

    if (store->forest_is_stale || !tree || !tree->is_by_host || !pod_set ||
        !assignment_is_by_host(&assigned->topology))
        return false;

    uint32_t leaf = domain_tree_leaf(tree, host);
    if (leaf == NO_LEAF || !tree->leaves.items[leaf].usable_nodes)
        return true;

    const struct api_node *node = tree->leaves.items[leaf].node;
    struct gang_part part = {pod_set, .tree = tree};
    if (part_may_run_on(&part, node))
        return false;

    struct placement updates =
        checks_placement(&workload_spec(workload)->annex->checks, pod_set->name);
    part.added = &updates;

    bool may_run = part_may_run_on(&part, node);
    placement_destroy(&updates);
    return !may_run;
}

/* While they are there, the node may yet come back. Those of a node that was deleted do not count.
 */
static bool has_pods_on(const struct workload_record *workload, atom pod_set, atom host)
{
    LIST_FOR_EACH (link, &workload->routes, struct route_link, link)
        if (link->route->key.pod_set == pod_set)
            LIST_FOR_EACH (pod, &link->route->pods, struct pod_record, route_link)
                if (pod->state == POD_LIVE && !pod->deleted && pod->node->record.exists &&
                    labels_get(&pod->node->record.object->labels, HOSTNAME_LABEL) == host)
                    return true;
    return false;
}

/* A leader is placed by its workers' constraints, so its node may be sound and not suit it. */
static bool is_misplaced_leader(const struct look *look, const struct pod_set_assignment *assigned,
                                atom host)
{
    const struct pod_set *own = pod_sets_find(look->pod_sets, assigned->name),
                         *partner = pod_set_partner(look->pod_sets, own);

    return partner && own->full_count == 1 &&
           !store_host_has_failed(look->store, look->placed->workload,
                                  &(struct pod_set_assignment){partner->name,
                                                               .flavors = assigned->flavors,
                                                               .topology = assigned->topology},
                                  host);
}

/* Such a leader keeps the place that Kueue would give it until there is a pod to send there. */
static bool is_lost(const struct look *look, const struct pod_set_assignment *assigned, atom host)
{
    const struct workload_record *workload = look->placed->workload;

    return store_host_has_failed(look->store, workload, assigned, host) &&
           !has_pods_on(workload, assigned->name, host) &&
           (workload_has_waiting_pods(workload) || !is_misplaced_leader(look, assigned, host));
}

static bool has_lost_any(const struct look *look)
{
    VEC_FOR_EACH (assigned, &look->placed->workload->admission->pod_sets)
        VEC_FOR_EACH (domain, &assigned->topology.domains)
            if (is_lost(look, assigned, domain->id))
                return true;
    return false;
}

/* The host is still in the assignment. What takes its place is booked, for the next to see. */
static char *replace_host(struct look *look, struct pod_set_assignment *assigned, size_t index,
                          struct buf *news)
{
    struct domain_pods lost = assigned->topology.domains.items[index];
    struct gang_part part = part_for(look, assigned);
    assert(part.pod_set);

    const struct pod_set *partner = pod_set_partner(look->pod_sets, part.pod_set);
    const struct pod_set_assignment *partners =
        partner ? admission_find(look->revised, partner->name) : NULL;
    struct misfit misfit;
    char *error = check_tree(&part);

    VEC_REMOVE(&assigned->topology.domains, index);
    part.count = lost.count;
    part.assignment = assignment_copy(&assigned->topology);
    if (!error && !gang_part_replace(&look->store->forest, &part,
                                     partners ? &partners->topology : NULL, &misfit))
        error = describe(&misfit);
    if (!error) {
        struct topology_assignment *added = &entry_of(look->added, &part)->topology;

        forest_book(&look->store->forest, part.tree, &part.assignment, part.pod_set, IN_NOW, 1);
        assignment_merge(part.tree, &assigned->topology, &part.assignment);
        assignment_merge(part.tree, added, &part.assignment);
        if (!added->levels.count)
            VEC_PUSH(&added->levels, atom_intern(HOSTNAME_LABEL));
        buf_separate(news, "; ");
        buf_printf(news, "Node %s cannot run pod set %s any more, so its places there move to ",
                   lost.id, assigned->name);
        VEC_FOR_EACH (domain, &part.assignment.domains)
            buf_printf(news, "%s%s", domain == part.assignment.domains.items ? "" : ", ",
                       domain->id);
    }
    error = error_wrap(
        error, "Node %s cannot run its pods any more, and nothing can take its place", lost.id);
    assignment_destroy(&part.assignment);
    atom_unref(lost.id);
    return error;
}

static void replace_lost_hosts(struct look *look)
{
    enum placed_failure failure = NOTHING_FAILED;
    struct buf news = {0};
    char *error = NULL;

    begin_revision(look);
    VEC_FOR_EACH (old, &look->placed->workload->admission->pod_sets) {
        struct pod_set_assignment *assigned =
            &look->revised->pod_sets.items[old - look->placed->workload->admission->pod_sets.items];

        VEC_FOR_EACH (domain, &old->topology.domains) {
            const struct domain_pods *still = assignment_find(&assigned->topology, domain->id);

            if (error || !still || !is_lost(look, old, domain->id))
                continue;
            failure =
                is_misplaced_leader(look, old, domain->id) ? LEADER_IS_MISPLACED : NODE_IS_LOST;
            error = replace_host(look, assigned, (size_t)(still - assigned->topology.domains.items),
                                 &news);
        }
    }
    forest_book_admission(&look->store->forest, look->pod_sets, look->added, IN_NOW, -1);
    if (error) {
        placed_revise(look->store, look->placed, NULL, NULL, error);
        look->placed->failure = failure;
    } else {
        keep_revision(look, buf_take(&news));
    }
    buf_free(&news);
}

/* ---- The look ---- */

bool placed_review(struct store *store, struct placed *placed)
{
    struct workload_record *workload = placed->workload;
    struct look look = {store, placed, workload_spec(workload),
                        .pod_sets = &workload->core.shape->pod_sets};

    list_remove(&placed->review_link);
    if (placed->revised || workload->assumed || workload->core.evicted ||
        workload->not_before > store->now || workload_shape(workload)->error)
        return false;

    bool had_news = placed->news != NULL;
    placed_revise(store, placed, NULL, NULL, NULL);
    if (admission_is_delayed(workload->admission))
        follow_checks(&look);
    else if (!workload_is_for_one_pod(look.spec) && has_lost_any(&look))
        replace_lost_hosts(&look);

    /* Its pods may be waiting at their gates for a node to come back. */
    if (had_news || placed->news || placed->revised || look.spec->annex->has_unhealthy_nodes ||
        workload_has_waiting_pods(workload))
        record_changed(store, &workload->record);
    store->scheduler.work += store->forest.work + 1;
    store->forest.work = 0;
    assumed_free(look.revised);
    assumed_free(look.added);
    for (size_t i = 0; i < look.pod_sets->count; i++)
        placement_destroy(&look.updates[i]);
    return placed->revised || placed->failure;
}
