/* A kubeconfig as a set of documents, before one context is picked from them. */
#ifndef COHORTD_KUBE_CONFIG_SOURCE_H
#define COHORTD_KUBE_CONFIG_SOURCE_H

#include "cohortd/kubeconfig.h"

struct config_source {
    cJSON *document;
    char *directory; /* What its relative paths start from. */
};

/* The first source to define a name wins. */
typedef VEC(struct config_source) source_vec;

char *sources_add(source_vec *sources, struct span text, const char *directory) MUST_USE;
void sources_free(source_vec *sources);

/* The name of the current context, or NULL. */
const char *sources_current_context(const source_vec *sources);

/* Fills `config` from the context, cluster and user that the flags or the sources name. Reads no
 * file. */
char *sources_select(const source_vec *sources, const struct kubectl_flags *flags,
                     struct kube_config *config) MUST_USE;

/* Puts the flags that stand for single fields on top. */
char *kube_config_override(struct kube_config *config, const struct kubectl_flags *flags) MUST_USE;

/* Checks what must hold wherever a configuration came from. */
char *kube_config_check(const struct kube_config *config) MUST_USE;

#endif
