/* Any history of any objects leaves a store that can be read, and that empties completely.
 *
 * Each line of the input is one step: a sign, then an object whose "kind" says where it goes.
 *
 *     + put     w put as written     - delete     [ begin a list     ] end it
 */
#include "cohortd/clock.h"
#include "cohortd/scan.h"
#include "cohortd/views.h"
#include "fuzz.h"

#define START_TIME INT64_C(1767225600000) /* 2026-01-01T00:00:00Z */

static void read_member(const struct store *store, const struct member *member)
{
    free(member_active(store, member).message);
    free(member_within_limits(member).message);
    free(member_backed(store, member).message);
    VEC_FOR_EACH (cell, &member->cells)
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            REQUIRE(cell_figure(store, *cell, figure) >= 0);
}

static void read_record(void *store, const struct record *record)
{
    if (record->kind == KIND_COHORT || record->kind == KIND_CLUSTER_QUEUE)
        read_member(store, &((struct member_record *)record)->member);
}

static void settle(struct store *store)
{
    store_settle(store, store->now + 20 * SECOND);
    store_decide(store, 4);
    store_settle(store, store->now);
    store_take_changes(store, read_record, store);
    store_take_dirty_trees(store, read_record, store);
}

static void apply(struct store *store, char sign, enum kind_id kind, struct span json)
{
    if (sign == '-')
        store_delete(store, kind, json);
    else if (sign == 'w')
        store_put_written(store, kind, json);
    else if (sign == '[')
        store_begin_list(store, kind);
    else if (sign == ']')
        store_end_list(store, kind);
    else
        store_put(store, kind, json);
}

static void take_step(struct store *store, struct span line)
{
    char *copy = exact_copy(line.data + 1, line.size - 1);
    struct span json = {copy, line.size - 1}, name = scan_string(json, "kind");

    KIND_FOR_EACH (kind)
        if (name.size && span_is(name, kind_of(kind)->name))
            apply(store, line.data[0], kind, json);
    free(copy);
    /* Several changes often arrive between two settlings. */
    if (line.size % 2)
        settle(store);
}

static void empty(struct store *store)
{
    KIND_FOR_EACH (kind) {
        store_begin_list(store, kind);
        store_end_list(store, kind);
    }
    settle(store);
    KIND_FOR_EACH (kind)
        REQUIRE(map_count(&store->tables[kind].records) == 0);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    size_t atoms = atom_count();
    struct store *store =
        store_create(&(struct store_options){.namespace_label = "cohortd.io/cohort"});

    store_settle(store, START_TIME);
    for (size_t at = 0; at < size;) {
        const char *newline = memchr(data + at, '\n', size - at);
        size_t end = newline ? (size_t)(newline - data) : size;

        if (end > at)
            take_step(store, (struct span){data + at, end - at});
        at = end + 1;
    }
    settle(store);
    empty(store);
    store_free(store);
    REQUIRE(atom_count() == atoms);
    return 0;
}
