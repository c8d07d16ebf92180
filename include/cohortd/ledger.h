/* The ledger: a forest of cohorts and queues, with a cell of figures per flavor and resource.
 *
 * Every change is carried up to the root at once, so it costs the depth of the tree. Figures that
 * depend on the rest of the tree, `room` and `lent`, are worked out when asked for. The arithmetic
 * is in docs/quota.md. The caller owns the members; the ledger owns cells and accounts. */
#ifndef COHORTD_LEDGER_H
#define COHORTD_LEDGER_H

#include "cohortd/list.h"
#include "cohortd/map.h"
#include "cohortd/quantity.h"

#define NO_LIMIT INT64_C(-1)

struct flavor_resource {
    atom flavor, resource;
};

typedef VEC(struct flavor_resource) flavor_resource_vec;

struct quota {
    struct flavor_resource fr;
    int64_t nominal, borrowing_limit, lending_limit;
};

typedef VEC(struct quota) quota_vec;

enum view {
    VIEW_NOW,
    VIEW_SOON, /* Once evicted Workloads and terminating pods have gone. */
    VIEW_COUNT,
};

/* A change to an account. */
struct charge {
    wide used;
    wide freeing;   /* The part of `used` that VIEW_SOON leaves out. */
    wide allocated; /* Requests of live pods. */
    wide releasing; /* The part of `allocated` whose pods are terminating. */
    wide reserved;  /* By Workloads. */
    wide admitted;  /* The part of `reserved` whose Workloads have passed their checks. */
};

struct cell {
    struct quota own; /* With nominal 0 and no limits, unless `has_quota`. */
    bool has_quota;
    uint32_t refs; /* The quota, each account and each child cell count as one. */
    struct member *member;
    struct cell *parent;
    struct list children, sibling;
    struct list accounts;

    wide quota;                                                   /* Q */
    wide usage[VIEW_COUNT];                                       /* U */
    wide nominal, used, allocated, releasing, reserved, admitted; /* Plain sums, here and below. */

    wide lent;             /* Valid while the parent's `lent_version` is the ledger's. */
    uint64_t lent_version; /* When the children's `lent` was last worked out. */
    bool marked;           /* Scratch for one walk. */
    struct memo *memo;     /* The scheduler's, during a pass. */

    /* The scheduler's, as of when its tree was last settled: the usage, and the least that any
     * Workload which sleeps here or below would add to it. */
    wide settled_usage[VIEW_COUNT], least_need;
};

/* What one namespace is charged in one cell. */
struct account {
    struct map_entry entry;
    struct account_key {
        struct cell *cell;
        atom namespace;
    } key;
    struct list link;
    uint32_t refs;
    wide used, reserved, allocated;
};

enum tally {
    TALLY_PODS_LIVE,
    TALLY_PODS_PENDING,
    TALLY_PODS_UNMATCHED,
    TALLY_WORKLOADS_PENDING,
    TALLY_WORKLOADS_RESERVING,
    TALLY_WORKLOADS_ADMITTED,
    TALLY_COUNT,
};

struct member {
    atom name; /* The caller keeps it alive. */
    bool is_queue;
    /* Members on a cycle are cut from their parents, so each stands as the root of what is below.
     */
    bool on_cycle;
    struct member *named_parent, *parent;
    struct list children, sibling;

    quota_vec quotas;         /* In the order of the spec. */
    VEC(struct cell *) cells; /* By flavor, then resource. */
    flavor_resource_vec
        search_order;             /* Where a pod's flavor is looked for: see ledger_reorder(). */
    int64_t tallies[TALLY_COUNT]; /* Here and below. */
    double weight;
    int height;              /* Of its subtree, as of ledger_reorder(); 0 with no children. */
    uint8_t interruptions;   /* Of a root: how many passes in a row have run out of work. */
    bool unfinished;         /* Of a root: its last pass did not get to the end. */
    bool is_awake;           /* It, or one below it, is to be in the scheduler's next pass. */
    struct queue *queue;     /* The scheduler's part of a queue. */
    struct contest *contest; /* The scheduler's, during a pass by fair share. */

