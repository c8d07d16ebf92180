#include "cohortd/clock.h"
#include "cohortd/log.h"
#include "cohortd/timer.h"
#include "marks.h"

/* Sweeps are at least this far apart, and a millisecond per member swept if that is more. */
#define SWEEP_INTERVAL 100

/* A sweep lets the writes for the change that called for it go first. */
#define SWEEP_DELAY 50

/* So many failures in a row are part of ordinary life, and are not logged. */
#define QUIET_FAILURES 3

/* Decisions are made only a little ahead of their writes, so that they are fresh when written. */
#define DECISIONS_AHEAD 64

/* After a turn that decides nothing, the scheduler rests for this many times as long as it took, or
 * for just as long if it has more to do. Every tree waits for that, so there is a limit. */
#define IDLE_PASS_FACTOR 4
#define LONGEST_REST 10

#define NANOS UINT64_C(1000000) /* In a millisecond. */

#define DOUBT_POLL 100

/* An optional kind that cannot be watched is logged once in so many failures. */
#define OPTIONAL_REMINDER 100

const char *const mode_names[] = {"enforce", "audit", "shadow", NULL};

/* Those that it cannot start without. */
static uint32_t required_kinds(const struct reconciler *reconciler)
{
    uint32_t jobs = reconciler->options.mode == MODE_ENFORCE ? JOB_KINDS : 0;
    return ((KIND_BIT(KIND_SECRET) - 1) | jobs) & ~KIND_BIT(KIND_JOB_SET);
}

/* Those that it writes nothing without. */
static uint32_t essential_kinds(const struct reconciler *reconciler)
{
    return required_kinds(reconciler) & ~WORKER_KINDS;
}

/* Whether `due`, by the loop's clock, has come. If not, there will be a wake-up then. */
static bool is_due(struct reconciler *reconciler, int64_t due)
{
    int64_t left = due - (int64_t)uv_now(reconciler->loop);

    if (left > 0)
        timer_hasten(reconciler->timer, left);
    return left <= 0;
}

/* A change anywhere in a tree can move `available` and `lent` everywhere in it. Looking over a
 * whole tree is too dear to do for each event, so it is done at intervals. */
static void sweep(struct reconciler *reconciler)
{
    int64_t now = (int64_t)uv_now(reconciler->loop);

    if (!store_has_ripples(reconciler->store))
        return;
    if (!reconciler->sweep_planned)
        reconciler->next_sweep = MAX(reconciler->next_sweep, now + SWEEP_DELAY);
    reconciler->sweep_planned = !is_due(reconciler, reconciler->next_sweep);
    if (!reconciler->sweep_planned) {
        size_t swept = store_take_ripples(reconciler->store, on_member_rippled, reconciler);
        reconciler->next_sweep = now + (int64_t)MAX(SWEEP_INTERVAL, swept);
    }
}

static void decide(struct reconciler *reconciler)
{
    size_t queued = writer_stats(reconciler->writer)->queued[URGENCY_DECISION];
    size_t budget = queued > DECISIONS_AHEAD / 2 ? 0 : DECISIONS_AHEAD - queued;
    struct store *store = reconciler->store;

    if (!store_is_undecided(store) || !is_due(reconciler, reconciler->next_pass))
        return;

    uint64_t start = uv_hrtime();
    if (store_decide(store, budget)) {
        wake(reconciler);
        return;
    }

    uint64_t took = uv_hrtime() - start, factor = store_is_undecided(store) ? 1 : IDLE_PASS_FACTOR;
    reconciler->next_pass = (int64_t)(uv_now(reconciler->loop) +
                                      (took + MIN(took * factor, LONGEST_REST * NANOS)) / NANOS);

    /* With no budget, it is the end of a write that calls for the next turn. */
    if (store_is_undecided(store) && budget && is_due(reconciler, reconciler->next_pass))
        wake(reconciler);
}

/* The last leader may have admitted work that our watch has yet to show. If that leader was this
 * process, its unanswered writes must first have run out. */
static void catch_up(struct reconciler *reconciler)
{
    if (!writer_is_quiet(reconciler->writer)) {
        timer_hasten(reconciler->timer, DOUBT_POLL);
        return;
    }
    reconciler->must_catch_up = false;
    mirror_relist(reconciler->mirror, KIND_WORKLOAD);
}

