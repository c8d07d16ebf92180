/* Finds and words the reasons why a Workload waits. */
#include "internal.h"

/* Stands for an amount in a pattern of a message. No name can contain it. */
#define ANY_AMOUNT "\1"

void wait_add(struct wait *wait, struct obstacle obstacle)
{
    atom_ref(obstacle.fr.flavor);
    atom_ref(obstacle.fr.resource);
    atom_ref(obstacle.pod_set);
    atom_ref(obstacle.member);
    atom_ref(obstacle.detail);
    VEC_PUSH(&wait->obstacles, obstacle);
}

void wait_truncate(struct wait *wait, size_t count)
{
    while (wait->obstacles.count > count) {
        const struct obstacle *obstacle = &wait->obstacles.items[--wait->obstacles.count];

        atom_unref(obstacle->fr.flavor);
        atom_unref(obstacle->fr.resource);
        atom_unref(obstacle->pod_set);
        atom_unref(obstacle->member);
        atom_unref(obstacle->detail);
    }
}

void wait_destroy(struct wait *wait)
{
    wait_truncate(wait, 0);
    vec_free(&wait->obstacles);
    wait->reason = NULL;
}

bool wait_is_hopeless(const struct wait *wait)
{
    bool is_forever = wait->obstacles.count > 0;

    VEC_FOR_EACH (obstacle, &wait->obstacles)
        is_forever &= obstacle->forever;
    return is_forever || string_equal(wait->reason, "ExceedsMaxQuota") ||
           string_equal(wait->reason, "NoMatchingFlavor");
}

/* Apart from the shortfalls, and the best domains. */
bool wait_equal(const struct wait *a, const struct wait *b)
{
    if (!string_equal(a->reason, b->reason) || a->obstacles.count != b->obstacles.count)
        return false;
    for (size_t i = 0; i < a->obstacles.count; i++) {
        const struct obstacle *x = &a->obstacles.items[i], *y = &b->obstacles.items[i];

        if (x->type != y->type || x->forever != y->forever ||
            !flavor_resource_equal(x->fr, y->fr) || x->pod_set != y->pod_set ||
            (x->member != y->member && x->type != OBSTACLE_PLACEMENT) || x->detail != y->detail)
            return false;
    }
    return true;
}

static bool is_above(const struct cell *ancestor, const struct cell *cell)
{
    while (cell && cell != ancestor)
        cell = cell->parent;
    return cell != NULL;
}

/* Adds up the free quota that lending limits keep out of the reach of `asker`. */
static void find_unlent(const struct cell *cell, const struct cell *asker, bool forever,
                        struct unlent *unlent, size_t *work)
{
    wide amount = 0;

    if (cell->parent && !is_above(cell, asker))
        amount = forever ? cell_kept(cell) : cell_kept_free(cell);
    ++*work;
    unlent->total += amount;
    if (amount > unlent->largest || (amount && amount == unlent->largest &&
                                     member_compare(cell->member, unlent->holder->member) < 0)) {
        unlent->largest = amount;
        unlent->holder = cell;
    }
    LIST_FOR_EACH (child, &cell->children, struct cell, sibling)
        find_unlent(child, asker, forever, unlent, work);
}

/* The same, from one walk for all askers where that will do. */
static struct unlent unlent_to(struct effort *effort, struct cell *root, const struct cell *asker,
                               bool forever)
{
    struct unlent *all = &memo_of(effort, root)->unlent[forever], unlent = {0};

    if (!all->is_known)
        find_unlent(root, NULL, forever, all, &effort->work);
    all->is_known = true;
    if (all->holder && is_above(all->holder, asker)) {
        find_unlent(root, asker, forever, &unlent, &effort->work);
        return unlent;
    }
    for (unlent = *all; asker->parent; asker = asker->parent)
        unlent.total -= forever ? cell_kept(asker) : cell_kept_free(asker);
    return unlent;
}

/* Whether the cell's borrowing limit, and nothing above it, is what bounds its room. */
static bool limit_binds(const struct cell *cell, bool forever, enum view view)
{
    if (cell->own.borrowing_limit == NO_LIMIT)
        return false;

    wide kept = cell_kept(cell);
    wide allowed = cell->quota - kept + cell->own.borrowing_limit;
    if (forever)
        return allowed <= cell_potential(cell->parent);
    return allowed - MAX(0, cell->usage[view] - kept) <= cell_room(cell->parent, view);
}

static struct cell *binding_limit(struct cell *cell, bool forever, enum view view)
{
    while (cell->parent && !limit_binds(cell, forever, view))
        cell = cell->parent;
    return cell;
}

struct obstacle limit_in_the_way(struct effort *effort, struct cell *cell, wide amount)
{
    bool forever = amount > cell_potential(cell);
    wide shortfall = amount - (forever ? cell_potential(cell) : cell_free(cell));
    /* Claims come and go within a pass, so they decide the cause only if nothing else does. */
    enum view view = amount > cell_room(cell, VIEW_NOW) ? VIEW_NOW : VIEW_SOON;
    struct cell *limit = binding_limit(cell, forever, view);
    struct obstacle obstacle = {limit->parent ? OBSTACLE_BORROWING_LIMIT : OBSTACLE_NOMINAL_QUOTA,
                                forever, .fr = cell->own.fr, .shortfall = amount_clamp(shortfall)};
    const struct member *cause = limit->member;

