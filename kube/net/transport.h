/* Turns a configuration into the options of one libcurl transfer. */
#ifndef COHORTD_KUBE_TRANSPORT_H
#define COHORTD_KUBE_TRANSPORT_H

#include <curl/curl.h>

#include "cohortd/kubeconfig.h"

struct transport {
    const struct kube_config *config;
    char *base_url; /* With tls-server-name as the host, if that is set. */
    char *host_header;
    struct curl_slist *connect_to;
    bool loopback;
};

void transport_init(struct transport *transport, const struct kube_config *config);
void transport_destroy(struct transport *transport);

/* Sets TLS and the proxy, which hold until the credentials are renewed. */
void transport_prepare(const struct transport *transport, CURL *easy);

/* Sets the URL and the identity. Adds to `headers`, which the caller owns. */
char *transport_apply(const struct transport *transport, CURL *easy, const char *path,
                      struct curl_slist **headers) MUST_USE;

#endif
