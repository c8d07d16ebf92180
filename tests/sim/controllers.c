#include "controllers.h"
#include "cohortd/job.h"
#include "elastic.h"
#include "racks.h"
#include "workloads.h"

#include <inttypes.h>

static struct time_text time_now(const struct server *server)
{
    return time_format(env_wall(&server->world->env));
}

void set_conditions(struct server *server, const char *plural, const cJSON *object,
                    const char *fields, const char *const *conditions)
{
    const cJSON *old = json_at(object, "status.conditions");
    cJSON *status = cJSON_CreateObject();
    cJSON *list = old ? cJSON_Duplicate(old, true) : cJSON_CreateArray();

    cJSON_AddItemToObject(status, "conditions", list);
    for (; *conditions; conditions++) {
        char *copy = xstrdup(*conditions), *rest = copy, *type = strsep(&rest, "=");
        cJSON *condition = json_find_condition(status, type);

        if (!condition)
            condition = json_append_object(list, NULL);
        json_set(condition, "type", cJSON_CreateString(type));
        json_set(condition, "status", cJSON_CreateString(strsep(&rest, ":")));
        json_set(condition, "reason", cJSON_CreateString(rest));
        json_set(condition, "lastTransitionTime", cJSON_CreateString(time_now(server).text));
        free(copy);
    }

    char *text = json_print(list),
         *body = xasprintf("{\"status\":{%s\"conditions\":%s}}", fields, text);
    world_note(server->world, "%s: PATCH %s/%s %s", server->name, plural, name_of(object), body);
    server_write(server, "PATCH", (struct target){plural, name_of(object), true}, body, NULL);
    cJSON_Delete(status);
    free(body);
    free(text);
}

/* ---- Jobs and pods ---- */

bool job_has_ended(const cJSON *job)
{
    return holds(job, "Complete");
}

bool job_runs_here(const cJSON *job)
{
    return !cJSON_IsTrue(json_at(job, "spec.suspend")) && !json_at(job, "spec.managedBy") &&
           !job_has_ended(job) && !is_deleted(job);
}

static const cJSON *find_job(struct server *server, const char *uid)
{
    OBJECTS_FOR_EACH (job, server, "jobs")
        if (string_equal(uid_of(job), uid))
            return job;
    return NULL;
}

static bool is_active_pod_of(const cJSON *pod, const cJSON *job)
{
    return string_equal(owner_of(pod), uid_of(job)) && !is_deleted(pod);
}

/* The lowest that no active pod of the job has. */
static char *next_index(struct server *server, const cJSON *job)
{
    unsigned taken = 0;

    OBJECTS_FOR_EACH (pod, server, "pods")
        if (is_active_pod_of(pod, job))
            taken |= 1U << parse_count(
                         json_get_string(json_at(pod, "metadata.labels"), COMPLETION_INDEX_LABEL));
    return xasprintf("%d", __builtin_ctz(~taken));
}

static void create_pod(struct server *server, const cJSON *job)
{
    cJSON *pod = cJSON_Duplicate(json_at(job, "spec.template"), true);
    cJSON *metadata = json_ensure_object(pod, "metadata");
    char *name = xasprintf("%s-%u", name_of(job), (unsigned)server->history.count);
    char *index = next_index(server, job);
    bool is_gated = first(pod, "spec.schedulingGates");

    json_add_string(metadata, "name", name);
    json_add_string(metadata, "namespace", "default");
    cJSON_AddItemToArray(cJSON_AddArrayToObject(metadata, "finalizers"),
                         cJSON_CreateString("kubelet"));
    json_add_string(
        json_append_object(cJSON_AddArrayToObject(metadata, "ownerReferences"), name_of(job)),
        "uid", uid_of(job));
    json_add_string(json_ensure_object(metadata, "labels"), COMPLETION_INDEX_LABEL, index);
    if (!is_gated)
        json_add_string(json_get(pod, "spec"), "nodeName",
                        json_get_string(json_at(pod, "spec.nodeSelector"), "pool"));
    json_set_at(pod, "status.phase", cJSON_CreateString(is_gated ? "Pending" : "Running"));

    char *body = json_finish(pod);
    world_note(server->world, "%s: pod %s starts", server->name, name);
    server_write(server, "POST", (struct target){.plural = "pods"}, body, NULL);
    free(body);
    free(index);
    free(name);
}

static void delete_object(struct server *server, const char *plural, const cJSON *object)
{
    if (!is_deleted(object))
        server_do(server, "DELETE", (struct target){plural, .name = name_of(object)}, "{}");
}

