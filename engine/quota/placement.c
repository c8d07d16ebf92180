/* The scheduler's side of topology: which flavors a pod set may use, and what it means for a
 * proposal whether its pods have room. */
#include <stdarg.h>

#include "internal.h"

static atom phrase(const char *format, ...) PRINTF_FORMAT(1, 2);

static atom phrase(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);

    atom interned = atom_intern(text);
    free(text);
    return interned;
}

/* ---- Flavors ---- */

static bool requests_any(const struct pod_set *pod_set, const struct flavor_quotas *flavor)
{
    VEC_FOR_EACH (quota, &flavor->resources)
        if (resources_find(&pod_set->requests, quota->name))
            return true;
    return false;
}

static atom object_to_levels(const struct domain_tree *tree, const struct topology_request *request)
{
    atom missing = domain_tree_missing_level(tree, request);
    atom outer = request->required ? request->required : request->preferred;

    if (missing)
        return phrase("Topology %s of flavor %s has no level %.316s", tree->topology,
                      tree->flavor_name, missing);
    VEC_FOR_EACH (layer, &request->layers) {
        bool may_be_equal = layer == request->layers.items;

        if (domain_tree_depth(tree, layer->level) + may_be_equal <= domain_tree_depth(tree, outer))
            return phrase("its slices must be at a level below %s, and in Topology %s %s is not",
                          outer, tree->topology, layer->level);
        outer = layer->level;
    }
    return NULL;
}

atom topology_objection(const struct scheduler *scheduler, const struct queue *queue,
                        const struct flavor_quotas *flavor, const struct pod_set *pod_set)
{
    const struct domain_tree *tree =
        queue->topology_use ? forest_tree(scheduler->forest, flavor->name) : NULL;

    if (!pod_set->topology)
        return tree && queue->topology_use == TOPOLOGY_IN_SOME
                   ? phrase("flavor %s is only for pods that ask for a topology", flavor->name)
                   : NULL;
    if (tree)
        return object_to_levels(tree, pod_set->topology);
    return requests_any(pod_set, flavor)
               ? phrase("it asks for a topology, and flavor %s has none", flavor->name)
               : NULL;
}

/* ---- Proposals ---- */

void effort_take_work(struct effort *effort)
{
    effort->work += effort->scheduler->forest->work;
    effort->scheduler->forest->work = 0;
}

static void refuse(struct proposal *proposal, const char *reason)
{
    proposal->fit = FIT_NEVER;
    proposal->wait.reason = reason;
    wait_truncate(&proposal->wait, 0);
}

/* Sets *tree to that of its flavors. Returns what is wrong, as a new reference; or NULL. */
static atom find_tree(const struct scheduler *scheduler, const struct proposal *proposal,
                      size_t index, const struct pod_set *pod_set, struct domain_tree **tree)
{
    VEC_FOR_EACH (grant, &proposal->grants) {
        struct domain_tree *own = grant->pod_set == index
                                      ? forest_tree(scheduler->forest, grant->cell->own.fr.flavor)
                                      : NULL;

        if (own && *tree && own != *tree)
            return phrase("it would get flavors %s and %s, and only one may have a topology",
                          (*tree)->flavor_name, own->flavor_name);
        *tree = own ? own : *tree;
    }
    return *tree || !pod_set->topology
               ? NULL
               : phrase("it asks for a topology, and requests nothing of a flavor that has one");
}

static bool is_placed(const struct queue *queue, const struct gang_part *part)
{
    return part->count && !part->pod_set->is_elastic &&
           (part->pod_set->topology || queue->topology_use == TOPOLOGY_IN_ALL);
}

static bool form_gang(const struct scheduler *scheduler, const struct workload *workload,
                      struct proposal *proposal)
{
    for (size_t i = 0; i < proposal->counts.count; i++) {
        const struct pod_set *pod_set = &workload->shape->pod_sets.items[i];
        struct gang_part part = {pod_set, .count = proposal->counts.items[i]};

        if (!is_placed(workload->queue, &part))
            continue;

        atom fault = find_tree(scheduler, proposal, i, pod_set, &part.tree);
        if (fault) {
            refuse(proposal, "NoMatchingFlavor");
            wait_add(&proposal->wait, (struct obstacle){OBSTACLE_OTHER, true,
                                                        .pod_set = pod_set->name, .detail = fault});
            atom_unref(fault);
            return false;
        }
        if (part.tree && scheduler->hooks->delays_placement(scheduler->context, workload->queue,
                                                            part.tree->flavor_name))
            proposal->delayed |= 1U << i;
        else if (part.tree)
            VEC_PUSH(&proposal->gang, part);
    }
    return proposal->gang.count > 0;
}

