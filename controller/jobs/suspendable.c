/* Starts and stops any kind that has an adapter. */
#include "internal.h"

/* A job's spec and status as trees, to read and to edit. */
struct draft {
    const struct adapter *adapter;
    const struct api_job *job;
    cJSON *spec, *status;
    VEC(struct part) parts;
    bool suspended;
    bool started; /* Its templates have what an admission adds. */
};

static int64_t count_at(const cJSON *object, const char *name, int64_t fallback)
{
    int64_t count = name ? json_get_int(object, name, fallback) : fallback;
    return MAX(0, MIN(count, INT32_MAX));
}

static void count_pods(const struct adapter *adapter, struct part *part)
{
    int64_t parallelism = count_at(part->body, adapter->parallelism, 1);
    int64_t completions = count_at(part->body, adapter->completions, parallelism);

    part->pods_each = MIN(parallelism, completions);
}

static void add_part(struct draft *draft, cJSON *item)
{
    const struct adapter *adapter = draft->adapter;
    struct part part = {
        .name = adapter->part_name ? or_empty(json_get_string(item, adapter->part_name)) : "main",
        .body = adapter->part_body ? json_at(item, adapter->part_body) : item,
        .replicas = count_at(item, adapter->part_replicas, 1),
    };

    part.template = json_at(part.body, adapter->template);
    count_pods(adapter, &part);
    draft->started |= template_is_started(part.template);
    if (cJSON_IsObject(part.template))
        VEC_PUSH(&draft->parts, part);
}

static struct draft draft_open(const struct job_record *job)
{
    struct draft draft = {.adapter = adapter_for(job->record.kind), .job = job_spec(job)};

    draft.spec = json_parse(span_of(or_empty(draft.job->spec)));
    draft.status = json_parse(span_of(or_empty(draft.job->status)));
    draft.suspended = cJSON_IsTrue(json_at(draft.spec, draft.adapter->suspend));

    cJSON *item, *items = draft.adapter->parts ? json_at(draft.spec, draft.adapter->parts) : NULL;
    cJSON_ArrayForEach (item, items)
        add_part(&draft, item);
    if (!draft.adapter->parts)
        add_part(&draft, draft.spec);
    return draft;
}

static void draft_close(struct draft *draft)
{
    cJSON_Delete(draft->spec);
    cJSON_Delete(draft->status);
    vec_free(&draft->parts);
}

static bool may_shrink(const struct draft *draft)
{
    return draft->adapter->can_shrink && parse_count(draft->job->min_parallelism);
}

static void resize(const struct draft *draft, struct part *part, int64_t count)
{
    if (!may_shrink(draft) || count == part->pods_each)
        return;
    json_set(part->body, draft->adapter->parallelism, cJSON_CreateNumber((double)count));
    if (string_equal(draft->job->completions_follow, "true"))
        json_set(part->body, draft->adapter->completions, cJSON_CreateNumber((double)count));
    count_pods(draft->adapter, part);
}

/* Puts the spec back as it was before it was started, as far as the Workload still tells. */
static void restore(struct draft *draft, const struct api_workload *workload)
{
    cJSON *pod_sets =
        workload && workload->pod_sets ? json_parse(span_of(workload->pod_sets)) : NULL;
    cJSON *added = json_parse(span_of(or_empty(draft->job->added_metadata)));

    VEC_FOR_EACH (part, &draft->parts) {
        const cJSON *pod_set = json_find_named(pod_sets, part->name);

        if (!template_is_started(part->template))
            continue;
        template_restore(part->template, json_get(pod_set, "template"),
                         json_get(added, part->name));
        resize(draft, part, json_get_int(pod_set, "count", part->pods_each));
    }
    cJSON_Delete(pod_sets);
    cJSON_Delete(added);
}

static struct progress total_progress(const struct draft *draft)
{
    struct progress total = {.ready = true};

    VEC_FOR_EACH (part, &draft->parts) {
        struct progress progress = draft->adapter->progress(part, draft->status);
        total.active |= progress.active;
        total.ready &= progress.ready;
    }
    return total;
}

static void describe_parts(const struct draft *draft, struct job_report *report)
{
    report->pod_sets = cJSON_CreateArray();
    VEC_FOR_EACH (part, &draft->parts) {
        int64_t count = MIN(part->replicas * part->pods_each, INT32_MAX),
                least = parse_count(draft->job->min_parallelism);
        cJSON *pod_set =
            add_pod_set(report->pod_sets, part->name, count, json_get(part->template, "metadata"),
                        json_get(part->template, "spec"));

        if (may_shrink(draft) && least <= count)
            cJSON_AddNumberToObject(pod_set, "minCount", (double)least);
        add_reclaimable(report, part->name,
                        draft->adapter->progress(part, draft->status).reclaimable);
    }
}

