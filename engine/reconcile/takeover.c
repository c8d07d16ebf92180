/* A new leader's watches may not show yet what the last leader did, or what it acted on. So
 * Workloads and UsageRecords are listed again, and then any kind of job whose watch proves to be
 * behind the Workloads. */
#include "internal.h"

static void relist(struct engine *engine, enum kind_id kind)
{
    VEC_FOR_EACH (known, &engine->relists)
        if (*known == kind)
            return;
    VEC_PUSH(&engine->relists, kind);
    store_apply(engine->store,
                &(struct watch_event){WATCH_SYNC_CHANGED, kind, .sync = SYNC_PENDING});
}

/* The kind of the job that a Workload holds quota for, if that job was never seen here. */
static enum kind_id unseen_job_kind(const struct workload_record *record)
{
    if (!record->admission || record->had_job)
        return KIND_NONE;

    const struct api_workload *workload = workload_spec(record);
    const struct owner *owner = owners_controller(&workload->owners);
    enum kind_id kind = owner ? owner_kind(owner) : KIND_NONE;

    return workload->annex->is_group || kind == KIND_QUEUED_POD ? KIND_POD : kind;
}

/* Such a Workload would otherwise be deleted as an orphan, while its job runs. */
static void relist_unseen_jobs(struct engine *engine)
{
    TABLE_FOR_EACH (workload, engine->store, KIND_WORKLOAD, struct workload_record) {
        enum kind_id kind = unseen_job_kind(workload);

        if (kind != KIND_NONE && !kind_is_external(kind) &&
            store_sync(engine->store, kind) != SYNC_BROKEN &&
            store_sync(engine->store, kind) != SYNC_ABSENT)
            relist(engine, kind);
    }
}

void takeover_begin(struct engine *engine)
{
    bool follows_another = enforces(engine) && engine->config->leader_elect;
    engine->takeover = follows_another ? TAKEOVER_RELIST_WORKLOADS : TAKEOVER_DONE;
}

/* If this process was the last leader too, its unanswered writes must first have run out. */
int64_t takeover_deadline(const struct engine *engine)
{
    if (engine->takeover != TAKEOVER_RELIST_WORKLOADS || engine->stopping)
        return NEVER;
    return write_queue_quiet_from(engine->queue);
}

void takeover_step(struct engine *engine)
{
    if (takeover_deadline(engine) <= engine->now.steady) {
        relist(engine, KIND_WORKLOAD);
        if (store_is_current(engine->store, KIND_USAGE_RECORD))
            relist(engine, KIND_USAGE_RECORD);
        engine->takeover = TAKEOVER_FIND_JOBS;
    } else if (engine->takeover == TAKEOVER_FIND_JOBS &&
               store_is_current(engine->store, KIND_WORKLOAD)) {
        relist_unseen_jobs(engine);
        engine->takeover = TAKEOVER_DONE;
    }
}

enum kind_id engine_take_relist(struct engine *engine)
{
    return engine->relists.count ? engine->relists.items[--engine->relists.count] : KIND_NONE;
}
