/* The control loop: settle the store, decide, and mark what may need a write. */
#include <assert.h>

#include "internal.h"

/* Sweeps are at least this far apart, and a millisecond per member swept if that is more. */
#define SWEEP_INTERVAL 100

/* A sweep lets the writes for the change that called for it go first. */
#define SWEEP_DELAY 50

/* Decisions are made only a little ahead of their writes, so that they are fresh when written. */
#define DECISIONS_AHEAD 64

/* The next pass may be long, and the writes of this one are not on their way yet. */
#define WRITES_GO_FIRST 1

/* After a pass that decides nothing, the scheduler rests for this many times as long as the pass
 * took, or for just as long if it has more to do. Every tree waits for that, so there is a limit.
 */
#define IDLE_PASS_FACTOR 4
#define LONGEST_REST 10
#define WORK_PER_MILLISECOND 10000

/* ---- Which kinds it needs ---- */

bool engine_watches(const struct engine *engine, enum kind_id kind)
{
    /* A second list of pods, however few it selects, has the API server read them all again. */
    if (kind == KIND_QUEUED_POD || kind_of(kind)->role == ROLE_ON_DEMAND ||
        kind_of(kind)->role == ROLE_DERIVED)
        return false;
    if (kind_of(kind)->role == ROLE_USAGE)
        return engine->config->mode != MODE_SHADOW;
    if (kind_of(kind)->role == ROLE_RUNTIME)
        return engine_queues(engine, kind_named("TrainJob"));
    if (kind_is_external(kind) || kind_of(kind)->role == ROLE_PROVISIONING)
        return engine->config->mode == MODE_ENFORCE;
    return !kind_is_job(kind) || engine_queues(engine, kind);
}

bool engine_demands(const struct engine *engine, enum kind_id kind)
{
    const struct store *store = engine->store;

    if (kind == KIND_POD_TEMPLATE)
        return store_is_current(store, KIND_PROVISIONING_REQUEST);
    return kinds_contain(KINDS(DEVICE_KINDS), kind) && store_is_current(store, KIND_DEVICE_CLASS) &&
           store_uses_devices(store);
}

bool engine_queues(const struct engine *engine, enum kind_id kind)
{
    return engine->config->mode == MODE_ENFORCE &&
           configuration_queues(engine->config->configuration, kind);
}

const char *engine_selector(const struct engine *engine, enum kind_id kind)
{
    bool needs_all = (kind_is_job(kind) && kind_of(kind)->optional) ||
                     (kind == KIND_JOB && engine->config->configuration->manages_unlabelled);

    return needs_all ? NULL : kind_of(kind)->selector;
}

/* Only the DeviceClasses can tell whether devices matter. One that is broken shows on the objects.
 */
static bool awaits_devices(const struct engine *engine)
{
    if (store_sync(engine->store, KIND_DEVICE_CLASS) == SYNC_PENDING)
        return !engine->started || store_uses_devices(engine->store);
    for (const enum kind_id *kind = KINDS(DEVICE_KINDS); *kind != KIND_NONE; kind++)
        if (store_sync(engine->store, *kind) == SYNC_PENDING && engine_demands(engine, *kind))
            return true;
    return false;
}

static bool awaits_usage(const struct engine *engine)
{
    return store_has_budgets(engine->store) && !engine->store->metering.is_on &&
           engine_watches(engine, KIND_USAGE_RECORD) &&
           store_sync(engine->store, KIND_USAGE_RECORD) == SYNC_PENDING;
}

static bool required_kinds_are_current(const struct engine *engine, bool with_workers)
{
    KIND_FOR_EACH (id) {
        const struct kind *kind = kind_of(id);

        if (!kind->optional && !store_is_current(engine->store, id) && engine_watches(engine, id) &&
            (with_workers || kind->role != ROLE_WORKERS))
            return false;
    }
    return !awaits_devices(engine) && !awaits_usage(engine) &&
           (store_sync(engine->store, KIND_TOPOLOGY) != SYNC_PENDING ||
            !store_uses_topology(engine->store));
}

bool engine_is_synced(const struct engine *engine)
{
    return required_kinds_are_current(engine, true);
}

bool engine_trusts_ledger(const struct engine *engine)
{
    return engine->started && required_kinds_are_current(engine, false);
}

/* ---- Input ---- */

