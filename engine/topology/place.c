/* Chooses the domains for one pod set, or for a leader and its workers: first those at the top, and
 * then downwards, level by level. */
#include <assert.h>
#include <stdlib.h>

#include "internal.h"

#define NO_DOMAIN UINT32_MAX

/* A domain that is on offer, or has been chosen. Its room is in the units of its level. */
struct pick {
    uint32_t domain;
    int32_t rank, pods; /* It is sorted by these. */
    int32_t room, led_room;
    bool takes_leader;

    int64_t taken; /* Pods. */
    bool has_leader;
};

typedef VEC(struct pick) pick_vec;

struct placer {
    const struct ask *ask;
    const struct capacity *of;
    int32_t slices;
    size_t work;
};

/* ---- The question ---- */

void ask_set_layers(struct ask *ask, const struct slice_layer *layers, size_t count)
{
    const struct domain_tree *tree = ask->tree;

    /* Partial admission can leave fewer pods than a slice has. */
    for (; count && layers->size > ask->workers->count; count--)
        layers++;
    ask->slice_depth = count ? domain_tree_depth(tree, layers->level) : tree->levels.count;
    ask->slice_size = count ? (int32_t)layers->size : 1;
    for (size_t depth = 0; depth < ARRAY_SIZE(ask->unit_at); depth++)
        ask->unit_at[depth] = 1;
    for (size_t i = 1; i < count; i++)
        for (uint32_t depth = domain_tree_depth(tree, layers[i - 1].level) + 1;
             depth <= domain_tree_depth(tree, layers[i].level); depth++)
            ask->unit_at[depth] = (int32_t)layers[i].size;
}

struct ask ask_for(const struct gang_part *workers, const struct gang_part *leader, enum room room)
{
    static const struct topology_request anywhere = {.is_unconstrained = true};
    const struct topology_request *request =
        workers->pod_set->topology ? workers->pod_set->topology : &anywhere;
    atom level = request->required ? request->required : request->preferred;
    struct ask ask = {workers->tree,
                      workers,
                      leader,
                      room,
                      .is_required = request->required != NULL,
                      .is_unconstrained = !level};

    if (level)
        ask.depth = domain_tree_depth(ask.tree, level);
    else
        ask.depth = request->layers.count ? 1 : ask.tree->levels.count;
    ask_set_layers(&ask, request->layers.items, request->layers.count);
    return ask;
}

/* ---- One domain for all ---- */

static bool holds_all(const struct placer *placer, uint32_t domain)
{
    const struct capacity *capacity = &placer->of[domain];

    return capacity->led_slices >= placer->slices &&
           (!placer->ask->leader || capacity->takes_leader);
}

static bool is_smaller(const struct capacity *a, const struct capacity *b)
{
    return a->led_slices != b->led_slices ? a->led_slices < b->led_slices
                                          : a->led_pods < b->led_pods;
}

static uint32_t smallest_that_holds_all(struct placer *placer, uint32_t depth)
{
    struct range range = domain_descendants(placer->ask->tree, placer->ask->within, depth);
    uint32_t best = NO_DOMAIN;

    placer->work += (range.end - range.begin) / 16;
    for (uint32_t at = range.begin; at < range.end; at++)
        if (holds_all(placer, at) &&
            (best == NO_DOMAIN || is_smaller(&placer->of[at], &placer->of[best])))
            best = at;
    return best;
}

/* ---- Filling several ---- */

static int by_rank(const void *a_, const void *b_)
{
    const struct pick *a = a_, *b = b_;

    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->pods != b->pods ? COMPARE(a->pods, b->pods) : COMPARE(a->domain, b->domain);
}

/* Down to the slices, the largest go first, unless the request is to use up the smallest. Below
 * them, those with the fewest pods do, as in Kueue. */
