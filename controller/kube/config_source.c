#include "config_source.h"

#include <curl/curl.h>

#include "cohortd/yaml.h"

#define CONFIG(json, type, member) FIELD(json, type, struct kube_config, member)

static const struct field cluster_fields[] = {
    {CONFIG("server", STRING, server)},
    {CONFIG("tls-server-name", STRING, server_name)},
    {CONFIG("proxy-url", STRING, proxy)},
    {CONFIG("insecure-skip-tls-verify", BOOL, insecure)},
    {CONFIG("certificate-authority", STRING, ca.path)},
    {CONFIG("certificate-authority-data", STRING, ca.text)},
    {0},
};

static const struct field variable_fields[] = {
    {FIELD("name", STRING, struct exec_variable, name)},
    {FIELD("value", STRING, struct exec_variable, value)},
    {0},
};

static const struct field exec_fields[] = {
    {CONFIG("apiVersion", STRING, exec.api_version)},
    {CONFIG("command", STRING, exec.command)},
    {CONFIG("args", ATOMS, exec.args)},
    {FIELD_ITEMS("env", struct kube_config, exec.env, variable_fields)},
    {CONFIG("installHint", STRING, exec.install_hint)},
    {CONFIG("interactiveMode", STRING, exec.interactive_mode)},
    {CONFIG("provideClusterInfo", BOOL, exec.provide_cluster_info)},
    {0},
};

static const struct field user_fields[] = {
    {CONFIG("client-certificate", STRING, certificate.path)},
    {CONFIG("client-certificate-data", STRING, certificate.text)},
    {CONFIG("client-key", STRING, key.path)},
    {CONFIG("client-key-data", STRING, key.text)},
    {CONFIG("tokenFile", STRING, token.path)},
    {CONFIG("token", STRING, token.text)},
    {CONFIG("username", STRING, username)},
    {CONFIG("password", STRING, password)},
    {CONFIG("as", STRING, impersonate_user)},
    {CONFIG("as-groups", ATOMS, impersonate_groups)},
    {CONFIG("auth-provider", PRESENCE, has_auth_provider)},
    {"exec", FIELD_OBJECT, FIELD_OPTIONAL(struct kube_config, exec.present), .fields = exec_fields},
    {0},
};

void kube_config_free(struct kube_config *config)
{
    if (config) {
        schema_free(cluster_fields, config);
        schema_free(user_fields, config);
        free(config->namespace);
        free(config);
    }
}

char *sources_add(source_vec *sources, struct span text, const char *directory)
{
    cJSON *documents;
    char *error = yaml_read(text, &documents);
    if (error)
        return error;

    cJSON *document = cJSON_DetachItemFromArray(documents, 0);
    cJSON_Delete(documents);
    VEC_PUSH(sources, (struct config_source){document, xstrdup(directory)});
    return !document || cJSON_IsObject(document)
               ? NULL
               : xstrdup("not a kubeconfig: the top level must be a mapping");
}

void sources_free(source_vec *sources)
{
    VEC_FOR_EACH (source, sources) {
        cJSON_Delete(source->document);
        free(source->directory);
    }
    vec_free(sources);
}

struct entry {
    const cJSON *body;
    const char *directory;
};

/* `what` is "context", "cluster" or "user". */
static char *find_entry(const source_vec *sources, const char *what, const char *name,
                        struct entry *found)
{
    char *plural = xasprintf("%ss", what);
    size_t matches = 0;

    for (size_t i = 0; !matches && i < sources->count; i++) {
        const cJSON *item, *list = json_get(sources->items[i].document, plural);

        cJSON_ArrayForEach (item, list) {
            if (string_equal(json_get_string(item, "name"), name)) {
                *found = (struct entry){json_get(item, what), sources->items[i].directory};
                matches++;
            }
        }
    }
    free(plural);
    if (matches == 1)
        return NULL;
    return xasprintf("%s \"%.253s\" is %s", what, name, matches ? "defined twice" : "not defined");
}

static void resolve_path(char **path, const char *directory)
{
    if (*path && **path != '/' && directory)
        string_replace(path, xasprintf("%s/%s", directory, *path));
}

/* For a credential that has the two spellings `name` and `name`-data. */
static char *settle_pem(struct credential *credential, const char *name, const char *directory)
{
    resolve_path(&credential->path, directory);
    if (!credential->text)
        return NULL;
    if (credential->path)
        return xasprintf("set %s or %s-data, not both", name, name);
    string_replace(&credential->text, base64_decode(credential->text, NULL));
    if (!credential->text || !strstr(credential->text, "-----BEGIN"))
        return xasprintf("%s-data must be PEM, encoded in base64", name);
    return NULL;
}

