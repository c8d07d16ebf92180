/* Self-signed certificates for the webhook. Each is its own authority. */
#ifndef COHORTD_SERVE_CERTIFICATE_H
#define COHORTD_SERVE_CERTIFICATE_H

#include "cohortd/util.h"

/* In PEM. */
struct key_pair {
    char *certificate, *key;
};

/* For host names or addresses, which end with NULL. Valid from a little before `now`, in case
 * clocks differ. */
char *key_pair_generate(const char *const *hosts, int64_t now, int64_t lifetime,
                        struct key_pair *pair) MUST_USE;
void key_pair_destroy(struct key_pair *pair);

/* When the pair was made; or 0 if it is damaged, expired or not for all the hosts. */
int64_t key_pair_made(const struct key_pair *pair, const char *const *hosts, int64_t now);

#endif
