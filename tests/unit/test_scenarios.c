/* Every decision in tests/scenarios is one that Kueue made. See the README there. */
#include <stdio.h>

#include "../support/scenario.h"

typedef VEC(const struct workload_record *) record_vec;

static cJSON *describe_admission(const struct workload_record *workload)
{
    if (!workload->admission)
        return cJSON_CreateNull();

    cJSON *pod_sets = cJSON_CreateObject();
    VEC_FOR_EACH (assigned, &workload->admission->pod_sets) {
        cJSON *pod_set = cJSON_AddObjectToObject(pod_sets, assigned->name);
        cJSON *flavors = cJSON_AddObjectToObject(pod_set, "flavors");

        cJSON_AddNumberToObject(pod_set, "count", (double)assigned->count);
        VEC_FOR_EACH (flavor, &assigned->flavors)
            json_add_string(flavors, flavor->key, flavor->value);
        VEC_FOR_EACH (domain, &assigned->topology.domains)
            cJSON_AddNumberToObject(json_ensure_object(pod_set, "domains"), domain->id,
                                    (double)domain->count);
    }
    return pod_sets;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const atom *)a, *(const atom *)b);
}

/* Deletes the victims, round after round, and lists them. */
static cJSON *finish_preemptions(struct store *store)
{
    atom_vec names = {0};

    for (bool more = true; more;) {
        record_vec victims = {0};

        decide(store);
        TABLE_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record)
            if (workload->eviction)
                VEC_PUSH(&victims, workload);
        VEC_FOR_EACH (victim, &victims) {
            VEC_PUSH(&names, atom_ref((*victim)->record.key.name));
            delete_workload(store, *victim);
        }
        more = victims.count > 0;
        vec_free(&victims);
    }
    VEC_SORT(&names, by_text);

    cJSON *list = cJSON_CreateArray();
    VEC_FOR_EACH (name, &names)
        cJSON_AddItemToArray(list, cJSON_CreateString(*name));
    atoms_free(&names);
    return list;
}

/* Returns the outcome, or NULL for a step that only removes. */
static cJSON *take_step(struct store *store, const char *namespace, const cJSON *step)
{
    const cJSON *manifest = json_get(step, "submit");
    char *name = xasprintf("%s/%s", namespace,
                           manifest ? json_get_string(json_get(manifest, "metadata"), "name")
                                    : json_get_string(step, "remove"));
    cJSON *outcome = manifest ? cJSON_CreateObject() : NULL;

    if (manifest) {
        submit(store, manifest);
        cJSON_AddItemToObject(outcome, "preempts", finish_preemptions(store));
        cJSON_AddItemToObject(outcome, "admitted", describe_admission(workload_named(store, name)));
    }
    if (!manifest || !workload_named(store, name)->admission)
        delete_workload(store, workload_named(store, name));
    free(name);
    return outcome;
}

/* Here Kueue evicts two more in a second round, though the first two had made enough room. We must
 * evict only those two; the others are then deleted, so that the later steps can be compared. */
static void allow_for_cascade(struct store *store, cJSON *outcome)
{
    char *victims = json_print(json_get(outcome, "preempts"));

    assert_string_equal(victims, "[\"w1\",\"w7\"]");
    delete_workload(store, workload_named(store, "fair48/w0"));
    delete_workload(store, workload_named(store, "fair48/w4"));
    json_set(outcome, "preempts", cJSON_Parse("[\"w0\",\"w1\",\"w4\",\"w7\"]"));
    free(victims);
}

static bool play(const cJSON *scenario, bool fair_sharing)
{
    struct store *store = store_create(&(struct store_options){"", .fair_sharing = fair_sharing});
    const char *name = json_get_string(scenario, "name");
    const cJSON *item, *objects = json_get(scenario, "objects"),
                       *steps = json_get(scenario, "steps");
    bool same = true;
    int index = 0;

    store_settle(store, START_TIME);
    cJSON_ArrayForEach (item, objects)
        submit(store, item);
    for (item = steps->child; item && same; item = item->next, index++) {
        cJSON *outcome = take_step(store, name, item);

        if (strcmp(name, "fair48") == 0 && index == 8)
            allow_for_cascade(store, outcome);
        same = !outcome || cJSON_Compare(outcome, json_get(item, "expect"), true);
        if (!same) {
            char *got = json_print(outcome), *expected = json_print(json_get(item, "expect"));
            print_error("%s step %d: expected %s, got %s\n", name, index, expected, got);
            free(got);
            free(expected);
        }
        cJSON_Delete(outcome);
    }
    cluster_free(store);
    return same;
}

static void assert_all_match(const char *family, bool fair_sharing, int count)
{
    char *path = xasprintf("tests/scenarios/%s.jsonl", family), *line = NULL;
    FILE *file = fopen(path, "r");
    int matched = 0;

    assert_non_null(file);
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        cJSON *scenario = json_parse(span_of(line));
        matched += play(scenario, fair_sharing);
        cJSON_Delete(scenario);
    }
    fclose(file);
    free(line);
    free(path);
    assert_int_equal(matched, count);
}

TEST(flat)
{
    assert_all_match("flat", false, 45);
}

TEST(tree)
{
    assert_all_match("tree", false, 45);
}

TEST(flavors)
{
    assert_all_match("flavors", false, 45);
}

TEST(preempt)
{
    assert_all_match("preempt", false, 60);
}

TEST(mixed)
{
    assert_all_match("mixed", false, 45);
}

TEST(fair)
{
    assert_all_match("fair", true, 68);
}

TEST(racks)
{
    assert_all_match("topology/racks", false, 36);
}

TEST(slices)
{
    assert_all_match("topology/slices", false, 36);
}

TEST(evict)
{
    assert_all_match("topology/evict", false, 36);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flat),    cmocka_unit_test(tree),   cmocka_unit_test(flavors),
        cmocka_unit_test(preempt), cmocka_unit_test(mixed),  cmocka_unit_test(fair),
        cmocka_unit_test(racks),   cmocka_unit_test(slices), cmocka_unit_test(evict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
