/* What the files behind domains.h share. */
#ifndef COHORTD_TOPOLOGY_INTERNAL_H
#define COHORTD_TOPOLOGY_INTERNAL_H

#include "cohortd/domains.h"

#define KEPT_ROOMS ROOM_FREE
#define NO_RESOURCE UINT32_MAX

/* What one placement is asked for. */
struct ask {
    struct domain_tree *tree;
    const struct gang_part *workers, *leader; /* The second may be NULL. */
    enum room room;

    uint32_t within;  /* The domain that it must not leave. */
    uint32_t depth;   /* Where the search for one domain begins. */
    bool is_required; /* It may not go up from there. */
    bool is_unconstrained;

    /* Without slices, a slice is one pod in a leaf. */
    uint32_t slice_depth;
    int32_t slice_size;
    int32_t unit_at[MAX_TOPOLOGY_LEVELS + 1]; /* Below the slices: in what multiples pods come. */
};

/* How many of the workers' pods and slices fit in a domain: alone, and beside the leader. */
struct capacity {
    int32_t pods, slices, led_pods, led_slices;
    bool takes_leader, is_ruled_out;
    float spare; /* Of the workers' leading resource. Only to say which domain comes closest. */
};

struct counts {
    uint64_t key;
    uint64_t as_of; /* The tree's clock. */
    uint32_t ruled_out;
    struct capacity of[]; /* By domain. */
};

/* tree.c */
uint32_t tree_resource(const struct domain_tree *tree, atom resource);

static inline int64_t leaf_room(const struct domain_tree *tree, uint32_t leaf, uint32_t resource,
                                enum room room)
{
    const int64_t *kept =
        &tree->room[((size_t)leaf * tree->resources.count + resource) * KEPT_ROOMS];

    return room == ROOM_FREE ? MIN(kept[ROOM_NOW], kept[ROOM_SOON]) : kept[room];
}

/* counts.c. They are good until the next call. */
const struct counts *counts_for(const struct ask *ask, size_t *work) NEVER_NULL;

/* place.c */
void ask_set_layers(struct ask *ask, const struct slice_layer *layers, size_t count);
struct ask ask_for(const struct gang_part *workers, const struct gang_part *leader, enum room room);

/* Fills in the assignments, unless those are NULL. */
bool ask_answer(const struct ask *ask, struct topology_assignment *workers,
                struct topology_assignment *leader, struct misfit *misfit, size_t *work);

#endif