    /* The walk is spared where the sums show that too little is kept anywhere. */
    if (!limit->parent && limit->nominal - limit->quota >= shortfall) {
        struct unlent unlent = unlent_to(effort, limit, cell, forever);

        if (unlent.holder && unlent.total >= shortfall) {
            obstacle.type = OBSTACLE_LENDING_LIMIT;
            cause = unlent.holder->member;
        }
    }
    obstacle.member = cause->name;
    obstacle.member_is_queue = cause->is_queue;
    return obstacle;
}

static struct amount_text shortfall_text(const struct obstacle *obstacle, bool as_pattern)
{
    return as_pattern ? (struct amount_text){ANY_AMOUNT}
                      : amount_format(obstacle->fr.resource, obstacle->shortfall);
}

static void put_limit(struct buf *text, const struct obstacle *obstacle, bool as_pattern)
{
    static const char *const limits[] = {
        [OBSTACLE_NOMINAL_QUOTA] = "nominalQuota",
        [OBSTACLE_BORROWING_LIMIT] = "borrowingLimit",
        [OBSTACLE_LENDING_LIMIT] = "lendingLimit",
    };
    bool is_tree = obstacle->type == OBSTACLE_NOMINAL_QUOTA && !obstacle->member_is_queue;

    buf_printf(text, "%s in flavor %s is short by %s%s, because of the %s %s %s %s",
               obstacle->fr.resource, obstacle->fr.flavor,
               shortfall_text(obstacle, as_pattern).text,
               obstacle->forever ? " even with nothing else running" : "", limits[obstacle->type],
               is_tree ? "in all of" : "of", obstacle->member_is_queue ? "ClusterQueue" : "Cohort",
               obstacle->member);
}

static void put_misfit(struct buf *text, const struct obstacle *obstacle, bool as_pattern)
{
    const char *best = as_pattern && obstacle->member ? ANY_AMOUNT : obstacle->member;

    buf_puts(text, obstacle->detail);
    misfit_put_best(text, best,
                    as_pattern ? ANY_AMOUNT : amount_format("pods", obstacle->shortfall).text);
    buf_puts(text, obstacle->forever ? " even with nothing else running" : "");
}

static void put_obstacle(struct buf *text, const struct obstacle *obstacle, bool as_pattern)
{
    switch (obstacle->type) {
    case OBSTACLE_OVERFLOW:
        buf_printf(text, "the request for %s overflows, so it can never fit",
                   obstacle->fr.resource);
        break;
    case OBSTACLE_UNCOVERED:
        buf_printf(text, "ClusterQueue %s does not cover %s", obstacle->member,
                   obstacle->fr.resource);
        break;
    case OBSTACLE_TAINT:
        buf_printf(text, "flavor %s has the taint %s, which it does not tolerate",
                   obstacle->fr.flavor, or_empty(obstacle->detail));
        break;
    case OBSTACLE_AFFINITY:
        buf_printf(text, "flavor %s does not match its node selector or affinity",
                   obstacle->fr.flavor);
        break;
    case OBSTACLE_PLACEMENT:
        put_misfit(text, obstacle, as_pattern);
        break;
    case OBSTACLE_BEHIND:
        buf_printf(text,
                   "ClusterQueue %s is StrictFIFO, and a Workload ahead of this one is waiting",
                   obstacle->member);
        break;
    case OBSTACLE_CHAIN:
        buf_puts(
            text,
            "it may not preempt for now, because preemptions here were going round in a circle");
        break;
    case OBSTACLE_NAMESPACE_LIMIT:
        buf_printf(text,
                   "%s is short by %s%s, because one namespace may hold only %s in ClusterQueue %s",
                   obstacle->fr.resource, shortfall_text(obstacle, as_pattern).text,
                   obstacle->forever ? " even with nothing else running" : "", obstacle->detail,
                   obstacle->member);
        break;
    case OBSTACLE_PROMISE:
        buf_puts(text, "under backfill, room that is promised to an earlier Workload counts as "
                       "used, unless this one would end first");
        break;
    case OBSTACLE_MIN_RUN_TIME:
        buf_printf(text, "it may preempt at %s, when its victims will have had their min-run-time",
                   obstacle->detail);
        break;
    case OBSTACLE_OTHER:
        buf_puts(text, obstacle->detail);
        break;
    default:
        put_limit(text, obstacle, as_pattern);
    }
}

static char *render(const struct wait *wait, bool as_pattern)
{
    struct buf text = {0};
    atom pod_set = NULL;

    VEC_FOR_EACH (obstacle, &wait->obstacles) {
        bool is_new_set = obstacle->pod_set && obstacle->pod_set != pod_set;

        buf_separate(&text, is_new_set ? ". " : "; ");
        if (is_new_set)
            buf_printf(&text, "Pod set %s: ", obstacle->pod_set);
        pod_set = obstacle->pod_set;
        put_obstacle(&text, obstacle, as_pattern);
    }
    return buf_take(&text);
}

char *wait_message(const struct wait *wait)
{
    return render(wait, false);
}

bool wait_is_described_by(const struct wait *wait, const char *text, size_t clipped_at)
{
    char *pattern = render(wait, true);
    const char *wanted = pattern, *next = text;

    for (; *wanted && (*wanted == *next || *wanted == *ANY_AMOUNT); wanted++)
        next += *wanted == *ANY_AMOUNT ? strcspn(next, " ,;") : 1;

    bool matches = (!*wanted && !*next) || (size_t)(next - text) >= clipped_at;
    free(pattern);
    return matches;
}
