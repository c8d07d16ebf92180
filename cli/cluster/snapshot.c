#include "snapshot.h"

#include "cohortd/views.h"

static const struct {
    const char *name;
    const enum kind_id *needs;
} condition_types[] = {
    {"Active", KINDS(ACTIVITY_KINDS)},
    {"WithinLimits", KINDS(USAGE_KINDS)},
    {"Backed", KINDS(MEMBER_KINDS, KIND_RESOURCE_FLAVOR, NODE_KINDS)},
};
#define CONDITION_COUNT ARRAY_SIZE(condition_types)

/* `available` is left out: it moves in every member of a tree whenever anything does. */
static const enum figure compared[] = {FIGURE_NOMINAL, FIGURE_USED, FIGURE_BORROWED, FIGURE_LENT};

struct reading {
    struct flavor_resource fr;
    wide figures[ARRAY_SIZE(compared)];
};

struct member_snapshot {
    struct map_entry entry;
    struct member_snapshot_key {
        const char *kind;
        atom name;
    } key;
    struct condition conditions[CONDITION_COUNT];
    VEC(struct reading) readings;
};

cJSON *change_create(const char *change, const char *kind, struct key key, const char *format, ...)
{
    cJSON *item = item_create(key.name, key.namespace);
    va_list args;

    va_start(args, format);
    char *detail = xvasprintf(format, args);
    va_end(args);
    json_add_string(item, "kind", kind);
    json_add_string(item, "change", change);
    json_add_string(item, "detail", detail);
    free(detail);
    return item;
}

static struct member_snapshot *snapshot_member(const struct store *store,
                                               const struct member *member)
{
    struct member_snapshot *taken = xcalloc(1, sizeof *taken);

    taken->key = (struct member_snapshot_key){kind_of(member_record_of(member)->record.kind)->name,
                                              atom_ref(member->name)};
    taken->conditions[0] = member_active(store, member);
    taken->conditions[1] = member_within_limits(member);
    taken->conditions[2] = member_backed(store, member);
    VEC_FOR_EACH (cell, &member->cells) {
        struct reading *reading = VEC_ADD(&taken->readings);

        reading->fr = (struct flavor_resource){atom_ref((*cell)->own.fr.flavor),
                                               atom_ref((*cell)->own.fr.resource)};
        for (size_t i = 0; i < ARRAY_SIZE(compared); i++)
            reading->figures[i] = cell_figure(store, *cell, compared[i]);
    }
    return taken;
}

void snapshot_take(const struct store *store, struct map *snapshot)
{
    for (enum kind_id kind = KIND_COHORT; kind <= KIND_CLUSTER_QUEUE; kind++) {
        TABLE_FOR_EACH (record, store, kind, struct member_record) {
            struct member_snapshot *taken = snapshot_member(store, &record->member);
            map_insert(snapshot, &taken->entry, &taken->key, sizeof taken->key);
        }
    }
}

static void snapshot_free(struct map *snapshot)
{
    MAP_FOR_EACH (taken, snapshot, struct member_snapshot) {
        map_remove(snapshot, &taken->entry);
        for (size_t i = 0; i < CONDITION_COUNT; i++)
            free(taken->conditions[i].message);
        VEC_FOR_EACH (reading, &taken->readings) {
            atom_unref(reading->fr.flavor);
            atom_unref(reading->fr.resource);
        }
        vec_free(&taken->readings);
        atom_unref(taken->key.name);
        free(taken);
    }
}

/* All zero, with no flavor resource, if there is none. */
static struct reading reading_in(const struct member_snapshot *taken, struct flavor_resource fr)
{
    VEC_FOR_EACH (reading, &taken->readings)
        if (flavor_resource_equal(reading->fr, fr))
            return *reading;
    return (struct reading){0};
}

static bool is_known(const struct cluster *cluster, enum figure figure)
{
    return cluster_knows(cluster,
                         figure == FIGURE_NOMINAL ? KINDS(MEMBER_KINDS) : KINDS(USAGE_KINDS));
}

static void compare_flavor_resource(const struct cluster *cluster,
                                    const struct member_snapshot *before,
                                    const struct member_snapshot *after, struct flavor_resource fr,
                                    struct report *report)
{
    struct reading old = reading_in(before, fr), new = reading_in(after, fr);
    struct buf text = {0};

    for (size_t i = 0; i < ARRAY_SIZE(compared); i++) {
        if (old.figures[i] == new.figures[i] || !is_known(cluster, compared[i]))
            continue;
        buf_separate(&text, ", ");
        buf_printf(&text, "%s %s -> %s", figure_names[compared[i]],
                   amount_format(fr.resource, old.figures[i]).text,
                   amount_format(fr.resource, new.figures[i]).text);
    }
    if (!text.size)
        return;

    cJSON *item = change_create("figures", after->key.kind, cluster_key(after->key.name),
                                "%s in %s: %s", fr.resource, fr.flavor, text.data);
    json_add_string(item, "flavor", fr.flavor);
    json_add_string(item, "resource", fr.resource);
    for (size_t i = 0; i < ARRAY_SIZE(compared); i++) {
        if (!is_known(cluster, compared[i]))
            continue;
        json_add_int(json_ensure_object(item, "before"), figure_names[compared[i]],
                     amount_clamp(old.figures[i]));
        json_add_int(json_ensure_object(item, "after"), figure_names[compared[i]],
                     amount_clamp(new.figures[i]));
    }
    report_add(report, item);
    buf_free(&text);
}

static void compare_condition(struct condition old, const struct member_snapshot *after,
                              size_t index, struct report *report)
{
    struct condition new = after->conditions[index];
    bool holds = new.status == TRUTH_TRUE;

    if (old.reason ? string_equal(old.reason, new.reason) : holds)
        return;

    cJSON *item =
        change_create(holds ? "mends" : "breaks", after->key.kind, cluster_key(after->key.name),
                      "%s: %s", holds ? old.reason : new.reason, new.message);
    json_add_string(item, "condition", condition_types[index].name);
    json_add_string(item, "reason", new.reason);
    report_add(report, item);
}

static void compare_member(const struct cluster *cluster, const struct member_snapshot *before,
                           const struct member_snapshot *after, struct report *report)
{
    VEC_FOR_EACH (reading, &after->readings)
        compare_flavor_resource(cluster, before, after, reading->fr, report);
    VEC_FOR_EACH (reading, &before->readings)
        if (!reading_in(after, reading->fr).fr.flavor)
            compare_flavor_resource(cluster, before, after, reading->fr, report);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (after->conditions[i].reason && cluster_knows(cluster, condition_types[i].needs))
            compare_condition(before->conditions[i], after, i, report);
}

void snapshot_compare(const struct cluster *cluster, struct map *snapshot, struct report *report)
{
    struct map now = {0};

    snapshot_take(cluster->store, &now);
    MAP_FOR_EACH (after, &now, struct member_snapshot) {
        const struct member_snapshot *before = map_find(snapshot, &after->key, sizeof after->key);
        compare_member(cluster, before ? before : &(struct member_snapshot){.key = after->key},
                       after, report);
    }
    MAP_FOR_EACH (before, snapshot, struct member_snapshot)
        if (!map_find(&now, &before->key, sizeof before->key))
            compare_member(cluster, before, &(struct member_snapshot){.key = before->key}, report);
    snapshot_free(&now);
    snapshot_free(snapshot);
}
