/* Text for people. Whatever comes from an object or a file goes through here, so that its control
 * characters are shown as escapes and never acted on. */
#ifndef COHORTD_CLI_TERMINAL_H
#define COHORTD_CLI_TERMINAL_H

#include <stdio.h>

#include "cohortd/buf.h"

enum colour { COLOUR_NONE, COLOUR_RED, COLOUR_GREEN, COLOUR_YELLOW };

/* Whether the stream is a terminal that understands escape sequences. */
bool is_terminal(FILE *stream);

/* A string in double quotes that means the same in JSON and in YAML. */
void put_quoted(struct buf *out, const char *text);
void put_visible(struct buf *out, const char *text);

/* `text` must be safe already. It is coloured only for a terminal, and never with $NO_COLOR. */
void put_coloured(struct buf *out, enum colour colour, const char *text);

/* A line that starts with a red "!". */
void put_note(struct buf *out, const char *format, ...) PRINTF_FORMAT(2, 3);

size_t count_characters(const char *text);

/* One line, on stdout and on stderr. */
void print_line(const char *format, ...) PRINTF_FORMAT(1, 2);
void tell(const char *format, ...) PRINTF_FORMAT(1, 2);

/* Writes the buffer to stdout as it is, and frees it. */
void print_buf(struct buf *text);

#endif
