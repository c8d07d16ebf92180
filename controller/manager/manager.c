#include "cohortd/manager.h"

#include "cohortd/kueue_detector.h"
#include "cohortd/lease.h"
#include "cohortd/multikueue.h"
#include "sender.h"

#define LONGEST_DRAIN (WRITE_TIMEOUT + 2 * SECOND)

/* So many failures of a watch in a row are part of ordinary life, and are not logged. */
#define QUIET_FAILURES 3

/* An optional kind that cannot be watched is logged once in so many failures. */
#define OPTIONAL_REMINDER 100

enum logged_fault { LOGGED_NOTHING, LOGGED_PASSING_FAULT, LOGGED_LASTING_FAULT };

struct manager {
    const struct config *config;
    struct manager_options options;
    struct kube_client *client;
    struct engine *engine;
    struct sender sender;
    struct timer *step;
    struct informers *informers;
    struct multikueue *multikueue;
    struct unqueued *unqueued;
    struct kueue_detector *kueue_detector;
    struct lease *lease;

    enum logged_fault logged; /* Since all watches were last current. */
    bool kueue_is_absent, is_candidate;
    bool stopping, drained, failed;
    int64_t drain_until;
    uint64_t default_queues_version;
    struct histogram attempt_seconds[ATTEMPT_RESULTS];
};

static struct moment now_of(const struct manager *manager)
{
    return env_moment(manager->client->env);
}

static void wake(void *manager)
{
    timer_hasten(((struct manager *)manager)->step, 0);
}

/* ---- Leading ---- */

static void lead(struct manager *manager, bool leading)
{
    if (!leading)
        sender_cancel(&manager->sender);
    engine_lead(manager->engine, leading, now_of(manager));
    if (leading && manager->lease && lease_note(manager->lease))
        engine_take_handover(manager->engine, lease_note(manager->lease));
    multikueue_reset(manager->multikueue);
    wake(manager);
    manager->options.duties_changed(manager->options.context);
}

static void on_lease_changed(void *manager_, bool held)
{
    struct manager *manager = manager_;

    LOG_INFO(held ? "leading" : "lost the Lease; standing by", "identity",
             manager->config->identity);
    lead(manager, held);
}

/* Only a replica that could start work at once stands for election. */
static void stand_for_election(struct manager *manager)
{
    const struct config *config = manager->config;
    struct lease_options lease = {config->lease.namespace ? config->lease.namespace
                                                          : config->namespace,
                                  config->lease.name,
                                  config->identity,
                                  on_lease_changed,
                                  manager,
                                  config->lease.duration,
                                  config->lease.renew_deadline,
                                  config->lease.retry_period,
                                  config->watch_timeout};

    if (manager->is_candidate || !manager->kueue_is_absent || !engine_has_started(manager->engine))
        return;
    manager->is_candidate = true;
    if (config->leader_elect)
        manager->lease = lease_start(manager->client, &lease);
    lead(manager, !config->leader_elect);
}

static void on_kueue_absent(void *manager)
{
    ((struct manager *)manager)->kueue_is_absent = true;
    wake(manager);
}

/* ---- Stopping ---- */

static void report_stopped(void *manager_)
{
    const struct manager *manager = manager_;
    manager->options.stopped(manager->options.context, manager->failed);
}

/* The next leader must not start while a write of ours can still land. */
static void drain(struct manager *manager)
{
    int64_t now = now_of(manager).steady;
    int64_t quiet_from = write_queue_quiet_from(engine_write_queue(manager->engine));

    if (!manager->lease && quiet_from != NEVER)
        quiet_from = now;
    if (now < quiet_from && now < manager->drain_until) {
        timer_hasten(manager->step, MIN(quiet_from, manager->drain_until) - now);
        return;
    }
    manager->drained = true;
    if (now >= quiet_from && manager->lease)
        lease_release(manager->lease, engine_handover(manager->engine), report_stopped);
    else
        report_stopped(manager);
}

void manager_stop(struct manager *manager)
{
    if (manager->stopping)
        return;
    manager->stopping = true;
    manager->drain_until = now_of(manager).steady + LONGEST_DRAIN;
    engine_stop(manager->engine);
    wake(manager);
}

