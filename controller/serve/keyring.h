/* The certificates in the webhook's Secret.
 *
 * The next certificate is made, and trusted by the API server, a whole period before it is served;
 * the previous one stays trusted for a period after. So replicas need not switch in step. */
#ifndef COHORTD_SERVE_KEYRING_H
#define COHORTD_SERVE_KEYRING_H

#include "certificate.h"
#include "cohortd/json.h"

struct keyring {
    struct key_pair current, next;
    char *previous; /* A certificate. */
};

/* From a Secret, which may be NULL or hold anything. */
void keyring_read(struct keyring *keyring, const cJSON *secret);
void keyring_destroy(struct keyring *keyring);

/* Replaces what is due or unusable, and sets *changed if there was any. */
char *keyring_renew(struct keyring *keyring, const char *const *hosts, int64_t now, int64_t period,
                    bool *changed) MUST_USE;

/* The `data` of the Secret. */
cJSON *keyring_to_json(const struct keyring *keyring);

/* All that the API server should trust, in base64. */
char *keyring_bundle(const struct keyring *keyring) NEVER_NULL;

#endif
