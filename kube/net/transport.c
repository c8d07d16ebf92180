#include "transport.h"

static char *url_part(CURLU *url, CURLUPart part)
{
    char *text = NULL;

    curl_url_get(url, part, &text, CURLU_DEFAULT_PORT);
    char *copy = xstrdup(or_empty(text));
    curl_free(text);
    return copy;
}

void transport_init(struct transport *transport, const struct kube_config *config)
{
    CURLU *url = curl_url();

    curl_url_set(url, CURLUPART_URL, config->server, 0);
    char *host = url_part(url, CURLUPART_HOST), *port = url_part(url, CURLUPART_PORT);
    char *prefix = url_part(url, CURLUPART_PATH), *scheme = url_part(url, CURLUPART_SCHEME);
    const char *name = config->server_name ? config->server_name : host;
    bool bare_ipv6 = strchr(name, ':') && name[0] != '[';

    while (ends_with(prefix, "/"))
        prefix[strlen(prefix) - 1] = '\0';
    *transport = (struct transport){
        .config = config,
        .base_url =
            xasprintf(bare_ipv6 ? "%s://[%s]:%s%s" : "%s://%s:%s%s", scheme, name, port, prefix),
        .loopback = starts_with(host, "127.") || strcmp(host, "localhost") == 0 ||
                    strcmp(host, "[::1]") == 0,
    };
    /* libcurl verifies the host in the URL, so the real address has to go elsewhere. */
    if (config->server_name) {
        char *route = xasprintf("::%s:%s", host, port);
        transport->connect_to = curl_slist_append(NULL, route);
        transport->host_header = xasprintf("%s:%s", host, port);
        free(route);
    }
    free(host);
    free(port);
    free(prefix);
    free(scheme);
    curl_url_cleanup(url);
}

void transport_destroy(struct transport *transport)
{
    free(transport->base_url);
    free(transport->host_header);
    curl_slist_free_all(transport->connect_to);
}

/* Fails on a value that could end the header and begin another. */
static bool add_header(struct curl_slist **headers, const char *prefix, const char *value)
{
    if (!value)
        return true;
    for (const char *c = value; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            return false;

    char *line = xasprintf("%s%s", prefix, value);
    *headers = curl_slist_append(*headers, line);
    free(line);
    return true;
}

static void set_pem(CURL *easy, CURLoption option, char *text)
{
    if (text) {
        struct curl_blob blob = {text, strlen(text), CURL_BLOB_COPY};
        curl_easy_setopt(easy, option, &blob);
    }
}

static void apply_tls(const struct kube_config *config, CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (config->ca.text || config->insecure) {
        /* Otherwise the system's authorities are trusted as well. */
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    }
    if (config->insecure) {
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    set_pem(easy, CURLOPT_CAINFO_BLOB, config->ca.text);
    set_pem(easy, CURLOPT_SSLCERT_BLOB, config->certificate.text);
    set_pem(easy, CURLOPT_SSLKEY_BLOB, config->key.text);
}

static void apply_proxy(const struct transport *transport, CURL *easy)
{
    const char *proxy = transport->config->proxy;

    if (proxy) {
        /* As in Go, a SOCKS proxy resolves the name. */
        char *url = starts_with(proxy, "socks5:") ? xasprintf("socks5h%s", strchr(proxy, ':'))
                                                  : xstrdup(proxy);
        curl_easy_setopt(easy, CURLOPT_PROXY, url);
        curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
        free(url);
    } else if (transport->loopback) {
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    }
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

static char *apply_identity(const struct kube_config *config, CURL *easy,
                            struct curl_slist **headers)
{
    if (!add_header(headers, "Authorization: Bearer ", config->token.text))
        return xstrdup("the token contains a control character");
    if (config->username && !config->token.text) {
        curl_easy_setopt(easy, CURLOPT_USERNAME, config->username);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, or_empty(config->password));
    }
    return NULL;
}

static char *apply_impersonation(const struct impersonation *as, struct curl_slist **headers)
{
    bool sound = add_header(headers, "Impersonate-User: ", as->user) &&
                 add_header(headers, "Impersonate-Uid: ", as->uid);

    VEC_FOR_EACH (group, &as->groups)
        sound &= add_header(headers, "Impersonate-Group: ", *group);
    VEC_FOR_EACH (extra, &as->extras) {
        struct buf name = {0};

        buf_puts(&name, "Impersonate-Extra-");
        buf_put_url_escaped(&name, extra->key);
        buf_puts(&name, ": ");
        sound &= add_header(headers, name.data, extra->value);
        buf_free(&name);
    }
    return sound ? NULL : xstrdup("a name to impersonate contains a control character");
}

/* As with kubectl, credentials are never sent in the clear. */
static bool is_secure(const struct transport *transport)
{
    return starts_with(transport->base_url, "https://");
}

void transport_prepare(const struct transport *transport, CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, transport->connect_to);
    apply_proxy(transport, easy);
    if (is_secure(transport))
        apply_tls(transport->config, easy);
}

char *transport_apply(const struct transport *transport, CURL *easy, const char *path,
                      struct curl_slist **headers)
{
    char *url = xasprintf("%s%s", transport->base_url, path);

    curl_easy_setopt(easy, CURLOPT_URL, url);
    free(url);
    add_header(headers, "Host: ", transport->host_header);

    char *error = is_secure(transport) ? apply_identity(transport->config, easy, headers) : NULL;
    return error ? error : apply_impersonation(&transport->config->as, headers);
}
