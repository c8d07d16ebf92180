#include "front_proxy.h"

#include <curl/curl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <strings.h>

#include "cohortd/json_walk.h"
#include "cohortd/log.h"
#include "cohortd/watch.h"

#define CONFIG_MAP "extension-apiserver-authentication"
#define AUTHENTICATED "system:authenticated"
#define FAILURES_UNTIL_WARNING 4

struct front_proxy {
    struct watch *watch;
    bool is_in_list;
    X509_STORE *authorities; /* NULL if there are none. */
    cJSON *lists;            /* Those of `list_names`. */
};

static const char *const list_names[] = {"allowed-names", "username-headers", "uid-headers",
                                         "group-headers", "extra-headers-prefix"};

/* ---- What to trust ---- */

static void forget(struct front_proxy *proxy)
{
    X509_STORE_free(proxy->authorities);
    cJSON_Delete(proxy->lists);
    proxy->authorities = NULL;
    proxy->lists = NULL;
}

static X509_STORE *read_authorities(const char *text)
{
    BIO *input = BIO_new_mem_buf(or_empty(text), -1);
    X509_STORE *store = NULL;

    for (X509 *authority; (authority = PEM_read_bio_X509(input, NULL, NULL, ""));) {
        store = store ? store : X509_STORE_new();
        X509_STORE_add_cert(store, authority);
        X509_free(authority);
    }
    BIO_free(input);
    ERR_clear_error();
    return store;
}

/* A list that cannot be read must not pass for an empty one, which allows every name. */
static bool read_lists(struct front_proxy *proxy, const cJSON *data)
{
    bool is_sound = true;

    proxy->lists = cJSON_CreateObject();
    for (size_t i = 0; i < ARRAY_SIZE(list_names); i++) {
        char *key = xasprintf("requestheader-%s", list_names[i]);
        const char *text = json_get_string(data, key);
        cJSON *list = json_parse(span_of(text && *text ? text : "[]"));

        is_sound &= cJSON_IsArray(list) || cJSON_IsNull(list);
        if (list)
            json_set(proxy->lists, list_names[i], list);
        free(key);
    }
    return is_sound;
}

static void on_put(void *proxy_, struct span json)
{
    struct front_proxy *proxy = proxy_;
    cJSON *object = json_parse(json), *data = json_get(object, "data");

    forget(proxy);
    proxy->is_in_list = true;
    if (read_lists(proxy, data))
        proxy->authorities =
            read_authorities(json_get_string(data, "requestheader-client-ca-file"));
    if (!proxy->authorities)
        LOG_WARN("the visibility APIs refuse every request", "error", front_proxy_trouble(proxy));
    cJSON_Delete(object);
}

static void on_remove(void *proxy, struct span json UNUSED)
{
    forget(proxy);
}

static void on_begin_list(void *proxy)
{
    ((struct front_proxy *)proxy)->is_in_list = false;
}

static void on_end_list(void *proxy)
{
    if (!((struct front_proxy *)proxy)->is_in_list)
        forget(proxy);
}

static void on_progress(void *proxy_, const struct kube_response *failure)
{
    const struct front_proxy *proxy = proxy_;

    if (failure && watch_state(proxy->watch)->failures == FAILURES_UNTIL_WARNING)
        LOG_WARN("cannot follow the ConfigMap kube-system/" CONFIG_MAP
                 ", which the visibility APIs need",
                 "error", failure->error);
}

const char *front_proxy_trouble(const struct front_proxy *proxy)
{
    if (!proxy->lists)
        return "cohortd has not read the ConfigMap kube-system/" CONFIG_MAP;
    return proxy->authorities ? NULL
                              : "the ConfigMap kube-system/" CONFIG_MAP
                                " names no front proxy: see the API server's --requestheader flags";
}

struct front_proxy *front_proxy_start(struct kube_client *client, int64_t watch_timeout)
{
    static const struct watch_handler handler = {on_begin_list, on_end_list, on_put, on_remove,
                                                 on_progress};
    struct front_proxy *proxy = xcalloc(1, sizeof *proxy);

    proxy->watch =
        watch_start(client, &(struct watch_options){"/api/v1/namespaces/kube-system/configmaps",
                                                    .field_selector = "metadata.name=" CONFIG_MAP,
                                                    watch_timeout, &handler, proxy});
    return proxy;
}

void front_proxy_free(struct front_proxy *proxy)
{
    watch_free(proxy->watch);
    forget(proxy);
    free(proxy);
}

/* ---- The certificate ---- */

