#include "cohortd/net.h"

#include "cohortd/clock.h"
#include "cohortd/env.h"
#include "cohortd/list.h"
#include "cohortd/log.h"
#include "cohortd/protobuf.h"
#include "cohortd/scan.h"
#include "cohortd/version.h"
#include "exec.h"
#include "http.h"
#include "transport.h"

#define CONNECT_TIMEOUT (10 * SECOND)
#define FILE_LIFETIME (60 * SECOND)
#define IDLE_CONNECTION_LIFETIME (90 * SECOND)
#define RETRY_AFTER_MAX 60
#define MAX_SPARES 16
#define LONGEST_PAUSE 20

struct http_client {
    struct kube_client base;
    struct loop *loop;
    struct kube_config *config;
    struct transport transport;
    struct http *http;
    struct list running, waiting; /* Requests; those that wait need credentials first. */
    struct timer *admit;          /* Starts the requests that wait. */

    VEC(CURL *) spares; /* Handles that are set up for the present credentials. */
    size_t bulk_requests;
    bool at_ease;
    int64_t write_time; /* A moving average, in microseconds. */

    bool uses_plugin;
    struct exec_run *plugin;
    int64_t credentials_expire; /* By the wall clock. */
    unsigned credentials_version;
    int64_t last_timeout; /* By the loop's clock. */
};

struct http_request {
    struct kube_request base;
    struct list link;
    struct http_client *client;
    struct kube_call call; /* With its own copies of the path and the body. */
    CURL *easy;
    struct curl_slist *headers;
    struct buf body;
    bool streaming, oversized, refused;
    unsigned credentials_version;
};

void net_init(void)
{
    json_init();
    curl_global_init(CURL_GLOBAL_DEFAULT);
    signal(SIGPIPE, SIG_IGN);
}

/* A third of what a write takes leaves the server enough writes to work on. */
static void set_pause(const struct http_client *client)
{
    int64_t pause = client->at_ease ? LONGEST_PAUSE : client->write_time / 3000;

    if (client->bulk_requests)
        pause = 1;
    http_set_pause(client->http, MAX(1, MIN(pause, LONGEST_PAUSE)));
}

static void note_write_time(struct http_client *client, CURL *easy)
{
    curl_off_t total = 0, before_sending = 0;

    curl_easy_getinfo(easy, CURLINFO_TOTAL_TIME_T, &total);
    curl_easy_getinfo(easy, CURLINFO_PRETRANSFER_TIME_T, &before_sending);
    client->write_time += (total - before_sending - client->write_time) / 8;
}

static void drop_spares(struct http_client *client)
{
    VEC_FOR_EACH (easy, &client->spares)
        curl_easy_cleanup(*easy);
    vec_free(&client->spares);
}

static void note_new_credentials(struct http_client *client)
{
    client->credentials_version++;
    drop_spares(client);
}

static void keep_as_spare(struct http_request *request)
{
    struct http_client *client = request->client;

    if (client->spares.count < MAX_SPARES &&
        request->credentials_version == client->credentials_version) {
        VEC_PUSH(&client->spares, request->easy);
        request->easy = NULL;
    }
}

static void free_request(struct http_request *request)
{
    request->client->bulk_requests -= request->call.bulk;
    set_pause(request->client);
    list_remove(&request->link);
    curl_easy_cleanup(request->easy);
    curl_slist_free_all(request->headers);
    buf_free(&request->body);
    free((char *)request->call.path);
    free((char *)request->call.body);
    free(request);
}

static void complete(struct http_request *request, const struct kube_response *response)
{
    list_remove(&request->link);
    request->call.done(request->call.context, response);
    free_request(request);
}