void manager_fail(struct manager *manager, const char *advice)
{
    if (manager->stopping)
        return;
    LOG_ERROR(engine_is_leading(manager->engine) ? "cannot go on" : "cannot start", "error",
              advice);
    manager->failed = true;
    manager_stop(manager);
}

static void on_kueue_found(void *manager, const char *advice)
{
    manager_fail(manager, advice);
}

/* ---- The engine's input and output ---- */

/* The engine has no clock, so its passes are timed from here. */
static void step_timed(struct manager *manager, struct moment now)
{
    struct attempts before = engine_attempts(manager->engine);
    uint64_t started = manager->options.nanoseconds ? manager->options.nanoseconds() : 0;

    engine_step(manager->engine, now);

    struct attempts after = engine_attempts(manager->engine);
    for (size_t result = 0; started && result < ATTEMPT_RESULTS; result++)
        if (after.counts[result] != before.counts[result])
            histogram_observe(&manager->attempt_seconds[result], attempt_bounds,
                              (double)(manager->options.nanoseconds() - started) / 1e9);
}

static void follow_default_queues(struct manager *manager)
{
    uint64_t version = engine_store(manager->engine)->default_queues_version;

    if (version != manager->default_queues_version && manager->config->configuration->is_given &&
        engine_is_leading(manager->engine))
        manager->options.duties_changed(manager->options.context);
    manager->default_queues_version = version;
}

static void step(void *manager_)
{
    struct manager *manager = manager_;
    struct engine *engine = manager->engine;
    bool had_started = engine_has_started(engine);
    struct moment now = now_of(manager);

    step_timed(manager, now);
    follow_default_queues(manager);
    if (manager->logged && engine_is_synced(engine)) {
        LOG_INFO("all watches are current");
        manager->logged = LOGGED_NOTHING;
    }
    if (!had_started && engine_has_started(engine))
        LOG_INFO("caches synced");
    if (manager->stopping) {
        if (!manager->drained)
            drain(manager);
        return;
    }

    for (enum kind_id stale; (stale = engine_take_relist(engine)) != KIND_NONE;)
        informers_relist(manager->informers, stale);
    for (const enum kind_id *kind = KINDS(KIND_POD_TEMPLATE, DEVICE_KINDS); *kind != KIND_NONE;
         kind++)
        if (engine_demands(engine, *kind))
            informers_follow(manager->informers, *kind, NULL);
    if (engine_trusts_ledger(engine))
        multikueue_run(manager->multikueue);
    sender_run(&manager->sender);

    int64_t due = engine_deadline(engine);
    if (due != NEVER)
        timer_hasten(manager->step, due - now.steady);
    stand_for_election(manager);
}

void manager_flush(struct manager *manager)
{
    if (engine_deadline(manager->engine) <= now_of(manager).steady)
        step(manager);
}

static void on_watch_event(void *manager_, const struct watch_event *event)
{
    struct manager *manager = manager_;

    engine_handle(manager->engine, event, now_of(manager));
    wake(manager);
}

static const char *consequence_of_losing(enum kind_id kind)
{
    if (kind == KIND_TOPOLOGY)
        return "flavors with a topology cannot be used";
    if (kind == KIND_USAGE_RECORD)
        return "usage cannot be recorded";
    if (kind == KIND_POD_TEMPLATE || kind_of(kind)->role == ROLE_PROVISIONING)
        return "no ProvisioningRequest can be made";
    if (kinds_contain(KINDS(KIND_DEVICE_CLASS, DEVICE_KINDS), kind))
        return "devices cannot be charged";
    return "jobs of one kind cannot be queued";
}

/* One fault usually hits every watch, so only the first is logged until all have recovered. */
static void on_watch_failed(void *manager_, enum kind_id kind, const char *advice, bool lasting)
{
    struct manager *manager = manager_;
    const struct watch_state *state = informers_state(manager->informers, kind);
    enum logged_fault fault = lasting ? LOGGED_LASTING_FAULT : LOGGED_PASSING_FAULT;
    bool started = engine_has_started(manager->engine);

    LOG_DEBUG("watch failed", "kind", kind_of(kind)->name, "error", advice);
    if (manager->stopping || kind == KIND_SECRET)
        return;
    if (kind_of(kind)->optional || kind_of(kind)->role == ROLE_ON_DEMAND) {
        if (lasting && state->failures % OPTIONAL_REMINDER == QUIET_FAILURES + 1)
            LOG_WARN(consequence_of_losing(kind), "kind", kind_of(kind)->name, "error", advice);
    } else if (lasting && !started) {
        manager_fail(manager, advice);
    } else if (state->failures > QUIET_FAILURES && manager->logged < fault) {
        LOG_ERROR("a watch keeps failing; retrying", "error", advice);
        manager->logged = fault;
    }
}

