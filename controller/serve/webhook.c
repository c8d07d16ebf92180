/* One round, repeated: learn our user name, read or renew the Secret, serve its certificate, and
 * check the registration. A failure anywhere starts the round again. */
#include "cohortd/webhook.h"

#include <curl/curl.h>

#include "admission_review.h"
#include "cohortd/clock.h"
#include "cohortd/log.h"
#include "cohortd/random.h"
#include "keyring.h"
#include "registration.h"

#define SECRET_NAME "cohortd-webhook"
#define CONFIGURATION_NAME "cohortd"
#define CONFIGURATIONS "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
#define ROUND_INTERVAL (10 * SECOND)
#define REQUEST_TIMEOUT (10 * SECOND)
#define REVIEW_MAX_BYTES (8 << 20) /* Two objects of the largest size. */

struct webhook {
    struct kube_client *client;
    struct loop *loop;
    struct manager *manager;
    const struct engine *engine;
    struct webhook_config options;
    struct certificate_user guest;
    char *hosts[3]; /* Ends with NULL. */
    char *secrets, *user;
    struct http_route routes[2];
    struct server *server;
    char *served; /* The certificate that `server` has. */
    struct keyring keyring;
    struct timer *timer;
    struct kube_request *request;
    unsigned failures;
    bool registered;
};

typedef void handler(void *webhook, const struct kube_response *response);

/* Takes over `body`. */
static void ask(struct webhook *webhook, const char *method, const char *collection,
                const char *name, cJSON *body, handler *done)
{
    char *path = xasprintf("%s%s%s", collection, name ? "/" : "", or_empty(name)),
         *text = body ? json_finish(body) : NULL;

    webhook->request = kube_send(webhook->client,
                                 &(struct kube_call){method, path, text, .timeout = REQUEST_TIMEOUT,
                                                     .done = done, .context = webhook});
    free(path);
    free(text);
}

/* Creates the object, or replaces `existing`, with one member set. Takes over both trees. */
static void store_member(struct webhook *webhook, const char *collection, const char *name,
                         cJSON *existing, const char *member, cJSON *value, handler *done)
{
    cJSON *object = existing ? existing : cJSON_CreateObject();

    json_set(json_ensure_object(object, "metadata"), "name", cJSON_CreateString(name));
    json_set(object, member, value);
    ask(webhook, existing ? "PUT" : "POST", collection, existing ? name : NULL, object, done);
}

/* `error` may be NULL for a wait that is no fault. */
static void retry(struct webhook *webhook, const char *step, const char *error)
{
    if (++webhook->failures == 4 && error)
        LOG_ERROR("cannot set up the webhook; retrying", "step", step, "error", error);
    timer_start(webhook->timer, backoff_delay(webhook->failures, 100, error ? 5 * SECOND : SECOND,
                                              env_random(webhook->client->env)));
}

static void end_round(struct webhook *webhook)
{
    webhook->failures = 0;
    timer_start(webhook->timer, MIN(ROUND_INTERVAL, webhook->options.rotation / 4));
}

static void note_registered(struct webhook *webhook)
{
    if (!webhook->registered)
        LOG_INFO("webhook registered");
    webhook->registered = true;
    end_round(webhook);
}

static void on_registered(void *webhook_, const struct kube_response *response)
{
    struct webhook *webhook = webhook_;

    webhook->request = NULL;
    if (response->error)
        retry(webhook, "writing MutatingWebhookConfiguration " CONFIGURATION_NAME, response->error);
    else
        note_registered(webhook);
}

static void on_configuration(void *webhook_, const struct kube_response *response)
{
    struct webhook *webhook = webhook_;

    webhook->request = NULL;
    if (response->error && response->status != 404) {
        retry(webhook, "reading MutatingWebhookConfiguration " CONFIGURATION_NAME, response->error);
        return;
    }

    char *bundle = keyring_bundle(&webhook->keyring);
    struct registration registration = {webhook->options.url,
                                        webhook->options.service,
                                        engine_config(webhook->engine)->namespace,
                                        webhook->user,
                                        bundle,
                                        engine_store(webhook->engine)};
    cJSON *wanted = registration_to_json(&registration),
          *existing = response->error ? NULL : json_parse(response->body);

    free(bundle);
    if (json_contains(json_get(existing, "webhooks"), wanted)) {
        cJSON_Delete(wanted);
        cJSON_Delete(existing);
        note_registered(webhook);
    } else {
        store_member(webhook, CONFIGURATIONS, CONFIGURATION_NAME, existing, "webhooks", wanted,
                     on_registered);
    }
}

static char *serve(struct webhook *webhook)
{
    const struct key_pair *pair = &webhook->keyring.current;
    struct server_options options = {
        webhook->options.address, webhook->routes,
        REVIEW_MAX_BYTES,         (void *)engine_store(webhook->engine),
        pair->certificate,        .key = pair->key};

    if (string_equal(webhook->served, pair->certificate))
        return NULL;

    char *error = webhook->server
                      ? server_set_certificate(webhook->server, pair->certificate, pair->key)
                      : server_start(webhook->loop, &options, &webhook->server);
    if (error)
        return error_wrap(error, "--webhook %s", webhook->options.address);
    string_replace(&webhook->served, xstrdup(pair->certificate));
    LOG_INFO("serving the webhook", "address", webhook->options.address);
    return NULL;
}

static const char *const *hosts_of(const struct webhook *webhook)
{
    return (const char *const *)webhook->hosts;
}

static bool is_writer(const struct webhook *webhook)
{
    return engine_is_leading(webhook->engine) && !manager_is_stopping(webhook->manager);
}

