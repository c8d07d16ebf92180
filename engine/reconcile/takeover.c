/* A new leader's watches may not show yet what the last leader did, or what it acted on. So it
 * waits until its Workloads are as new as those that were handed over, or else lists them again. It
 * also lists UsageRecords, and then any kind of job whose watch proves to be behind the Workloads.
 */
#include "internal.h"

/* For the watch to reach the version that was handed over. */
#define PATIENCE SECOND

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

/* Such a Workload would otherwise be deleted as an orphan, while its job runs. With no leader
 * before this one, only pods can be behind, since their first list comes from the server's cache.
 */
static void relist_unseen_jobs(struct engine *engine)
{
    TABLE_FOR_EACH (workload, engine->store, KIND_WORKLOAD, struct workload_record) {
        enum kind_id kind = unseen_job_kind(workload);

        if (kind != KIND_NONE && !kind_is_external(kind) &&
            (engine->config->leader_elect || kind == KIND_POD) &&
            store_sync(engine->store, kind) != SYNC_BROKEN &&
            store_sync(engine->store, kind) != SYNC_ABSENT)
            relist(engine, kind);
    }
}

void takeover_note_event(struct takeover *takeover, const struct watch_event *event)
{
    if (event->kind != KIND_WORKLOAD)
        return;
    string_replace(&takeover->reached, xstrdup(event->version));
    if (event->type == WATCH_DELETED || event->type == WATCH_LIST_BEGUN)
        string_replace(&takeover->last_deletion, xstrdup(event->version));
}

void takeover_destroy(struct takeover *takeover)
{
    free(takeover->handed_over);
    free(takeover->reached);
    free(takeover->last_deletion);
}

/* A write that went unanswered may have landed, and the watch be yet to show it. */
static bool has_recent_doubt(const struct engine *engine)
{
    int64_t quiet_from = write_queue_quiet_from(engine->queue);

    return quiet_from && engine->now.steady - quiet_from < 2 * engine->config->watch_timeout;
}

/* Not the watch's own version, which may be a list's or a bookmark's: no other watch gets those. */
const char *engine_handover(const struct engine *engine)
{
    const char *newest = engine->takeover.last_deletion;

    if (!enforces(engine) || engine->takeover.stage != TAKEOVER_DONE ||
        !store_is_current(engine->store, KIND_WORKLOAD) || has_recent_doubt(engine))
        return NULL;
    TABLE_FOR_EACH (record, engine->store, KIND_WORKLOAD, struct record)
        if (record->exists && version_compare(record->object->version, newest) > 0)
            newest = record->object->version;
    return newest;
}

void engine_take_handover(struct engine *engine, const char *version)
{
    string_replace(&engine->takeover.handed_over, xstrdup(version));
}

void takeover_begin(struct engine *engine)
{
    struct takeover *takeover = &engine->takeover;

    string_replace(&takeover->handed_over, NULL);
    takeover->began = engine->now.steady;
    if (!enforces(engine))
        takeover->stage = TAKEOVER_DONE;
    else
        takeover->stage = engine->config->leader_elect ? TAKEOVER_CATCH_UP : TAKEOVER_FIND_JOBS;
}

static bool has_caught_up(const struct takeover *takeover)
{
    return takeover->handed_over && version_compare(takeover->reached, takeover->handed_over) >= 0;
}

/* If this process was the last leader too, its unanswered writes must first have run out. */
int64_t takeover_deadline(const struct engine *engine)
{
    const struct takeover *takeover = &engine->takeover;
    int64_t quiet_from = write_queue_quiet_from(engine->queue);

    if (takeover->stage != TAKEOVER_CATCH_UP || engine->stopping)
        return NEVER;
    if (takeover->handed_over && !has_caught_up(takeover))
        return MAX(quiet_from, takeover->began + PATIENCE);
    return quiet_from;
}

void takeover_step(struct engine *engine)
{
    struct takeover *takeover = &engine->takeover;

    if (takeover_deadline(engine) <= engine->now.steady) {
        if (!has_caught_up(takeover))
            relist(engine, KIND_WORKLOAD);
        if (store_is_current(engine->store, KIND_USAGE_RECORD))
            relist(engine, KIND_USAGE_RECORD);
        takeover->stage = TAKEOVER_FIND_JOBS;
    }
    if (takeover->stage == TAKEOVER_FIND_JOBS && store_is_current(engine->store, KIND_WORKLOAD)) {
        relist_unseen_jobs(engine);
        takeover->stage = TAKEOVER_DONE;
    }
}

enum kind_id engine_take_relist(struct engine *engine)
{
    return engine->relists.count ? engine->relists.items[--engine->relists.count] : KIND_NONE;
}
