#include "time_settings.h"

#include "cohortd/clock.h"
#include "elastic.h"
#include "workloads.h"

#define MIN_RUN_TIME 20
#define NAMESPACE_LIMIT 5

static void annotate(const struct scenario *scenario, const struct sim_member *member,
                     const char *name, const char *json)
{
    server_do(scenario->server, "PATCH",
              (struct target){member->is_queue ? "clusterqueues" : "cohorts", .name = member->name},
              "{'metadata':{'annotations':{'cohortd.io/%s':%s}}}", name, json);
}

#define TEXT_OF(number) #number
#define QUOTED(before, number, after) "'" before TEXT_OF(number) after "'"

/* All work has a limit in the end, so even what a promise holds back gets its turn. */
void time_settings_add(struct scenario *scenario)
{
    struct world *world = scenario->server->world;

    annotate(scenario, scenario->members, "default-exec-time", "'1m'");
    for (struct sim_member *member = scenario->members;
         member < scenario->members + scenario->member_count; member++) {
        member->protects = member->is_queue && one_in(world, 3);
        member->limits_namespaces = member->is_queue && one_in(world, 4);
        if (one_in(world, 2))
            annotate(scenario, member, "backfill", "'true'");
        if (one_in(world, 2))
            annotate(scenario, member, "default-exec-time", one_in(world, 2) ? "'15s'" : "'40s'");
        if (one_in(world, 5))
            annotate(scenario, member, "budget", "'cpu=2m'");
        if (member->protects)
            annotate(scenario, member, "min-run-time", QUOTED("", MIN_RUN_TIME, "s"));
        if (member->limits_namespaces)
            annotate(scenario, member, "namespace-limit", QUOTED("cpu=", NAMESPACE_LIMIT, ""));
    }
}

void time_settings_ease(struct scenario *scenario)
{
    for (struct sim_member *member = scenario->members;
         member < scenario->members + scenario->member_count; member++) {
        member->limits_namespaces = false;
        annotate(scenario, member, "budget", "null");
        annotate(scenario, member, "namespace-limit", "null");
    }
}

static int64_t since(const cJSON *workload, const char *type)
{
    int64_t time = 0;

    time_parse(or_empty(json_get_string(json_find_condition(json_get(workload, "status"), type),
                                        "lastTransitionTime")),
               &time);
    return time;
}

static char *check_queue(struct server *server, const struct sim_member *queue)
{
    int64_t held = 0;

    OBJECTS_FOR_EACH (workload, server, "workloads") {
        if (!holds_quota(workload) ||
            !string_equal(json_get_string(json_at(workload, "status.admission"), "clusterQueue"),
                          queue->name))
            continue;
        held += cpus_of_a_pod(workload) * pods_reserved(server, workload);
        if (queue->protects && holds(workload, "Preempted") &&
            since(workload, "Preempted") < since(workload, "QuotaReserved") + MIN_RUN_TIME * SECOND)
            return xasprintf("Workload %s is preempted before its minimum run time",
                             name_of(workload));
    }
    return queue->limits_namespaces && held > NAMESPACE_LIMIT
               ? xasprintf("one namespace holds more of %s than its limit", queue->name)
               : NULL;
}

char *check_time_settings(const struct scenario *scenario)
{
    char *failure = NULL;

    for (int i = 0; !failure && i < scenario->member_count; i++)
        failure = check_queue(scenario->server, &scenario->members[i]);
    return failure;
}
