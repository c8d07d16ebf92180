/* Text that is kept for long and seldom read, such as the spec of a job that waits.
 *
 * It is deflated against a sample, an earlier text, since most jobs are much like those before. */
#ifndef COHORTD_PACKED_H
#define COHORTD_PACKED_H

#include "cohortd/util.h"

/* It starts zeroed, and must outlive what it has packed. It holds nothing once that is freed. */
struct packer {
    struct sample *sample;
    unsigned misses; /* Texts that were unlike the sample. */
};

struct packed *packed_create(struct packer *packer, const char *text) NEVER_NULL;
char *packed_text(const struct packed *packed) NEVER_NULL;

/* These accept NULL. One text may be packed in two ways, and then counts as different. */
bool packed_equal(const struct packed *a, const struct packed *b);
void packed_free(struct packed *packed);

#endif
