#include "site.h"

#include <inttypes.h>
#include <openssl/crypto.h>

#include "../output/terminal.h"
#include "cohortd/forks.h"
#include "cohortd/server.h"
#include "views.h"

/* The same for everyone, so that a colleague's link opens in one's own dashboard. */
#define USUAL_PORT "7460"
#define TOKEN_BYTES 24
#define MAX_BODY (1 << 20)
#define HEARTBEAT (20 * SECOND)
#define JSON "application/json"

#define EMBEDDED(name)                 \
    extern const unsigned char name[]; \
    extern const size_t name##_size

EMBEDDED(embedded_index_html);
EMBEDDED(embedded_icon_svg);
EMBEDDED(embedded_main_js);
EMBEDDED(embedded_main_css);

static const struct {
    const char *path, *type;
    const unsigned char *bytes;
    const size_t *size;
} files[] = {
    {"/", "text/html; charset=utf-8", embedded_index_html, &embedded_index_html_size},
    {"/icon.svg", "image/svg+xml", embedded_icon_svg, &embedded_icon_svg_size},
    {"/main.js", "text/javascript; charset=utf-8", embedded_main_js, &embedded_main_js_size},
    {"/main.css", "text/css; charset=utf-8", embedded_main_css, &embedded_main_css_size},
};