static bool on_unqueued(void *manager_, const struct kind *kind, const struct object *job)
{
    struct manager *manager = manager_;

    if (!engine_is_admitting(manager->engine))
        return false;

    enum kind_id known = kind_named(kind->name);
    char *cause =
        engine_queues(manager->engine, known)
            ? xasprintf("cohortd queues the kind %s only as %s", kind->name,
                        kind_of(known)->api_version)
            : xasprintf("The kind %s is not among cohortd's integrations.frameworks", kind->name);
    char *note = xasprintf("%s, so the label " QUEUE_LABEL
                           " does not hold it back, and it gets no Workload and no flavor",
                           cause);

    free(cause);
    engine_warn(manager->engine, kind, job, "KindNotManaged", note, now_of(manager));
    wake(manager);
    free(note);
    return true;
}

/* ---- The manager ---- */

struct manager *manager_start(const struct config *config, struct kube_client *client,
                              const struct manager_options *options)
{
    struct manager *manager = xcalloc(1, sizeof *manager);
    struct informers_options informers = {config->watch_timeout, on_watch_event, on_watch_failed,
                                          manager, config->mode == MODE_ENFORCE};
    struct unqueued_options unqueued = {config->watch_timeout, on_unqueued, manager};
    struct kueue_detector_options detector = {config->watch_timeout, config->kueue_namespace,
                                              config->namespace,     on_kueue_absent,
                                              on_kueue_found,        manager};

    manager->config = config;
    manager->options = *options;
    manager->client = client;
    manager->engine = engine_create(config, now_of(manager), env_random(client->env));
    manager->step = timer_new(client->env, step, manager);
    sender_init(&manager->sender, client, manager->engine, manager->step);
    manager->informers = informers_create(client, &informers);
    manager->multikueue = multikueue_start(client, manager->engine, manager->informers,
                                           options->connector, manager->step);
    KIND_FOR_EACH (kind)
        if (engine_watches(manager->engine, kind))
            informers_follow_selected(manager->informers, kind, NULL,
                                      engine_selector(manager->engine, kind));
    if (config->mode == MODE_ENFORCE)
        manager->unqueued = unqueued_start(client, manager->engine, manager->informers, &unqueued);
    if (config->mode != MODE_SHADOW)
        manager->kueue_detector = kueue_detector_start(client, &detector);
    return manager;
}

void manager_free(struct manager *manager)
{
    if (!manager)
        return;
    lease_free(manager->lease);
    kueue_detector_free(manager->kueue_detector);
    unqueued_free(manager->unqueued);
    multikueue_free(manager->multikueue);
    informers_free(manager->informers);
    sender_cancel(&manager->sender);
    engine_free(manager->engine);
    timer_free(manager->step);
    free(manager);
}

const char *manager_not_ready(const struct manager *manager)
{
    if (manager->stopping)
        return "stopping";
    if (!engine_has_started(manager->engine))
        return "the caches have not synced";
    return manager->logged && !engine_trusts_ledger(manager->engine) ? "a watch keeps failing"
                                                                     : NULL;
}

bool manager_is_stopping(const struct manager *manager)
{
    return manager->stopping;
}

const struct engine *manager_engine(const struct manager *manager)
{
    return manager->engine;
}

const struct informers *manager_informers(const struct manager *manager)
{
    return manager->informers;
}

const struct workers *manager_workers(const struct manager *manager)
{
    return multikueue_workers(manager->multikueue);
}

const struct unqueued *manager_unqueued(const struct manager *manager)
{
    return manager->unqueued;
}

const struct histogram *manager_attempt_seconds(const struct manager *manager)
{
    return manager->attempt_seconds;
}