static bool has_allowed_name(const struct front_proxy *proxy, const X509 *certificate)
{
    char name[256];
    int size = X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name,
                                         sizeof name);

    JSON_FOR_EACH (allowed, proxy->lists, "allowed-names")
        if (size >= 0 &&
            span_is((struct span){name, (size_t)size}, or_empty(cJSON_GetStringValue(allowed))))
            return true;
    return !first_at(proxy->lists, "allowed-names");
}

static X509 *decode(struct span der)
{
    const unsigned char *bytes = (const unsigned char *)der.data;
    return d2i_X509(NULL, &bytes, (long)der.size);
}

static bool is_the_proxy(const struct front_proxy *proxy, const struct server_request *request)
{
    X509 *own = request->certificates.count ? decode(request->certificates.items[0]) : NULL;
    STACK_OF(X509) *chain = sk_X509_new_null();
    X509_STORE_CTX *check = X509_STORE_CTX_new();

    for (size_t i = 1; i < request->certificates.count; i++) {
        X509 *link = decode(request->certificates.items[i]);

        if (link)
            sk_X509_push(chain, link);
    }

    bool is_trusted = own && X509_STORE_CTX_init(check, proxy->authorities, own, chain) &&
                      X509_STORE_CTX_set_purpose(check, X509_PURPOSE_SSL_CLIENT);
    if (is_trusted) {
        /* As in Go, an authority need not be a root. */
        X509_STORE_CTX_set_flags(check, X509_V_FLAG_PARTIAL_CHAIN);
        is_trusted = X509_verify_cert(check) == 1 && has_allowed_name(proxy, own);
    }
    X509_STORE_CTX_free(check);
    sk_X509_pop_free(chain, X509_free);
    X509_free(own);
    ERR_clear_error();
    return is_trusted;
}

/* ---- The headers ---- */

static const char *first_value(const struct front_proxy *proxy, const char *list,
                               const http_field_vec *headers)
{
    JSON_FOR_EACH (name, proxy->lists, list) {
        const char *value = http_fields_find(headers, or_empty(cJSON_GetStringValue(name)));

        if (value && *value)
            return value;
    }
    return NULL;
}

static void add_extra(cJSON *user, const char *encoded_key, const char *value)
{
    char *lower = xstrdup(encoded_key);

    string_lower(lower);

    char *key = curl_easy_unescape(NULL, lower, 0, NULL);
    cJSON_AddItemToArray(json_ensure_array(json_ensure_object(user, "extra"), or_empty(key)),
                         cJSON_CreateString(value));
    curl_free(key);
    free(lower);
}

static void add_header(cJSON *user, const struct front_proxy *proxy,
                       const struct http_field *header)
{
    JSON_FOR_EACH (name, proxy->lists, "group-headers")
        if (strcasecmp(header->name, or_empty(cJSON_GetStringValue(name))) == 0)
            cJSON_AddItemToArray(json_ensure_array(user, "groups"),
                                 cJSON_CreateString(header->value));
    JSON_FOR_EACH (prefix, proxy->lists, "extra-headers-prefix") {
        size_t size = strlen(or_empty(cJSON_GetStringValue(prefix)));

        if (size && strncasecmp(header->name, prefix->valuestring, size) == 0)
            add_extra(user, header->name + size, header->value);
    }
}

/* As Kubernetes' own servers do. The API server asks for our discovery with a name alone, and this
 * group is what allows that. */
static void add_authenticated_group(cJSON *user)
{
    if (strcmp(text_at(user, "user"), "system:anonymous") == 0)
        return;
    JSON_FOR_EACH (group, user, "groups")
        if (strcmp(group->valuestring, AUTHENTICATED) == 0 ||
            strcmp(group->valuestring, "system:unauthenticated") == 0)
            return;
    cJSON_AddItemToArray(json_ensure_array(user, "groups"), cJSON_CreateString(AUTHENTICATED));
}

cJSON *front_proxy_authenticate(const struct front_proxy *proxy,
                                const struct server_request *request)
{
    const char *name = first_value(proxy, "username-headers", &request->headers);

    if (!proxy->authorities || !name || !is_the_proxy(proxy, request))
        return NULL;

    cJSON *user = cJSON_CreateObject();
    json_add_string(user, "user", name);
    json_add_string(user, "uid", first_value(proxy, "uid-headers", &request->headers));
    VEC_FOR_EACH (header, &request->headers)
        add_header(user, proxy, header);
    add_authenticated_group(user);
    return user;
}
