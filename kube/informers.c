#include "cohortd/informers.h"

/* An API server that is still starting can deny and disown things for a moment. */
#define FAILURES_UNTIL_LASTING 4

struct informer {
    struct informers *informers;
    enum kind_id kind;
    struct watch *watch;
    enum sync_state sync;
    char *trouble;
};

struct informers {
    struct kube_client *client;
    struct informers_options options;
    struct informer by_kind[];
};

static void emit(const struct informer *informer, enum watch_event_type type, struct span object)
{
    const struct informers_options *options = &informer->informers->options;

    options->handle(options->context,
                    &(struct watch_event){type, informer->kind, object, informer->sync});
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

static void on_progress(void *informer_, const struct kube_response *failure)
{
    struct informer *informer = informer_;
    const struct informers_options *options = &informer->informers->options;

    string_replace(&informer->trouble, NULL);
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
    if (watch_state(informer->watch)->current)
        sync = SYNC_CURRENT;
    if (sync != informer->sync) {
        informer->sync = sync;
        emit(informer, WATCH_SYNC_CHANGED, (struct span){0});
    }
}

void informers_follow(struct informers *informers, enum kind_id kind, const char *namespace)
{
    static const struct watch_handler handler = {on_begin_list, on_end_list, on_put, on_remove,
                                                 on_progress};
    struct informer *informer = &informers->by_kind[kind];

    if (informer->watch)
        return;

    char *path = kind_path(kind_of(kind), (struct key){namespace, NULL}, NULL);
    struct watch_options options = {.path = path,
                                    .label_selector = kind_of(kind)->selector,
                                    .timeout = informers->options.watch_timeout,
                                    .handler = &handler,
                                    .context = informer};
    *informer =
        (struct informer){informers, kind, .watch = watch_start(informers->client, &options)};
    free(path);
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
    return informers;
}

void informers_free(struct informers *informers)
{
    if (!informers)
        return;
    KIND_FOR_EACH (kind) {
        watch_free(informers->by_kind[kind].watch);
        free(informers->by_kind[kind].trouble);
    }
    free(informers);
}
