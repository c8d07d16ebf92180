/* Aligns text in columns. A zeroed table with `width` set is empty. */
#ifndef COHORTD_CLI_TABLE_H
#define COHORTD_CLI_TABLE_H

#include "cohortd/vec.h"
#include "terminal.h"

struct table {
    size_t width; /* In columns. */
    VEC(struct table_cell {
        char *text;
        enum colour colour;
    }) cells;
};

/* Adds the next cell, left to right and row by row. */
void table_add(struct table *table, enum colour colour, const char *format, ...)
    PRINTF_FORMAT(3, 4);

/* Adds a bar that shows how much of `whole` is used, with a plus if more than all. */
void table_add_bar(struct table *table, enum colour colour, int64_t used, int64_t whole);

/* Writes the table to `out`, and empties it. */
void table_finish(struct table *table, struct buf *out);

#endif