static const struct http_field headers[] = {
    {"Content-Security-Policy",
     "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
    {0},
};

struct site {
    struct cluster *cluster;
    struct server *server;
    struct forks *forks;
    char *authorization; /* The header that has the token. */

    int64_t version; /* Moves with every change. */
    char *trouble;   /* Why the cluster is lost, or NULL. */
    char *state;     /* As JSON, from when the store could last be read. */
    VEC(struct exchange *) listeners;
    struct timer *heartbeat;
};

/* ---- Replies ---- */

static void reply(struct exchange *exchange, int status, const char *type, struct span body)
{
    struct http_reply whole = {status, .content_type = type};

    buf_append(&whole.body, body.data, body.size);
    exchange_reply(exchange, &whole);
}

static void refuse(struct exchange *exchange, int status, const char *message)
{
    struct http_reply whole = {status, .content_type = JSON};

    buf_puts(&whole.body, "{\"error\":");
    buf_put_quoted(&whole.body, message);
    buf_puts(&whole.body, "}");
    exchange_reply(exchange, &whole);
}

/* ---- News ---- */

static void tell_state(const struct site *site, struct exchange *exchange)
{
    struct http_reply whole = {.content_type = JSON};

    buf_printf(&whole.body, "{\"version\":%" PRId64 ",\"cluster\":%s,\"trouble\":", site->version,
               site->state);
    buf_put_quoted(&whole.body, or_empty(site->trouble));
    buf_puts(&whole.body, "}");
    exchange_reply(exchange, &whole);
}

static void tell_listeners(void *site_)
{
    struct site *site = site_;

    VEC_FOR_EACH (exchange, &site->listeners)
        tell_state(site, *exchange);
    vec_free(&site->listeners);
    timer_start(site->heartbeat, HEARTBEAT);
}

/* Answers once the version differs from the one that the page has. */
static void await_change(struct site *site, const char *since, struct exchange *exchange)
{
    if (site->state && (!since || strtoll(since, NULL, 10) != site->version))
        tell_state(site, exchange);
    else
        VEC_PUSH(&site->listeners, exchange);
}

static char *describe_cluster(const struct cluster *cluster)
{
    cJSON *about = cJSON_CreateObject();

    json_add_string(about, "server", cluster->client->server);
    json_add_string(about, "namespace", cluster->namespace);
    json_add_string(about, "withheld", buf_text(&cluster->withheld));
    cJSON_AddBoolToObject(about, "hasTree", cluster_found_members(cluster));
    return json_finish(about);
}

bool site_notify(void *site_, enum following state, const char *trouble)
{
    struct site *site = site_;

    forks_hold(site->forks, state == FOLLOWING_BUSY);
    if (state == FOLLOWING_BUSY)
        return true;
    if (trouble && !site->trouble)
        tell("Warning: lost the cluster, and trying again: %s", trouble);
    if (!trouble)
        string_replace(&site->state, describe_cluster(site->cluster));
    string_replace(&site->trouble, xstrdup(trouble));
    site->version++;
    tell_listeners(site);
    return true;
}

/* ---- Views ---- */

struct visit {
    struct site *site;
    struct exchange *exchange;
    struct view_request request;
};

static int work(void *visit_)
{
    const struct visit *visit = visit_;
    const char *trouble = visit->site->trouble;
    char *error = trouble ? xstrdup(trouble) : view_print(&visit->request, visit->site->cluster);

    if (!error)
        return EXIT_SUCCESS;
    tell("%s", error);
    free(error);
    return EXIT_FAILURE;
}

/* What a command says on stderr becomes the notes. If it failed, the last line is the error. */
static void put_outcome(struct buf *out, const struct page_view *view, struct fork_result *result)
{
    cJSON *notes = cJSON_CreateArray();

    for (char *rest = result->err.data; rest && *rest;)
        cJSON_AddItemToArray(notes, cJSON_CreateString(strsep(&rest, "\n")));
    buf_puts(out, result->status ? "{\"error\":" : "{\"result\":");
    if (result->status) {
        cJSON *last = cJSON_DetachItemFromArray(notes, cJSON_GetArraySize(notes) - 1);

        buf_put_quoted(out, last ? last->valuestring : "it failed");
        cJSON_Delete(last);
    } else if (view->is_text) {
        buf_put_quoted(out, buf_text(&result->out));
    } else {
        buf_append(out, buf_text(&result->out), result->out.size);
    }

    char *text = json_finish(notes);
    buf_printf(out, ",\"notes\":%s}", text);
    free(text);
}

static void visit_free(struct visit *visit)
{
    view_request_destroy(&visit->request);
    free(visit);
}

static void on_viewed(void *visit_, struct fork_result *result)
{
    struct visit *visit = visit_;
    struct http_reply whole = {result->status ? 422 : 200, .content_type = JSON};

    if (result->error) {
        char *message = xasprintf("the plugin could not work this out: %s", result->error);

        refuse(visit->exchange, 500, message);
        free(message);
    } else {
        put_outcome(&whole.body, visit->request.view, result);
        exchange_reply(visit->exchange, &whole);
    }
    visit_free(visit);
}

static void show_view(struct site *site, const struct page_view *view,
                      const struct server_request *request, struct exchange *exchange)
{
    struct visit *visit = xmalloc(sizeof *visit);

    *visit = (struct visit){site, exchange, view_request_make(view, request)};

    bool is_urgent = !http_fields_find(&request->parameters, "thorough");
    if (!forks_run(site->forks, (struct fork_task){work, on_viewed, visit, exchange, is_urgent})) {
        refuse(exchange, 429, "too many requests wait for an answer");
        visit_free(visit);
    }
}

/* ---- Who may ask ---- */

/* Any other name may be a stranger's that was pointed at loopback. A tunnel may change the port. */
static bool is_loopback(const char *host)
{
    struct span name = {host, strcspn(host, ":")};
    const char *port = host + name.size + (host[name.size] == ':');

    return (span_is(name, "127.0.0.1") || span_is(name, "localhost")) &&
           !port[strspn(port, "0123456789")];
}

static bool is_own_page(const http_field_vec *fields)
{
    const char *host = http_fields_find(fields, "Host"),
               *origin = http_fields_find(fields, "Origin");

    return host && is_loopback(host) &&
           (!origin ||
            (starts_with(origin, "http://") && strcmp(origin + strlen("http://"), host) == 0));
}

static bool has_token(const struct site *site, const http_field_vec *fields)
{
    const char *given = or_empty(http_fields_find(fields, "Authorization"));

    return strlen(given) == strlen(site->authorization) &&
           CRYPTO_memcmp(given, site->authorization, strlen(given)) == 0;
}

static void serve_file(const struct server_request *request, struct exchange *exchange)
{
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        if (strcmp(request->path, files[i].path) == 0 && strcmp(request->method, "GET") == 0) {
            reply(exchange, 200, files[i].type,
                  (struct span){(const char *)files[i].bytes, *files[i].size});
            return;
        }
    }
    refuse(exchange, 404, "there is no such page");
}

