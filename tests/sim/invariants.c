#include "invariants.h"

#include <inttypes.h>

#include "controllers.h"
#include "elastic.h"
#include "racks.h"
#include "workloads.h"

/* Of one flavor, by member. */
struct sums {
    int64_t quota[MAX_MEMBERS], kept[MAX_MEMBERS], usage[MAX_MEMBERS];
};

/* Also by the name of one of its LocalQueues. */
static int member_named(const struct scenario *scenario, const char *name)
{
    int index = scenario->member_count - 1;

    while (index > 0 && !starts_with(or_empty(name), scenario->members[index].name))
        index--;
    return index;
}

static int flavor_of(const cJSON *workload)
{
    const cJSON *assigned = first(workload, "status.admission.podSetAssignments");

    return *or_empty(json_get_string(json_get(assigned, "flavors"), "cpu")) - 'a';
}

static struct sums add_up(const struct scenario *scenario, int flavor)
{
    struct sums sums = {0};

    OBJECTS_FOR_EACH (workload, scenario->server, "workloads") {
        const cJSON *admission = json_at(workload, "status.admission");

        if (holds_quota(workload) && flavor_of(workload) == flavor)
            sums.usage[member_named(scenario, json_get_string(admission, "clusterQueue"))] +=
                cpus_of_a_pod(workload) * pods_reserved(scenario->server, workload);
    }
    for (int i = scenario->member_count; i-- > 0;) {
        const struct sim_member *member = &scenario->members[i];

        sums.quota[i] += member->nominal;
        if (member->lending_limit != UNLIMITED)
            sums.kept[i] = MAX(0, sums.quota[i] - member->lending_limit);
        if (member->parent >= 0) {
            sums.quota[member->parent] += sums.quota[i] - sums.kept[i];
            sums.usage[member->parent] += MAX(0, sums.usage[i] - sums.kept[i]);
        }
    }
    return sums;
}

char *check_limits(const struct scenario *scenario)
{
    for (int flavor = 0; flavor < scenario->flavor_count; flavor++) {
        struct sums sums = add_up(scenario, flavor);

        for (int i = 0; i < scenario->member_count; i++) {
            int64_t beyond = i ? scenario->members[i].borrowing_limit : 0;

            if (beyond != UNLIMITED && sums.usage[i] > sums.quota[i] + beyond)
                return xasprintf(
                    "%s has %" PRId64 " CPUs reserved in flavor %c, and its limit is %" PRId64,
                    scenario->members[i].name, sums.usage[i], 'a' + flavor, sums.quota[i] + beyond);
        }
    }
    return NULL;
}

static const cJSON *workload_of(struct server *server, const cJSON *job)
{
    const char *prebuilt =
        json_get_string(json_at(job, "metadata.labels"), "kueue.x-k8s.io/prebuilt-workload-name");
    const cJSON *found = NULL;

    /* Of an elastic job's, the oldest that has not finished. */
    OBJECTS_FOR_EACH (workload, server, "workloads")
        if ((string_equal(owner_of(workload), uid_of(job)) ||
             string_equal(name_of(workload), prebuilt)) &&
            (!found || holds(found, "Finished")))
            found = workload;
    return found;
}

char *check_jobs_are_admitted(struct server *server)
{
    OBJECTS_FOR_EACH (job, server, "jobs") {
        const cJSON *workload = job_runs_here(job) ? workload_of(server, job) : NULL;

        if (job_runs_here(job) && !(holds_quota(workload) && holds(workload, "Admitted")))
            return xasprintf("Job %s runs on %s with no admitted Workload", name_of(job),
                             server->name);
    }
    return NULL;
}

char *check_one_starts_at_a_time(struct server *server)
{
    const char *starting = NULL;

    OBJECTS_FOR_EACH (workload, server, "workloads") {
        const cJSON *ready = json_find_condition(json_get(workload, "status"), "PodsReady");

        if (!holds_quota(workload) || holds(workload, "Evicted") ||
            (ready && !string_equal(json_get_string(ready, "reason"), "WaitForStart")))
            continue;
        if (starting)
            return xasprintf("Workloads %s and %s both wait for their pods to start", starting,
                             name_of(workload));
        starting = name_of(workload);
    }
    return NULL;
}

