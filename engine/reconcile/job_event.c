/* Events on jobs. A job has no condition of ours, so this is how it is told anything. */
#include "owned.h"

void job_event_on_workload(const struct engine *engine, const struct job_record *job,
                           const char *reason, struct write *write)
{
    char *note = xasprintf("%.*s Workload %s", (int)(strlen(reason) - strlen("Workload")), reason,
                           write->key.name);

    VEC_PUSH(&write->events,
             event_make(engine, job->record.kind, job->record.object, false, reason, note));
    free(note);
}

bool plan_warning(const struct engine *engine, const struct record *job, const char *reason,
                  const char *note, uint32_t told, struct write *write)
{
    uint32_t digest = (uint32_t)hash_bytes(note, strlen(note), 0) | 1;

    if (digest == told)
        return false;
    write_set_event(write, event_make(engine, job->kind, job->object, true, reason, note));
    write->memo = digest;
    write->urgency = URGENCY_EXPLANATION;
    return true;
}

bool plan_job_warning(const struct engine *engine, const struct workload_record *record,
                      const struct job_report *report, const char *reason, const char *note,
                      struct write *write)
{
    const struct job_record *job = report->lead;

    if (!note || !plan_warning(engine, &job->record, reason, note, record->last_warning, write))
        return false;
    write->flags = WROTE_WARNING;
    /* The reason that Kueue gives, for those who filter on it. */
    if (report->priority_class && !report->incomplete &&
        !store_object(engine->store, KIND_WORKLOAD_PRIORITY_CLASS,
                      cluster_key(report->priority_class)))
        VEC_PUSH(&write->events, event_make(engine, job->record.kind, job->record.object, true,
                                            "WorkloadPriorityClassNotFound", note));
    return true;
}
