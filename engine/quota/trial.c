/* What-if arithmetic. A trial moves only VIEW_SOON, and touches no member. */
#include "internal.h"

void trial_add(struct cell *cell, wide amount)
{
    for (; cell && amount; cell = cell->parent) {
        wide kept = cell_kept(cell), before = cell->usage[VIEW_SOON];

        cell->usage[VIEW_SOON] += amount;
        amount = MAX(0, before + amount - kept) - MAX(0, before - kept);
    }
}

void trial_add_demands(const demand_vec *demands, int sign)
{
    VEC_FOR_EACH (demand, demands)
        trial_add(demand->cell, sign * demand->amount);
}

wide holding_staying(const struct holding *holding)
{
    return MAX(holding->reserved, holding->live - holding->releasing);
}

void trial_add_workload(const struct workload *workload, int sign)
{
    if (workload->aside)
        trial_add_demands(&workload->aside->claim, sign);
    VEC_FOR_EACH (holding, &workload->holdings)
        trial_add(holding->account->key.cell, sign * holding_staying(holding));
}

struct demand *demand_in(demand_vec *demands, struct cell *cell)
{
    VEC_FOR_EACH (demand, demands)
        if (demand->cell == cell)
            return demand;
    VEC_PUSH(demands, (struct demand){.cell = cell});
    return &demands->items[demands->count - 1];
}

demand_vec demands_of(const struct proposal *proposal)
{
    demand_vec demands = {0};

    VEC_FOR_EACH (grant, &proposal->grants) {
        if (grant->amount) {
            struct demand *demand = demand_in(&demands, grant->cell);
            demand->amount += grant->amount;
            demand->contested |= grant->fit < FIT_SOON;
        }
    }
    return demands;
}

bool cell_would_borrow(const struct cell *cell, wide amount)
{
    return cell->usage[VIEW_SOON] + amount > cell->quota;
}

bool member_borrows(const struct member *member)
{
    VEC_FOR_EACH (cell, &member->cells)
        if (cell_would_borrow(*cell, 0))
            return true;
    return false;
}

wide cell_free(const struct cell *cell)
{
    wide now = cell_room(cell, VIEW_NOW), soon = cell_room(cell, VIEW_SOON);
    return MIN(now, soon);
}

wide cell_kept_free(const struct cell *cell)
{
    return MAX(0, cell_kept(cell) - cell->usage[VIEW_SOON]);
}

wide cell_potential(const struct cell *cell)
{
    if (!cell->parent)
        return cell->quota;

    wide potential = cell_kept(cell) + cell_potential(cell->parent);
    return cell->own.borrowing_limit == NO_LIMIT
               ? potential
               : MIN(potential, cell->quota + cell->own.borrowing_limit);
}

int borrowing_level(const struct cell *cell, wide amount, bool *below_root)
{
    while (cell->parent && cell_would_borrow(cell, amount)) {
        amount -= cell_kept_free(cell);
        cell = cell->parent;
    }
    if (below_root)
        *below_root = cell->parent != NULL;
    return cell->member->height;
}
