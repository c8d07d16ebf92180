/* The shortcuts that the store takes with what it is fed. */
#include "../support/cluster.h"

#define MANAGED "labels: {kueue.x-k8s.io/managed: 'true'} |"

static bool is_queued(const struct store *store, const char *name)
{
    return store_object(store, KIND_QUEUED_POD, (struct key){atom_find("ns"), atom_find(name)});
}

TEST(queued_pods_follow_the_feed_of_all_pods)
{
    struct store *store = cluster_create();

    store->options.derives_queued_pods = true;
    put(store, KIND_POD, "ns/plain", "spec: {}");
    put(store, KIND_POD, "ns/unlabelled", MANAGED);
    put(store, KIND_POD, "ns/deleted", MANAGED);
    put(store, KIND_POD, "ns/missed", MANAGED);
    put(store, KIND_POD, "ns/kept", MANAGED);
    assert_int_equal(map_count(&store->tables[KIND_QUEUED_POD].records), 4);
    assert_false(is_queued(store, "plain"));

    put(store, KIND_POD, "ns/unlabelled", "spec: {}");
    drop(store, KIND_POD, "ns/deleted");
    assert_false(is_queued(store, "unlabelled") || is_queued(store, "deleted"));

    store_begin_list(store, KIND_POD);
    put(store, KIND_POD, "ns/kept", MANAGED);
    store_end_list(store, KIND_POD);
    assert_false(is_queued(store, "missed"));
    assert_true(is_queued(store, "kept"));
    cluster_free(store);
}

static void watch_version_7(struct store *store, const char *nominal)
{
    char *body = xasprintf("resourceVersion: '7' | spec: {" QUOTA("cpu", "%s") "}", nominal);
    char *json = object_json("c", body);

    store_apply(store, &(struct watch_event){WATCH_PUT, KIND_COHORT, .object = span_of(json)});
    free(json);
    free(body);
}

TEST(a_known_version_is_decoded_again_only_in_a_new_list_or_after_an_edit)
{
    struct store *store = cluster_create();

    watch_version_7(store, "1");
    watch_version_7(store, "2");
    assert_figure(store, "c", "cpu", NOMINAL, "1");

    store_begin_list(store, KIND_COHORT);
    watch_version_7(store, "3");
    store_end_list(store, KIND_COHORT);
    assert_figure(store, "c", "cpu", NOMINAL, "3");

    put(store, KIND_COHORT, "c", "resourceVersion: '7' | spec: {" QUOTA("cpu", "4") "}");
    assert_figure(store, "c", "cpu", NOMINAL, "4");
    cluster_free(store);
}

static void note_restated(void *restated, const struct record *record)
{
    if (record->kind == KIND_COHORT)
        *(bool *)restated = record->restated;
}

TEST(a_new_status_is_told_apart_from_a_new_charge)
{
    static const char cohort[] =
        "generation: 1, resourceVersion: '%d' | spec: {" QUOTA("cpu", "1") "}";
    struct store *store = cluster_create();
    bool restated = true;

    put(store, KIND_NAMESPACE, "ns", IN_COHORT("c"));
    put(store, KIND_COHORT, "c", cohort, 1);
    store_take_changes(store, note_restated, &restated);
    assert_false(restated);

    put(store, KIND_COHORT, "c", cohort, 2);
    store_take_changes(store, note_restated, &restated);
    assert_true(restated);

    put(store, KIND_POD, "ns/p", "spec: {nodeName: node, " ASKS("cpu: 1") "}");
    put(store, KIND_COHORT, "c", cohort, 3);
    store_take_changes(store, note_restated, &restated);
    assert_false(restated);
    cluster_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queued_pods_follow_the_feed_of_all_pods),
        cmocka_unit_test(a_known_version_is_decoded_again_only_in_a_new_list_or_after_an_edit),
        cmocka_unit_test(a_new_status_is_told_apart_from_a_new_charge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
