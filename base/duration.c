#include <stdlib.h>

#include "cohortd/clock.h"
#include "cohortd/util.h"

#define LONGEST_DURATION (1e9 * SECOND)

bool duration_parse(const char *text, int64_t *duration)
{
    static const struct {
        const char *name;
        double milliseconds;
    } units[] = {{"ns", 1e-6}, {"us", 1e-3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 36e5}};
    double total = 0;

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
        total += number * units[unit].milliseconds;
        text = rest + strlen(units[unit].name);
    } while (*text);
    *duration = (int64_t)MIN(total, LONGEST_DURATION);
    return true;
}
