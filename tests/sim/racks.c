#include "racks.h"

#include <inttypes.h>
#include <stdio.h>

#include "cohortd/topology.h"
#include "controllers.h"
#include "workloads.h"

/* ---- Nodes ---- */

static void create_node(const struct scenario *scenario, const struct sim_node *node)
{
    server_do(scenario->server, "POST", (struct target){.plural = "nodes"},
              "{'metadata':{'name':'%s','labels':{'pool':'%c','" RACK_LABEL "':'r%d',"
              "'" HOSTNAME_LABEL "':'%s'}},'status':{'allocatable':{'cpu':'%" PRId64 "',"
              "'pods':'99'},'conditions':[{'type':'Ready','status':'True'}]}}",
              node->name, 'a' + node->flavor, node->rack, node->name, node->cpus);
}

void racks_build(struct scenario *scenario)
{
    struct server *server = scenario->server;

    server_do(server, "POST", (struct target){.plural = "topologies"},
              "{'metadata':{'name':'hall'},'spec':{'levels':[{'nodeLabel':'" RACK_LABEL "'},"
              "{'nodeLabel':'" HOSTNAME_LABEL "'}]}}");
    for (int flavor = 0; flavor < scenario->flavor_count; flavor++) {
        server_do(server, "POST", (struct target){.plural = "resourceflavors"},
                  "{'metadata':{'name':'%c'},'spec':{'nodeLabels':{'pool':'%c'},"
                  "'topologyName':'hall'}}",
                  'a' + flavor, 'a' + flavor);
        for (int i = (int)pick(server->world, 3, MAX_NODES / MAX_FLAVORS); i > 0; i--) {
            struct sim_node *node = &scenario->nodes[scenario->node_count++];

            *node = (struct sim_node){.flavor = flavor, i % RACKS, pick(server->world, 1, 4)};
            snprintf(node->name, sizeof node->name, "%c%c", 'a' + flavor, '0' + i);
            create_node(scenario, node);
        }
    }
}

static bool is_ready(struct server *server, const char *node)
{
    return holds(server_get(server, "nodes", node), "Ready");
}

void racks_change_node(struct scenario *scenario)
{
    struct server *server = scenario->server;
    const struct sim_node *node =
        &scenario->nodes[pick(server->world, 0, scenario->node_count - 1)];
    const cJSON *object = server_get(server, "nodes", node->name);

    if (!object)
        create_node(scenario, node);
    else if (!holds(object, "Ready"))
        set_conditions(server, "nodes", object, "", CONDITIONS("Ready=True:Back"));
    else if (one_in(server->world, 2))
        set_conditions(server, "nodes", object, "", CONDITIONS("Ready=Unknown:Lost"));
    else
        server_do(server, "DELETE", (struct target){"nodes", .name = node->name}, "{}");
}

/* ---- Pods ---- */

static int64_t cpus_running_on(struct server *server, const char *node)
{
    int64_t cpus = 0;

    OBJECTS_FOR_EACH (pod, server, "pods")
        if (string_equal(node_of(pod), node))
            cpus += cpus_of(json_get(pod, "spec"));
    return cpus;
}

void racks_schedule_pod(struct server *server, const cJSON *pod)
{
    const cJSON *spec = json_get(pod, "spec");
    const char *host = json_get_string(json_get(spec, "nodeSelector"), HOSTNAME_LABEL);
    const cJSON *allocatable = json_at(server_get(server, "nodes", host), "status.allocatable");
    struct target target = {"pods", .name = name_of(pod)};

    if (node_of(pod) && !is_ready(server, node_of(pod)))
        server_do(server, "DELETE", target, "{}");
    else if (!node_of(pod) && !first(spec, "schedulingGates") && is_ready(server, host) &&
             cpus_running_on(server, host) + cpus_of(spec) <=
                 strtoll(json_get_string(allocatable, "cpu"), NULL, 10))
        server_do(server, "PATCH", target, "{'spec':{'nodeName':'%s'}}", host);
}

/* ---- Places ---- */

/* Pods or CPUs, by node. */
struct places {
    int64_t on[MAX_NODES];
};

static struct places places_of(const struct scenario *scenario, const cJSON *workload)
{
    const cJSON *json =
        json_get(first(workload, "status.admission.podSetAssignments"), "topologyAssignment");
    struct topology_assignment assignment = {0};
    struct places pods = {0};

    if (!json || !holds_quota(workload))
        return pods;

