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

/* Fills `config` from a context, or with NULL from the current one. Reads no file. */
char *sources_select(const source_vec *sources, const char *context,
                     struct kube_config *config) MUST_USE;

/* Checks what must hold wherever a configuration came from. */
char *kube_config_check(const struct kube_config *config) MUST_USE;

#endif
