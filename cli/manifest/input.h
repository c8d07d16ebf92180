/* A file that the user names, where "-" is standard input. */
#ifndef COHORTD_CLI_INPUT_H
#define COHORTD_CLI_INPUT_H

#include "cohortd/buf.h"

/* For messages. */
const char *input_name(const char *path);

char *input_read(const char *path, size_t limit, struct buf *content) MUST_USE;

#endif
