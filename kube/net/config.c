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
    return error;
}

/* A token that is given in place stands in for a tokenFile that cannot be read. */
static char *finish(struct kube_config *config)
{
    char *error = kube_config_check(config);

    if (config->token.text && config->token.path && access(config->token.path, R_OK) != 0)
        string_replace(&config->token.path, NULL);
    return error ? error : kube_config_read_files(config);
}

static char *use_sources(const source_vec *sources, const char *paths,
                         const struct kubectl_flags *flags, struct kube_config *config)
{
    char *error = sources_select(sources, flags, config);
    return error_wrap(error ? error : finish(config), "kubeconfig: %s", paths);
}

static bool is_in_pod(void)
{
    return getenv_nonempty("KUBERNETES_SERVICE_HOST") && getenv_nonempty("KUBERNETES_SERVICE_PORT");
}

static char *pod_namespace(void)
{
    struct credential namespace = {.path = SERVICE_ACCOUNT "/namespace"};

    free(read_credential(&namespace));
    return namespace.text;
}

static char *use_pod(const struct kubectl_flags *flags, struct kube_config *config)
{
    const char *host = or_empty(getenv("KUBERNETES_SERVICE_HOST"));

    config->in_cluster = true;
    config->server = xasprintf(strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host,
                               or_empty(getenv("KUBERNETES_SERVICE_PORT")));
    config->ca.path = xstrdup(SERVICE_ACCOUNT "/ca.crt");
    config->token.path = xstrdup(SERVICE_ACCOUNT "/token");

    char *error = kube_config_override(config, flags);
    return error_wrap(error ? error : finish(config),
                      "in-cluster credentials (is the service account token mounted?)");
}

/* Sets *paths to where it looked. Only a file that the flag names must exist. */
static char *find_sources(const char *flag, source_vec *sources, char **paths)
{
    const char *list = flag ? NULL : getenv_nonempty("KUBECONFIG");

    if (list) {
        *paths = xstrdup(list);
        return add_files(sources, list);
    }
    *paths = flag ? xstrdup(flag) : xasprintf("%s/.kube/config", or_empty(getenv("HOME")));
    return flag || access(*paths, F_OK) == 0 ? add_file(sources, *paths) : NULL;
}

static char *report_no_source(const char *paths)
{
    if (getenv_nonempty("KUBECONFIG"))
        return xasprintf(
            "kubeconfig: no file in $KUBECONFIG (%s) exists: correct it, or pass --kubeconfig FILE",
            paths);
    return xasprintf("no kubeconfig: pass --kubeconfig FILE, set $KUBECONFIG, or create %s", paths);
}

/* The pod stands in for files that name no cluster only if `or_pod` is set. */
static char *use_files(const struct kubectl_flags *flags, bool or_pod, struct kube_config *config)
{
    source_vec sources = {0};
    char *paths, *error = find_sources(flags->kubeconfig, &sources, &paths);
    bool names_cluster = flags->context || flags->cluster || flags->server || flags->user ||
                         sources_current_context(&sources);

    if (error)
        error = error_wrap(error, "kubeconfig");
    else if (or_pod && !names_cluster)
        error = use_pod(flags, config);
    else if (!sources.count && !flags->server)
        error = report_no_source(paths);
    else
        error = use_sources(&sources, paths, flags, config);
    sources_free(&sources);
    free(paths);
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
    struct kubectl_flags flags = {.kubeconfig = path, .context = context};

    *config = xcalloc(1, sizeof **config);
    if (path || context || getenv_nonempty("KUBECONFIG") || !is_in_pod())
        return hand_over(use_files(&flags, false, *config), config);
    (*config)->namespace = pod_namespace();
    return hand_over(use_pod(&flags, *config), config);
}

char *kube_config_load_as_kubectl(const struct kubectl_flags *flags, struct kube_config **result)
{
    struct kube_config *config = *result = xcalloc(1, sizeof *config);
    bool has_pod = is_in_pod() && access(SERVICE_ACCOUNT "/token", F_OK) == 0;
    const char *namespace = getenv_nonempty("POD_NAMESPACE");

    config->attended = true;
    char *error = use_files(flags, has_pod, config);
    /* Even for another cluster, the pod's namespace is kubectl's default. */
    if (has_pod && !config->namespace)
        config->namespace = namespace ? xstrdup(namespace) : pod_namespace();
    return hand_over(error, result);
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
        error = sources_select(&sources, &(struct kubectl_flags){0}, *config);
    if (!error)
        error = kube_config_check(*config);
    sources_free(&sources);
    return hand_over(error, config);
}
