/* Small files that are read whole: kubeconfigs, tokens and certificates. */
#ifndef COHORTD_FILE_H
#define COHORTD_FILE_H

#include "cohortd/buf.h"

/* Appends the file to `content`. Fails as soon as it passes `limit` bytes. */
char *file_read(const char *path, size_t limit, struct buf *content) MUST_USE;

/* The same for a path that someone untrusted chose. It must lead, symlinks resolved, to a regular
 * file below `directory`. If it does not, nothing is opened and *refused is set. */
char *file_read_inside(const char *directory, const char *path, size_t limit, struct buf *content,
                       bool *refused) MUST_USE;

#endif
