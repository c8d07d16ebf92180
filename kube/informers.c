#include "cohortd/informers.h"
#include "discovery.h"

/* An API server that is still starting can deny and disown things for a moment. */
#define FAILURES_UNTIL_LASTING 4
#define ABSENCES_UNTIL_GONE 3

struct informer {
    struct informers *informers;
    enum kind_id kind;
    struct watch *watch;
    enum sync_state sync;
    char *trouble;

    /* Of a kind that comes with a CRD. */
    bool is_followed, is_missed; /* The second if its watch was last told 404. */
    const char *selector;
    atom served_version;
    unsigned absences; /* In a row, from discovery. */
};

struct informers {
    struct kube_client *client;
    struct informers_options options;
    struct discovery *discovery;
    struct informer by_kind[];
};

static void emit(const struct informer *informer, enum watch_event_type type, struct span object)
{
    const struct informers_options *options = &informer->informers->options;
    const char *version = informer->watch ? watch_version(informer->watch) : NULL;

    options->handle(options->context,
                    &(struct watch_event){type, informer->kind, object, informer->sync, version});
}

static void on_begin_list(void *informer)
{
    emit(informer, WATCH_LIST_BEGUN, (struct span){0});
}

static void on_end_list(void *informer)
{
    emit(informer, WATCH_LIST_ENDED, (struct span){0});
}

static void on_put(void *informer, struct span object)
{
    emit(informer, WATCH_PUT, object);
}

static void on_remove(void *informer, struct span object)
{
    emit(informer, WATCH_DELETED, object);
}

/* Sets *lasting for a fault that only a person can mend. */
static char *advise(const struct informer *informer, const struct kube_response *failure,
                    bool *lasting)
{
    const struct kind *kind = kind_of(informer->kind);
    const char *server = informer->informers->client->server;

    *lasting = true;
    if (failure->status == 404 && starts_with(kind->api_version, KUEUE_GROUP))
        return xasprintf(
            "%s does not serve %s in %s: install the CRDs with `kubectl apply -f crds/`", server,
            kind->plural, kind->api_version);
    if (failure->status == 404)
        return xasprintf("%s does not serve %s: check the server's URL in the kubeconfig", server,
                         kind->plural);
    if (failure->status == 403)
        return xasprintf("permission denied: grant this user list and watch on %s (%s)",
                         kind->plural, failure->error);
    if (failure->status == 401)
        return xasprintf("%s rejects the credentials: renew them in the kubeconfig (%s)", server,
                         failure->error);
    if (failure->failure == KUBE_TLS_FAILED)
        return xasprintf("TLS with %s failed: %s; check the certificates in the kubeconfig", server,
                         failure->error);
    if (failure->failure == KUBE_NO_CREDENTIALS)
        return xasprintf("no credentials: %s; check the user in the kubeconfig", failure->error);

    *lasting = false;
    if (failure->failure)
        return xasprintf("no answer from %s: %s; check that the API server is up at that address",
                         server, failure->error);
    return xasprintf("cannot watch %s: %s", kind->plural, failure->error);
}

static void set_sync(struct informer *informer, enum sync_state sync)
{
    if (sync != informer->sync) {
        informer->sync = sync;
        emit(informer, WATCH_SYNC_CHANGED, (struct span){0});
    }
}

static void on_progress(void *informer_, const struct kube_response *failure)
{
    struct informer *informer = informer_;
    const struct informers_options *options = &informer->informers->options;

    string_replace(&informer->trouble, NULL);
    informer->is_missed = failure && failure->status == 404;
    if (failure && failure->status != 410 &&
        !(failure->status == 404 && kind_of(informer->kind)->optional)) {
        bool lasting;
        char *advice = advise(informer, failure, &lasting);

        lasting &= watch_state(informer->watch)->failures >= FAILURES_UNTIL_LASTING;
        if (options->failed)
            options->failed(options->context, informer->kind, advice, lasting);
        informer->trouble = lasting ? xstrdup(advice) : NULL;
        free(advice);
    }

    enum sync_state sync = informer->trouble ? SYNC_BROKEN : SYNC_PENDING;
    set_sync(informer, watch_state(informer->watch)->current ? SYNC_CURRENT : sync);
}

static void start_watch(struct informer *informer, const char *namespace, const char *version)
{
    static const struct watch_handler handler = {on_begin_list, on_end_list, on_put, on_remove,
                                                 on_progress};
    const struct kind *kind = kind_of(informer->kind);
    char *path = kind_path(kind, (struct key){namespace, NULL}, NULL);
    struct watch_options options = {.path = path,
                                    .label_selector = informer->selector,
                                    .timeout = informer->informers->options.watch_timeout,
                                    .handler = &handler,
                                    .context = informer,
                                    .version = version,
                                    .protobuf = informer->selector ? NULL : kind->protobuf};

    informer->watch = watch_start(informer->informers->client, &options);
    free(path);
}

