#include "config_source.h"

#include <curl/curl.h>

#include "cohortd/yaml.h"

#define EXEC_EXTENSION "client.authentication.k8s.io/exec"

#define CONFIG(json, type, member) FIELD(json, type, struct kube_config, member)

static const struct field cluster_fields[] = {
    {CONFIG("server", STRING, server)},
    {CONFIG("tls-server-name", STRING, server_name)},
    {CONFIG("proxy-url", STRING, proxy)},
    {CONFIG("insecure-skip-tls-verify", BOOL, insecure)},
    {CONFIG("disable-compression", BOOL, disable_compression)},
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
    {CONFIG("as", STRING, as.user)},
    {CONFIG("as-uid", STRING, as.uid)},
    {CONFIG("as-groups", ATOMS, as.groups)},
    {CONFIG("auth-provider", PRESENCE, has_auth_provider)},
    {"exec", FIELD_OBJECT, FIELD_OPTIONAL(struct kube_config, exec.present), .fields = exec_fields},
    {0},
};

static void free_extras(label_vec *extras)
{
    VEC_FOR_EACH (extra, extras) {
        atom_unref(extra->key);
        atom_unref(extra->value);
    }
    vec_free(extras);
}

void kube_config_free(struct kube_config *config)
{
    if (config) {
        schema_free(cluster_fields, config);
        schema_free(user_fields, config);
        free_extras(&config->as.extras);
        atom_unref(config->exec.cluster_config);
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
    const cJSON *extension =
        json_get(json_find_named(json_get(entry.body, "extensions"), EXEC_EXTENSION), "extension");

    if (extension) {
        char *json = json_print(extension);
        config->exec.cluster_config = atom_intern(json);
        free(json);
    }
    return error ? error : settle_pem(&config->ca, "certificate-authority", entry.directory);
}

static char *read_extras(const cJSON *extras, label_vec *out)
{
    const cJSON *values, *value;

    if (extras && !cJSON_IsNull(extras) && !cJSON_IsObject(extras))
        return xstrdup("as-user-extra must be a mapping");
    cJSON_ArrayForEach (values, extras) {
        bool sound = cJSON_IsArray(values) || cJSON_IsNull(values);

        cJSON_ArrayForEach (value, values) {
            sound &= cJSON_IsString(value);
            VEC_PUSH(out,
                     (struct label){atom_intern(values->string), atom_intern(value->valuestring)});
        }
        if (!sound)
            return xstrdup("each value in as-user-extra must be a list of strings");
    }
    return NULL;
}

static char *read_user(struct entry entry, struct kube_config *config)
{
    if (!entry.body || cJSON_IsNull(entry.body))
        return NULL;

    char *error = schema_decode(user_fields, entry.body, config);
    if (!error)
        error = read_extras(json_get(entry.body, "as-user-extra"), &config->as.extras);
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

const char *sources_current_context(const source_vec *sources)
{
    VEC_FOR_EACH (source, sources)
        if (*or_empty(json_get_string(source->document, "current-context")))
            return json_get_string(source->document, "current-context");
    return NULL;
}

char *sources_select(const source_vec *sources, const struct kubectl_flags *flags,
                     struct kube_config *config)
{
    const char *name = flags->context ? flags->context : sources_current_context(sources);
    if (!name && !flags->cluster && !flags->server)
        return xstrdup("current-context is not set");

    struct entry context = {0};
    char *error = name ? find_entry(sources, "context", name, &context) : NULL;
    if (error)
        return error;

    const char *cluster = flags->cluster, *user = flags->user;
    const char *namespace = or_empty(json_get_string(context.body, "namespace"));

    cluster = cluster ? cluster : or_empty(json_get_string(context.body, "cluster"));
    user = user ? user : or_empty(json_get_string(context.body, "user"));
    if (!*cluster && !flags->server)
        return xasprintf("context \"%.253s\" names no cluster", name);
    config->namespace = *namespace ? xstrdup(namespace) : NULL;
    if (*cluster)
        error = read_entry(sources, "cluster", cluster, read_cluster, config);
    if (!error && *user)
        error = read_entry(sources, "user", user, read_user, config);
    return error ? error : kube_config_override(config, flags);
}

/* ---- Flags ---- */

static void override_text(char **text, const char *flag)
{
    if (flag)
        string_replace(text, xstrdup(flag));
}

static void set_credential(struct credential *credential, const char *text, const char *path)
{
    string_replace(&credential->text, xstrdup(text));
    string_replace(&credential->path, xstrdup(path));
}

static char *override_impersonation(struct impersonation *as, const struct kubectl_flags *flags)
{
    override_text(&as->user, flags->as);
    override_text(&as->uid, flags->as_uid);
    if (flags->as_groups.count)
        atoms_free(&as->groups);
    VEC_FOR_EACH (group, &flags->as_groups)
        VEC_PUSH(&as->groups, atom_intern(*group));
    if (flags->as_user_extras.count)
        free_extras(&as->extras);
    VEC_FOR_EACH (extra, &flags->as_user_extras) {
        const char *equals = strchr(*extra, '=');
        if (!equals)
            return xstrdup("--as-user-extra takes KEY=VALUE");

        char *key = xstrndup(*extra, (size_t)(equals - *extra));
        VEC_PUSH(&as->extras, (struct label){atom_intern(key), atom_intern(equals + 1)});
        free(key);
    }
    return NULL;
}

char *kube_config_override(struct kube_config *config, const struct kubectl_flags *flags)
{
    override_text(&config->server, flags->server);
    if (config->server && !strstr(config->server, "://"))
        string_replace(&config->server, xasprintf("https://%s", config->server));
    if (flags->server || flags->tls_server_name)
        string_replace(&config->server_name, xstrdup(flags->tls_server_name));
    if (flags->insecure || flags->certificate_authority) {
        config->insecure = flags->insecure;
        set_credential(&config->ca, NULL, flags->certificate_authority);
    }
    if (flags->client_certificate)
        set_credential(&config->certificate, NULL, flags->client_certificate);
    if (flags->client_key)
        set_credential(&config->key, NULL, flags->client_key);
    if (flags->token)
        set_credential(&config->token, flags->token, NULL);
    override_text(&config->username, flags->username);
    override_text(&config->password, flags->password);
    return override_impersonation(&config->as, flags);
}

/* ---- Checks ---- */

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

static char *check_exec(const struct exec_config *exec, bool attended)
{
    if (!exec->command)
        return xstrdup("exec.command is not set");
    if (!string_equal(exec->api_version, "client.authentication.k8s.io/v1") &&
        !string_equal(exec->api_version, "client.authentication.k8s.io/v1beta1"))
        return xstrdup("exec.apiVersion must be client.authentication.k8s.io/v1 or v1beta1");
    if (!attended && string_equal(exec->interactive_mode, "Always"))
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
    if (!config->as.user && (config->as.uid || config->as.groups.count || config->as.extras.count))
        return xstrdup("impersonating a UID, a group or an extra needs a user to impersonate too");
    return config->exec.present ? check_exec(&config->exec, config->attended) : NULL;
}
