#include "timed.h"

void put_timed_queue(struct store *store, const char *name, const char *settings, const char *spec)
{
    put_queue(store, name, spec);
    put(store, KIND_CLUSTER_QUEUE, name, "annotations: {%s} | spec: {namespaceSelector: {}, %s}",
        settings, spec);
    decide(store);
}

static char *full_name(const char *name)
{
    return xasprintf("%s%s", strchr(name, '/') ? "" : "ns/", name);
}

void arrive(struct store *store, struct timed workload)
{
    static int64_t order;
    char *key = full_name(workload.name),
         *one_pod = xasprintf("{template: {spec: {" ASKS("cpu: %d") "}}}", workload.cpu);

    put(store, KIND_WORKLOAD, key,
        "creationTimestamp: '%s' | spec: {queueName: %s, priority: %d, "
        "maximumExecutionTimeSeconds: %d, podSets: [%s]}",
        time_format_micro(START_TIME - DAY + order++).text, workload.queue ? workload.queue : "q",
        workload.priority, workload.limit, workload.pod_set ? workload.pod_set : one_pod);
    decide(store);
    free(one_pod);
    free(key);
}

void leave(struct store *store, const char *name)
{
    char *key = full_name(name);

    drop(store, KIND_WORKLOAD, key);
    decide(store);
    free(key);
}

/* From deadline to deadline, so that one which is missing shows. */
void pass_time_to(struct store *store, int64_t seconds)
{
    int64_t end = START_TIME + seconds * SECOND;

    while (store_deadline(store) <= end) {
        store_settle(store, store_deadline(store));
        decide(store);
    }
    store_settle(store, end);
    assert_false(store_is_undecided(store));
}
