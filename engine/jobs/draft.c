#include "draft.h"

#include "template.h"

static int64_t parallelism_of(const struct part *part)
{
    return count_at(part->body, part->rule->parallelism, 1);
}

struct draft draft_open(const struct job_record *job)
{
    const struct api_runtime *runtime = job->runtime ? (const void *)job->runtime->object : NULL;
    struct draft draft = {
        .view = job_view_open(kind_adapter(job->record.kind), job_spec(job), runtime)};

    if (job_owns_workload(job) && job->workload->record.exists)
        draft.pod_sets = json_parse(span_of(or_empty(workload_spec(job->workload)->pod_sets)));

    /* Whoever prebuilt a Workload chose its names. */
    VEC_FOR_EACH (part, &draft.view.parts)
        part->pod_set =
            job_spec(job)->prebuilt
                ? cJSON_GetArrayItem(draft.pod_sets, (int)(part - draft.view.parts.items))
                : json_find_named(draft.pod_sets, part->name);
    return draft;
}

void draft_close(struct draft *draft)
{
    job_view_close(&draft->view);
    cJSON_Delete(draft->pod_sets);
}

bool draft_may_shrink(const struct draft *draft)
{
    return draft->view.adapter->can_shrink && parse_count(draft->view.job->min_parallelism);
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
    return parse_truth(draft->view.job->completions_follow) == TRUTH_TRUE &&
           job_is_indexed(part->body) &&
           parallelism_of(part) == count_at(part->body, part->rule->completions, 1) &&
           (count > part->pods_each || !job_view_progress(&draft->view, part).reclaimable);
}

static void resize(const struct draft *draft, struct part *part, int64_t count)
{
    if (completions_follow(draft, part, count))
        json_set(part->body, part->rule->completions, cJSON_CreateNumber((double)count));
    json_set(part->body, part->rule->parallelism, cJSON_CreateNumber((double)count));
    part_count_pods(part);
}

static void shrink(const struct draft *draft, struct part *part, int64_t admitted, cJSON *undo)
{
    if (admitted + job_view_progress(&draft->view, part).reclaimable >= part->pods_each)
        return;
    json_add_int(undo, "parallelism", parallelism_of(part));
    json_add_int(undo, "admitted", admitted);
    resize(draft, part, admitted);
}

/* A job that Kueue shrank has no `undo`. One that its user has resized since stays as it is. */
static void grow_back(const struct draft *draft, struct part *part, const cJSON *undo)
{
    int64_t parallelism = parallelism_of(part);
    int64_t original = count_at(undo, "parallelism", count_at(part->pod_set, "count", 0));

    if (count_at(undo, "admitted", parallelism) == parallelism && original > parallelism)
        resize(draft, part, original);
}

/* ---- Starting and restoring ---- */

void draft_restore(struct draft *draft)
{
    cJSON *undos = json_parse(span_of(or_empty(draft->view.job->added_metadata)));

    VEC_FOR_EACH (part, &draft->view.parts) {
        const cJSON *undo = json_get(undos, part->name);

        if (!template_is_started(part->template))
            continue;
        template_restore(part->template, part->pod_set, undo);
        if (draft_may_shrink(draft))
            grow_back(draft, part, undo);
    }
    if (draft->view.started && draft->view.adapter->restore)
        draft->view.adapter->restore(&draft->view);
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
    if (draft->view.job->prebuilt)
        template_remember(part->template, undo);
    if (draft_may_shrink(draft) && assigned->has_count)
        shrink(draft, part, assigned->count, undo);
    if (part->rule)
        return template_start(store, workload, assigned, part->template, undo);

    cJSON *before = cJSON_Duplicate(part->template, true);
    struct start_failure failure = template_start(store, workload, assigned, part->template, undo);
    cJSON *added = json_merge_diff(before, part->template);

    draft->view.adapter->start_part(&draft->view, part, added);
    cJSON_Delete(added);
    cJSON_Delete(before);
    return failure;
}

struct start_failure draft_start(struct draft *draft, const struct store *store,
                                 const struct api_workload *workload, cJSON *undos)
{
    char *problem = job_view_check(&draft->view);

    if (problem)
        return (struct start_failure){.message = problem};
    VEC_FOR_EACH (part, &draft->view.parts) {
        cJSON *undo = cJSON_AddObjectToObject(undos, part->name);
        struct start_failure failure = start_part(draft, part, store, workload, undo);

        if (failure.message)
            return failure;
        if (!undo->child)
            cJSON_Delete(cJSON_DetachItemViaPointer(undos, undo));
    }
    json_set_at(draft->view.spec, draft->view.adapter->suspend, cJSON_CreateFalse());
    return (struct start_failure){0};
}

cJSON *draft_patch(const struct draft *draft, cJSON **annotations)
{
    cJSON *before = job_parse_spec(draft->view.job), *patch = cJSON_CreateObject();

    cJSON_AddItemToObject(patch, "spec", json_merge_diff(before, draft->view.spec));
    *annotations = json_ensure_object(json_ensure_object(patch, "metadata"), "annotations");
    cJSON_Delete(before);
    return patch;
}
