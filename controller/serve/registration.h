/* What the API server is told about the webhook. */
#ifndef COHORTD_SERVE_REGISTRATION_H
#define COHORTD_SERVE_REGISTRATION_H

#include "cohortd/json.h"
#include "cohortd/store.h"

#define WEBHOOK_PATH "/mutate"

struct registration {
    const char *url, *service, *namespace; /* The URL is NULL if the Service is to be used. */
    const char *user;                      /* That cohortd acts as. */
    const char *ca_bundle;
    const struct store *store;
};

/* The `webhooks` of the MutatingWebhookConfiguration, with every default filled in, so that it
 * equals what the server stores. */
cJSON *registration_to_json(const struct registration *registration);

#endif
