/* Structured logs on stderr, one line each, as logfmt or JSON.
 *
 * A call takes a fixed message, then pairs of a key and a string; a NULL value leaves its pair out:
 *
 *     LOG_WARN("write failed", "object", name, "error", reason);
 *
 * Values are escaped, so any text is safe to pass. Credentials are not. */
#ifndef COHORTD_LOG_H
#define COHORTD_LOG_H

#include "cohortd/util.h"

enum log_level { LEVEL_DEBUG, LEVEL_INFO, LEVEL_WARN, LEVEL_ERROR, LEVEL_OFF };
enum log_format { LOG_FORMAT_TEXT, LOG_FORMAT_JSON };

/* Indexed by the enums above; each ends with NULL. */
extern const char *const log_level_names[];
extern const char *const log_format_names[];

void log_configure(enum log_level threshold, enum log_format format);
void log_write(enum log_level level, const char *message, ...) __attribute__((sentinel));

#define LOG_DEBUG(...) log_write(LEVEL_DEBUG, __VA_ARGS__, NULL)
#define LOG_INFO(...) log_write(LEVEL_INFO, __VA_ARGS__, NULL)
#define LOG_WARN(...) log_write(LEVEL_WARN, __VA_ARGS__, NULL)
#define LOG_ERROR(...) log_write(LEVEL_ERROR, __VA_ARGS__, NULL)

#endif