    char *text = json_print(json), *error = assignment_decode(text, &assignment);
    if (error)
        world_fail(scenario->server->world, error);
    VEC_FOR_EACH (domain, &assignment.domains)
        for (int i = 0; i < scenario->node_count; i++)
            pods.on[i] += string_equal(domain->id, scenario->nodes[i].name) ? domain->count : 0;
    assignment_destroy(&assignment);
    free(text);
    return pods;
}

static struct places promised_cpus(const struct scenario *scenario)
{
    struct places cpus = {0};

    OBJECTS_FOR_EACH (workload, scenario->server, "workloads") {
        struct places pods = places_of(scenario, workload);

        for (int i = 0; i < scenario->node_count; i++)
            cpus.on[i] += pods.on[i] * cpus_of_a_pod(workload);
    }
    return cpus;
}

static const cJSON *request_of(const cJSON *workload)
{
    return json_get(first(workload, "spec.podSets"), "topologyRequest");
}

bool racks_have_room(const struct scenario *scenario, int flavor, const cJSON *workload,
                     int64_t pods)
{
    struct places promised = promised_cpus(scenario);
    int64_t slice = json_get_int(request_of(workload), "podSetSliceSize", 1), room[RACKS] = {0};
    bool needs_one_rack = json_get(request_of(workload), "required");

    for (int i = 0; i < scenario->node_count; i++) {
        const struct sim_node *node = &scenario->nodes[i];
        int64_t *sum = &room[needs_one_rack ? node->rack : 0];

        if (node->flavor == flavor && is_ready(scenario->server, node->name))
            *sum += (node->cpus - promised.on[i]) / cpus_of_a_pod(workload) / slice * slice;
        if (*sum >= pods)
            return true;
    }
    return false;
}

char *check_no_node_is_overpromised(const struct scenario *scenario)
{
    struct places promised = promised_cpus(scenario);

    for (int i = 0; i < scenario->node_count; i++)
        if (promised.on[i] > scenario->nodes[i].cpus)
            return xasprintf("%" PRId64 " CPUs of node %s are promised, and it has %" PRId64,
                             promised.on[i], scenario->nodes[i].name, scenario->nodes[i].cpus);
    return NULL;
}

char *check_required_racks(const struct scenario *scenario)
{
    OBJECTS_FOR_EACH (workload, scenario->server, "workloads") {
        if (!holds_quota(workload) || !json_get(request_of(workload), "required"))
            continue;

        struct places pods = places_of(scenario, workload);
        unsigned racks = 0;
        for (int i = 0; i < scenario->node_count; i++)
            racks |= pods.on[i] ? 1U << scenario->nodes[i].rack : 0;
        if (__builtin_popcount(racks) != 1)
            return xasprintf("Workload %s is not in one rack", name_of(workload));
    }
    return NULL;
}

/* As in Kueue, those beyond the last whole slice get no place. */
static int64_t odd_pods(const cJSON *workload)
{
    return pods_admitted(workload) % json_get_int(request_of(workload), "podSetSliceSize", 1);
}

static bool has_odd_pods(const struct scenario *scenario, const char *owner)
{
    OBJECTS_FOR_EACH (workload, scenario->server, "workloads")
        if (string_equal(owner_of(workload), owner) && odd_pods(workload))
            return true;
    return false;
}

static char *check_places_of(const struct scenario *scenario, const cJSON *workload)
{
    struct places unused = places_of(scenario, workload);
    int64_t places = 0;

    for (int i = 0; i < scenario->node_count; i++) {
        const char *node = scenario->nodes[i].name;

        places += unused.on[i];
        if (unused.on[i] && !is_ready(scenario->server, node))
            return xasprintf("Workload %s keeps a place on %s, which has failed", name_of(workload),
                             node);
        OBJECTS_FOR_EACH (pod, scenario->server, "pods")
            if (string_equal(owner_of(pod), owner_of(workload)) &&
                string_equal(node_of(pod), node) && --unused.on[i] < 0)
                return xasprintf("pod %s has no place on %s", name_of(pod), node);
    }
    if (places < MIN(pods_needed(workload), pods_admitted(workload) - odd_pods(workload)))
        return xasprintf("Workload %s has too few places", name_of(workload));
    return NULL;
}

char *check_pods_are_in_their_places(const struct scenario *scenario)
{
    OBJECTS_FOR_EACH (pod, scenario->server, "pods")
        if (!node_of(pod) && !has_odd_pods(scenario, owner_of(pod)))
            return xasprintf("pod %s has no node", name_of(pod));
    OBJECTS_FOR_EACH (workload, scenario->server, "workloads") {
        char *error = holds_quota(workload) ? check_places_of(scenario, workload) : NULL;

        if (error)
            return error;
    }
    return NULL;
}