static int status_of(CURL *easy)
{
    long status = 0;

    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static size_t on_header(char *line, size_t size, size_t count, void *request_)
{
    struct http_request *request = request_;
    bool is_last = count && (line[0] == '\r' || line[0] == '\n');

    if (is_last && request->call.receive && !request->streaming &&
        status_of(request->easy) == 200) {
        request->streaming = true;
        request->call.receive(request->call.context, span_of(""));
    }
    return size * count;
}

static size_t stream(struct http_request *request, struct span data)
{
    if (request->call.bulk && http_must_yield(request->client->http, request->easy))
        return CURL_WRITEFUNC_PAUSE;
    /* It is kept, since libcurl forgets a refusal of data that it had held back. */
    request->refused = request->refused || !request->call.receive(request->call.context, data);
    return request->refused ? 0 : data.size;
}

static size_t on_body(char *data, size_t size UNUSED, size_t count, void *request_)
{
    struct http_request *request = request_;

    if (request->streaming)
        return stream(request, (struct span){data, count});
    request->oversized = request->body.size + count > OBJECT_MAX_BYTES;
    if (request->oversized)
        return 0;
    buf_append(&request->body, data, count);
    return count;
}

static enum kube_failure failure_of(CURLcode result)
{
    switch (result) {
    case CURLE_OK:
        return KUBE_ANSWERED;
    case CURLE_OPERATION_TIMEDOUT:
        return KUBE_TIMED_OUT;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_BAD_FUNCTION_ARGUMENT: /* What a key that cannot be parsed gives. */
        return KUBE_TLS_FAILED;
    default:
        return KUBE_CONNECTION_FAILED;
    }
}

static char *describe_failure(const struct http_request *request, CURLcode result)
{
    long cause = 0;

    curl_easy_getinfo(request->easy, CURLINFO_OS_ERRNO, &cause);
    if (request->oversized)
        return xstrdup("the answer is larger than the limit of 16 MiB");
    if (result == CURLE_COULDNT_CONNECT && cause)
        return xasprintf("cannot connect: %s", strerror((int)cause));
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        return xstrdup("the server's certificate does not match the certificate authority or the "
                       "server's name");
    if (result == CURLE_BAD_FUNCTION_ARGUMENT || result == CURLE_SSL_CERTPROBLEM)
        return xstrdup("the client certificate and key cannot be read, or are not a pair");
    return xstrdup(curl_easy_strerror(result));
}

static char *describe_refusal(const struct kube_response *response)
{
    struct buf json = {0};
    bool is_converted = protobuf_status_to_json(response->body, &json);
    cJSON *status = json_parse(is_converted ? buf_span(&json) : response->body);
    char *message = utf8_clip(or_empty(json_get_string(status, "message")), 1000);
    char *error = xasprintf("HTTP %d%s%s", response->status, *message ? ": " : "", message);

    free(message);
    cJSON_Delete(status);
    buf_free(&json);
    return error;
}

/* A gateway's login page comes with a 200, and must not pass for a write that was carried out. */
static bool is_json_object(struct span body)
{
    struct scanner scanner;
    return scan_open(&scanner, body, '{');
}

static void on_done(CURL *easy, CURLcode result)
{
    struct http_request *request;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &request);
    if (request->refused)
        result = CURLE_WRITE_ERROR;

    struct http_client *client = request->client;
    struct kube_response response = {.failure = failure_of(result),
                                     .body = buf_span(&request->body)};
    curl_off_t retry_after = 0;
    char *error = NULL;

    if (response.failure) {
        error = describe_failure(request, result);
    } else {
        response.status = status_of(easy);
        curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &retry_after);
        response.retry_after = MAX(0, MIN(retry_after, RETRY_AFTER_MAX)) * SECOND;
        if (response.status < 200 || response.status > 299)
            error = describe_refusal(&response);
        else if (!request->streaming && !is_json_object(response.body))
            error = xstrdup("the answer is not that of a Kubernetes API server");
    }
    if (response.failure == KUBE_TIMED_OUT)
        client->last_timeout = env_steady(client->base.env);
    if (response.status == 401 && request->credentials_version == client->credentials_version)
        client->credentials_expire = 0;

    if (!error && request->call.body)
        note_write_time(client, easy);
    if (!response.failure)
        keep_as_spare(request);

    response.error = error;
    complete(request, &response);
    free(error);
}

static void set_deadlines(const struct http_request *request, CURL *easy)
{
    const struct http_client *client = request->client;
    /* Whatever silenced one connection has probably silenced those that were idle at the time. */
    int64_t since_timeout = env_steady(client->base.env) - client->last_timeout;

    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN,
                     (long)(MAX(SECOND, MIN(since_timeout, IDLE_CONNECTION_LIFETIME)) / SECOND));
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)request->call.timeout);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, (long)(request->call.silence > 0));
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, (long)(request->call.silence / SECOND));
}

static void set_message(struct http_request *request, CURL *easy)
{
    const struct kube_call *call = &request->call;
    const char *accept = call->accepts_protobuf ? "Accept: " PROTOBUF_TYPE ", application/json"
                                                : "Accept: application/json";

    request->headers = curl_slist_append(request->headers, accept);
    if (call->body) {
        char *type = xasprintf("Content-Type: %s",
                               call->content_type ? call->content_type : "application/json");
        request->headers = curl_slist_append(request->headers, type);
        request->headers = curl_slist_append(request->headers, "Expect:");
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->body);
        free(type);
    } else {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, NULL);
        curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    }
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
}

static CURL *create_handle(const struct http_client *client)
{
    CURL *easy = curl_easy_init();

    transport_prepare(&client->transport, easy);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "cohortd/" COHORTD_VERSION);
    /* With HTTP/2, libcurl can leave received data undelivered until more arrives. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* Never wait for a resolver thread. */
#endif
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    return easy;
}

static char *start(struct http_request *request)
{
    struct http_client *client = request->client;
    CURL *easy = request->easy =
        client->spares.count ? client->spares.items[--client->spares.count] : create_handle(client);
    char *error = transport_apply(&client->transport, easy, request->call.path, &request->headers);

    if (error)
        return error;
    set_message(request, easy);
    set_deadlines(request, easy);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, request);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, request);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, request);
    request->credentials_version = client->credentials_version;
    list_append(&client->running, &request->link);
    http_add(client->http, easy);
    return NULL;
}

