#include "cohortd/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

int64_t clock_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

bool time_parse(const char *text, int64_t *time)
{
    struct tm fields = {0}, zone = {0};
    int64_t milliseconds = 0;

    text = strptime(text, "%Y-%m-%dT%H:%M:%S", &fields);
    if (!text)
        return false;
    if (*text == '.')
        for (int64_t place = 100; isdigit((unsigned char)*++text); place /= 10)
            milliseconds += (*text - '0') * place;
    text = strptime(text, "%z", &zone);
    if (!text || *text)
        return false;
    *time = (timegm(&fields) - zone.tm_gmtoff) * SECOND + milliseconds;
    return true;
}

static struct time_text format(int64_t time, const char *ending)
{
    struct time_text result;
    time_t seconds = time / SECOND;
    struct tm utc;

    gmtime_r(&seconds, &utc);
    /* Not strftime: it does not pad year 1, which is Go's zero time. */
    int size = snprintf(result.text, sizeof result.text, "%04d-%02d-%02dT%02d:%02d:%02d%s",
                        utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min,
                        utc.tm_sec, ending);
    return size < (int)sizeof result.text ? result : (struct time_text){""};
}

struct time_text time_format(int64_t time)
{
    return format(time, "Z");
}

struct time_text time_format_micro(int64_t time)
{
    char ending[16];

    snprintf(ending, sizeof ending, ".%03d000Z", (int)(time % SECOND));
    return format(time, ending);
}
