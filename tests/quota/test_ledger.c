/* After each of many random changes, the ledger must equal the formulas of docs/quota.md, which
 * are worked out here from nothing. */
#include <stdio.h>

#include "../support/test.h"
#include "cohortd/ledger.h"

#define MEMBERS 9
#define FLAVOR_RESOURCES 3
#define NONE (-1)

struct model {
    int parent;
    bool has_quota[FLAVOR_RESOURCES];
    struct quota quotas[FLAVOR_RESOURCES];
    wide direct[FLAVOR_RESOURCES];
    struct account *accounts[FLAVOR_RESOURCES];
};

struct world {
    uint64_t seed;
    struct ledger ledger;
    struct member members[MEMBERS];
    struct model models[MEMBERS];
    struct flavor_resource frs[FLAVOR_RESOURCES];
};

struct expected {
    bool listed;
    wide quota, usage, kept, nominal, used;
};

static bool on_cycle(const struct world *world, int member)
{
    for (int at = world->models[member].parent, steps = 0; at != NONE && steps < MEMBERS; steps++) {
        if (at == member)
            return true;
        at = world->models[at].parent;
    }
    return false;
}

static int parent_of(const struct world *world, int member)
{
    return on_cycle(world, member) ? NONE : world->models[member].parent;
}

static struct quota quota_of(const struct world *world, int member, int fr)
{
    const struct model *model = &world->models[member];
    return model->has_quota[fr] ? model->quotas[fr] : (struct quota){{0}, 0, NO_LIMIT, NO_LIMIT};
}

static struct expected expect(const struct world *world, int member, int fr)
{
    const struct model *model = &world->models[member];
    struct quota own = quota_of(world, member, fr);
    struct expected sum = {model->has_quota[fr] || model->accounts[fr],
                           own.nominal,
                           model->direct[fr],
                           0,
                           own.nominal,
                           model->direct[fr]};

    for (int other = 0; other < MEMBERS; other++) {
        if (parent_of(world, other) != member)
            continue;
        struct expected child = expect(world, other, fr);
        sum.listed |= child.listed;
        sum.quota += child.quota - child.kept;
        sum.usage += MAX(0, child.usage - child.kept);
        sum.nominal += child.nominal;
        sum.used += child.used;
    }
    sum.kept = own.lending_limit == NO_LIMIT ? 0 : MAX(0, sum.quota - own.lending_limit);
    return sum;
}

static wide expect_room(const struct world *world, int member, int fr)
{
    struct expected own = expect(world, member, fr);
    if (parent_of(world, member) == NONE)
        return own.quota - own.usage;

    wide above = expect_room(world, parent_of(world, member), fr);
    int64_t limit = quota_of(world, member, fr).borrowing_limit;
    wide allowed = own.quota - own.kept - MAX(0, own.usage - own.kept) + limit;
    return MAX(0, own.kept - own.usage) + (limit == NO_LIMIT ? above : MIN(above, allowed));
}

/* The children lend all that is asked of them, as far as they can, each within one of its share. */
static void check_lending(const struct world *world, int member, int fr, struct cell *cell)
{
    wide demand =
        world->models[member].direct[fr] + cell_lent(&world->ledger, cell) - cell->own.nominal;
    wide spare = 0, lent = 0;

    LIST_FOR_EACH (child, &cell->children, struct cell, sibling) {
        demand += MAX(0, child->usage[VIEW_NOW] - child->quota);
        spare += cell_spare(child);
        lent += cell_lent(&world->ledger, child);
    }
    assert_true(lent == MAX(0, MIN(demand, spare)));
    LIST_FOR_EACH (child, &cell->children, struct cell, sibling) {
        wide own = cell_lent(&world->ledger, child);
        assert_true(own >= 0 && own <= cell_spare(child));
        if (spare && spare < INT32_MAX)
            assert_true(own * spare > lent * cell_spare(child) - spare &&
                        own * spare < lent * cell_spare(child) + spare);
    }
}