/* Writes that need a kind which is not essential are passed over while its watch is down. */
static void make_up_for_outages(struct reconciler *reconciler)
{
    uint32_t before = reconciler->current_kinds;

    reconciler->current_kinds = mirror_current_kinds(reconciler->mirror);
    if (reconciler->current_kinds & ~before & WORKER_KINDS) {
        mark_all(reconciler, KIND_MULTIKUEUE_CONFIG);
        mark_all(reconciler, KIND_ADMISSION_CHECK);
    }
    if (reconciler->current_kinds & ~before & KIND_BIT(KIND_JOB_SET))
        mark_all(reconciler, KIND_WORKLOAD);
}

/* Returns whether the ledger can be trusted. */
static bool check_watches(struct reconciler *reconciler)
{
    bool all_current = mirror_is_current(reconciler->mirror, required_kinds(reconciler));

    make_up_for_outages(reconciler);
    if (all_current && reconciler->told) {
        LOG_INFO("all watches are current");
        reconciler->told = TOLD_NOTHING;
    }
    if (all_current && !reconciler->started) {
        LOG_INFO("caches synced");
        reconciler->started = true;
        /* Not before, so that the first decisions find no work left over from the lists. */
        reconciler->store->scheduler.slice = SCHEDULER_SLICE;
        reconciler->options.synced(reconciler->options.context);
    }
    return reconciler->started &&
           mirror_is_current(reconciler->mirror, essential_kinds(reconciler));
}

static bool prepare(void *reconciler_)
{
    struct reconciler *reconciler = reconciler_;

    if (reconciler->must_catch_up && !reconciler->stopping)
        catch_up(reconciler);
    if (reconciler->stopping || reconciler->must_catch_up || !check_watches(reconciler))
        return false;

    store_settle(reconciler->store, clock_now());
    if (enforces(reconciler))
        decide(reconciler);
    store_take_changes(reconciler->store, on_record_changed, reconciler);
    if (enforces(reconciler))
        mark_those_in_line(reconciler);
    fleet_run(reconciler);
    sweep(reconciler);
    if (store_deadline(reconciler->store) != NEVER)
        timer_hasten(reconciler->timer, store_deadline(reconciler->store) - clock_now() + 1);
    return reconciler->leading;
}

/* One fault usually hits every watch, so only the first is told until all have recovered. */
static void on_watch_failed(void *reconciler_, enum kind_id kind, const char *advice, bool lasting)
{
    struct reconciler *reconciler = reconciler_;

    LOG_DEBUG("watch failed", "kind", kind_of(kind)->name, "error", advice);
    if (reconciler->stopping || kind == KIND_SECRET)
        return;
    if (kind_of(kind)->optional) {
        if (lasting && mirror_state(reconciler->mirror, kind)->failures == QUIET_FAILURES + 1)
            mark_all(reconciler, KIND_WORKLOAD); /* Its children need wait for it no longer. */
        if (lasting && reconciler->started &&
            mirror_state(reconciler->mirror, kind)->errors % OPTIONAL_REMINDER ==
                QUIET_FAILURES + 1)
            LOG_WARN("jobs of one kind cannot be queued", "kind", kind_of(kind)->name, "error",
                     advice);
    } else if (lasting && !reconciler->started) {
        reconciler->options.failed(reconciler->options.context, advice);
    } else if (mirror_state(reconciler->mirror, kind)->failures > QUIET_FAILURES &&
               reconciler->told < (lasting ? TOLD_LASTING_FAULT : TOLD_PASSING_FAULT)) {
        LOG_ERROR("a watch keeps failing; retrying", "error", advice);
        reconciler->told = lasting ? TOLD_LASTING_FAULT : TOLD_PASSING_FAULT;
    }
}

static void on_malformed(void *reconciler_, enum kind_id kind, const struct object *object)
{
    static const uint32_t told_by_condition =
        KIND_BIT(KIND_COHORT) | KIND_BIT(KIND_CLUSTER_QUEUE) | KIND_BIT(KIND_LOCAL_QUEUE) |
        KIND_BIT(KIND_MULTIKUEUE_CLUSTER) | KIND_BIT(KIND_WORKLOAD);
    struct reconciler *reconciler = reconciler_;
    char *name = key_format(object->key);

    LOG_WARN("invalid object", "kind", kind_of(kind)->name, "object", name, "error", object->error);
    if (object->key.name && !(KIND_BIT(kind) & told_by_condition) &&
        reconciler->options.mode != MODE_SHADOW)
        writer_post_event(reconciler->writer,
                          event_make(reconciler, kind, object, true, "InvalidSpec", object->error));
    free(name);
}

