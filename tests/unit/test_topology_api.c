/* The annotations that ask for a topology, and the encoding of an assignment. */
#include "../support/jobs.h"
#include "../support/racks.h"

static char *decode(const char *yaml, struct topology_assignment *assignment)
{
    char *json = yaml_to_json(yaml), *error = assignment_decode(json, assignment);

    free(json);
    return error;
}

static void assert_decodes(const char *yaml, const char *expected)
{
    struct pod_set_assignment assigned = {0};

    assert_null(decode(yaml, &assigned.topology));
    assert_string_equal(places_in(&(struct admission){.pod_sets = {&assigned, 1, 1}}), expected);
    assignment_destroy(&assigned.topology);
}

TEST(both_versions_are_read)
{
    assert_decodes("{levels: [block, rack], slices: [{domainCount: 2, valuesPerLevel: "
                   "[{universal: x}, {individual: {prefix: r-, roots: ['1', '20'], suffix: z}}], "
                   "podCounts: {individual: [4, 2]}}, {domainCount: 1, valuesPerLevel: "
                   "[{universal: w}, {universal: r}], podCounts: {universal: 7}}]}",
                   "x/r-1z:4 x/r-20z:2 w/r:7");
    assert_decodes("{levels: [block, rack], domains: [{values: [x, r], count: 4}]}", "x/r:4");
    assert_decodes("{levels: [rack, " HOST "], domains: [{values: [r, n1], count: 1}]}", "n1:1");
    assert_int_equal(atom_count(), 0);
}

TEST(a_broken_assignment_is_refused_with_its_fault)
{
    static const char *const cases[][2] = {
        {"{levels: [], slices: []}", "from 1 to 16 levels"},
        {"{levels: [a, b], domains: [{values: [x], count: 1}]}", "lacks the value of a level"},
        {"{levels: [a], domains: [{values: [x], count: 0}]}", "lacks its number of pods"},
        {"{levels: [a], slices: [{domainCount: 2, valuesPerLevel: [{individual: {roots: [x]}}], "
         "podCounts: {universal: 1}}]}",
         "lacks the value of a level"},
        {"{levels: [a], slices: [{domainCount: 2000000000, valuesPerLevel: [{universal: x}], "
         "podCounts: {universal: 1}}]}",
         "more than 100,000 domains"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct topology_assignment assignment = {0};
        char *error = decode(cases[i][0], &assignment);

        assert_contains(error, cases[i][1]);
        assert_int_equal(atom_count(), 0);
        free(error);
    }
}

/* Values that overlap one another, so that a prefix and a suffix could claim the same letters. */
static void put_value(struct buf *id, uint64_t *seed, unsigned pool)
{
    if (pool)
        buf_printf(id, "a-pool-with-quite-a-long-name-%u-", pool);
    for (unsigned length = pick(seed, 4); length > 0; length--)
        buf_puts(id, pick(seed, 4) ? "a" : "b");
}

TEST(what_is_written_reads_back_the_same)
{
    uint64_t seed = 1;

    for (int round = 0; round < 500; round++) {
        struct topology_assignment written = {0}, read = {0};
        bool is_by_host = pick(&seed, 2);
        unsigned pool = 0;

        VEC_PUSH(&written.levels, atom_intern(is_by_host ? HOST : "block"));
        if (!is_by_host)
            VEC_PUSH(&written.levels, atom_intern("rack"));
        for (unsigned left = 1 + pick(&seed, round % 2 ? 3 : 60); left > 0; left--) {
            struct buf id = {0};

            pool = pick(&seed, 12) ? pool : pick(&seed, 3);
            put_value(&id, &seed, pool);
            if (!is_by_host) {
                buf_puts(&id, DOMAIN_SEPARATOR);
                put_value(&id, &seed, 0);
            }
            VEC_PUSH(&written.domains,
                     (struct domain_pods){atom_intern(buf_text(&id)), pick(&seed, 9) ? 1 : 2});
            buf_free(&id);
        }

        char *json = json_finish(assignment_to_json(&written));
        assert_null(assignment_decode(json, &read));
        if (!assignments_equal(&written, &read))
            fail_msg("%s does not read back", json);
        assignment_destroy(&written);
        assignment_destroy(&read);
        free(json);
    }
}

#define REQUIRED K "podset-required-topology: "
#define SLICE_LEVEL K "podset-slice-required-topology: "
#define SLICE_SIZE K "podset-slice-size: "
#define LAYERS(json) K "podset-slice-required-topology-constraints: '" json "'"

TEST(annotations_are_checked)
{
    static const char *const cases[][2] = {
        {"{" REQUIRED "rack, " SLICE_LEVEL HOST ", " SLICE_SIZE "'4'}", NULL},
        {"{" LAYERS("[{\"topology\":\"a\",\"size\":4},{\"topology\":\"b\",\"size\":2}]") "}", NULL},
        {"{" REQUIRED "rack, " K "podset-preferred-topology: block}", "only one of"},
        {"{" REQUIRED "'not a label'}", "must name a node label"},
        {"{" K "podset-unconstrained-topology: maybe}", "true or false"},
        {"{" SLICE_LEVEL "rack}", "need each other"},
        {"{" SLICE_LEVEL "rack, " SLICE_SIZE "'9'}", "from 1 to the 8 pods"},
        {"{" LAYERS("[{\"topology\":\"a\",\"size\":4},{\"topology\":\"b\",\"size\":3}]") "}",
         "divi"},
        {"{" LAYERS("rack") "}", "JSON"},
        {"{" K "podset-group-name: g}", "needs " K "podset-required-topology"},
        {"{" REQUIRED "rack, " K "podset-group-name: '7'}", "not a number"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char *json = yaml_to_json(cases[i][0]);
        cJSON *annotations = json_parse(span_of(json));
        char *error = topology_annotations_check(annotations, 8);

        if (cases[i][1])
            assert_contains(error, cases[i][1]);
        else
            assert_null(error);
        cJSON_Delete(annotations);
        free(error);
        free(json);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_versions_are_read),
        cmocka_unit_test(a_broken_assignment_is_refused_with_its_fault),
        cmocka_unit_test(what_is_written_reads_back_the_same),
        cmocka_unit_test(annotations_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