static void check(const struct world *world)
{
    for (int member = 0; member < MEMBERS; member++) {
        assert_int_equal(world->members[member].on_cycle, on_cycle(world, member));
        for (int fr = 0; fr < FLAVOR_RESOURCES; fr++) {
            struct cell *cell = member_cell(&world->members[member], world->frs[fr]);
            struct expected expected = expect(world, member, fr);

            assert_int_equal(cell != NULL, expected.listed);
            if (!cell)
                continue;
            assert_true(cell->quota == expected.quota && cell->usage[VIEW_NOW] == expected.usage);
            assert_true(cell->nominal == expected.nominal && cell->used == expected.used);
            assert_true(cell_room(cell, VIEW_NOW) == expect_room(world, member, fr));
            check_lending(world, member, fr, cell);
        }
    }
}

static int64_t pick_amount(struct world *world)
{
    return pick(&world->seed, 25) ? pick(&world->seed, 12) : AMOUNT_MAX;
}

static int64_t pick_limit(struct world *world)
{
    return pick(&world->seed, 2) ? NO_LIMIT : pick_amount(world);
}

static void set_quotas(struct world *world, int member, bool any)
{
    struct model *model = &world->models[member];
    quota_vec quotas = {0};

    for (int fr = 0; fr < FLAVOR_RESOURCES; fr++) {
        model->has_quota[fr] = any && pick(&world->seed, 3);
        model->quotas[fr] = (struct quota){world->frs[fr], pick_amount(world), pick_limit(world),
                                           pick_limit(world)};
        if (model->has_quota[fr])
            VEC_PUSH(&quotas, model->quotas[fr]);
    }
    ledger_set_quotas(&world->ledger, &world->members[member], &quotas);
    vec_free(&quotas);
}

static void set_parent(struct world *world, int member, int parent)
{
    world->models[member].parent = parent;
    ledger_set_parent(&world->ledger, &world->members[member],
                      parent == NONE ? NULL : &world->members[parent]);
}

static void set_charge(struct world *world, int member, int fr, wide amount)
{
    struct model *model = &world->models[member];

    if (!model->accounts[fr])
        model->accounts[fr] =
            ledger_open(&world->ledger, &world->members[member], world->frs[fr], NULL);
    ledger_charge(&world->ledger, model->accounts[fr],
                  (struct charge){.used = amount - model->direct[fr]});
    model->direct[fr] = amount;
    if (!amount) {
        ledger_close(&world->ledger, model->accounts[fr]);
        model->accounts[fr] = NULL;
    }
}

static void change_something(struct world *world)
{
    int member = (int)pick(&world->seed, MEMBERS), what = (int)pick(&world->seed, 5);

    if (what == 0)
        set_parent(world, member,
                   (int)pick(&world->seed, pick(&world->seed, 4) ? member + 1 : MEMBERS + 1) - 1);
    else if (what == 1)
        set_quotas(world, member, true);
    else
        set_charge(world, member, (int)pick(&world->seed, FLAVOR_RESOURCES),
                   pick(&world->seed, 3) ? pick_amount(world) : 0);
}

static void set_up(struct world *world, uint64_t seed)
{
    *world = (struct world){.seed = seed << 32};
    ledger_init(&world->ledger);
    for (int fr = 0; fr < FLAVOR_RESOURCES; fr++)
        world->frs[fr] = (struct flavor_resource){atom_intern(fr == 2 ? "spot" : "fixed"),
                                                  atom_intern(fr == 1 ? "memory" : "cpu")};
    for (int member = 0; member < MEMBERS; member++) {
        member_init(&world->members[member], atom_intern((char[]){(char)('a' + member), 0}), false);
        world->models[member].parent = NONE;
    }
}

static void tear_down(struct world *world)
{
    for (int member = 0; member < MEMBERS; member++) {
        set_parent(world, member, NONE);
        set_quotas(world, member, false);
        for (int fr = 0; fr < FLAVOR_RESOURCES; fr++)
            set_charge(world, member, fr, 0);
    }
    for (int member = 0; member < MEMBERS; member++) {
        member_destroy(&world->members[member]);
        atom_unref(world->members[member].name);
    }
    for (int fr = 0; fr < FLAVOR_RESOURCES; fr++) {
        atom_unref(world->frs[fr].flavor);
        atom_unref(world->frs[fr].resource);
    }
    assert_int_equal(atom_count(), 0);
}

TEST(incremental_figures_equal_the_formulas)
{
    for (uint64_t seed = 1; seed <= 100; seed++) {
        struct world world;

        set_up(&world, seed);
        for (int event = 0; event < 200; event++) {
            change_something(&world);
            check(&world);
        }
        tear_down(&world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(incremental_figures_equal_the_formulas)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
