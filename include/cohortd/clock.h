/* Wall-clock time, in milliseconds since the Unix epoch, and its RFC 3339 forms. */
#ifndef COHORTD_CLOCK_H
#define COHORTD_CLOCK_H

#include "cohortd/util.h"

#define SECOND INT64_C(1000)

/* Returned by value, so that `.text` can be used within the calling expression. */
struct time_text {
    char text[40];
};

/* One instant on both clocks. Deadlines that objects state are by the wall clock. Timeouts and
 * backoffs are by the steady one, which never goes back. */
struct moment {
    int64_t steady, wall;
};

/* For code that has no environment. */
int64_t clock_now(void);

bool time_parse(const char *text, int64_t *time);
struct time_text time_format(int64_t time);

/* With the six fractional digits that Leases and Events require. */
struct time_text time_format_micro(int64_t time);

/* As Go writes them: 0, 500ms, 1.5m, 1h30m. None is negative. */
bool duration_parse(const char *text, int64_t *duration);

#endif
