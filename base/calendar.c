#include <time.h>

#include "cohortd/clock.h"

#define FIRST_MONDAY (4 * DAY) /* Of 1970. */

const char *const period_names[PERIOD_COUNT] = {"day", "week", "month"};

static int64_t round_down(int64_t time, int64_t length)
{
    return time - (time % length + length) % length;
}

int64_t period_start(enum period period, int64_t time)
{
    int64_t day = round_down(time, DAY);
    time_t seconds = day / SECOND;
    struct tm utc;

    if (period == PERIOD_DAY)
        return day;
    if (period == PERIOD_WEEK)
        return round_down(time - FIRST_MONDAY, 7 * DAY) + FIRST_MONDAY;
    gmtime_r(&seconds, &utc);
    return day - (utc.tm_mday - 1) * DAY;
}

int64_t period_end(enum period period, int64_t time)
{
    static const int longest[PERIOD_COUNT] = {1, 7, 31};

    return period_start(period, period_start(period, time) + longest[period] * DAY);
}

struct time_text period_format(enum period period, int64_t time)
{
    struct time_text result = time_format(time);

    result.text[strlen(period == PERIOD_MONTH ? "2026-03" : "2026-03-01")] = '\0';
    return result;
}

bool date_parse(const char *text, int64_t *time)
{
    static const char *const endings[] = {"", "Z", ":00Z", "T00:00:00Z"};
    struct tm day = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &day);
    int day_of_month = day.tm_mday;
    bool parsed = false;

    /* timegm() moves February 30 into March. */
    if (!rest || day.tm_year < 70 || timegm(&day) < 0 || day.tm_mday != day_of_month)
        return false;
    for (size_t i = 0; !parsed && i < ARRAY_SIZE(endings); i++) {
        char *full = xasprintf("%s%s", text, endings[i]);

        if (*rest == ' ')
            full[rest - text] = 'T';
        parsed = time_parse(full, time);
        free(full);
    }
    return parsed;
}
