/* The figures that follow from a cell's Q and U. */
#include "cohortd/ledger.h"

wide cell_kept(const struct cell *cell)
{
    return cell->own.lending_limit == NO_LIMIT ? 0 : MAX(0, cell->quota - cell->own.lending_limit);
}

wide cell_borrowed(const struct cell *cell)
{
    return cell->parent ? MAX(0, cell->usage[VIEW_NOW] - cell->quota) : 0;
}

wide cell_spare(const struct cell *cell)
{
    wide held = MAX(cell->usage[VIEW_NOW], cell_kept(cell));
    return MAX(0, cell->quota - held);
}

wide cell_room(const struct cell *cell, enum view view)
{
    wide usage = cell->usage[view];
    if (!cell->parent)
        return cell->quota - usage;

    wide kept = cell_kept(cell);
    wide from_parent = cell_room(cell->parent, view);
    if (cell->own.borrowing_limit != NO_LIMIT) {
        wide allowed = cell->quota - kept - MAX(0, usage - kept) + cell->own.borrowing_limit;
        from_parent = MIN(from_parent, allowed);
    }
    return MAX(0, kept - usage) + from_parent;
}

struct portion {
    struct cell *cell;
    wide remainder;
};

/* a * b / c for a <= c, exact even where the product would overflow. */
static wide scale(wide a, wide b, wide c, wide *remainder)
{
    wide quotient = 0, rest = 0;

    if (a <= INT64_MAX && b <= INT64_MAX) {
        *remainder = a * b % c;
        return a * b / c;
    }
    for (int bit = 126; bit >= 0; bit--) {
        rest = 2 * rest + (b >> bit & 1 ? a : 0);
        quotient = 2 * quotient + rest / c;
        rest %= c;
    }
    *remainder = rest;
    return quotient;
}

static int by_remainder(const void *a_, const void *b_)
{
    const struct portion *a = a_, *b = b_;
    int order = COMPARE(b->remainder, a->remainder);

    return order ? order : member_compare(a->cell->member, b->cell->member);
}

/* What the cell needs from its children's spare quota. */
static wide unmet_demand(const struct ledger *ledger, struct cell *cell)
{
    wide demand = cell_lent(ledger, cell);

    LIST_FOR_EACH (account, &cell->accounts, struct account, link)
        demand += account->used;
    LIST_FOR_EACH (child, &cell->children, struct cell, sibling)
        demand += cell_borrowed(child);
    return MAX(0, demand - cell->own.nominal);
}

/* Sets each child's `lent`, in proportion to its spare quota, by largest remainder. */
static void apportion(const struct ledger *ledger, struct cell *cell)
{
    VEC(struct portion) portions = {0};
    wide demand = unmet_demand(ledger, cell), spare = 0;

    LIST_FOR_EACH (child, &cell->children, struct cell, sibling) {
        child->lent = 0;
        spare += cell_spare(child);
    }
    cell->lent_version = ledger->version;
    demand = MIN(demand, spare);
    if (demand <= 0)
        return;

    wide left = demand;
    LIST_FOR_EACH (child, &cell->children, struct cell, sibling) {
        struct portion *portion = VEC_ADD(&portions);
        portion->cell = child;
        child->lent = scale(demand, cell_spare(child), spare, &portion->remainder);
        left -= child->lent;
    }
    VEC_SORT(&portions, by_remainder);
    VEC_FOR_EACH (portion, &portions)
        portion->cell->lent += left-- > 0;
    vec_free(&portions);
}

wide cell_lent(const struct ledger *ledger, struct cell *cell)
{
    if (!cell->parent)
        return 0;
    if (cell->parent->lent_version != ledger->version)
        apportion(ledger, cell->parent);
    return cell->lent;
}

static enum breach cell_breach(const struct cell *cell)
{
    if (cell->parent) {
        int64_t limit = cell->own.borrowing_limit;
        return limit != NO_LIMIT && cell_borrowed(cell) > limit ? BREACH_BORROWING_LIMIT
                                                                : BREACH_NONE;
    }
    if (cell->used > cell->nominal)
        return BREACH_QUOTA;
    return cell->usage[VIEW_NOW] > cell->quota ? BREACH_LENDING_LIMIT : BREACH_NONE;
}

struct verdict member_breach(const struct member *member)
{
    struct verdict worst = {BREACH_NONE, NULL};

    VEC_FOR_EACH (cell, &member->cells) {
        enum breach breach = cell_breach(*cell);
        if (breach > worst.breach)
            worst = (struct verdict){breach, *cell};
    }
    return worst;
}