/* Starts the requests that wait, or fails them with `failure`. */
static void release_waiting(struct http_client *client, const char *failure)
{
    struct list batch;

    /* A callback may send or cancel others, so the batch is fixed first and taken one by one. */
    list_init(&batch);
    LIST_FOR_EACH (request, &client->waiting, struct http_request, link)
        list_append(&batch, &request->link);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a request unlinks itself before it is freed. */
    for (struct http_request *request; (request = LIST_FRONT(&batch, struct http_request, link));) {
        char *error = failure ? xstrdup(failure) : start(request);
        if (error)
            complete(request, &(struct kube_response){KUBE_NO_CREDENTIALS, .body = span_of(""),
                                                      .error = error});
        free(error);
    }
}

static void on_plugin_done(void *client_, const struct exec_credential *credential,
                           const char *error)
{
    struct http_client *client = client_;

    client->plugin = NULL;
    if (credential) {
        string_replace(&client->config->token.text, credential->token);
        string_replace(&client->config->certificate.text, credential->certificate);
        string_replace(&client->config->key.text, credential->key);
        client->credentials_expire = credential->expires ? credential->expires : INT64_MAX;
        note_new_credentials(client);
    }
    release_waiting(client, error);
}

static void reread_files(struct http_client *client)
{
    char *error = kube_config_read_files(client->config);

    if (error)
        LOG_WARN("keeping the previous credentials", "error", error);
    free(error);
    client->credentials_expire = clock_now() + FILE_LIFETIME;
    note_new_credentials(client);
}

static void admit_waiting(void *client_)
{
    struct http_client *client = client_;

    if (client->plugin)
        return;
    if (clock_now() >= client->credentials_expire && client->uses_plugin) {
        client->plugin = exec_start(client->loop, client->config, on_plugin_done, client);
        return;
    }
    if (clock_now() >= client->credentials_expire)
        reread_files(client);
    release_waiting(client, NULL);
}

static struct kube_request *send_request(struct kube_client *base, const struct kube_call *call)
{
    struct http_client *client = (struct http_client *)base;
    struct http_request *request = xcalloc(1, sizeof *request);

    request->base.client = base;
    request->client = client;
    request->call = *call;
    request->call.path = xstrdup(call->path);
    request->call.body = xstrdup(call->body);
    list_append(&client->waiting, &request->link);
    client->bulk_requests += call->bulk;
    set_pause(client);
    timer_start(client->admit, 0);
    return &request->base;
}

static void set_at_ease(struct kube_client *base, bool at_ease)
{
    struct http_client *client = (struct http_client *)base;

    client->at_ease = at_ease;
    set_pause(client);
}

static void cancel_request(struct kube_request *base)
{
    struct http_request *request = (struct http_request *)base;

    if (request->easy)
        http_remove(request->client->http, request->easy);
    free_request(request);
}

static void free_client(struct kube_client *base)
{
    struct http_client *client = (struct http_client *)base;

    LIST_FOR_EACH (request, &client->running, struct http_request, link)
        cancel_request(&request->base);
    LIST_FOR_EACH (request, &client->waiting, struct http_request, link)
        cancel_request(&request->base);
    drop_spares(client);
    exec_cancel(client->plugin);
    timer_free(client->admit);
    http_free(client->http);
    transport_destroy(&client->transport);
    kube_config_free(client->config);
    free(client);
}

struct kube_client *http_client_create(struct loop *loop, struct kube_config *config)
{
    static const struct kube_client_class class = {send_request, cancel_request, free_client,
                                                   set_at_ease};
    struct http_client *client = xcalloc(1, sizeof *client);

    client->base = (struct kube_client){&class, &loop->env, config->server};
    client->loop = loop;
    client->config = config;
    client->http = http_create(loop, on_done);
    client->admit = timer_new(&loop->env, admit_waiting, client);
    client->uses_plugin = config->exec.present && starts_with(config->server, "https://") &&
                          !config->token.text && !config->key.text && !config->username;
    client->credentials_expire = client->uses_plugin ? 0 : clock_now() + FILE_LIFETIME;
    client->last_timeout = -IDLE_CONNECTION_LIFETIME;
    list_init(&client->running);
    list_init(&client->waiting);
    transport_init(&client->transport, config);
    return &client->base;
}

struct kube_client *http_client_inherit(struct loop *loop, const struct kube_client *parent_)
{
    const struct http_client *parent = (const struct http_client *)parent_;
    struct http_client *client = (struct http_client *)http_client_create(loop, parent->config);

    client->uses_plugin = parent->uses_plugin;
    client->credentials_expire = parent->credentials_expire;
    return &client->base;
}

struct kube_client *http_client_connect(void *loop, struct span kubeconfig, char **error,
                                        bool *is_insecure)
{
    struct kube_config *config;

    *error = kube_config_parse_untrusted(kubeconfig, &config, is_insecure);
    if (*error) {
        string_replace(error, xasprintf("In a worker's kubeconfig, %s", *error));
        return NULL;
    }
    if (config->token.text || config->key.text)
        return http_client_create(loop, config);
    *error = xstrdup("The kubeconfig has no token and no client certificate");
    *is_insecure = false;
    kube_config_free(config);
    return NULL;
}
