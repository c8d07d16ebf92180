#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cohortd/clock.h"
#include "cohortd/util.h"

#define LONGEST_DURATION (1e9 * SECOND)

static const struct {
    const char *name;
    double milliseconds;
} units[] = {{"ns", 1e-6},       {"us", 1e-3}, {"ms", 1}, {"s", SECOND},
             {"m", 60 * SECOND}, {"h", HOUR},  {"d", DAY}};

bool duration_parse_days(const char *text, double *duration)
{
    *duration = 0;
    if (strcmp(text, "0") == 0)
        return true;
    do {
        size_t digits = strspn(text, "0123456789."), unit = 0;
        char *rest;
        double number = strtod(text, &rest);

        while (unit < ARRAY_SIZE(units) && !starts_with(rest, units[unit].name))
            unit++;
        if (!digits || rest != text + digits || unit == ARRAY_SIZE(units))
            return false;
        *duration += number * units[unit].milliseconds;
        text = rest + strlen(units[unit].name);
    } while (*text);
    return true;
}

bool duration_parse(const char *text, int64_t *duration)
{
    double exact;
    bool parsed = !strchr(text, 'd') && duration_parse_days(text, &exact);

    *duration = parsed ? (int64_t)MIN(exact, LONGEST_DURATION) : 0;
    return parsed;
}

struct time_text duration_format(int64_t duration)
{
    struct time_text result;
    size_t unit = ARRAY_SIZE(units) - 1;

    while (units[unit].milliseconds > (double)MAX(duration, SECOND))
        unit--;

    int64_t large = (int64_t)units[unit].milliseconds,
            small = (int64_t)units[unit - 1].milliseconds;
    int size = snprintf(result.text, sizeof result.text, "%" PRId64 "%s", duration / large,
                        units[unit].name);

    if (large > SECOND && duration % large >= small)
        snprintf(result.text + size, sizeof result.text - (size_t)size, "%" PRId64 "%s",
                 duration % large / small, units[unit - 1].name);
    return result;
}