static void offer(const struct placer *placer, struct range range, pick_vec *offers)
{
    const struct ask *ask = placer->ask;

    for (uint32_t at = range.begin; at < range.end; at++) {
        const struct capacity *capacity = &placer->of[at];
        uint32_t depth = ask->tree->domains.items[at].depth;
        struct pick pick = {at, .pods = capacity->pods, .room = capacity->slices,
                            .led_room = capacity->led_slices,
                            .takes_leader = capacity->takes_leader};

        if (depth <= ask->slice_depth) {
            pick.rank = ask->is_unconstrained ? pick.room : -pick.room;
        } else {
            pick.room = capacity->pods / ask->unit_at[depth];
            pick.led_room = capacity->led_pods / ask->unit_at[depth];
        }
        if (pick.room || pick.takes_leader)
            VEC_PUSH(offers, pick);
    }
}

/* Of the offers from `first` on that can take the rest, the one with the least room. */
static struct pick *best_fit(pick_vec *offers, struct pick *first, int64_t rest, bool with_leader)
{
    struct pick *best = first;

    for (struct pick *other = first + 1; other < offers->items + offers->count; other++) {
        if (with_leader
                ? other->takes_leader && other->led_room >= rest && other->led_room < best->led_room
                : other->room >= rest && other->room < best->room)
            best = other;
    }
    return best;
}

/* At the top, domains are ranked by the room that they have beside the leader. */
static bool leads_better(const struct placer *placer, const struct pick *a, const struct pick *b)
{
    const struct capacity *x = &placer->of[a->domain], *y = &placer->of[b->domain];

    if (x->led_slices != y->led_slices)
        return (x->led_slices < y->led_slices) == placer->ask->is_unconstrained;
    return x->led_pods != y->led_pods ? x->led_pods < y->led_pods : a->domain < b->domain;
}

/* The first that leaves enough room overall. */
static struct pick *host_of_leader(const struct placer *placer, pick_vec *offers, int64_t units,
                                   bool is_top)
{
    struct pick *host = NULL;
    int64_t spare = -units;

    VEC_FOR_EACH (pick, offers)
        spare += pick->room;
    VEC_FOR_EACH (pick, offers)
        if (pick->takes_leader && pick->room - pick->led_room <= spare &&
            (!host || (is_top && leads_better(placer, pick, host))))
            host = pick;
    assert(host);
    return host;
}

/* Shares the pods of `whole` among the offers, which have room for them, and empties those. */
static void fill(struct placer *placer, pick_vec *offers, struct pick whole, int32_t unit,
                 pick_vec *chosen)
{
    bool fits_best = !placer->ask->is_unconstrained;
    int64_t rest = whole.taken / unit;

    placer->work += offers->count;
    VEC_SORT(offers, by_rank);
    if (whole.has_leader) {
        struct pick *host = host_of_leader(placer, offers, rest, whole.domain == NO_DOMAIN);

        if (fits_best && host->led_room >= rest)
            host = best_fit(offers, host, rest, true);
        host->has_leader = true;
        host->taken = MIN(rest, host->led_room) * unit;
        rest -= host->taken / unit;
        VEC_PUSH(chosen, *host);
        VEC_REMOVE(offers, (size_t)(host - offers->items));
    }
    for (struct pick *next = offers->items; rest; next++) {
        assert(next < offers->items + offers->count);

        struct pick *pick =
            fits_best && next->room >= rest ? best_fit(offers, next, rest, false) : next;
        pick->taken = MIN(rest, pick->room) * unit;
        rest -= pick->taken / unit;
        if (pick->taken)
            VEC_PUSH(chosen, *pick);
    }
    offers->count = 0;
}

/* Down to the slices, the children of all chosen domains are pooled. Below them, each domain shares
 * out its own pods. */
static void descend(struct placer *placer, pick_vec *chosen, uint32_t depth, struct pick all)
{
    const struct ask *ask = placer->ask;
    pick_vec offers = {0}, below = {0};

    for (depth++; depth <= ask->tree->levels.count; depth++) {
        VEC_FOR_EACH (pick, chosen) {
            offer(placer, domain_descendants(ask->tree, pick->domain, depth), &offers);
            if (depth > ask->slice_depth)
                fill(placer, &offers, *pick, ask->unit_at[depth], &below);
        }
        if (depth <= ask->slice_depth)
            fill(placer, &offers, all, ask->slice_size, &below);
        vec_free(chosen);
        *chosen = below;
        below = (pick_vec){0};
    }
    vec_free(&offers);
}

