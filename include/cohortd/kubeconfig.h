/* Where an API server is and how to prove who we are: from kubeconfigs, or from a pod's files.
 * Errors name the file and the field, and never a credential. */
#ifndef COHORTD_KUBECONFIG_H
#define COHORTD_KUBECONFIG_H

#include "cohortd/flags.h"
#include "cohortd/schema.h"

#define KUBECONFIG_MAX_BYTES (16 << 20)

/* Something that may be given in place or as a file. */
struct credential {
    char *text; /* Decoded. For a file, what it held when it was last read. */
    char *path;
};

struct exec_variable {
    char *name, *value;
};

struct exec_config {
    char *api_version, *command, *install_hint, *interactive_mode;
    atom_vec args;
    VEC(struct exec_variable) env;
    atom cluster_config; /* JSON: the cluster's extension for exec plugins. */
    bool present, provide_cluster_info;
};

struct impersonation {
    char *user, *uid;
    atom_vec groups;
    label_vec extras; /* A key may repeat. */
};

struct kube_config {
    char *server, *server_name, *proxy;
    bool insecure, disable_compression;
    struct credential ca, certificate, key, token;
    char *username, *password;
    struct impersonation as;
    struct exec_config exec;
    bool has_auth_provider;
    char *namespace; /* The context's, or the pod's own. May be NULL. */
    bool in_cluster;
    bool attended; /* A person waits for the program, so an exec plugin may talk to them. */
};

/* kubectl's flags of the same names. Each may be NULL or empty. */
struct kubectl_flags {
    const char *kubeconfig, *context, *cluster, *user;
    const char *server, *tls_server_name, *certificate_authority;
    const char *client_certificate, *client_key, *token, *username, *password;
    const char *as, *as_uid;
    word_vec as_groups, as_user_extras;
    bool insecure;
};

/* From `path`; if that is NULL, from $KUBECONFIG, the pod, or ~/.kube/config. `context` may be
 * NULL. */
char *kube_config_load(const char *path, const char *context, struct kube_config **config) MUST_USE;

/* As kubectl: from --kubeconfig, $KUBECONFIG or ~/.kube/config, and from the pod only if that names
 * no cluster. The flags go on top. */
char *kube_config_load_as_kubectl(const struct kubectl_flags *flags,
                                  struct kube_config **config) MUST_USE;

/* From text that someone untrusted wrote. Nothing is read or run. Sets *refused if it asks for
 * that, or for a proxy or for less than verified TLS. */
char *kube_config_parse_untrusted(struct span text, struct kube_config **config,
                                  bool *refused) MUST_USE;

/* Reads again the credentials that are files. One that cannot be read keeps its old text. */
char *kube_config_read_files(struct kube_config *config) MUST_USE;

void kube_config_free(struct kube_config *config);

/* Ignores white space. NULL if `text` is not base64. */
char *base64_decode(const char *text, size_t *size);
char *base64_encode(struct span bytes) NEVER_NULL;

#endif
