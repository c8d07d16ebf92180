#include "draft.h"

#include "template.h"

static int64_t count_at(const cJSON *object, const char *name, int64_t fallback)
{
    int64_t count = name ? json_get_int(object, name, fallback) : fallback;
    return MAX(0, MIN(count, INT32_MAX));
}

static int64_t parallelism_of(const struct draft *draft, const struct part *part)
{
    return count_at(part->body, draft->adapter->parallelism, 1);
}

static void count_pods(const struct draft *draft, struct part *part)
{
    int64_t parallelism = parallelism_of(draft, part);

    part->pods_each =
        MIN(parallelism, count_at(part->body, draft->adapter->completions, parallelism));
}

static void add_part(struct draft *draft, cJSON *item)
{
    const struct job_adapter *adapter = draft->adapter;
    struct part part = {
        .name = adapter->part_name ? or_empty(json_get_string(item, adapter->part_name)) : "main",
        .body = adapter->part_body ? json_at(item, adapter->part_body) : item,
        .replicas = count_at(item, adapter->part_replicas, 1),
    };

    part.template = json_at(part.body, adapter->template);
    /* Whoever prebuilt a Workload chose its names. */
    part.pod_set = draft->job->prebuilt
                       ? cJSON_GetArrayItem(draft->pod_sets, (int)draft->parts.count)
                       : json_find_named(draft->pod_sets, part.name);
    count_pods(draft, &part);
    draft->started |= template_is_started(part.template);
    if (cJSON_IsObject(part.template))
        VEC_PUSH(&draft->parts, part);
}

struct draft draft_open(const struct job_record *job)
{
    struct draft draft = {.adapter = kind_adapter(job->record.kind), .job = job_spec(job)};

    draft.spec = json_parse(span_of(or_empty(draft.job->spec)));
    draft.status = json_parse(span_of(or_empty(draft.job->status)));
    draft.suspended = cJSON_IsTrue(json_at(draft.spec, draft.adapter->suspend));
    if (job_owns_workload(job) && job->workload->record.exists)
        draft.pod_sets = json_parse(span_of(or_empty(workload_spec(job->workload)->pod_sets)));

    cJSON *item, *items = draft.adapter->parts ? json_at(draft.spec, draft.adapter->parts) : NULL;
    cJSON_ArrayForEach (item, items)
        add_part(&draft, item);
    if (!draft.adapter->parts)
        add_part(&draft, draft.spec);
    return draft;
}

void draft_close(struct draft *draft)
{
    cJSON_Delete(draft->spec);
    cJSON_Delete(draft->status);
    cJSON_Delete(draft->pod_sets);
    vec_free(&draft->parts);
}

bool draft_may_shrink(const struct draft *draft)
{
    return draft->adapter->can_shrink && parse_count(draft->job->min_parallelism);
}

struct progress draft_progress(const struct draft *draft, const struct part *part)
{
    return draft->adapter->progress(part, draft->status);
}

const char *part_pod_set(const struct part *part)
{
    const char *name = json_get_string(part->pod_set, "name");
    return name ? name : part->name;
}

/* ---- Partial admission ---- */

/* Fewer completions are less work. That takes the user's word, and a Job that has done none. */
static bool completions_follow(const struct draft *draft, const struct part *part, int64_t count)
{
    return parse_truth(draft->job->completions_follow) == TRUTH_TRUE &&
           job_is_indexed(part->body) &&
           parallelism_of(draft, part) == count_at(part->body, draft->adapter->completions, 1) &&
           (count > part->pods_each || !draft_progress(draft, part).reclaimable);
}

static void resize(const struct draft *draft, struct part *part, int64_t count)
{
    if (completions_follow(draft, part, count))
        json_set(part->body, draft->adapter->completions, cJSON_CreateNumber((double)count));
    json_set(part->body, draft->adapter->parallelism, cJSON_CreateNumber((double)count));
    count_pods(draft, part);
}

static void shrink(const struct draft *draft, struct part *part, int64_t admitted, cJSON *undo)
{
    if (admitted + draft_progress(draft, part).reclaimable >= part->pods_each)
        return;
    json_add_int(undo, "parallelism", parallelism_of(draft, part));
    json_add_int(undo, "admitted", admitted);
    resize(draft, part, admitted);
}

/* A job that Kueue shrank has no `undo`. One that its user has resized since stays as it is. */
static void grow_back(const struct draft *draft, struct part *part, const cJSON *undo)
{
    int64_t parallelism = parallelism_of(draft, part);
    int64_t original = count_at(undo, "parallelism", count_at(part->pod_set, "count", 0));

    if (count_at(undo, "admitted", parallelism) == parallelism && original > parallelism)
        resize(draft, part, original);
}

/* ---- Starting and restoring ---- */

void draft_restore(struct draft *draft)
{
    cJSON *undos = json_parse(span_of(or_empty(draft->job->added_metadata)));

    VEC_FOR_EACH (part, &draft->parts) {
        const cJSON *undo = json_get(undos, part->name);

        if (!template_is_started(part->template))
            continue;
        template_restore(part->template, json_get(part->pod_set, "template"), undo);
        if (draft_may_shrink(draft))
            grow_back(draft, part, undo);
    }
    cJSON_Delete(undos);
}

static struct start_failure start_part(struct draft *draft, struct part *part,
                                       const struct store *store,
                                       const struct api_workload *workload, cJSON *undo)
{
    const struct pod_set_assignment *assigned =
        admission_find(&workload->annex->admission, part_pod_set(part));

    if (!assigned)
        return (struct start_failure){
            .message = xasprintf("Its admission has no entry for pod set %s", part_pod_set(part))};
    if (draft->job->prebuilt)
        template_remember(part->template, undo);
    if (draft_may_shrink(draft) && assigned->has_count)
        shrink(draft, part, assigned->count, undo);
    return template_start(store, workload, assigned, part->template, undo);
}

struct start_failure draft_start(struct draft *draft, const struct store *store,
                                 const struct api_workload *workload, cJSON *undos)
{
    VEC_FOR_EACH (part, &draft->parts) {
        cJSON *undo = cJSON_AddObjectToObject(undos, part->name);
        struct start_failure failure = start_part(draft, part, store, workload, undo);

        if (failure.message)
            return failure;
        if (!undo->child)
            cJSON_Delete(cJSON_DetachItemViaPointer(undos, undo));
    }
    json_set_at(draft->spec, draft->adapter->suspend, cJSON_CreateFalse());
    return (struct start_failure){0};
}

cJSON *draft_patch(const struct draft *draft, cJSON **annotations)
{
    cJSON *before = json_parse(span_of(draft->job->spec)), *patch = cJSON_CreateObject();

    cJSON_AddItemToObject(patch, "spec", json_merge_diff(before, draft->spec));
    *annotations = json_ensure_object(json_ensure_object(patch, "metadata"), "annotations");
    cJSON_Delete(before);
    return patch;
}
