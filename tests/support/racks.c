#include "racks.h"

#include <inttypes.h>
#include <stdio.h>

#include "cohortd/clock.h"

void put_host(struct store *store, const char *name, const char *spec, bool is_ready)
{
    put(store, KIND_NODE, name,
        "labels: {pool: a, block: x, rack: %c, " HOST ": %s} | spec: {%s}, status: "
        "{allocatable: {cpu: 4, pods: 9}, conditions: [{type: Ready, status: '%s'}]}",
        name[0], name, spec, is_ready ? "True" : "Unknown");
}

struct store *racks_create(const char *queue_spec, const char *hosts)
{
    struct store *store =
        store_create(&(struct store_options){.namespace_label = "", .derives_topology_pods = true});
    char *names = xstrdup(hosts), *rest = names;

    store_settle(store, START_TIME);
    put(store, KIND_TOPOLOGY, "hall", LEVELS);
    put(store, KIND_RESOURCE_FLAVOR, "f", "spec: {nodeLabels: {pool: a}, topologyName: hall}");
    put_queue(store, "q", queue_spec);
    while (rest)
        put_host(store, strsep(&rest, " "), "", true);
    free(names);
    return store;
}

void put_gang(struct store *store, const char *name, int priority, const char *pod_sets)
{
    char *key = xasprintf("ns/%s", name);

    store_settle(store, store->now + SECOND);
    put(store, KIND_WORKLOAD, key,
        "creationTimestamp: '%s' | spec: {queueName: q, priority: %d, podSets: [%s]}",
        time_format(store->now).text, priority, pod_sets);
    decide(store);
    free(key);
}

void put_placed(struct store *store, const char *name, const char *pod_set, const char *places)
{
    static unsigned version;
    char *key = xasprintf("ns/%s", name), *copy = xstrdup(places), *rest = copy;
    struct buf domains = {0};
    long total = 0;

    while (rest) {
        const char *host = strsep(&rest, ":"), *count = strsep(&rest, " ");

        buf_printf(&domains, "{values: [%s], count: %s}, ", host, or_empty(count));
        total += strtol(or_empty(count), NULL, 10);
    }
    put(store, KIND_WORKLOAD, key,
        "resourceVersion: '%u' | spec: {queueName: q, podSets: [%s]}, status: {conditions: "
        "[{type: QuotaReserved, status: 'True'}, {type: Admitted, status: 'True'}], admission: "
        "{clusterQueue: q, podSetAssignments: [{name: main, count: %ld, flavors: {cpu: f}, "
        "resourceUsage: {cpu: 1}, topologyAssignment: {levels: [" HOST "], domains: [%s]}}]}}",
        ++version, pod_set, total, buf_text(&domains));
    decide(store);
    buf_free(&domains);
    free(copy);
    free(key);
}

const char *places_in(const struct admission *admission)
{
    static char text[256];
    struct buf places = {0};

    if (!admission)
        return "none";
    VEC_FOR_EACH (assigned, &admission->pod_sets) {
        buf_separate(&places, " |");
        VEC_FOR_EACH (domain, &assigned->topology.domains) {
            buf_separate(&places, " ");
            buf_printf(&places, "%s:%" PRId64, domain->id, domain->count);
        }
    }
    snprintf(text, sizeof text, "%s", buf_text(&places));
    buf_free(&places);
    return text;
}