static void on_preempted(void *reconciler_, atom preempting_queue, const char *reason)
{
    struct reconciler *reconciler = reconciler_;
    activity_note(&reconciler->activities,
                  (struct activity_key){ACTIVITY_PREEMPTED, preempting_queue, .reason = reason}, 0);
}

static bool on_unqueued(void *reconciler_, const struct kind *kind, const struct object *job)
{
    struct reconciler *reconciler = reconciler_;

    if (!reconciler->leading || !mirror_is_current(reconciler->mirror, KIND_BIT(KIND_WORKLOAD)))
        return false;

    char *note = xasprintf("cohortd does not queue the kind %s, so the label " QUEUE_LABEL
                           " does not hold it back, and it gets no Workload and no flavor",
                           kind->name);
    writer_post_event(reconciler->writer,
                      event_make_for(reconciler, kind, job, true, "KindNotManaged", note));
    free(note);
    return true;
}

static bool is_writing(void *reconciler, const struct member *root)
{
    return writer_owes(((struct reconciler *)reconciler)->writer, root);
}

void reconciler_lead(struct reconciler *reconciler, bool leading)
{
    if (reconciler->leading == leading)
        return;
    reconciler->leading = leading;
    reconciler->must_catch_up = enforces(reconciler) && reconciler->options.leader_elect;
    reconciler->workers_changed = true;
    if (enforces(reconciler))
        store_take_over(reconciler->store);
    if (leading) {
        for (enum kind_id kind = 0; kind < KIND_COUNT; kind++)
            mark_all(reconciler, kind);
    } else {
        writer_clear(reconciler->writer);
        dispatcher_clear(reconciler->dispatcher);
        TABLE_FOR_EACH (workload, reconciler->store, KIND_WORKLOAD, struct workload_record)
            if (has_decision(&workload->record))
                store_withdraw(reconciler->store, workload, 0);
    }
    wake(reconciler);
}

void reconciler_stop(struct reconciler *reconciler)
{
    reconciler->stopping = true;
}

const char *reconciler_not_ready(const struct reconciler *reconciler)
{
    if (reconciler->stopping)
        return "stopping";
    if (!reconciler->started)
        return "the caches have not synced";
    if (reconciler->told && !mirror_is_current(reconciler->mirror, essential_kinds(reconciler)))
        return "a watch keeps failing";
    return reconciler->awaits_webhook ? "the webhook has no certificate yet" : NULL;
}

struct reconciler *reconciler_create(struct kube_client *client,
                                     const struct reconciler_options *options)
{
    struct reconciler *reconciler = xcalloc(1, sizeof *reconciler);
    struct store_options store = {options->namespace_label,
                                  options->fair_sharing,
                                  options->namespace,
                                  options->pods_ready_timeout,
                                  on_malformed,
                                  on_preempted,
                                  reconciler,
                                  is_writing};
    struct mirror_options mirror = {options->watch_timeout, wake, on_watch_failed, reconciler};
    struct writer_options writer = {(double)options->write_rate, (double)options->write_burst,
                                    prepare, reconciler, tree_of_write};
    struct unqueued_options unqueued = {options->watch_timeout, on_unqueued, reconciler};

    reconciler->options = *options;
    list_init(&reconciler->unreviewed);
    list_init(&reconciler->unexplained);
    fair_queue_init(&reconciler->explanations);
    reconciler->loop = kube_client_loop(client);
    reconciler->timer = timer_new(reconciler->loop, wake, reconciler);
    reconciler->store = store_create(&store);
    reconciler->mirror = mirror_create(client, reconciler->store, &mirror);
    reconciler->writer = writer_create(client, &writer);
    fleet_start(reconciler, client);
    for (enum kind_id kind = 0; kind < KIND_COUNT; kind++)
        if (KIND_BIT(kind) & required_kinds(reconciler) ||
            (kind_of(kind)->optional && options->mode == MODE_ENFORCE))
            mirror_follow(reconciler->mirror, kind, NULL);
    if (options->mode == MODE_ENFORCE)
        reconciler->unqueued = unqueued_start(client, reconciler->store, &unqueued);
    return reconciler;
}

void reconciler_free(struct reconciler *reconciler)
{
    if (!reconciler)
        return;
    unqueued_free(reconciler->unqueued);
    workers_free(reconciler->workers);
    dispatcher_free(reconciler->dispatcher);
    mirror_free(reconciler->mirror);
    writer_free(reconciler->writer);
    store_free(reconciler->store);
    fair_queue_destroy(&reconciler->explanations);
    timer_free(reconciler->timer);
    activity_forget(&reconciler->activities, NULL);
    free(reconciler);
}
