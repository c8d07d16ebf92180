/* Finds what a YAML or JSON parser lets pass, but kubectl refuses or silently misreads. */
#ifndef COHORTD_CLI_TEXT_H
#define COHORTD_CLI_TEXT_H

#include "cohortd/util.h"

struct text_fault {
    int line;
    const char *message; /* NULL if there is no fault. */
};

/* The first one. The text is UTF-8, or UTF-16 with a byte order mark. */
struct text_fault text_find_fault(struct span text);

#endif