static char *read_cluster(struct entry entry, struct kube_config *config)
{
    char *error = schema_decode(cluster_fields, entry.body, config);
    return error ? error : settle_pem(&config->ca, "certificate-authority", entry.directory);
}

static char *read_user(struct entry entry, struct kube_config *config)
{
    if (!entry.body || cJSON_IsNull(entry.body))
        return NULL;

    char *error = schema_decode(user_fields, entry.body, config);
    if (!error)
        error = settle_pem(&config->certificate, "client-certificate", entry.directory);
    if (!error)
        error = settle_pem(&config->key, "client-key", entry.directory);
    resolve_path(&config->token.path, entry.directory);
    if (config->exec.command && strchr(config->exec.command, '/'))
        resolve_path(&config->exec.command, entry.directory);
    return error;
}

static char *read_entry(const source_vec *sources, const char *what, const char *name,
                        char *(*read)(struct entry, struct kube_config *),
                        struct kube_config *config)
{
    struct entry entry = {0};
    char *error = find_entry(sources, what, name, &entry);

    return error ? error : error_wrap(read(entry, config), "%s \"%.253s\"", what, name);
}

char *sources_select(const source_vec *sources, const char *name, struct kube_config *config)
{
    VEC_FOR_EACH (source, sources)
        if (!name || !*name)
            name = json_get_string(source->document, "current-context");
    if (!name || !*name)
        return xstrdup("current-context is not set");

    struct entry context = {0};
    char *error = find_entry(sources, "context", name, &context);
    if (error)
        return error;

    const char *cluster = json_get_string(context.body, "cluster");
    const char *user = json_get_string(context.body, "user");
    if (!cluster || !*cluster)
        return xasprintf("context \"%.253s\" names no cluster", name);
    config->namespace = xstrdup(json_get_string(context.body, "namespace"));
    error = read_entry(sources, "cluster", cluster, read_cluster, config);
    if (!error && user && *user)
        error = read_entry(sources, "user", user, read_user, config);
    if (!error && config->server && !strstr(config->server, "://"))
        string_replace(&config->server, xasprintf("https://%s", config->server));
    return error;
}

static bool url_has(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    bool has = curl_url_get(url, part, &text, 0) == CURLUE_OK;

    curl_free(text);
    return has;
}

/* The URL is logged, so it must not be able to hold a password. */
static bool is_plain_url(const char *text)
{
    CURLU *url = curl_url();
    bool plain = (starts_with(text, "https://") || starts_with(text, "http://")) &&
                 curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
                 !url_has(url, CURLUPART_USER) && !strpbrk(text, "?#");

    curl_url_cleanup(url);
    return plain;
}

static bool is_given(const struct credential *credential)
{
    return credential->text || credential->path;
}

static char *check_exec(const struct exec_config *exec)
{
    if (!exec->command)
        return xstrdup("exec.command is not set");
    if (!string_equal(exec->api_version, "client.authentication.k8s.io/v1") &&
        !string_equal(exec->api_version, "client.authentication.k8s.io/v1beta1"))
        return xstrdup("exec.apiVersion must be client.authentication.k8s.io/v1 or v1beta1");
    if (string_equal(exec->interactive_mode, "Always"))
        return xstrdup("exec.interactiveMode is Always, but a plugin gets no terminal here");
    return NULL;
}

char *kube_config_check(const struct kube_config *config)
{
    static const char host_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:";
    const char *proxy = config->proxy;

    if (!config->server)
        return xstrdup("the cluster has no server");
    if (!is_plain_url(config->server))
        return xstrdup("server must be an https:// or http:// URL with no user, query or fragment");
    if (config->server_name && config->server_name[strspn(config->server_name, host_characters)])
        return xstrdup("tls-server-name must be a host name or an address");
    if (proxy && !starts_with(proxy, "http://") && !starts_with(proxy, "https://") &&
        !starts_with(proxy, "socks5://"))
        return xstrdup("proxy-url must start with http://, https:// or socks5://");
    if (config->insecure && is_given(&config->ca))
        return xstrdup("insecure-skip-tls-verify cannot be used with a certificate authority");
    if (is_given(&config->certificate) != is_given(&config->key))
        return xstrdup("a client certificate and a client key must be given together");
    if (config->has_auth_provider)
        return xstrdup("auth-provider is not supported: use your provider's exec plugin");
    return config->exec.present ? check_exec(&config->exec) : NULL;
}
