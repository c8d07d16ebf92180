/* The arithmetic of usage: rates over time, cut at midnight. */
#include "cohortd/usage.h"

struct usage_key usage_key_ref(struct usage_key key)
{
    return (struct usage_key){atom_ref(key.cohorts), atom_ref(key.namespace), atom_ref(key.flavor),
                              atom_ref(key.resource)};
}

void usage_key_unref(struct usage_key key)
{
    atom_unref(key.cohorts);
    atom_unref(key.namespace);
    atom_unref(key.flavor);
    atom_unref(key.resource);
}

double *usage_line_day(struct usage_line *line, int64_t time)
{
    int64_t day = period_start(PERIOD_DAY, time);
    size_t index = line->days.count;

    while (index && line->days.items[index - 1].day > day)
        index--;
    if (index && line->days.items[index - 1].day == day)
        return line->days.items[index - 1].figures;

    struct usage_day *added = VEC_OPEN(&line->days, index);
    added->day = day;
    return added->figures;
}

void usage_line_add(struct usage_line *line, int64_t from, int64_t to,
                    const double rates[USAGE_RATES])
{
    if (!rates[USAGE_HELD] && !rates[USAGE_LIVE])
        return;
    for (enum period period = 0; period < PERIOD_COUNT; period++) {
        int64_t start = MAX(from, period_start(period, line->time));

        line->spent[period] += rates[USAGE_HELD] * (double)MAX(0, to - start) / SECOND;
    }
    for (int64_t end; from < to; from = end) {
        double *figures = usage_line_day(line, from);

        end = MIN(to, period_end(PERIOD_DAY, from));
        for (int i = 0; i < USAGE_RATES; i++)
            figures[i] += rates[i] * (double)(end - from) / SECOND;
    }
}

void usage_line_advance(struct usage_line *line, int64_t time)
{
    int64_t from = line->time;

    if (time <= from)
        return;
    for (enum period period = 0; time >= period_end(PERIOD_DAY, from) && period < PERIOD_COUNT;
         period++)
        if (from < period_start(period, time))
            line->spent[period] = 0;
    line->time = time;
    usage_line_add(line, from, time, line->rates);
}

void usage_line_merge(struct usage_line *sum, const struct usage_line *line)
{
    sum->time = line->time;
    for (int i = 0; i < USAGE_RATES; i++)
        sum->rates[i] += line->rates[i];
    for (enum period period = 0; period < PERIOD_COUNT; period++)
        sum->spent[period] += line->spent[period];
    VEC_FOR_EACH (day, &line->days) {
        double *figures = usage_line_day(sum, day->day);

        for (int i = 0; i < USAGE_FIGURES; i++)
            figures[i] += day->figures[i];
    }
}

struct usage_line usage_line_at(const struct usage_line *line, int64_t time)
{
    struct usage_line copy = {0};

    usage_line_merge(&copy, line);
    usage_line_advance(&copy, time);
    return copy;
}

void usage_line_forget(struct usage_line *line, int64_t day)
{
    while (line->days.count && line->days.items[0].day < day)
        VEC_REMOVE(&line->days, 0);
    if (!line->days.count)
        vec_free(&line->days);
}

bool usage_line_is_idle(const struct usage_line *line)
{
    return !line->rates[USAGE_HELD] && !line->rates[USAGE_LIVE] && !line->days.count &&
           !line->spent[PERIOD_WEEK] && !line->spent[PERIOD_MONTH];
}