char *check_no_job_runs_on_both(struct server *a, struct server *b)
{
    OBJECTS_FOR_EACH (job, a, "jobs") {
        const cJSON *twin = server_get(b, "jobs", name_of(job));

        /* One with another Workload is an earlier job of the same name. */
        if (twin && job_runs_here(job) && job_runs_here(twin) &&
            string_equal(name_of(workload_of(a, job)), name_of(workload_of(b, twin))))
            return xasprintf("Job %s runs on both %s and %s", name_of(job), a->name, b->name);
    }
    return NULL;
}

static int64_t available(const struct scenario *scenario, const struct sums *sums, int index)
{
    const struct sim_member *member = &scenario->members[index];
    int64_t own = MAX(0, sums->kept[index] - sums->usage[index]);

    if (member->parent < 0)
        return sums->quota[index] - sums->usage[index];

    int64_t all = own + available(scenario, sums, member->parent);
    if (member->borrowing_limit == UNLIMITED)
        return all;
    return MIN(all, sums->quota[index] + member->borrowing_limit - sums->usage[index]);
}

char *check_nothing_that_fits_waits(const struct scenario *scenario)
{
    /* The head of a StrictFIFO queue keeps others out of the quota that it waits for. */
    for (int i = 0; i < scenario->member_count; i++)
        if (scenario->members[i].is_strict)
            return NULL;
    /* So does a promise, for as long as it waits for a Workload whose time has not begun to run. */
    OBJECTS_FOR_EACH (workload, scenario->server, "workloads")
        if (scenario->has_time_settings && holds_quota(workload) && !holds(workload, "Admitted"))
            return NULL;
    for (int flavor = 0; flavor < scenario->flavor_count; flavor++) {
        struct sums sums = add_up(scenario, flavor);

        OBJECTS_FOR_EACH (workload, scenario->server, "workloads") {
            int queue =
                member_named(scenario, json_get_string(json_get(workload, "spec"), "queueName"));
            int64_t pods = MIN(pods_needed(workload), json_get_int(first(workload, "spec.podSets"),
                                                                   "minCount", INT32_MAX));
            bool waits = !json_at(workload, "status.admission") && !holds(workload, "Finished") &&
                         !cJSON_IsFalse(json_at(workload, "spec.active")) &&
                         !scenario->members[queue].is_stopped;

            const cJSON *base = elastic_base(scenario->server, workload);
            if (base) {
                waits &= flavor_of(base) == flavor;
                pods -= pods_reserved(scenario->server, base);
            }
            if (waits && pods * cpus_of_a_pod(workload) <= available(scenario, &sums, queue) &&
                (!scenario->has_racks || racks_have_room(scenario, flavor, workload, pods)))
                return xasprintf("Workload %s fits, and waits", name_of(workload));
        }
    }
    return NULL;
}

char *check_nothing_is_half_done(struct server *server)
{
    OBJECTS_FOR_EACH (workload, server, "workloads") {
        if (is_deleted(workload))
            return xasprintf("Workload %s on %s is stuck in deletion", name_of(workload),
                             server->name);
        if (holds_quota(workload) && holds(workload, "Evicted"))
            return xasprintf("Workload %s on %s is evicted, and keeps its quota", name_of(workload),
                             server->name);
    }
    OBJECTS_FOR_EACH (job, server, "jobs") {
        const cJSON *workload = workload_of(server, job);
        bool should_run = holds_quota(workload) && holds(workload, "Admitted");

        if (job_has_ended(job) && holds_quota(workload))
            return xasprintf("Job %s on %s has ended, and keeps its quota", name_of(job),
                             server->name);
        if (!job_has_ended(job) &&
            (!workload || should_run == cJSON_IsTrue(json_at(job, "spec.suspend"))))
            return xasprintf("Job %s on %s does not follow its Workload", name_of(job),
                             server->name);
    }
    return NULL;
}

char *check_nothing_is_left(struct server *server, bool is_worker)
{
    static const char *const plurals[] = {
        "jobs",       "pods",           "workloads", "clusterqueues", "resourceflavors",
        "topologies", "admissionchecks"};

    for (size_t i = 0; i < (is_worker ? 3 : ARRAY_SIZE(plurals)); i++)
        OBJECTS_FOR_EACH (object, server, plurals[i])
            return xasprintf("%s/%s is left on %s", plurals[i], name_of(object), server->name);
    return NULL;
}
