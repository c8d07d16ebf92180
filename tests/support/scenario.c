#include "scenario.h"

#include "cohortd/clock.h"

void submit(struct store *store, const cJSON *manifest)
{
    cJSON *object = cJSON_Duplicate(manifest, true), *metadata = json_get(object, "metadata");

    json_add_string(metadata, "uid", json_get_string(metadata, "name"));
    json_add_time(metadata, "creationTimestamp", store->now);

    char *json = json_finish(object);
    store_put(store, kind_named(json_get_string(manifest, "kind")), span_of(json));
    store_settle(store, store->now + SECOND);
    free(json);
}

void decide(struct store *store)
{
    store_settle(store, store->now);
    for (int passes = 0; store_is_undecided(store); passes++) {
        assert_true(passes < 1000);
        store_decide(store, 16);
    }
    store_take_changes(store, NULL, NULL);
}

struct workload_record *workload_named(const struct store *store, const char *name)
{
    const char *slash = strchr(name, '/');
    char *namespace = xstrndup(name, (size_t)(slash - name));
    struct workload_record *workload = (void *)store_find(
        store, KIND_WORKLOAD, (struct key){atom_find(namespace), atom_find(slash + 1)});

    free(namespace);
    return workload && workload->record.exists ? workload : NULL;
}

void delete_workload(struct store *store, const struct workload_record *workload)
{
    if (workload) {
        char *name = key_format(workload->record.key);
        drop(store, KIND_WORKLOAD, name);
        free(name);
    }
}

void put_queue(struct store *store, const char *name, const char *spec)
{
    char *local = xasprintf("ns/%s", name);

    if (!store_object(store, KIND_RESOURCE_FLAVOR, cluster_key(atom_find("f"))))
        put(store, KIND_RESOURCE_FLAVOR, "f", "spec: {}");
    put(store, KIND_CLUSTER_QUEUE, name, "spec: {namespaceSelector: {}, %s}", spec);
    put(store, KIND_LOCAL_QUEUE, local, "spec: {clusterQueue: %s}", name);
    free(local);
}

void put_workload(struct store *store, const char *name, const char *queue, int priority,
                  const char *pod_spec)
{
    char *key = xasprintf("ns/%s", name);

    store_settle(store, store->now + SECOND);
    put(store, KIND_WORKLOAD, key,
        "creationTimestamp: '%s' | spec: {queueName: %s, priority: %d, podSets: [{template: {spec: "
        "{%s}}}]}",
        time_format(store->now).text, queue, priority, pod_spec);
    free(key);
}

static int by_key(const void *a, const void *b)
{
    return key_compare(*(*(struct workload *const *)a)->key, *(*(struct workload *const *)b)->key);
}

void assert_holders(const struct store *store, const char *expected)
{
    VEC(const struct workload *) holders = {0};
    struct buf text = {0};

    TABLE_FOR_EACH (workload, store, KIND_WORKLOAD, struct workload_record)
        if (workload->admission)
            VEC_PUSH(&holders, &workload->core);
    VEC_SORT(&holders, by_key);
    VEC_FOR_EACH (holder, &holders)
        buf_printf(&text, "%s%s%s", text.size ? " " : "", (*holder)->key->name,
                   (*holder)->evicted ? "!" : "");
    assert_string_equal(buf_text(&text), expected);
    vec_free(&holders);
    buf_free(&text);
}

void assert_waits(const struct store *store, const char *name, const char *reason,
                  const char *part_of_message)
{
    const struct workload_record *workload = workload_named(store, name);
    assert_non_null(workload);
    assert_null(workload->admission);

    const struct wait *wait = scheduler_wait(&workload->core);
    assert_condition(wait ? (struct condition){TRUTH_FALSE, wait->reason, wait_message(wait)}
                          : workload_inadmissible_reason(store, workload),
                     reason, part_of_message);
}
