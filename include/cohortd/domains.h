/* The domains of each flavor's Topology, with the room in each leaf; and placing pods in them.
 *
 * No I/O and no clock. The store builds the trees, and books into them the pods that run and the
 * assignments that Workloads hold. A booking costs the depth of the tree. What fits where is
 * counted once for each kind of pod, and afterwards only where something was booked. The rules are
 * in docs/topology.md. */
#ifndef COHORTD_DOMAINS_H
#define COHORTD_DOMAINS_H

#include "cohortd/map.h"
#include "cohortd/workload.h"

/* A tree keeps no account of any further resource that its nodes have. */
#define MAX_TREE_RESOURCES 64

/* The ways of looking at a leaf. The first three are kept. */
enum room {
    ROOM_EMPTY, /* With nothing on its nodes. */
    ROOM_NOW,
    ROOM_SOON, /* Once what is leaving has gone. Trials and claims change only this. */
    ROOM_FREE, /* The lesser of the last two. */
};

/* Sets of those. */
enum {
    IN_NOW = 1 << ROOM_NOW,
    IN_SOON = 1 << ROOM_SOON,
    IN_ALL = 1 << ROOM_EMPTY | IN_NOW | IN_SOON
};

/* Domains are numbered by depth and then by path, from the root at 0. So the descendants of a
 * domain at any depth are a range, and the lower of two numbers has the earlier path. */
struct domain {
    atom value;
    uint32_t parent, first_child, end_child;
    uint32_t depth;  /* 1 for the first level. */
    uint64_t booked; /* The tree's clock, at the last booking here or below. */
};

struct range {
    uint32_t begin, end;
};

struct leaf {
    struct map_entry entry;
    atom id;
    const struct api_node *node; /* The first of them. */
    uint32_t nodes, usable_nodes;
};

struct domain_tree {
    atom flavor_name, topology;
    const struct api_flavor *flavor; /* Its owner keeps this, and each leaf's node, up to date. */
    atom_vec levels;
    bool is_by_host;

    VEC(struct domain) domains;
    uint32_t first_at[MAX_TOPOLOGY_LEVELS + 2]; /* By depth. */
    VEC(struct leaf) leaves;
    struct map leaves_by_id;
    atom_vec resources; /* "pods" is the first. */
    int64_t *room;      /* By leaf, then resource, then enum room. */
    uint64_t clock;

    /* The flavor's nodes that are in no leaf, and a label that the first of them lacks. */
    uint32_t unlabelled_nodes;
    atom missing_label;

    VEC(struct counts *) counts; /* The most recently used first. */
};

/* Flavors that end in the hostname share what is booked on the nodes that they have in common. */
struct domain_forest {
    VEC(struct domain_tree *) trees;
    uint64_t generation; /* Moves when the trees are built anew. */
    int64_t claimed_pods;
    size_t work; /* In the scheduler's steps, since it was last taken. */
};

/* ---- Trees ---- */

typedef VEC(const struct api_node *) node_vec;

/* Of `nodes`, it takes the flavor's that have the label of every level. Those that are not usable
 * have their leaves, and no room. `leaves` gets the leaf of each node, or NO_LEAF. */
struct domain_tree *domain_tree_create(const struct api_flavor *flavor,
                                       const struct api_topology *topology, const node_vec *nodes,
                                       uint32_t *leaves) NEVER_NULL;
void domain_tree_free(struct domain_tree *tree);

/* The next placement counts every leaf again. */
void domain_tree_forget_counts(struct domain_tree *tree);

#define NO_LEAF UINT32_MAX

/* Takes an amount from a leaf, in a set of rooms. It may be negative. */
void domain_tree_take(struct domain_tree *tree, uint32_t leaf, atom resource, wide amount,
                      unsigned rooms);

uint32_t domain_tree_leaf(const struct domain_tree *tree, atom id);

/* The depth of a level, or 0 if there is no such level. */
uint32_t domain_tree_depth(const struct domain_tree *tree, atom level);

/* A level that the request names and the tree lacks, or NULL. */
atom domain_tree_missing_level(const struct domain_tree *tree,
                               const struct topology_request *request);

static inline uint32_t leaf_domain(const struct domain_tree *tree, uint32_t leaf)
{
    return tree->first_at[tree->levels.count] + leaf;
}

/* The domains at a depth that lie within one. */
struct range domain_descendants(const struct domain_tree *tree, uint32_t domain, uint32_t depth);
uint32_t domain_ancestor(const struct domain_tree *tree, uint32_t domain, uint32_t depth);