static void bind_if_ungated(struct server *server, const cJSON *pod)
{
    if (!node_of(pod) && !first(pod, "spec.schedulingGates"))
        server_do(server, "PATCH", (struct target){"pods", .name = name_of(pod)},
                  "{'spec':{'nodeName':'%s'}}",
                  json_get_string(json_at(pod, "spec.nodeSelector"), "pool"));
}

void pod_succeed(struct server *server, const cJSON *pod)
{
    const cJSON *job = find_job(server, owner_of(pod));

    if (!job || is_deleted(pod) || !node_of(pod))
        return;
    server_do(server, "PATCH", (struct target){"jobs", name_of(job), true},
              "{'status':{'succeeded':%" PRId64 "}}",
              json_get_int(json_get(job, "status"), "succeeded", 0) + 1);
    delete_object(server, "pods", pod);
}

static void run_job(struct server *server, const cJSON *job)
{
    const cJSON *spec = json_get(job, "spec"), *status = json_get(job, "status");
    int64_t left = json_get_int(spec, "completions", 1) - json_get_int(status, "succeeded", 0);
    int64_t wanted = job_runs_here(job) ? MIN(json_get_int(spec, "parallelism", 1), left) : 0,
            active = 0;

    OBJECTS_FOR_EACH (pod, server, "pods")
        if (is_active_pod_of(pod, job) && ++active > wanted)
            delete_object(server, "pods", pod);
    for (; active < wanted; active++)
        create_pod(server, job);
    if (left <= 0 && !job_has_ended(job))
        set_conditions(server, "jobs", job, "\"active\":0,\"ready\":0,",
                       CONDITIONS("Complete=True:Done"));
    else if (json_get_int(status, "active", 0) != wanted)
        server_do(server, "PATCH", (struct target){"jobs", name_of(job), true},
                  "{'status':{'active':%" PRId64 ",'ready':%" PRId64 ",'startTime':'%s'}}", wanted,
                  wanted, time_now(server).text);
}

/* ---- Workloads ---- */

static void answer_check(struct server *server, const cJSON *workload)
{
    const cJSON *check = json_find_named(json_at(workload, "status.admissionChecks"), "approval");

    if (!string_equal(json_get_string(check, "state"), "Pending"))
        return;
    server_do(server, "PATCH", (struct target){"workloads", name_of(workload), true},
              "{'status':{'admissionChecks':[{'name':'approval','state':'%s','message':'',"
              "'requeueAfterSeconds':%d,'lastTransitionTime':'%s'}]}}",
              fault_one_in(server->world, 3) ? "Retry" : "Ready", (int)pick(server->world, 0, 25),
              time_now(server).text);
}

static void run_workload(struct server *server, const cJSON *workload)
{
    if (owner_of(workload) && !find_job(server, owner_of(workload)))
        delete_object(server, "workloads", workload);
    else if (!json_at(workload, "status.admission") || holds(workload, "Finished"))
        return;
    else if (starts_with(name_of(workload), "bare-") && holds(workload, "Admitted") &&
             !holds(workload, "Evicted") && !holds(workload, "PodsReady"))
        set_conditions(server, "workloads", workload, "", CONDITIONS("PodsReady=True:Started"));
    else if (!holds(workload, "Evicted"))
        answer_check(server, workload);
    else if (starts_with(name_of(workload), "bare-"))
        set_conditions(server, "workloads", workload, "\"admission\":null,",
                       CONDITIONS("QuotaReserved=False:Pending", "Admitted=False:NoReservation"));
}

void controllers_run(struct server *server)
{
    OBJECTS_FOR_EACH (pod, server, "pods") {
        if (is_deleted(pod))
            server_do(server, "PATCH", (struct target){"pods", .name = name_of(pod)},
                      "{'metadata':{'finalizers':null}}");
        else if (!find_job(server, owner_of(pod)) ||
                 string_equal(json_get_string(json_get(pod, "status"), "phase"), "Failed"))
            delete_object(server, "pods", pod);
        else if (is_elastic(find_job(server, owner_of(pod))))
            bind_if_ungated(server, pod);
        else
            racks_schedule_pod(server, pod);
    }
    OBJECTS_FOR_EACH (job, server, "jobs")
        if (!json_at(job, "spec.managedBy"))
            run_job(server, job);
    OBJECTS_FOR_EACH (workload, server, "workloads")
        run_workload(server, workload);
}