/* ---- The answer ---- */

static int by_domain(const void *a, const void *b)
{
    return COMPARE(((const struct pick *)a)->domain, ((const struct pick *)b)->domain);
}

static void assign(const struct domain_tree *tree, const pick_vec *leaves, bool is_leader,
                   struct topology_assignment *assignment)
{
    for (size_t i = tree->is_by_host ? tree->levels.count - 1 : 0; i < tree->levels.count; i++)
        VEC_PUSH(&assignment->levels, atom_ref(tree->levels.items[i]));
    VEC_FOR_EACH (pick, leaves) {
        struct domain_pods pods = {tree->leaves.items[pick->domain - leaf_domain(tree, 0)].id,
                                   is_leader ? pick->has_leader : pick->taken};

        if (pods.count) {
            atom_ref(pods.id);
            VEC_PUSH(&assignment->domains, pods);
        }
    }
}

/* Of two that take as many pods, it is the one with more of the leading resource to spare. */
static bool comes_closer(const struct placer *placer, uint32_t domain, uint32_t best)
{
    if (is_smaller(&placer->of[domain], &placer->of[best]))
        return false;
    return is_smaller(&placer->of[best], &placer->of[domain]) ||
           placer->of[domain].spare > placer->of[best].spare;
}

static void explain(const struct placer *placer, uint32_t depth, struct misfit *misfit)
{
    const struct ask *ask = placer->ask;
    struct range range = domain_descendants(ask->tree, ask->within, depth);

    misfit->part = ask->workers;
    misfit->leader = ask->leader;
    misfit->depth = depth;
    misfit->best = range.begin;
    for (uint32_t at = range.begin; at < range.end; at++)
        if (comes_closer(placer, at, misfit->best))
            misfit->best = at;
    misfit->pods = (int64_t)placer->of[misfit->best].led_slices * ask->slice_size;
}

bool ask_answer(const struct ask *ask, struct topology_assignment *workers,
                struct topology_assignment *leader, struct misfit *misfit, size_t *work)
{
    const struct counts *counts = counts_for(ask, work);
    struct placer placer = {ask, counts->of, (int32_t)(ask->workers->count / ask->slice_size), 0};
    uint32_t floor = ask->tree->domains.items[ask->within].depth, depth = MAX(ask->depth, floor);
    bool may_spread = !ask->is_required || depth == floor;
    uint32_t top = NO_DOMAIN;

    if (holds_all(&placer, ask->within) && (workers || !may_spread)) {
        top = smallest_that_holds_all(&placer, depth);
        while (top == NO_DOMAIN && may_spread && !ask->is_unconstrained && depth > MAX(floor, 1))
            top = smallest_that_holds_all(&placer, --depth);
    }

    bool fits = may_spread ? holds_all(&placer, ask->within) : top != NO_DOMAIN;
    if (!fits && misfit) {
        explain(&placer, may_spread ? floor : depth, misfit);
        misfit->ruled_out = counts->ruled_out;
    }
    if (fits && workers) {
        struct pick all = {top, .taken = (int64_t)placer.slices * ask->slice_size,
                           .has_leader = ask->leader != NULL};
        pick_vec chosen = {0}, offers = {0};

        if (top == NO_DOMAIN) {
            offer(&placer, domain_descendants(ask->tree, ask->within, depth), &offers);
            fill(&placer, &offers, all, ask->slice_size, &chosen);
        } else {
            VEC_PUSH(&chosen, all);
        }
        all.domain = ask->within;
        descend(&placer, &chosen, depth, all);
        VEC_SORT(&chosen, by_domain);
        assign(ask->tree, &chosen, false, workers);
        if (ask->leader)
            assign(ask->tree, &chosen, true, leader);
        vec_free(&chosen);
        vec_free(&offers);
    }
    *work += placer.work;
    return fits;
}