/* Writes that need such a kind are passed over while it is not current. */
static void make_up_for_outage(struct engine *engine, const struct kind *kind, enum sync_state sync)
{
    if (kind->role == ROLE_WORKERS && sync == SYNC_CURRENT) {
        engine_mark_all(engine, KIND_MULTIKUEUE_CONFIG);
        engine_mark_all(engine, KIND_ADMISSION_CHECK);
    }
    if (kind == kind_of(KIND_TOPOLOGY)) {
        engine_mark_all(engine, KIND_RESOURCE_FLAVOR);
        engine_mark_all(engine, KIND_CLUSTER_QUEUE);
    } else if (kind->role == ROLE_USAGE) {
        usage_mark_all(engine);
    } else if (kind->role == ROLE_PROVISIONING || kind == kind_of(KIND_POD_TEMPLATE)) {
        provisioning_mark_all(engine);
    } else if (kind->optional && kind->role != ROLE_QUOTA && sync != SYNC_PENDING) {
        engine->owners_changed = true;
    }
}

void engine_handle(struct engine *engine, const struct watch_event *event, struct moment now)
{
    note_input(engine, now);
    store_apply(engine->store, event);
    takeover_note_event(&engine->takeover, event);
    if (event->type == WATCH_SYNC_CHANGED)
        make_up_for_outage(engine, kind_of(event->kind), event->sync);
}

void engine_answer(struct engine *engine, const struct write *write,
                   const struct kube_response *response, struct moment now)
{
    note_input(engine, now);
    write_queue_set_time(engine->queue, now.steady);
    if (!response->error && write->kind != KIND_NONE)
        store_put_written(engine->store, write->kind, response->body);
    write_queue_answer(engine->queue, write, response);
}

void engine_lead(struct engine *engine, bool leading, struct moment now)
{
    if (engine->leading == leading)
        return;
    note_input(engine, now);
    engine->leading = leading;
    takeover_begin(engine);
    if (enforces(engine))
        store_take_over(engine->store);
    if (leading) {
        KIND_FOR_EACH (kind)
            engine_mark_all(engine, kind);
        return;
    }
    write_queue_clear(engine->queue);
    metering_stop(engine->store);
    TABLE_FOR_EACH (workload, engine->store, KIND_WORKLOAD, struct workload_record)
        if (has_decision(&workload->record))
            store_withdraw(engine->store, workload, 0);
}

void engine_stop(struct engine *engine)
{
    engine->stopping = true;
    engine->is_active = false;
}

void engine_note_activity(struct engine *engine, struct activity_key key)
{
    activity_note(&engine->activities, key, 0);
}

/* ---- Stepping ---- */

static void decide(struct engine *engine)
{
    struct store *store = engine->store;
    size_t queued = write_queue_stats(engine->queue)->queued[URGENCY_DECISION];
    size_t budget = queued > DECISIONS_AHEAD / 2 ? 0 : DECISIONS_AHEAD - queued;
    size_t work_before = store->scheduler.work;

    engine->pass_waits = store_is_undecided(store);
    if (!engine->pass_waits || engine->now.steady < engine->next_pass)
        return;

    uint64_t admissions = store->admissions;
    bool is_attempt = !list_is_empty(&store->undecided);
    size_t made = store_decide(store, budget);
    if (is_attempt && (budget || made))
        engine->attempts
            .counts[store->admissions == admissions ? ATTEMPT_INADMISSIBLE : ATTEMPT_SUCCESS]++;
    if (made) {
        engine->next_pass = engine->now.steady + WRITES_GO_FIRST;
        engine->pass_waits = store_is_undecided(store);
        return;
    }

    size_t work = store->scheduler.work - work_before;
    size_t rest =
        (store_is_undecided(store) ? work : work * IDLE_PASS_FACTOR) / WORK_PER_MILLISECOND;
    engine->next_pass =
        engine->now.steady + (int64_t)(work / WORK_PER_MILLISECOND + MIN(rest, LONGEST_REST));
    /* With no budget, the answer to a write calls for the next pass. */
    engine->pass_waits = store_is_undecided(store) && budget;
}

/* A change anywhere in a tree can move `available` and `lent` everywhere in it. Looking over a
 * whole tree is too expensive to do for each event, so it is done at intervals. */
static void sweep(struct engine *engine)
{
    int64_t now = engine->now.steady;

    if (!store_has_dirty_trees(engine->store)) {
        engine->sweep_waits = false;
        return;
    }
    if (!engine->sweep_waits)
        engine->next_sweep = MAX(engine->next_sweep, now + SWEEP_DELAY);
    engine->sweep_waits = now < engine->next_sweep;
    if (!engine->sweep_waits) {
        size_t swept = store_take_dirty_trees(engine->store, on_tree_dirty, engine);
        engine->next_sweep = now + (int64_t)MAX(SWEEP_INTERVAL, swept);
    }
}

