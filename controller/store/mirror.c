#include "cohortd/mirror.h"

/* An API server that is still starting can deny and disown things for a moment. */
#define FAILURES_UNTIL_LASTING 4

struct feed {
    struct mirror *mirror;
    enum kind_id kind;
    struct watch *watch;
    char *trouble;
};

struct mirror {
    struct kube_client *client;
    struct store *store;
    struct mirror_options options;
    struct feed feeds[KIND_COUNT];
};

/* A second list of pods, however few it selects, has the API server read them all again. */
static const struct feed *feed_of(const struct mirror *mirror, enum kind_id kind)
{
    bool shares = kind == KIND_QUEUED_POD && mirror->store->queued_pods_from_pods;
    return &mirror->feeds[shares ? KIND_POD : kind];
}

static void notify(const struct feed *feed)
{
    feed->mirror->options.changed(feed->mirror->options.context);
}

static void on_begin_list(void *feed_)
{
    const struct feed *feed = feed_;
    store_begin_list(feed->mirror->store, feed->kind);
}

static void on_end_list(void *feed_)
{
    const struct feed *feed = feed_;

    store_end_list(feed->mirror->store, feed->kind);
    notify(feed);
}

static void on_put(void *feed_, struct span object)
{
    const struct feed *feed = feed_;

    store_put_watched(feed->mirror->store, feed->kind, object);
    notify(feed);
}

static void on_remove(void *feed_, struct span object)
{
    const struct feed *feed = feed_;

    store_delete(feed->mirror->store, feed->kind, object);
    notify(feed);
}

/* Sets *lasting for a fault that only a person can mend. */
static char *advise(const struct feed *feed, const struct kube_response *failure, bool *lasting)
{
    const struct kind *kind = kind_of(feed->kind);
    const char *server = kube_client_server(feed->mirror->client);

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

static void on_progress(void *feed_, const struct kube_response *failure)
{
    struct feed *feed = feed_;
    const struct mirror_options *options = &feed->mirror->options;

    string_replace(&feed->trouble, NULL);
    if (failure && failure->status != 410 &&
        !(failure->status == 404 && kind_of(feed->kind)->optional)) {
        bool lasting;
        char *advice = advise(feed, failure, &lasting);

        lasting &= watch_state(feed->watch)->failures >= FAILURES_UNTIL_LASTING;
        if (options->failed)
            options->failed(options->context, feed->kind, advice, lasting);
        feed->trouble = lasting ? xstrdup(advice) : NULL;
        free(advice);
    }
    notify(feed);
}

void mirror_follow(struct mirror *mirror, enum kind_id kind, const char *namespace)
{
    static const struct watch_handler handler = {on_begin_list, on_end_list, on_put, on_remove,
                                                 on_progress};
    struct feed *feed = &mirror->feeds[kind];

    if (feed_of(mirror, kind)->watch)
        return;
    if (kind == KIND_QUEUED_POD && mirror->feeds[KIND_POD].watch && !namespace) {
        mirror->store->queued_pods_from_pods = true;
        mirror_relist(mirror, KIND_POD);
        return;
    }

    char *path = kind_path(kind_of(kind), (struct key){namespace, NULL}, NULL);
    struct watch_options options = {.path = path,
                                    .label_selector = kind_of(kind)->selector,
                                    .timeout = mirror->options.watch_timeout,
                                    .handler = &handler,
                                    .context = feed};
    *feed = (struct feed){mirror, kind, watch_start(mirror->client, &options), NULL};
    free(path);
}

void mirror_relist(struct mirror *mirror, enum kind_id kind)
{
    if (feed_of(mirror, kind)->watch)
        watch_relist(feed_of(mirror, kind)->watch);
}

const struct watch_state *mirror_state(const struct mirror *mirror, enum kind_id kind)
{
    const struct watch *watch = feed_of(mirror, kind)->watch;
    return watch ? watch_state(watch) : NULL;
}

uint32_t mirror_current_kinds(const struct mirror *mirror)
{
    uint32_t kinds = 0;

    for (enum kind_id kind = 0; kind < KIND_COUNT; kind++) {
        const struct watch_state *state = mirror_state(mirror, kind);
        kinds |= state && state->current ? KIND_BIT(kind) : 0;
    }
    return kinds;
}

bool mirror_is_current(const struct mirror *mirror, uint32_t kinds)
{
    return (mirror_current_kinds(mirror) & kinds) == kinds;
}

const char *mirror_trouble(const struct mirror *mirror, enum kind_id kind)
{
    return feed_of(mirror, kind)->trouble;
}

struct mirror *mirror_create(struct kube_client *client, struct store *store,
                             const struct mirror_options *options)
{
    struct mirror *mirror = xcalloc(1, sizeof *mirror);

    mirror->client = client;
    mirror->store = store;
    mirror->options = *options;
    return mirror;
}

void mirror_free(struct mirror *mirror)
{
    if (!mirror)
        return;
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        watch_free(mirror->feeds[kind].watch);
        free(mirror->feeds[kind].trouble);
    }
    free(mirror);
}
