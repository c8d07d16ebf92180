#include "scenario.h"

#include <inttypes.h>
#include <stdio.h>

#include "cohortd/kubeconfig.h"
#include "cohortd/topology.h"
#include "controllers.h"
#include "elastic.h"
#include "racks.h"
#include "time_settings.h"

#define CREATE(server, kinds, ...) \
    server_do(server, "POST", (struct target){.plural = (kinds)}, __VA_ARGS__)
#define POD_SPEC "{'containers':[{'name':'main','resources':{'requests':{'cpu':'%d'}}}]}"
#define CLASSES 3
#define SECOND_TENANT "-b" /* After the name of a queue, for its other LocalQueue. */

static const char *const flavors[MAX_FLAVORS] = {"a", "b"};

static const char *one_of(struct world *world, const char *const *words, size_t count)
{
    return words[pick(world, 0, (int64_t)count - 1)];
}

#define ONE_OF(world, ...)                            \
    one_of(world, (const char *const[]){__VA_ARGS__}, \
           ARRAY_SIZE(((const char *const[]){__VA_ARGS__})))

static char *resource_groups(const struct sim_member *member, int flavor_count)
{
    struct buf text = {0};

    buf_puts(&text, "'resourceGroups':[{'coveredResources':['cpu'],'flavors':[");
    for (int i = 0; i < MIN(flavor_count, MAX_FLAVORS); i++) {
        buf_printf(&text, "%s{'name':'%s','resources':[{'name':'cpu','nominalQuota':%" PRId64,
                   i ? "," : "", flavors[i], member->nominal);
        if (member->borrowing_limit != UNLIMITED)
            buf_printf(&text, ",'borrowingLimit':%" PRId64, member->borrowing_limit);
        if (member->lending_limit != UNLIMITED)
            buf_printf(&text, ",'lendingLimit':%" PRId64, member->lending_limit);
        buf_puts(&text, "}]}");
    }
    buf_puts(&text, "]}]");
    return buf_take(&text);
}

static void add_plain_flavors(struct server *server)
{
    for (int i = 0; i < MAX_FLAVORS; i++) {
        CREATE(server, "resourceflavors",
               "{'metadata':{'name':'%s'},'spec':{'nodeLabels':{'pool':'%s'}}}", flavors[i],
               flavors[i]);
        CREATE(server, "nodes",
               "{'metadata':{'name':'%s','labels':{'pool':'%s'}},'status':{'allocatable':"
               "{'cpu':'64','pods':'99'},'conditions':[{'type':'Ready','status':'True'}]}}",
               flavors[i], flavors[i]);
    }
}

static void add_basics(struct server *server)
{
    CREATE(server, "namespaces", "{'metadata':{'name':'default'}}");
    for (int i = 0; i < CLASSES; i++)
        CREATE(server, "workloadpriorityclasses", "{'metadata':{'name':'p%d'},'value':%d}", i, i);
}

static void add_local_queue(struct server *server, const char *name, const char *cluster_queue)
{
    for (int tenant = 0; tenant < 2; tenant++)
        CREATE(server, "localqueues",
               "{'metadata':{'name':'%s%s','namespace':'default'},'spec':{'clusterQueue':'%s'}}",
               name, tenant ? SECOND_TENANT : "", cluster_queue);
}

static void add_queue(const struct scenario *scenario, const struct sim_member *queue,
                      const char *quota)
{
    struct server *server = scenario->server;
    const char *checks = ONE_OF(server->world, "", "", "{'name':'approval'}");
    const char *within = ONE_OF(server->world, "Never", "LowerPriority", "LowerPriority");
    const char *reclaim = ONE_OF(server->world, "Never", "LowerPriority", "Any");

    CREATE(server, "clusterqueues",
           "{'metadata':{'name':'%s'},'spec':{'cohortName':'%s','namespaceSelector':{},%s,"
           "'admissionScope':{'admissionMode':'UsageBasedAdmissionFairSharing'},'"
           "queueingStrategy':'%s',"
           "'preemption':{'withinClusterQueue':'%s','reclaimWithinCohort':'%s'},'"
           "admissionChecksStrategy':{'admissionChecks':[%s]}}}",
           queue->name, scenario->members[queue->parent].name, quota,
           queue->is_strict ? "StrictFIFO" : "BestEffortFIFO",
           scenario->is_gentle ? "Never" : within, scenario->is_gentle ? "Never" : reclaim,
           scenario->has_workers ? "{'name':'multikueue'}" : checks);
    add_local_queue(server, queue->name, queue->name);
}