void engine_step(struct engine *engine, struct moment now)
{
    note_input(engine, now);
    write_queue_set_time(engine->queue, now.steady);
    if (!engine->started && !engine->stopping && engine_is_synced(engine)) {
        engine->started = true;
        /* Not before, so that the first decisions find no work left over from the lists. */
        store_set_slice(engine->store, SCHEDULER_SLICE);
    }
    if (engine->started)
        store_settle(engine->store, now.wall);
    takeover_step(engine);
    engine->is_active = !engine->stopping && engine->takeover.stage == TAKEOVER_DONE &&
                        engine_trusts_ledger(engine);
    engine->pass_waits = false;
    if (engine->is_active) {
        if (engine->leading)
            usage_step(engine);
        if (enforces(engine))
            decide(engine);
        usage_mark_due(engine);
        store_take_changes(engine->store, on_record_changed, engine);
        if (engine->owners_changed)
            mark_those_of_custom_kinds(engine);
        if (enforces(engine))
            mark_those_in_line(engine);
        sweep(engine);
    }
    engine->has_input = false;
}

static bool may_write(const struct engine *engine)
{
    return engine->is_active && engine->leading;
}

const struct write *engine_take_write(struct engine *engine)
{
    return may_write(engine) ? write_queue_take(engine->queue) : NULL;
}

/* It follows from the state alone, so no code can forget to ask for a wake-up. */
int64_t engine_deadline(const struct engine *engine)
{
    int64_t now = engine->now.steady, due = NEVER;

    if (engine->has_input)
        return now;
    if (engine->started && store_deadline(engine->store) != NEVER)
        due = now + MAX(0, store_deadline(engine->store) - engine->now.wall);
    due = MIN(due, takeover_deadline(engine));
    if (!engine->is_active)
        return due;
    if (engine->pass_waits)
        due = MIN(due, engine->next_pass);
    if (engine->sweep_waits)
        due = MIN(due, engine->next_sweep);
    if (enforces(engine) && line_can_move(engine))
        due = now;
    return engine->leading ? MIN(due, write_queue_deadline(engine->queue)) : due;
}

/* ---- What the store and the write queue call ---- */

static void on_malformed(void *engine_, enum kind_id kind, const struct object *object)
{
    struct engine *engine = engine_;
    bool has_condition = kinds_contain(KINDS(KIND_COHORT, KIND_CLUSTER_QUEUE, KIND_LOCAL_QUEUE,
                                             KIND_MULTIKUEUE_CLUSTER, KIND_WORKLOAD),
                                       kind);
    char *name = key_format(object->key);

    LOG_WARN("invalid object", "kind", kind_of(kind)->name, "object", name, "error", object->error);
    if (object->key.name && !has_condition && engine->config->mode != MODE_SHADOW)
        engine_warn(engine, kind_of(kind), object, "InvalidSpec", object->error, engine->now);
    free(name);
}

static void on_preempted(void *engine, atom preempting_queue, const char *reason)
{
    engine_note_activity(
        engine, (struct activity_key){ACTIVITY_PREEMPTED, preempting_queue, .reason = reason});
}

static bool is_writing(void *engine, const struct member *root)
{
    return write_queue_owes(((struct engine *)engine)->queue, root);
}

struct engine *engine_create(const struct config *config, struct moment now, uint64_t seed)
{
    struct engine *engine = xcalloc(1, sizeof *engine);

    engine->config = config;
    engine->now = now;
    list_init(&engine->unreviewed);
    list_init(&engine->unexplained);
    fair_queue_init(&engine->explanations);
    engine->store = store_create(&(struct store_options){
        .namespace_label = config->namespace_label,
        .fair_sharing = config->fair_sharing,
        .derives_queued_pods = engine_queues(engine, KIND_QUEUED_POD),
        .derives_topology_pods = config->mode == MODE_ENFORCE,
        .drops_bystanders = true,
        .configuration = config->configuration,
        .own_namespace = config->namespace,
        .pods_ready = config->pods_ready,
        .malformed = on_malformed,
        .preempted = on_preempted,
        .workload_updated = tally_update,
        .is_writing = is_writing,
        .context = engine,
    });
    KIND_FOR_EACH (kind)
        if (kind_is_job(kind) && !engine_watches(engine, kind) && !engine_queues(engine, kind))
            store_apply(engine->store,
                        &(struct watch_event){WATCH_SYNC_CHANGED, kind, .sync = SYNC_ABSENT});
    engine->queue = write_queue_create(&(struct write_queue_options){(double)config->write_rate,
                                                                     (double)config->write_burst,
                                                                     seed, &engine_planner, engine},
                                       now.steady);
    provisioning_start(engine);
    return engine;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    write_queue_free(engine->queue);
    store_free(engine->store);
    fair_queue_destroy(&engine->explanations);
    activity_forget(&engine->activities, (struct key){0}, false);
    vec_free(&engine->check_controllers);
    vec_free(&engine->relists);
    takeover_destroy(&engine->takeover);
    free(engine);
}

void engine_add_check_controller(struct engine *engine, struct check_controller *controller)
{
    assert(!engine->started && !engine_check_controller(engine, controller->name));
    VEC_PUSH(&engine->check_controllers, controller);
}