static void add_misfit(struct wait *wait, const struct misfit *misfit, bool forever)
{
    const struct domain_tree *tree = misfit->part->tree;
    char *need = misfit_describe_need(misfit),
         *best = misfit->best ? domain_path(tree, misfit->best) : NULL;
    struct obstacle obstacle = {OBSTACLE_PLACEMENT,
                                forever,
                                .fr.flavor = tree->flavor_name,
                                .pod_set = misfit->part->pod_set->name,
                                .member = atom_intern(best),
                                .detail = atom_intern(need),
                                .shortfall = misfit->pods,
                                .domain = misfit->best};

    wait_add(wait, obstacle);
    atom_unref(obstacle.member);
    atom_unref(obstacle.detail);
    free(need);
    free(best);
}

bool can_never_be_placed(struct effort *effort, const struct queue *queue, atom flavor,
                         struct gang_part part, struct proposal *proposal)
{
    const struct scheduler *scheduler = effort->scheduler;
    struct misfit misfit;

    part.tree = is_placed(queue, &part) ? forest_tree(scheduler->forest, flavor) : NULL;
    if (!part.tree || scheduler->hooks->delays_placement(scheduler->context, queue, flavor))
        return false;

    bool fits = gang_fits(scheduler->forest, &(gang_vec){&part, 1, 1}, ROOM_EMPTY, &misfit);
    effort_take_work(effort);
    if (!fits)
        add_misfit(&proposal->wait, &misfit, true);
    return !fits;
}

/* Whoever holds any of its resources may be in the way, as in Kueue. */
static void contest(const struct workload *workload, struct proposal *proposal)
{
    proposal->fit = MIN(proposal->fit, FIT_RECLAIMING);
    VEC_FOR_EACH (grant, &proposal->grants)
        VEC_FOR_EACH (part, &proposal->gang)
            if (part->pod_set == &workload->shape->pod_sets.items[grant->pod_set])
                grant->fit = MIN(grant->fit, FIT_RECLAIMING);
}

static void place_gang(struct domain_forest *forest, const struct workload *workload,
                       bool free_only, struct proposal *proposal)
{
    const struct queue_policy *policy = &workload->queue->spec->policy;
    bool has_quota = proposal->fit == FIT_NOW;
    struct misfit now, ever;

    if (has_quota && gang_place(forest, &proposal->gang, ROOM_FREE, &now))
        return;
    if (!gang_fits(forest, &proposal->gang, ROOM_EMPTY, &ever)) {
        refuse(proposal, "TopologyPlacementFailed");
        add_misfit(&proposal->wait, &ever, true);
        return;
    }
    proposal->lacks_only_room = has_quota;
    if (has_quota) {
        proposal->wait.reason = "TopologyPlacementFailed";
        add_misfit(&proposal->wait, &now, false);
    }
    if (free_only)
        proposal->fit = FIT_NEVER;
    else if (proposal->fit >= FIT_SOON && (policy->within_queue || policy->reclaim) &&
             gang_place(forest, &proposal->gang, ROOM_SOON, NULL))
        proposal->fit = FIT_SOON;
    else
        contest(workload, proposal);
}

void place_proposal(struct effort *effort, const struct workload *workload, bool free_only,
                    struct proposal *proposal)
{
    if (proposal->fit > FIT_NEVER && form_gang(effort->scheduler, workload, proposal)) {
        struct domain_forest *forest = effort->scheduler->forest;
        enum room room = effort->horizon == HORIZON_EMPTY ? ROOM_EMPTY : ROOM_SOON;

        if (!effort->horizon)
            place_gang(forest, workload, free_only, proposal);
        else if (!gang_place(forest, &proposal->gang, room, NULL))
            proposal->fit = FIT_NEVER;
        effort_take_work(effort);
    }
}

/* ---- Claims and trials ---- */

static bool has_places(const struct aside *aside)
{
    return aside->places.count && aside->generation == aside->forest->generation;
}

static void book_places(const struct aside *aside, int sign)
{
    gang_book(aside->forest, &aside->places, IN_SOON, sign);
    VEC_FOR_EACH (part, &aside->places)
        VEC_FOR_EACH (domain, &part->assignment.domains)
            aside->forest->claimed_pods += sign * domain->count;
}

void claim_places(const struct scheduler *scheduler, struct aside *aside, gang_vec *gang)
{
    aside->places = *gang;
    aside->forest = scheduler->forest;
    aside->generation = scheduler->forest->generation;
    *gang = (gang_vec){0};
    book_places(aside, 1);
}

void drop_places(struct aside *aside)
{
    if (has_places(aside))
        book_places(aside, -1);
    gang_destroy(&aside->places);
}

void trial_add_places(struct effort *effort, const struct workload *workload, int sign)
{
    const struct scheduler *scheduler = effort->scheduler;

    if (!workload->aside)
        forest_book_admission(scheduler->forest, &workload->shape->pod_sets,
                              scheduler->hooks->admission(workload), IN_SOON, sign);
    else if (has_places(workload->aside))
        gang_book(scheduler->forest, &workload->aside->places, IN_SOON, sign);
}