/* ---- Kinds that come with a CRD ---- */

static bool is_sought(void *informers_, enum kind_id kind)
{
    const struct informers *informers = informers_;
    const struct informer *informer = &informers->by_kind[kind];

    if (!informer->is_followed)
        return informers->options.seeks_all && kind_is_job(kind);
    return !informer->watch || informer->is_missed;
}

static void stop_watch(struct informer *informer)
{
    const struct kind *kind = kind_of(informer->kind);

    watch_free(informer->watch);
    informer->watch = NULL;
    string_replace(&informer->trouble, NULL);
    if (informer->served_version) {
        informer->trouble = xasprintf("the cluster serves %s in %s, and cohortd reads only %s",
                                      kind->plural, informer->served_version, kind->api_version);
        set_sync(informer, SYNC_BROKEN);
    } else if (informer->sync != SYNC_ABSENT) {
        on_begin_list(informer);
        on_end_list(informer);
        set_sync(informer, SYNC_ABSENT);
    }
}

static void on_discovered(void *informers, enum kind_id kind, const char *api_version)
{
    struct informer *informer = &((struct informers *)informers)->by_kind[kind];
    bool is_served = string_equal(api_version, kind_of(kind)->api_version);

    atom_assign(&informer->served_version, api_version);
    informer->absences = is_served ? 0 : informer->absences + 1;
    if (!informer->is_followed)
        return;
    if (is_served && !informer->watch) {
        string_replace(&informer->trouble, NULL);
        start_watch(informer, NULL, NULL);
        set_sync(informer, SYNC_PENDING);
    } else if (!is_served && (!informer->watch ||
                              (informer->is_missed && informer->absences >= ABSENCES_UNTIL_GONE))) {
        stop_watch(informer);
    }
}

static void start_discovery(struct informers *informers)
{
    if (!informers->discovery)
        informers->discovery = discovery_start(
            informers->client, &(struct discovery_options){is_sought, on_discovered, informers});
}

/* ---- The informers ---- */

void informers_follow_selected(struct informers *informers, enum kind_id kind,
                               const char *namespace, const char *selector)
{
    struct informer *informer = &informers->by_kind[kind];

    if (informer->is_followed)
        return;
    informer->is_followed = true;
    informer->selector = selector;
    if (kind_of(kind)->optional)
        start_discovery(informers);
    else
        start_watch(informer, namespace, NULL);
}

void informers_follow(struct informers *informers, enum kind_id kind, const char *namespace)
{
    informers_follow_selected(informers, kind, namespace, kind_of(kind)->selector);
}

void informers_follow_from(struct informers *informers, enum kind_id kind, const char *version)
{
    struct informer *informer = &informers->by_kind[kind];

    informer->is_followed = true;
    informer->selector = kind_of(kind)->selector;
    start_watch(informer, NULL, version);
    if (kind_of(kind)->optional)
        start_discovery(informers);
}

const char *informers_served_version(const struct informers *informers, enum kind_id kind)
{
    return kind_of(kind)->optional ? informers->by_kind[kind].served_version
                                   : kind_of(kind)->api_version;
}

void informers_relist(struct informers *informers, enum kind_id kind)
{
    if (informers->by_kind[kind].watch)
        watch_relist(informers->by_kind[kind].watch);
}

const struct watch_state *informers_state(const struct informers *informers, enum kind_id kind)
{
    const struct watch *watch = informers->by_kind[kind].watch;
    return watch ? watch_state(watch) : NULL;
}

const char *informers_trouble(const struct informers *informers, enum kind_id kind)
{
    return informers->by_kind[kind].trouble;
}

struct informers *informers_create(struct kube_client *client,
                                   const struct informers_options *options)
{
    struct informers *informers =
        xcalloc(1, sizeof *informers + kind_count() * sizeof *informers->by_kind);

    informers->client = client;
    informers->options = *options;
    KIND_FOR_EACH (kind)
        informers->by_kind[kind] = (struct informer){informers, kind, .sync = SYNC_PENDING};
    if (options->seeks_all)
        start_discovery(informers);
    return informers;
}

void informers_free(struct informers *informers)
{
    if (!informers)
        return;
    KIND_FOR_EACH (kind) {
        watch_free(informers->by_kind[kind].watch);
        free(informers->by_kind[kind].trouble);
        atom_unref(informers->by_kind[kind].served_version);
    }
    discovery_free(informers->discovery);
    free(informers);
}
