/* Finds the configuration that the user means, and reads the files that it names. */
#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <unistd.h>

#include "cohortd/file.h"
#include "config_source.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"

static const char *getenv_nonempty(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static char *read_credential(struct credential *credential)
{
    if (!credential->path)
        return NULL;

    struct buf content = {0};
    char *error = file_read(credential->path, KUBECONFIG_MAX_BYTES, &content);
    while (content.size && isspace((unsigned char)content.data[content.size - 1]))
        buf_truncate(&content, content.size - 1);
    if (!error && !content.size)
        error = xasprintf("%s is empty", credential->path);
    if (!error)
        string_replace(&credential->text, xstrdup(content.data + strspn(content.data, " \t\r\n")));
    buf_free(&content);
    return error;
}

char *kube_config_read_files(struct kube_config *config)
{
    struct credential *credentials[] = {&config->ca, &config->certificate, &config->key,
                                        &config->token};
    char *first = NULL;

    for (size_t i = ARRAY_SIZE(credentials); i-- > 0;) {
        char *error = read_credential(credentials[i]);
        if (error)
            string_replace(&first, error);
    }
    return first;
}

static char *add_file(source_vec *sources, const char *path)
{
    struct buf text = {0};
    char *copy = xstrdup(path);
    char *error = file_read(path, KUBECONFIG_MAX_BYTES, &text);

    if (!error)
        error = error_wrap(sources_add(sources, buf_span(&text), dirname(copy)), "%s", path);
    buf_free(&text);
    free(copy);
    return error;
}

/* As with kubectl, a file in the list that does not exist is passed over. */
static char *add_files(source_vec *sources, const char *list)
{
    char *copy = xstrdup(list), *rest = copy, *error = NULL;

    for (const char *path; !error && (path = strsep(&rest, ":"));)
        if (*path && (access(path, F_OK) == 0 || errno != ENOENT))
            error = add_file(sources, path);
    free(copy);
    if (!error && !sources->count)
        error = xasprintf(
            "no file in $KUBECONFIG (%s) exists: correct it, or pass --kubeconfig FILE", list);
    return error;
}

static char *load_files(const char *paths, bool is_list, const char *context,
                        struct kube_config *config)
{
    source_vec sources = {0};
    char *error = is_list ? add_files(&sources, paths) : add_file(&sources, paths);

    if (!error) {
        error = sources_select(&sources, context, config);
        if (!error)
            error = kube_config_check(config);
        if (!error)
            error = kube_config_read_files(config);
        error = error_wrap(error, "%s", paths);
    }
    sources_free(&sources);
    return error_wrap(error, "kubeconfig");
}

static char *load_in_cluster(const char *host, const char *port, struct kube_config *config)
{
    struct credential namespace = {.path = SERVICE_ACCOUNT "/namespace"};

    config->in_cluster = true;
    config->server = xasprintf(strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
    config->ca.path = xstrdup(SERVICE_ACCOUNT "/ca.crt");
    config->token.path = xstrdup(SERVICE_ACCOUNT "/token");
    free(read_credential(&namespace));
    config->namespace = namespace.text;

    char *error = kube_config_check(config);
    return error_wrap(error ? error : kube_config_read_files(config),
                      "in-cluster credentials (is the service account token mounted?)");
}

static char *load(const char *path, const char *context, struct kube_config *config)
{
    const char *host = getenv_nonempty("KUBERNETES_SERVICE_HOST");
    const char *port = getenv_nonempty("KUBERNETES_SERVICE_PORT");

    if (path)
        return load_files(path, false, context, config);
    if (getenv_nonempty("KUBECONFIG"))
        return load_files(getenv("KUBECONFIG"), true, context, config);
    if (host && port && !context)
        return load_in_cluster(host, port, config);

    char *home = xasprintf("%s/.kube/config", or_empty(getenv("HOME")));
    char *error =
        access(home, F_OK) == 0
            ? load_files(home, false, context, config)
            : xasprintf("no kubeconfig: pass --kubeconfig FILE, set $KUBECONFIG, or create %s",
                        home);
    free(home);
    return error;
}

static char *hand_over(char *error, struct kube_config **config)
{
    if (error) {
        kube_config_free(*config);
        *config = NULL;
    }
    return error;
}

char *kube_config_load(const char *path, const char *context, struct kube_config **config)
{
    *config = xcalloc(1, sizeof **config);
    return hand_over(load(path, context, *config), config);
}

/* Looks at every entry, not only those of the current context. */
static char *find_refused(const cJSON *document, const char *plural, const char *what,
                          const char *const *names)
{
    const cJSON *item, *list = json_get(document, plural);

    cJSON_ArrayForEach (item, list) {
        const cJSON *body = json_get(item, what);

        for (const char *const *name = names; *name; name++) {
            const cJSON *value = json_get(body, *name);
            if (value && !cJSON_IsNull(value) && !cJSON_IsFalse(value) &&
                !string_equal(cJSON_GetStringValue(value), ""))
                return xasprintf("%s is not allowed", *name);
        }
        if (strncasecmp(or_empty(json_get_string(body, "server")), "http://", strlen("http://")) ==
            0)
            return xstrdup("an http:// server is not allowed");
    }
    return NULL;
}

char *kube_config_parse_untrusted(struct span text, struct kube_config **config, bool *refused)
{
    static const char *const of_clusters[] = {"certificate-authority", "insecure-skip-tls-verify",
                                              "proxy-url", NULL};
    static const char *const of_users[] = {
        "exec",       "auth-provider", "tokenFile", "client-certificate",
        "client-key", "username",      "password",  NULL};
    source_vec sources = {0};
    char *error = sources_add(&sources, text, NULL);

    *config = xcalloc(1, sizeof **config);
    *refused = false;
    if (!error) {
        error = find_refused(sources.items[0].document, "users", "user", of_users);
        if (!error)
            error = find_refused(sources.items[0].document, "clusters", "cluster", of_clusters);
        *refused = error != NULL;
    }
    if (!error)
        error = sources_select(&sources, NULL, *config);
    if (!error)
        error = kube_config_check(*config);
    sources_free(&sources);
    return hand_over(error, config);
}
