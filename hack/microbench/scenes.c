#include "scenes.h"

#define QUEUES_PER_COHORT 10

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