    /* The ledger's version at the last ledger_touch() here or below, and at the last change of
     * usage there or ledger_touch(). */
    uint64_t spec_version, usage_version;
    uint64_t settled_version; /* Of a root: when the scheduler found nothing to do in it; or 0. */

    struct list touched_link, reshaped_link;
};

struct ledger {
    struct map accounts;
    uint64_t version;
    struct list touched;  /* Members whose own figures have changed, for the caller to take. */
    struct list reshaped; /* Members whose tree needs ledger_reorder(). */

    /* Optional. Told when what an account has reserved or allocated has changed. */
    void (*metered)(void *context, const struct account *account);
    void *context;
};

void ledger_init(struct ledger *ledger);

/* ---- The forest ---- */

void member_init(struct member *member, atom name, bool is_queue);

/* The member must have no parent, children, quotas or accounts left. */
void member_destroy(struct member *member);

void ledger_set_parent(struct ledger *ledger, struct member *member, struct member *parent);

/* Copies `quotas`. Of two for one flavor resource, the later counts. */
void ledger_set_quotas(struct ledger *ledger, struct member *member, const quota_vec *quotas);

/* With its ancestors. */
void member_wake(struct member *member);

/* Each of these wakes the member and lists it as touched, and they say in rising order what else to
 * redo. */

/* Only what its status shows has changed. */
void ledger_touch_status(struct ledger *ledger, struct member *member);

/* What is in use or claimed in its tree has changed. */
void ledger_touch_usage(struct ledger *ledger, struct member *member);

/* Anything may have changed, so every Workload that waits in its tree is tried again. */
void ledger_touch(struct ledger *ledger, struct member *member);

/* The same, and it is listed as reshaped. */
void ledger_reshape(struct ledger *ledger, struct member *member);

struct member *member_root(const struct member *member);

/* The member after `member` in a walk of the subtree of `top`, parents first; NULL at the end. */
struct member *member_walk(const struct member *top, const struct member *member);

#define SUBTREE_FOR_EACH(item, top) \
    for (struct member *item = (top); item; item = member_walk(top, item))

/* Orders by name; of a cohort and a queue with one name, the cohort is first. */
int member_compare(const struct member *a, const struct member *b);

/* Brings `search_order` up to date in every tree that was reshaped: a member's own flavor
 * resources, then its ancestors', then those of the rest of the tree by member name. Reports each
 * member whose order has changed; the callback may charge and discharge, and must not reshape. */
void ledger_reorder(struct ledger *ledger, void (*changed)(struct member *member, void *context),
                    void *context);

/* ---- Charges ---- */

/* Takes a reference, which keeps the cell alive. Charges must sum to 0 before the last is closed.
 */
struct account *ledger_open(struct ledger *ledger, struct member *member, struct flavor_resource fr,
                            atom namespace);
void ledger_close(struct ledger *ledger, struct account *account);
void ledger_charge(struct ledger *ledger, struct account *account, struct charge charge);
void ledger_count(struct ledger *ledger, struct member *member, enum tally tally, int64_t change);

/* ---- Figures ---- */

/* NULL if nothing here or below has quota or charges in the flavor resource. */
struct cell *member_cell(const struct member *member, struct flavor_resource fr);

/* What one namespace uses of a resource, in all the member's flavors. */
wide namespace_usage(const struct ledger *ledger, const struct member *member, atom namespace,
                     atom resource);

wide cell_kept(const struct cell *cell);
wide cell_borrowed(const struct cell *cell);
wide cell_spare(const struct cell *cell);
wide cell_room(const struct cell *cell, enum view view);
wide cell_lent(const struct ledger *ledger, struct cell *cell);

/* In rising order of gravity. */
enum breach { BREACH_NONE, BREACH_BORROWING_LIMIT, BREACH_LENDING_LIMIT, BREACH_QUOTA };

struct verdict {
    enum breach breach;
    const struct cell *cell; /* The first where it shows. */
};

/* The limit that the member itself breaks. */
struct verdict member_breach(const struct member *member);

static inline bool flavor_resource_equal(struct flavor_resource a, struct flavor_resource b)
{
    return a.flavor == b.flavor && a.resource == b.resource;
}

#endif
