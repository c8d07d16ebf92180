/* Dominant resource shares. The only figures that are not integers. */
#include <math.h>

#include "internal.h"

/* All that the children of `member` could borrow of a resource, over all flavors. */
static wide lendable(const struct member *member, atom resource)
{
    wide sum = 0;

    VEC_FOR_EACH (top, &member_root(member)->cells) {
        if ((*top)->own.fr.resource != resource)
            continue;

        const struct cell *cell = NULL;
        for (const struct member *at = member; !cell; at = at->parent)
            cell = at->parent ? member_cell(at, (*top)->own.fr) : *top;
        sum += cell_potential(cell);
    }
    return sum;
}

static wide borrowed(const struct member *member, atom resource, enum view view)
{
    wide sum = 0;

    VEC_FOR_EACH (cell, &member->cells)
        if ((*cell)->own.fr.resource == resource)
            sum += MAX(0, (*cell)->usage[view] - (*cell)->quota);
    return sum;
}

struct share member_share(const struct member *member, enum view view)
{
    struct share share = {.weight = member->weight};

    VEC_FOR_EACH (cell, &member->cells) {
        if (!member->parent || (*cell)->usage[view] <= (*cell)->quota)
            continue;

        atom resource = (*cell)->own.fr.resource;
        double whole = (double)amount_clamp(lendable(member->parent, resource));
        double part = (double)amount_clamp(borrowed(member, resource, view));

        share.borrowing = true;
        if (whole > 0)
            share.ratio = MAX(share.ratio, part * 1000.0 / whole);
    }
    return share;
}

double share_weighted(struct share share)
{
    if (share.ratio == 0)
        return 0;
    return share.weight == 0 ? INFINITY : share.ratio / share.weight;
}

/* It errs upwards. */
wide share_allowance(const struct member *member, atom resource, double share)
{
    if (isinf(share))
        return AMOUNT_MAX;

    double whole = (double)amount_clamp(lendable(member->parent, resource));
    double allowance = share * member->weight * whole / 1000 * (1 + 1e-9);
    return allowance < 9e18 ? (wide)ceil(allowance) : AMOUNT_MAX;
}

int share_compare(struct share a, struct share b)
{
    if (isinf(share_weighted(a)) && isinf(share_weighted(b)))
        return COMPARE(a.ratio, b.ratio);
    return COMPARE(share_weighted(a), share_weighted(b));
}

int64_t share_rounded(struct share share)
{
    return share_weighted(share) < 9e18 ? (int64_t)ceil(share_weighted(share)) : INT64_MAX;
}
