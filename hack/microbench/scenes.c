#include "scenes.h"

#define QUEUES_PER_COHORT 10
#define NODES_PER_RACK 20
#define NODES_PER_BLOCK 500

/* `format` is JSON with single quotes. */
PRINTF_FORMAT(3, 4) static void put(struct store *store, enum kind_id kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *json = xvasprintf(format, args);
    va_end(args);

    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    store_put(store, kind, span_of(json));
    free(json);
}

struct store *scene_create(bool fair_sharing)
{
    struct store *store =
        store_create(&(struct store_options){"cohortd.io/cohort", .fair_sharing = fair_sharing});

    put(store, KIND_RESOURCE_FLAVOR, "{'metadata':{'name':'default'}}");
    return store;
}

void scene_add_queues(struct store *store, int count, int cpu_each)
{
    for (int i = 0; i < count; i++) {
        put(store, KIND_COHORT, "{'metadata':{'name':'c%d'},'spec':{'parentName':'root'}}",
            i / QUEUES_PER_COHORT);
        put(store, KIND_CLUSTER_QUEUE,
            "{'metadata':{'name':'q%d'},'spec':{'cohortName':'c%d','namespaceSelector':{},"
            "'preemption':{'reclaimWithinCohort':'Any','withinClusterQueue':'LowerPriority'},"
            "'resourceGroups':[{'coveredResources':['cpu'],'flavors':[{'name':'default',"
            "'resources':[{'name':'cpu','nominalQuota':%d}]}]}]}}",
            i, i / QUEUES_PER_COHORT, cpu_each);
        put(store, KIND_NAMESPACE, "{'metadata':{'name':'q%d'}}", i);
        put(store, KIND_LOCAL_QUEUE,
            "{'metadata':{'name':'main','namespace':'q%d'},'spec':{'clusterQueue':'q%d'}}", i, i);
    }
    scene_settle(store);
}

void scene_add_nodes(struct store *store, int count, int cpu_each)
{
    for (int i = 0; i < count; i++)
        put(store, KIND_NODE,
            "{'metadata':{'name':'n%d'},'status':{'conditions':[{'type':'Ready','status':'True'}],"
            "'allocatable':{'cpu':%d,'memory':'128Gi','ephemeral-storage':'500Gi','pods':110}}}",
            i, cpu_each);
}

void scene_add_racks(struct store *store, int nodes)
{
    put(store, KIND_TOPOLOGY,
        "{'metadata':{'name':'hall'},'spec':{'levels':[{'nodeLabel':'block'},{'nodeLabel':'rack'},"
        "{'nodeLabel':'" HOSTNAME_LABEL "'}]}}");
    put(store, KIND_RESOURCE_FLAVOR,
        "{'metadata':{'name':'default','generation':2},'spec':{'nodeLabels':{'pool':'gpu'},"
        "'topologyName':'hall'}}");
    put(store, KIND_NAMESPACE, "{'metadata':{'name':'ns'}}");
    put(store, KIND_CLUSTER_QUEUE,
        "{'metadata':{'name':'q'},'spec':{'namespaceSelector':{},'resourceGroups':[{"
        "'coveredResources':['cpu','" GPU "'],'flavors':[{'name':'default','resources':["
        "{'name':'cpu','nominalQuota':'1M'},{'name':'" GPU "','nominalQuota':'1M'}]}]}]}}");
    put(store, KIND_LOCAL_QUEUE,
        "{'metadata':{'name':'main','namespace':'ns'},'spec':{'clusterQueue':'q'}}");
    for (int i = 0; i < nodes; i++) {
        put(store, KIND_NODE,
            "{'metadata':{'name':'n%d','labels':{'pool':'gpu','block':'b%d','rack':'r%d',"
            "'" HOSTNAME_LABEL
            "':'n%d'}},'status':{'conditions':[{'type':'Ready','status':'True'}],'allocatable':"
            "{'cpu':96,'memory':'1Ti','ephemeral-storage':'500Gi','pods':110,'" GPU "':8}}}",
            i, i / NODES_PER_BLOCK, i / NODES_PER_RACK, i);
        if (hash_bytes(&i, sizeof i, 0) % 3 == 0)
            scene_put_pod(store, i, i, "Running");
    }
    scene_settle(store);
}

void scene_put_pod(struct store *store, int serial, int node, const char *phase)
{
    put(store, KIND_POD,
        "{'metadata':{'name':'p%d','namespace':'ns'},'spec':{'nodeName':'n%d','containers':[{"
        "'resources':{'requests':{'cpu':4,'" GPU "':1}}}]},'status':{'phase':'%s'}}",
        serial, node, phase);
}

struct workload_record *scene_add_gang(struct store *store, int pods)
{
    put(store, KIND_WORKLOAD,
        "{'metadata':{'name':'gang','namespace':'ns'},'spec':{'queueName':'main','podSets':[{"
        "'name':'main','count':%d,'topologyRequest':{'preferred':'rack'},'template':{'spec':{"
        "'containers':[{'name':'main','resources':{'requests':{'cpu':64,'" GPU "':8}}}]}}}]}}",
        pods);
    return (void *)store_find(store, KIND_WORKLOAD,
                              (struct key){atom_find("ns"), atom_find("gang")});
}

struct workload_record *scene_add_workload(struct store *store, struct job_spec job)
{
    char *name = xasprintf("w%d", job.serial), *namespace = xasprintf("q%d", job.queue);
    char *admission = xasprintf("{'clusterQueue':'%s','podSetAssignments':[{'name':'main',"
                                "'flavors':{'cpu':'default'},'resourceUsage':{'cpu':%d}}]}",
                                namespace, job.pods);

    put(store, KIND_WORKLOAD,
        "{'metadata':{'name':'%s','namespace':'%s'},'spec':{'queueName':'main','priority':%d,"
        "'podSets':[{'name':'main','count':%d,'template':{'spec':{'containers':[{'name':'main',"
        "'resources':{'requests':{'cpu':1}}}]}}}]},'status':{'admission':%s}}",
        name, namespace, job.priority, job.pods, job.running ? admission : "null");

    struct workload_record *workload = (void *)store_find(
        store, KIND_WORKLOAD, (struct key){atom_find(namespace), atom_find(name)});
    free(admission);
    free(namespace);
    free(name);
    return workload;
}

void scene_settle(struct store *store)
{
    store_settle(store, store->now);
    store_take_changes(store, NULL, NULL);
}