/* Returns false if cohortd cannot go on. */
static bool serve_all(struct webhook *webhook)
{
    const struct key_pair *pair = &webhook->keyring.current;
    char *bundle = is_writer(webhook) ? keyring_bundle(&webhook->keyring) : NULL;
    char *error = serve(webhook);

    if (!error && webhook->guest.use)
        error = webhook->guest.use(webhook->guest.context, pair->certificate, pair->key, bundle);
    if (error)
        manager_fail(webhook->manager, error);

    bool is_served = !error;
    free(error);
    free(bundle);
    return is_served;
}

static void use_keyring(struct webhook *webhook)
{
    if (!key_pair_made(&webhook->keyring.current, hosts_of(webhook),
                       env_wall(webhook->client->env)))
        retry(webhook, NULL, NULL); /* The leader has yet to make one. */
    else if (!serve_all(webhook))
        return;
    else if (is_writer(webhook) && !webhook->options.is_unreachable)
        ask(webhook, NULL, CONFIGURATIONS, CONFIGURATION_NAME, NULL, on_configuration);
    else
        end_round(webhook);
}

static void on_secret_written(void *webhook_, const struct kube_response *response)
{
    struct webhook *webhook = webhook_;

    webhook->request = NULL;
    if (response->error)
        retry(webhook, "writing Secret " SECRET_NAME " (does the namespace exist?)",
              response->error);
    else
        use_keyring(webhook);
}

static void on_secret(void *webhook_, const struct kube_response *response)
{
    struct webhook *webhook = webhook_;
    cJSON *secret = response->error ? NULL : json_parse(response->body);
    char *error = response->status == 404 ? NULL : xstrdup(response->error);
    bool changed = false;

    webhook->request = NULL;
    keyring_read(&webhook->keyring, secret);
    if (!error && is_writer(webhook))
        error = keyring_renew(&webhook->keyring, hosts_of(webhook), env_wall(webhook->client->env),
                              webhook->options.rotation, &changed);
    if (changed && !error) {
        store_member(webhook, webhook->secrets, SECRET_NAME, secret, "data",
                     keyring_to_json(&webhook->keyring), on_secret_written);
        return;
    }
    if (error)
        retry(webhook, "reading Secret " SECRET_NAME, error);
    else
        use_keyring(webhook);
    cJSON_Delete(secret);
    free(error);
}

static void on_identity(void *webhook_, const struct kube_response *response)
{
    struct webhook *webhook = webhook_;
    cJSON *review = response->error ? NULL : json_parse(response->body);

    webhook->request = NULL;
    webhook->user = xstrdup(json_get_string(json_at(review, "status.userInfo"), "username"));
    cJSON_Delete(review);
    if (webhook->user)
        timer_start(webhook->timer, 0);
    else
        retry(webhook, "SelfSubjectReview, which needs Kubernetes 1.28",
              response->error ? response->error : "no user name");
}

static void begin_round(void *webhook_)
{
    struct webhook *webhook = webhook_;

    if (webhook->user)
        ask(webhook, NULL, webhook->secrets, SECRET_NAME, NULL, on_secret);
    else
        ask(webhook, "POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", NULL,
            cJSON_CreateObject(), on_identity);
}

void webhook_refresh(struct webhook *webhook)
{
    if (webhook) {
        kube_cancel(webhook->request);
        webhook->request = NULL;
        webhook->failures = 0;
        timer_start(webhook->timer, 0);
    }
}

static char *host_of(const char *text)
{
    CURLU *url = curl_url();
    char *host = NULL, *bare = NULL;

    if (starts_with(text, "https://") && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK)
        bare = xstrndup(host + (host[0] == '['), strcspn(host + (host[0] == '['), "]"));
    curl_free(host);
    curl_url_cleanup(url);
    return bare;
}

char *webhook_start(struct loop *loop, struct kube_client *client, struct manager *manager,
                    struct certificate_user guest, struct webhook **result)
{
    const struct config *config = engine_config(manager_engine(manager));
    const struct webhook_config *options = &config->webhook;
    const char *namespace = config->namespace;
    char *host =
        options->url ? host_of(options->url) : xasprintf("%s.%s.svc", options->service, namespace);
    if (!host)
        return xstrdup("--webhook-url must be an https:// URL");

    struct webhook *webhook = *result = xcalloc(1, sizeof *webhook);
    webhook->client = client;
    webhook->loop = loop;
    webhook->manager = manager;
    webhook->engine = manager_engine(manager);
    webhook->options = *options;
    webhook->guest = guest;
    webhook->hosts[0] = host;
    /* The API server checks an aggregated API by its Service's name, wherever that leads. */
    if (guest.use && options->url)
        webhook->hosts[1] = xasprintf("%s.%s.svc", options->service, namespace);
    webhook->secrets = kind_path(kind_of(KIND_SECRET), (struct key){namespace, NULL}, NULL);
    /* Any path will do, since --webhook-url may have one of its own. */
    webhook->routes[0] = (struct http_route){"POST", "*", .handle = answer_admission_review};
    webhook->timer = timer_new(&loop->env, begin_round, webhook);
    return NULL;
}

void webhook_free(struct webhook *webhook)
{
    if (!webhook)
        return;
    kube_cancel(webhook->request);
    timer_free(webhook->timer);
    server_free(webhook->server);
    keyring_destroy(&webhook->keyring);
    free(webhook->served);
    free(webhook->hosts[0]);
    free(webhook->hosts[1]);
    free(webhook->secrets);
    free(webhook->user);
    free(webhook);
}

bool webhook_is_serving(const struct webhook *webhook)
{
    return webhook->server != NULL;
}
