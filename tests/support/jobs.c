#include "jobs.h"

#include "merge_patch.h"

#include <stdio.h>

struct store *job_cluster_create(void)
{
    struct store *store = cluster_create();

    put(store, KIND_RESOURCE_FLAVOR, "f", "spec: {nodeLabels: {pool: a}}");
    return store;
}

const char *workload_of(enum kind_id kind, const char *name)
{
    static char path[300];
    char *uid = xasprintf("ns/%s", name);
    char *derived = workload_name_for(kind_of(kind)->api_version, kind_of(kind)->name, name, uid);

    snprintf(path, sizeof path, "ns/%s", derived);
    free(derived);
    free(uid);
    return path;
}

struct job_record *job_named(const struct store *store, enum kind_id kind, const char *name)
{
    struct job_record *job =
        (void *)store_find(store, kind, (struct key){atom_find("ns"), atom_find(name)});

    assert_non_null(job);
    return job;
}

struct job_report report_for(const struct store *store, enum kind_id kind, const char *name)
{
    return jobs_report(job_named(store, kind, name)->workload);
}

const char *next_step(const struct store *store, enum kind_id kind, const char *name)
{
    static const char *const actions[] = {"wait", "warn", "patch", "status", "delete"};
    static char text[4096];
    const struct job_record *job = job_named(store, kind, name);
    struct job_step step = job_next_step(store, job);
    char *patch = step.patch ? json_finish(step.patch) : NULL;

    assert_true(step.action == JOB_WAIT || job_may_need_step(job));
    if (step.action == JOB_WAIT)
        snprintf(text, sizeof text, "wait");
    else
        snprintf(text, sizeof text, "%s %s: %s %s", actions[step.action], or_empty(step.event),
                 or_empty(step.note), or_empty(patch));
    free(step.note);
    free(patch);
    return text;
}

static void store_job(struct store *store, enum kind_id kind, const cJSON *job)
{
    char *text = json_print(job);

    store_put(store, kind, span_of(text));
    store_settle(store, store->now);
    free(text);
}

cJSON *put_job(struct store *store, enum kind_id kind, const char *name, const char *body)
{
    char *path = xasprintf("ns/%s", name), *text = object_json(path, body);
    cJSON *job = json_parse(span_of(text));

    store_job(store, kind, job);
    free(text);
    free(path);
    return job;
}

void take_step(struct store *store, enum kind_id kind, cJSON *job)
{
    const char *name = json_get_string(json_get(job, "metadata"), "name");
    struct job_step step = job_next_step(store, job_named(store, kind, name));

    assert_non_null(step.patch);
    merge_patch(job, step.patch);
    store_job(store, kind, job);
    cJSON_Delete(step.patch);
    free(step.note);
}