struct job_report suspendable_report(const struct workload_record *workload,
                                     const struct job_record *job)
{
    struct draft draft = draft_open(job);
    struct progress progress = total_progress(&draft);
    const char *ending = adapter_ending(draft.adapter, draft.status);
    struct job_report report = {
        .lead = job,
        .outcome = !ending                              ? NULL
                   : ending == draft.adapter->succeeded ? "Succeeded"
                                                        : "Failed",
        .halted = draft.suspended && !draft.started && !draft.job->stopping,
        .pods_ready = !draft.suspended && progress.ready,
    };

    report.pods_gone = report.halted && !progress.active && !workload_live_pods(workload, NULL);
    if (!ending) {
        restore(&draft, workload_spec(workload));
        describe_parts(&draft, &report);
    }
    draft_close(&draft);
    return report;
}

/* A patch with the changes made to the draft's spec, and a place for annotations. */
static cJSON *patch_of(const struct draft *draft, cJSON **annotations)
{
    cJSON *before = json_parse(span_of(draft->job->spec)), *patch = cJSON_CreateObject();

    cJSON_AddItemToObject(patch, "spec", json_merge_diff(before, draft->spec));
    *annotations = json_ensure_object(json_ensure_object(patch, "metadata"), "annotations");
    cJSON_Delete(before);
    return patch;
}

static struct job_step start(const struct store *store, struct draft *draft,
                             const struct workload_record *workload)
{
    const struct admission *admission = &workload_spec(workload)->annex->admission;
    cJSON *added = cJSON_CreateObject(), *annotations;

    restore(draft, workload_spec(workload));
    VEC_FOR_EACH (part, &draft->parts) {
        cJSON *own = cJSON_CreateObject();

        VEC_FOR_EACH (assigned, &admission->pod_sets) {
            if (!string_equal(assigned->name, part->name))
                continue;
            template_start(store, workload, assigned->name, part->template, own);
            if (assigned->has_count)
                resize(draft, part, assigned->count);
        }
        if (own->child)
            cJSON_AddItemToObject(added, part->name, own);
        else
            cJSON_Delete(own);
    }
    json_set_at(draft->spec, draft->adapter->suspend, cJSON_CreateFalse());

    cJSON *patch = patch_of(draft, &annotations);
    char *text = json_print(added);
    json_set(annotations, ADDED_METADATA_ANNOTATION,
             added->child ? cJSON_CreateString(text) : cJSON_CreateNull());
    free(text);
    cJSON_Delete(added);
    return (struct job_step){JOB_PATCH, patch, "Started",
                             xasprintf("Admitted by ClusterQueue %s", admission->cluster_queue)};
}

static struct job_step suspend(struct draft *draft, const char *why)
{
    cJSON *annotations;

    json_set_at(draft->spec, draft->adapter->suspend, cJSON_CreateTrue());
    cJSON *patch = patch_of(draft, &annotations);
    json_add_string(annotations, STOPPING_ANNOTATION, "true");
    return (struct job_step){JOB_PATCH, patch, draft->started ? "Stopped" : "Suspended",
                             xstrdup(why)};
}

static struct job_step clear_start_time(const struct draft *draft)
{
    cJSON *patch = cJSON_CreateObject();

    cJSON_AddNullToObject(cJSON_AddObjectToObject(patch, "status"), draft->adapter->start_time);
    return (struct job_step){JOB_PATCH_STATUS, .patch = patch};
}

static struct job_step finish_stopping(struct draft *draft, const struct api_workload *workload)
{
    cJSON *annotations;

    restore(draft, workload);
    cJSON *patch = patch_of(draft, &annotations);
    cJSON_AddNullToObject(annotations, STOPPING_ANNOTATION);
    cJSON_AddNullToObject(annotations, ADDED_METADATA_ANNOTATION);
    return (struct job_step){JOB_PATCH, .patch = patch};
}

static const char *why_not(const struct job_record *job)
{
    const char *why = why_not_running(job->workload);

    if (why)
        return why;
    if (lead_job(job->workload) != job)
        return "Its Workload belongs to another job";

    struct job_report report = suspendable_report(job->workload, job);
    bool differs = job_report_differs(&report, workload_spec(job->workload));
    job_report_destroy(&report);
    return differs ? "It no longer matches its Workload" : NULL;
}

/* Stopping takes three writes, since a template may change only in a job that is suspended and
 * has no start time. */
static struct job_step choose_step(const struct store *store, struct draft *draft,
                                   const struct job_record *job)
{
    if (draft->job->object.deleted || !draft->parts.count ||
        adapter_ending(draft->adapter, draft->status))
        return (struct job_step){0};

    const char *why = why_not(job);
    if (!draft->suspended)
        return why ? suspend(draft, why) : (struct job_step){0};

    bool must_restore = draft->job->stopping || (why && draft->started);
    if ((why && !must_restore) || total_progress(draft).active)
        return (struct job_step){0};
    if (draft->adapter->start_time && json_get(draft->status, draft->adapter->start_time))
        return clear_start_time(draft);
    return must_restore ? finish_stopping(draft, workload_spec(job->workload))
                        : start(store, draft, job->workload);
}

struct job_step suspendable_step(const struct store *store, const struct job_record *job)
{
    struct draft draft = draft_open(job);
    struct job_step step = choose_step(store, &draft, job);

    draft_close(&draft);
    return step;
}