static void serve_api(struct site *site, const char *name, const struct server_request *request,
                      struct exchange *exchange)
{
    const struct page_view *view = view_find(name);

    if (!has_token(site, &request->headers))
        refuse(exchange, 401, "open the address that kubectl cohort ui printed, with its token");
    else if (strcmp(request->method, view && view->takes_body ? "POST" : "GET") != 0)
        refuse(exchange, 405, "the dashboard only reads");
    else if (strcmp(name, "changes") == 0)
        await_change(site, http_fields_find(&request->parameters, "since"), exchange);
    else if (!view)
        refuse(exchange, 404, "there is no such view");
    else if (site->trouble)
        refuse(exchange, 503, site->trouble);
    else
        show_view(site, view, request, exchange);
}

static void on_request(void *site, const struct server_request *request, struct exchange *exchange)
{
    if (!is_own_page(&request->headers))
        refuse(exchange, 403, "only the dashboard's own page may call this, on loopback");
    else if (starts_with(request->path, "/api/"))
        serve_api(site, request->path + strlen("/api/"), request, exchange);
    else
        serve_file(request, exchange);
}

/* ---- The site ---- */

static char *listen_at_port(struct site *site, const char *port)
{
    static const struct http_route routes[] = {{"*", "*", .begin = on_request}, {0}};
    char *address = xasprintf("127.0.0.1:%s", port);
    struct server_options options = {address, routes, MAX_BODY, site, .headers = headers};
    char *error = error_wrap(server_start(site->cluster->loop, &options, &site->server),
                             "cannot listen on %s", address);

    free(address);
    return error;
}

static char *make_token(struct site *site)
{
    unsigned char bytes[TOKEN_BYTES];
    struct buf text = {0};
    int result = uv_random(NULL, NULL, bytes, sizeof bytes, 0, NULL);

    if (result)
        return xasprintf("cannot make a token: %s", uv_strerror(result));
    buf_puts(&text, "Bearer ");
    for (size_t i = 0; i < sizeof bytes; i++)
        buf_printf(&text, "%02x", bytes[i]);
    site->authorization = buf_take(&text);
    return NULL;
}

char *site_start(struct cluster *cluster, const char *port, struct site **result)
{
    static const struct fork_limits limits = {.running = 6, .waiting = 64, .time = 60 * SECOND};
    struct site *site = *result = xcalloc(1, sizeof *site);

    site->cluster = cluster;
    site->forks = forks_create(cluster->loop, limits);
    site->heartbeat = timer_new(&cluster->loop->env, tell_listeners, site);
    forks_hold(site->forks, true);

    char *error = make_token(site);
    if (error)
        return error;
    error = listen_at_port(site, port ? port : USUAL_PORT);
    if (error && !port)
        string_replace(&error, listen_at_port(site, "0"));
    return error;
}

char *site_address(const struct site *site)
{
    return xasprintf("http://127.0.0.1:%d/?token=%s", server_port(site->server),
                     site->authorization + strlen("Bearer "));
}

void site_free(struct site *site)
{
    if (!site)
        return;
    forks_free(site->forks);
    VEC_FOR_EACH (exchange, &site->listeners)
        refuse(*exchange, 503, "the plugin has stopped");
    vec_free(&site->listeners);
    server_free(site->server);
    timer_free(site->heartbeat);
    free(site->authorization);
    free(site->trouble);
    free(site->state);
    free(site);
}
