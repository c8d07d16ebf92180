/* The life of a request: authenticated, authorized by the API server, and answered in a child. */
#include "cohortd/visibility.h"

#include <stdio.h>

#include "answer.h"
#include "api_services.h"
#include "cohortd/forks.h"
#include "cohortd/json_walk.h"
#include "front_proxy.h"

#define REVIEWS "/apis/authorization.k8s.io/v1/subjectaccessreviews"
#define REVIEW_TIMEOUT (10 * SECOND)
#define MAX_CALLS 64
#define MAX_CALLS_OF_A_USER 8
#define MAX_CHILDREN 2
#define CHILD_TIME (30 * SECOND)

/* A child exits with its HTTP status less this, or with 0 for a success. */
#define REFUSAL_BASE 300

struct visibility {
    struct loop *loop;
    struct kube_client *client;
    const struct engine *engine;
    struct front_proxy *proxy;
    struct api_services *services;
    struct forks *forks;
    struct server *server;
    char *served; /* The certificate that `server` has. */
    struct list calls;
};

struct call {
    struct list link;
    struct visibility *visibility;
    struct exchange *exchange;
    struct question question;
    cJSON *review;
    char *right; /* In words. */
    struct kube_request *request;
};

static const char *user_of(const struct call *call)
{
    return text_at(call->review, "spec.user");
}

/* Takes over the body. */
static void finish(struct call *call, int status, struct buf *body)
{
    exchange_reply(call->exchange, &(struct http_reply){status, "application/json", *body});
    *body = (struct buf){0};
    list_remove(&call->link);
    kube_cancel(call->request);
    question_destroy(&call->question);
    cJSON_Delete(call->review);
    free(call->right);
    free(call);
}

static void PRINTF_FORMAT(3, 4) refuse(struct call *call, int status, const char *format, ...)
{
    struct buf body = {0};
    va_list args;

    va_start(args, format);
    char *message = xvasprintf(format, args);
    va_end(args);
    put_status(&body, status, message);
    free(message);
    finish(call, status, &body);
}

/* ---- Answering ---- */

static int work(void *call_)
{
    const struct call *call = call_;
    struct buf out = {0};
    int status = answer(&call->question, call->visibility->engine, call->visibility->client, &out);

    fputs(out.data, stdout);
    buf_free(&out);
    return status == 200 ? 0 : status - REFUSAL_BASE;
}

static void on_answered(void *call, struct fork_result *result)
{
    if (!result->error && result->out.size) {
        finish(call, result->status ? REFUSAL_BASE + result->status : 200, &result->out);
        return;
    }

    const char *error = result->error ? result->error : "its process failed";
    if (strcmp(error, FORK_ABANDONED) != 0)
        LOG_WARN("cannot answer a visibility request", "error", error, "output", result->err.data);
    refuse(call, 500, "cohortd could not work out the answer: %s", error);
}

static void proceed(struct call *call)
{
    struct buf body = {0};

    if (call->question.type == ASKS_DISCOVERY) {
        put_discovery(&body, call->question.api);
        finish(call, 200, &body);
    } else if (call->question.type == ASKS_OPENAPI) {
        put_openapi(&body, call->question.name);
        finish(call, 200, &body);
    } else if (!forks_run(call->visibility->forks,
                          (struct fork_task){work, on_answered, call, .asker = call->exchange})) {
        refuse(call, 429, "too many requests wait for an answer");
    }
}

/* ---- Authorizing ---- */

static void on_reviewed(void *call_, const struct kube_response *response)
{
    struct call *call = call_;
    cJSON *review = response->error ? NULL : json_parse(response->body);

    call->request = NULL;
    if (response->error)
        refuse(call, 500, "cohortd cannot check your rights: %s", response->error);
    else if (cJSON_IsTrue(json_at(review, "status.allowed")))
        proceed(call);
    else
        refuse(call, 403, "User \"%s\" cannot %s", user_of(call), call->right);
    cJSON_Delete(review);
}

/* No authorizer can refuse them. The API server checks our health as one, and must not be told
 * that we are down merely because we are busy. */