static void add_member(struct scenario *scenario, int index, int cohorts)
{
    struct world *world = scenario->server->world;
    struct sim_member *member = &scenario->members[index];

    member->is_queue = index >= cohorts;
    member->parent = index ? (int)pick(world, 0, MIN(index, cohorts) - 1) : -1;
    member->is_strict = member->is_queue && one_in(world, 8);
    member->nominal =
        pick(world, 0,
             member->is_queue ? 4 + 4 * (scenario->has_racks || scenario->has_elastic_jobs) : 1);
    member->borrowing_limit = index && one_in(world, 3) ? pick(world, 0, 3) : UNLIMITED;
    member->lending_limit = index && one_in(world, 4) ? pick(world, 0, member->nominal) : UNLIMITED;
    snprintf(member->name, sizeof member->name, "%c%c", member->is_queue ? 'q' : 'c', '0' + index);

    char *quota = resource_groups(member, scenario->flavor_count);
    if (member->is_queue)
        add_queue(scenario, member, quota);
    else if (index)
        CREATE(scenario->server, "cohorts",
               "{'metadata':{'name':'%s'},'spec':{'parentName':'%s',%s}}", member->name,
               scenario->members[member->parent].name, quota);
    else
        CREATE(scenario->server, "cohorts", "{'metadata':{'name':'%s'},'spec':{%s}}", member->name,
               quota);
    free(quota);
}

void scenario_build(struct scenario *scenario, struct server *server, bool has_workers)
{
    int cohorts = (int)pick(server->world, 1, 3);

    *scenario = (struct scenario){server, .has_workers = has_workers};
    scenario->flavor_count = one_in(server->world, 3) ? 2 : 1;
    scenario->orders_by_usage = one_in(server->world, 4);
    scenario->blocks_admission = !has_workers && one_in(server->world, 6);
    scenario->member_count = cohorts + (int)pick(server->world, 1, MAX_MEMBERS - 3);
    scenario->has_racks = !has_workers && one_in(server->world, 3);
    scenario->has_elastic_jobs = !has_workers && !scenario->has_racks &&
                                 !scenario->blocks_admission && one_in(server->world, 2);
    scenario->is_gentle = scenario->has_elastic_jobs && one_in(server->world, 3);
    add_basics(server);
    if (scenario->has_racks)
        racks_build(scenario);
    else
        add_plain_flavors(server);
    CREATE(server, "admissionchecks",
           "{'metadata':{'name':'approval'},'spec':{'controllerName':'example.com/approval'},"
           "'status':{'conditions':[{'type':'Active','status':'True'}]}}");
    for (int i = 0; i < scenario->member_count; i++)
        add_member(scenario, i, cohorts);
    scenario->has_time_settings =
        !scenario->is_gentle && !server->world->is_slow && one_in(server->world, 3);
    if (scenario->has_time_settings)
        time_settings_add(scenario);
    if (!has_workers)
        return;
    CREATE(server, "multikueueconfigs",
           "{'metadata':{'name':'all'},'spec':{'clusters':['east','west']}}");
    CREATE(server, "admissionchecks",
           "{'metadata':{'name':'multikueue'},'spec':{'controllerName':'kueue.x-k8s.io/multikueue',"
           "'parameters':{'apiGroup':'kueue.x-k8s.io','kind':'MultiKueueConfig','name':'all'}}}");
}

void scenario_add_worker(const struct scenario *scenario, struct server *worker)
{
    char *quota = resource_groups(
        &(struct sim_member){.nominal = pick(worker->world, 2, 8), UNLIMITED, UNLIMITED}, 1);
    /* The simulator's kubeconfig is just the name of a cluster. */
    char *kubeconfig = base64_encode(span_of(worker->name));

    add_basics(worker);
    add_plain_flavors(worker);
    CREATE(worker, "clusterqueues",
           "{'metadata':{'name':'all'},'spec':{'namespaceSelector':{},%s,"
           "'preemption':{'withinClusterQueue':'LowerPriority'}}}",
           quota);
    for (int i = 0; i < scenario->member_count; i++)
        if (scenario->members[i].is_queue)
            add_local_queue(worker, scenario->members[i].name, "all");
    CREATE(scenario->server, "secrets",
           "{'metadata':{'name':'%s','namespace':'cohortd-system'},'data':{'kubeconfig':'%s'}}",
           worker->name, kubeconfig);
    CREATE(scenario->server, "multikueueclusters",
           "{'metadata':{'name':'%s'},'spec':{'clusterSource':{'kubeConfig':"
           "{'locationType':'Secret','location':'%s'}}}}",
           worker->name, worker->name);
    free(kubeconfig);
    free(quota);
}

