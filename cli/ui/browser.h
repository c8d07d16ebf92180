/* Opens an address that holds a secret in the user's browser. */
#ifndef COHORTD_CLI_BROWSER_H
#define COHORTD_CLI_BROWSER_H

#include "cohortd/net.h"

struct browser;

/* A failure is only a warning. */
struct browser *browser_open(struct loop *loop, const char *address);

/* The browser goes on. */
void browser_forget(struct browser *browser);

#endif
