/* CSV that a spreadsheet may open. */
#ifndef COHORTD_CLI_SPREADSHEET_H
#define COHORTD_CLI_SPREADSHEET_H

#include "cohortd/buf.h"

/* One field, which is never taken for a formula, and has no control characters. */
void put_csv_text(struct buf *out, const char *text);

#endif