/* ---- Traffic ---- */

static const cJSON *pick_object(struct server *server, const char *plural)
{
    const cJSON *objects = server_collection(server, plural)->objects;
    return cJSON_GetArrayItem(objects,
                              (int)pick(server->world, 0, MAX(0, cJSON_GetArraySize(objects) - 1)));
}

static struct sim_member *pick_queue(struct scenario *scenario)
{
    for (;;) {
        struct sim_member *member =
            &scenario->members[pick(scenario->server->world, 0, scenario->member_count - 1)];

        if (member->is_queue)
            return member;
    }
}

/* As a Workload has it, and as a Job's annotations do. */
static const struct wish {
    const char *request, *annotations;
    bool is_in_pairs;
} wishes[] = {
    {"", "", false},
    {"'topologyRequest':{'required':'" RACK_LABEL "'},",
     "'" REQUIRED_ANNOTATION "':'" RACK_LABEL "'", false},
    {"'topologyRequest':{'preferred':'" RACK_LABEL "'},",
     "'" PREFERRED_ANNOTATION "':'" RACK_LABEL "'", false},
    {"'topologyRequest':{'required':'" RACK_LABEL "','podSetSliceRequiredTopology':'" HOSTNAME_LABEL
     "','podSetSliceSize':2},",
     "'" REQUIRED_ANNOTATION "':'" RACK_LABEL "','" SLICE_LEVEL_ANNOTATION "':'" HOSTNAME_LABEL
     "','" SLICE_SIZE_ANNOTATION "':'2'",
     true},
};

static void submit(struct scenario *scenario, const char *cluster_queue)
{
    struct server *server = scenario->server;
    char queue[16];
    int pods = (int)pick(server->world, 1, 3), cpu = (int)pick(server->world, 1, 2);
    int priority = (int)pick(server->world, 0, CLASSES - 1);
    const struct wish *wish =
        &wishes[scenario->has_racks ? pick(server->world, 0, ARRAY_SIZE(wishes) - 1) : 0];
    bool stretches = scenario->has_elastic_jobs && !one_in(server->world, 3);
    const char *annotations = stretches ? "'kueue.x-k8s.io/elastic-job':'true'" : "";

    if (!stretches && !wish->is_in_pairs && one_in(server->world, 5))
        annotations = "'kueue.x-k8s.io/job-min-parallelism':'1'";
    pods += wish->is_in_pairs && pods % 2;
    snprintf(queue, sizeof queue, "%s%s", cluster_queue,
             one_in(server->world, 2) ? SECOND_TENANT : "");
    if (!scenario->has_workers && one_in(server->world, 3)) {
        CREATE(server, "workloads",
               "{'metadata':{'name':'bare-%u','namespace':'default'},'spec':{'queueName':'%s','"
               "priority':%d,"
               "'podSets':[{'name':'main','count':%d,%s'template':{'spec':" POD_SPEC "}}]}}",
               ++scenario->names_used, queue, priority, pods, wish->request, cpu);
        return;
    }
    /* Some names are used again, while what had them before may still be leaving. */
    unsigned number = one_in(server->world, 6)
                          ? (unsigned)pick(server->world, 0, scenario->names_used)
                          : ++scenario->names_used;
    CREATE(server, "jobs",
           "{'apiVersion':'batch/"
           "v1','kind':'Job','metadata':{'name':'j%u','namespace':'default','labels':"
           "{'kueue.x-k8s.io/queue-name':'%s','kueue.x-k8s.io/"
           "priority-class':'p%d'},'annotations':{%s}},"
           "'spec':{'suspend':true,%s'parallelism':%d,'completions':%d,"
           "'template':{'metadata':{'annotations':{%s}},'spec':" POD_SPEC "}}}",
           number, queue, priority, annotations,
           scenario->has_workers ? "'managedBy':'kueue.x-k8s.io/multikueue'," : "", pods,
           stretches ? ELASTIC_COMPLETIONS : pods, wish->annotations, cpu);
}

