/* The writes that only the Workloads of elastic jobs need. */
#include "cohortd/clock.h"
#include "owned.h"

static bool finish(struct edit *edit, const char *reason, char *message)
{
    status_event(&edit->status, false, reason, message);
    status_set(&edit->status, "Finished", (struct condition){TRUTH_TRUE, reason, message});
    return true;
}

bool slice_edit_retirement(struct edit *edit)
{
    const struct workload_record *slice = edit->record;

    if (slice->role == SLICE_IS_CURRENT)
        return false;

    const struct workload_record *current = slice->slices->current;
    const char *name = current ? current->record.key.name : "another";
    if (slice->role == SLICE_IS_REPLACED)
        return finish(edit, SLICE_REPLACED, xasprintf("Replaced by Workload %s", name));
    if (slice->role == SLICE_IS_STRAY)
        return finish(edit, OUT_OF_SYNC, xasprintf("Its job has Workload %s", name));
    if (current && slice->admission &&
        conditions_hold(&current->record.object->conditions, "Evicted"))
        return finish(edit, OUT_OF_SYNC,
                      xasprintf("Workload %s, which it was to replace, was evicted", name));
    return false;
}

bool slice_awaits_retirement(const struct workload_record *record)
{
    if (record->slices && record->role == SLICE_IS_CURRENT)
        VEC_FOR_EACH (slice, &record->slices->all)
            if ((*slice)->role == SLICE_IS_REPLACED)
                return true;
    return false;
}

bool slice_is_built_on(const struct workload_record *record)
{
    return record->slices && record->role == SLICE_IS_CURRENT && record->slices->next &&
           record->slices->next->admission;
}

/* A shrink that may yet land keeps pods gated, so it is either repeated or fenced off. */
bool slice_plan_shrink(const struct engine *engine, const struct workload_record *record,
                       const struct job_report *report, struct write *write)
{
    const struct object *object = record->record.object;
    cJSON *patch =
        record->role == SLICE_IS_CURRENT ? job_shrink_patch(engine->store, report) : NULL;

    if (!patch && !record->shrink_in_doubt)
        return false;
    write->urgency = URGENCY_DECISION;
    if (!patch)
        return patch_plan(write, KIND_WORKLOAD, object, NULL, fence_patch(object));

    job_event_on_workload(engine, report->lead, "UpdatedWorkload", write);
    write->flags = WROTE_UPDATE | WROTE_SHRINK | (record->shrink_in_doubt ? WROTE_IN_DOUBT : 0);
    write->must_be_quick = engine->config->leader_elect;
    return patch_plan_operations(write, KIND_WORKLOAD, object, patch);
}
