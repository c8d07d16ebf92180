#include "elastic.h"

#include <inttypes.h>

#include "cohortd/job.h"
#include "controllers.h"
#include "workloads.h"

static const char *annotation(const cJSON *object, const char *name)
{
    return json_get_string(json_at(object, "metadata.annotations"), name);
}

bool is_elastic(const cJSON *object)
{
    return annotation(object, ELASTIC_ANNOTATION) != NULL;
}

static int64_t parallelism_of(const cJSON *job)
{
    return json_get_int(json_get(job, "spec"), "parallelism", 1);
}

void elastic_resize(struct server *server, const cJSON *job)
{
    int64_t size = pick(server->world, 0, 6);

    if (parallelism_of(job) == 2 || parallelism_of(job) == 6)
        size = parallelism_of(job) == 2 ? 6 : 3;
    server_do(server, "PATCH", (struct target){"jobs", .name = name_of(job)},
              "{'spec':{'parallelism':%" PRId64 "}}", size);
}

/* ---- Slices ---- */

const cJSON *elastic_base(struct server *server, const cJSON *workload)
{
    const char *name = annotation(workload, REPLACES_ANNOTATION);
    const cJSON *base = name ? server_get(server, "workloads", strchr(name, '/') + 1) : NULL;

    return holds_quota(base) ? base : NULL;
}

static int64_t pods_granted(const cJSON *workload)
{
    return holds_quota(workload) ? MIN(pods_admitted(workload), pods_needed(workload)) : 0;
}

int64_t pods_reserved(struct server *server, const cJSON *workload)
{
    return MAX(0, pods_granted(workload) - pods_granted(elastic_base(server, workload)));
}

/* ---- Pods ---- */

static int64_t count_ungated(struct server *server, const cJSON *job)
{
    int64_t count = 0;

    OBJECTS_FOR_EACH (pod, server, "pods")
        count += string_equal(owner_of(pod), uid_of(job)) && !is_deleted(pod) &&
                 !first(pod, "spec.schedulingGates");
    return count;
}

static int64_t most_granted(struct server *server, const cJSON *job)
{
    int64_t most = 0;

    OBJECTS_FOR_EACH (workload, server, "workloads")
        if (string_equal(owner_of(workload), uid_of(job)) && holds(workload, "Admitted"))
            most = MAX(most, pods_granted(workload));
    return most;
}

static bool has_been_evicted(struct server *server, const cJSON *job)
{
    OBJECTS_FOR_EACH (workload, server, "workloads")
        if (string_equal(owner_of(workload), uid_of(job)) && holds_quota(workload) &&
            holds(workload, "Admitted") && holds(workload, "Evicted"))
            return true;
    return false;
}

char *check_elastic_pods_have_quota(struct server *server)
{
    OBJECTS_FOR_EACH (job, server, "jobs")
        if (is_elastic(job) && job_runs_here(job) && !has_been_evicted(server, job) &&
            count_ungated(server, job) > most_granted(server, job))
            return xasprintf("Job %s runs more pods than it has quota for", name_of(job));
    return NULL;
}

char *check_no_job_is_stopped(struct server *server)
{
    OBJECTS_FOR_EACH (job, server, "jobs")
        if (annotation(job, STOPPING_ANNOTATION))
            return xasprintf("Job %s is stopped, and it was only resized", name_of(job));
    return NULL;
}

static char *check_size(struct server *server, const cJSON *job)
{
    int64_t left = ELASTIC_COMPLETIONS - json_get_int(json_get(job, "status"), "succeeded", 0);
    int64_t wanted = MIN(parallelism_of(job), left), granted = most_granted(server, job);
    int64_t open = 0, asked = 0;

    OBJECTS_FOR_EACH (workload, server, "workloads") {
        if (string_equal(owner_of(workload), uid_of(job)) && !holds(workload, "Finished")) {
            asked = MAX(asked, pods_needed(workload));
            open++;
        }
    }
    if (asked != wanted || open != 1 + (granted < wanted))
        return xasprintf("Job %s wants %" PRId64 " pods, and its %" PRId64
                         " slices ask for %" PRId64,
                         name_of(job), wanted, open, asked);
    if (count_ungated(server, job) != granted)
        return xasprintf("Job %s has quota for pods that are gated", name_of(job));
    return NULL;
}

char *check_elastic_jobs_have_their_sizes(struct server *server)
{
    char *error = NULL;

    OBJECTS_FOR_EACH (job, server, "jobs")
        if (!error && is_elastic(job) && job_runs_here(job))
            error = check_size(server, job);
    return error;
}