static void change_job(struct server *server)
{
    const cJSON *job = pick_object(server, "jobs");
    struct target target = {"jobs", .name = name_of(job)};

    if (job && one_in(server->world, 2))
        server_do(server, "DELETE", target, "{}");
    else if (job)
        server_do(server, "PATCH", target,
                  "{'metadata':{'labels':{'kueue.x-k8s.io/priority-class':'p%d'}}}",
                  (int)pick(server->world, 0, CLASSES - 1));
}

static void change_workload(struct server *server)
{
    const cJSON *workload = pick_object(server, "workloads");
    struct target target = {"workloads", .name = name_of(workload)};

    if (!workload)
        return;
    if (one_in(server->world, 3))
        server_do(server, "DELETE", target, "{}");
    else if (starts_with(target.name, "bare-") && holds(workload, "Admitted"))
        set_conditions(server, "workloads", workload, "", CONDITIONS("Finished=True:Succeeded"));
    else
        server_do(server, "PATCH", target, "{'spec':{'active':%s}}",
                  cJSON_IsFalse(json_at(workload, "spec.active")) ? "true" : "false");
}

static void set_stop_policy(const struct scenario *scenario, struct sim_member *queue,
                            const char *policy)
{
    queue->is_stopped = strcmp(policy, "None") != 0;
    server_do(scenario->server, "PATCH", (struct target){"clusterqueues", .name = queue->name},
              "{'spec':{'stopPolicy':'%s'}}", policy);
}

/* A quota is never lowered: a decision that is on its way could then rightly break the new one. */
static void change_queue(struct scenario *scenario)
{
    struct server *server = scenario->server;
    struct sim_member *queue = pick_queue(scenario);
    struct target target = {"clusterqueues", .name = queue->name};

    if (queue->is_stopped || one_in(server->world, 2)) {
        set_stop_policy(scenario, queue,
                        queue->is_stopped ? "None" : ONE_OF(server->world, "Hold", "HoldAndDrain"));
        return;
    }
    queue->nominal++;

    char *quota = resource_groups(queue, scenario->flavor_count);
    server_do(server, "PATCH", target, "{'spec':{%s}}", quota);
    free(quota);
}

static void resize_jobs(struct server *server)
{
    OBJECTS_FOR_EACH (job, server, "jobs")
        if (is_elastic(job) && one_in(server->world, 4))
            elastic_resize(server, job);
}

void scenario_act(struct scenario *scenario)
{
    int64_t choice = pick(scenario->server->world, 1, 10);

    if (scenario->has_racks && one_in(scenario->server->world, 5))
        racks_change_node(scenario);
    if (scenario->has_elastic_jobs)
        resize_jobs(scenario->server);
    if (scenario->is_gentle && choice > 3)
        return;
    if (choice <= 5)
        submit(scenario, pick_queue(scenario)->name);
    else if (choice <= 7)
        change_job(scenario->server);
    else if (choice <= 9)
        change_workload(scenario->server);
    else
        change_queue(scenario);
}

struct sim_member *scenario_hold_backlog(struct scenario *scenario)
{
    struct sim_member *queue = pick_queue(scenario);

    set_stop_policy(scenario, queue, "Hold");
    submit(scenario, queue->name);
    return queue;
}

void scenario_overtake_backlog(struct scenario *scenario, struct sim_member *queue)
{
    submit(scenario, queue->name);
    world_run(scenario->server->world, 100);
    set_stop_policy(scenario, queue, "None");
}

void scenario_end_a_pod(struct server *server)
{
    const cJSON *pod = pick_object(server, "pods");

    if (pod)
        pod_succeed(server, pod);
}

void scenario_clear(const struct scenario *scenario)
{
    static const char *const plurals[] = {
        "jobs", "workloads", "clusterqueues", "resourceflavors", "topologies", "admissionchecks"};

    for (size_t i = 0; i < ARRAY_SIZE(plurals); i++)
        OBJECTS_FOR_EACH (object, scenario->server, plurals[i])
            if (!owner_of(object))
                server_do(scenario->server, "DELETE",
                          (struct target){plurals[i], .name = name_of(object)}, "{}");
}