static bool is_superuser(const struct call *call)
{
    JSON_FOR_EACH (group, call->review, "spec.groups")
        if (strcmp(group->valuestring, "system:masters") == 0)
            return true;
    return false;
}

static bool is_crowded(const struct call *call)
{
    size_t all = 0, own = 0;

    LIST_FOR_EACH (other, &call->visibility->calls, struct call, link) {
        all++;
        own += strcmp(user_of(other), user_of(call)) == 0;
    }
    return all > MAX_CALLS || own > MAX_CALLS_OF_A_USER;
}

static void authorize(struct call *call)
{
    if (is_superuser(call) || call->question.type == ASKS_OPENAPI) {
        proceed(call);
        return;
    }
    if (is_crowded(call)) {
        refuse(call, 429, "too many requests wait for an answer");
        return;
    }
    call->right = question_add_attributes(&call->question, json_get(call->review, "spec"));

    char *body = json_print(call->review);
    call->request = kube_send(call->visibility->client,
                              &(struct kube_call){"POST", REVIEWS, body, .timeout = REVIEW_TIMEOUT,
                                                  .done = on_reviewed, .context = call});
    free(body);
}

static void on_request(void *visibility_, const struct server_request *request,
                       struct exchange *exchange)
{
    struct visibility *visibility = visibility_;
    struct call *call = xmalloc(sizeof *call);
    cJSON *user = front_proxy_authenticate(visibility->proxy, request);

    *call = (struct call){.visibility = visibility, exchange, .review = cJSON_CreateObject()};
    list_append(&visibility->calls, &call->link);
    if (user)
        json_set(call->review, "spec", user);

    char *error = user ? question_read(&call->question, request) : NULL;
    if (front_proxy_trouble(visibility->proxy))
        refuse(call, 503, "%s", front_proxy_trouble(visibility->proxy));
    else if (!user)
        refuse(call, 401, "only the API server's front proxy may call this");
    else if (call->question.type == ASKS_NOTHING_KNOWN)
        refuse(call, 404, "the server could not find the requested resource");
    else if (strcmp(request->method, "GET") != 0)
        refuse(call, 405, "only GET is allowed");
    else if (error)
        refuse(call, 400, "%s", error);
    else
        authorize(call);
    free(error);
}

/* ---- The server ---- */

char *visibility_serve(void *visibility_, const char *certificate, const char *key,
                       const char *bundle)
{
    static const struct http_route routes[] = {{"*", "*", .begin = on_request}, {0}};
    struct visibility *visibility = visibility_;
    const char *address = engine_config(visibility->engine)->visibility;
    struct server_options options = {address,     routes, .max_body = 4096,       visibility,
                                     certificate, key,    .is_behind_proxy = true};

    api_services_check(visibility->services, bundle);
    if (string_equal(visibility->served, certificate))
        return NULL;

    char *error = visibility->server
                      ? server_set_certificate(visibility->server, certificate, key)
                      : server_start(visibility->loop, &options, &visibility->server);
    if (error)
        return error_wrap(error, "--visibility %s", address);
    string_replace(&visibility->served, xstrdup(certificate));
    LOG_INFO("serving the visibility APIs", "address", address);
    return NULL;
}

struct visibility *visibility_start(struct loop *loop, struct kube_client *client,
                                    const struct manager *manager)
{
    struct visibility *visibility = xmalloc(sizeof *visibility);
    const struct config *config = engine_config(manager_engine(manager));

    *visibility = (struct visibility){
        loop,
        client,
        manager_engine(manager),
        front_proxy_start(client, config->watch_timeout),
        api_services_create(client, config),
        .forks = forks_create(loop, (struct fork_limits){MAX_CHILDREN, MAX_CALLS, CHILD_TIME}),
    };
    list_init(&visibility->calls);
    return visibility;
}

void visibility_free(struct visibility *visibility)
{
    if (!visibility)
        return;
    forks_free(visibility->forks);
    LIST_FOR_EACH (call, &visibility->calls, struct call, link)
        refuse(call, 503, "cohortd is stopping");
    server_free(visibility->server);
    api_services_free(visibility->services);
    front_proxy_free(visibility->proxy);
    free(visibility->served);
    free(visibility);
}