/* `leaf` may be NO_LEAF. */
static inline bool domain_holds(const struct domain_tree *tree, uint32_t domain, uint32_t leaf)
{
    return leaf != NO_LEAF && domain_ancestor(tree, leaf_domain(tree, leaf),
                                              tree->domains.items[domain].depth) == domain;
}

/* Such as "b1/r3", or just the name of a host. */
char *domain_path(const struct domain_tree *tree, uint32_t domain) NEVER_NULL;

/* The sum over its leaves. */
int64_t domain_room(const struct domain_tree *tree, uint32_t domain, atom resource, enum room room);

/* For each resource, the most that one domain at a depth has free now. The caller frees it. */
resource_vec domain_tree_largest_free(const struct domain_tree *tree, uint32_t depth);

/* ---- The forest ---- */

/* NULL for a flavor that has no topology. */
struct domain_tree *forest_tree(const struct domain_forest *forest, atom flavor);

/* That of the first of the pod set's flavors to have one, or NULL. */
struct domain_tree *forest_tree_for(const struct domain_forest *forest,
                                    const struct pod_set_assignment *assigned);

/* Whether an assignment that was made in `own` takes room in `tree`. `own` may be NULL. */
bool assignment_counts_in(const struct topology_assignment *assignment,
                          const struct domain_tree *own, const struct domain_tree *tree);

/* Takes the room of the assignment's pods, or with a `sign` of -1 gives it back. */
void forest_book(struct domain_forest *forest, const struct domain_tree *own,
                 const struct topology_assignment *assignment, const struct pod_set *pod_set,
                 unsigned rooms, int sign);

void forest_book_admission(struct domain_forest *forest, const pod_set_vec *pod_sets,
                           const struct admission *admission, unsigned rooms, int sign);

void forest_clear(struct domain_forest *forest);

/* ---- Placing ---- */

/* A pod set that is to be placed. */
struct gang_part {
    const struct pod_set *pod_set;
    struct domain_tree *tree;
    int64_t count;
    const struct placement *added; /* By admission checks. May be NULL. */
    struct topology_assignment assignment;
};

typedef VEC(struct gang_part) gang_vec;

/* By its selector, affinity and tolerations. */
bool part_may_run_on(const struct gang_part *part, const struct api_node *node);

/* Why a gang does not fit. It points into the gang and its trees. */
struct misfit {
    const struct gang_part *part, *leader;
    uint32_t depth;     /* Of the domains of which one must hold it; 0 if it may spread. */
    uint32_t best;      /* The one of those that comes closest. */
    int64_t pods;       /* How many of the part's pods that one has room for. */
    uint32_t ruled_out; /* Usable nodes that its pods may not run on. */
};

/* Places the parts in order, and leaves the trees as they were. If it returns false, no part has an
 * assignment, and *misfit says why unless that is NULL. */
bool gang_place(struct domain_forest *forest, gang_vec *gang, enum room room,
                struct misfit *misfit);

/* The same answer, for less work and with no assignments. */
bool gang_fits(struct domain_forest *forest, gang_vec *gang, enum room room, struct misfit *misfit);

void gang_book(struct domain_forest *forest, const gang_vec *gang, unsigned rooms, int sign);
void gang_destroy(gang_vec *gang);

/* For a part that holds the assignment of the pods that are left, and the count of those that were
 * lost: gives it the assignment of the lost ones alone. They stay in the domains that its request
 * requires. `partner` is that of the other pod set of its group, or NULL. */
bool gang_part_replace(struct domain_forest *forest, struct gang_part *part,
                       const struct topology_assignment *partner, struct misfit *misfit);

/* Adds the pods of `more`, and keeps the domains in the order of their paths. */
void assignment_merge(const struct domain_tree *tree, struct topology_assignment *assignment,
                      const struct topology_assignment *more);

/* ---- Words ---- */

/* The resource by which people would measure its pods: a device if it has any. May be NULL. */
const struct resource *pod_set_leading_request(const struct pod_set *pod_set);

/* "it needs room for 2 pods (nvidia.com/gpu 16) in one rack of flavor a100", with what was left out
 * of account. It does not change with usage. */
char *misfit_describe_need(const struct misfit *misfit) NEVER_NULL;

/* The same, and how close the best domain comes. */
char *misfit_describe(const struct misfit *misfit) NEVER_NULL;

/* `best` is the path of a domain, or NULL if the pods may spread. `pods` is a number, as text. */
void misfit_put_best(struct buf *text, const char *best, const char *pods);

#endif
