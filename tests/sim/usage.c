#include "usage.h"

#include <math.h>

#include "cohortd/clock.h"
#include "elastic.h"
#include "workloads.h"

/* What the faults of one run can cost: a Workload that goes unseen counts until a new leader
 * starts, which can take minutes, and a watch can be a minute behind. */
#define WORST_ERROR 3000

/* What one of the network's own stalls can cost. It counts only where little has run. */
#define SHORT_STALL 100

static int queue_named(const struct scenario *scenario, const char *name)
{
    int index = scenario->member_count - 1;

    while (index > 0 && !string_equal(name, scenario->members[index].name))
        index--;
    return index;
}

static double total_rate(const struct usage_sum *sum)
{
    double total = 0;

    for (int i = 0; i < MAX_MEMBERS; i++)
        total += sum->rates[i];
    return total;
}

void usage_sum_follow(struct usage_sum *sum, const struct scenario *scenario)
{
    int64_t now = env_wall(&scenario->server->world->env);

    if (!sum->time)
        *sum = (struct usage_sum){now / DAY, .time = now};
    for (int day = 0; day < SIM_DAYS; day++) {
        int64_t start = (sum->first_day + day) * DAY,
                overlap = MIN(now, start + DAY) - MAX(sum->time, start);

        for (int i = 0; overlap > 0 && i < MAX_MEMBERS; i++)
            sum->held[day][i] += sum->rates[i] * (double)overlap / SECOND;
    }
    sum->time = now;

    double before = total_rate(sum);
    memset(sum->rates, 0, sizeof sum->rates);
    OBJECTS_FOR_EACH (workload, scenario->server, "workloads")
        if (holds_quota(workload))
            sum->rates[queue_named(scenario, json_get_string(json_at(workload, "status.admission"),
                                                             "clusterQueue"))] +=
                (double)(cpus_of_a_pod(workload) * pods_reserved(scenario->server, workload));
    sum->unseen +=
        MAX(0, before - total_rate(sum)) * (double)MAX(0, sum->stalled_until - now) / SECOND;
}

/* The first figure of each series is what was held. */
static double held_on(const cJSON *record, int64_t day)
{
    struct time_text date = time_format(day * DAY);
    const cJSON *series = first(record, "series"), *running = first(record, "running");
    const char *archived = NULL;
    double sum = 0;

    date.text[strlen("2026-03-01")] = '\0';
    if (starts_with(date.text, json_get_string(record, "month")))
        archived = json_get_string(json_get(record, "days"), date.text + strlen("2026-03-"));
    for (; series; series = series->next) {
        if (json_get(series, "resource"))
            sum += strtod(or_empty(archived), NULL) +
                   strtod(or_empty(json_get_string(json_get(running, "days"), date.text)), NULL);
        archived = archived && strchr(archived, ';') ? strchr(archived, ';') + 1 : NULL;
        running = running ? running->next : NULL;
    }
    return sum;
}

static char *check_open_records(const struct scenario *scenario)
{
    struct time_text now = time_format(env_wall(&scenario->server->world->env));

    OBJECTS_FOR_EACH (record, scenario->server, "usagerecords") {
        bool is_open = json_get(json_at(record, "metadata.labels"), "cohortd.io/open");

        if (is_open != starts_with(now.text, json_get_string(record, "month")))
            return xasprintf("UsageRecord %s is %s", name_of(record),
                             is_open ? "left open" : "closed before its time");
        for (const cJSON *line = first(record, "running"); line; line = line->next)
            if (json_get(line, "rates"))
                return xasprintf("UsageRecord %s counts on, and nothing runs", name_of(record));
    }
    return NULL;
}

char *check_usage_records(const struct usage_sum *sum, const struct scenario *scenario,
                          bool is_exact)
{
    double held = 0, errors = 0;

    for (int day = 0; day < SIM_DAYS; day++) {
        double recorded[MAX_MEMBERS] = {0}, all = 0, error = 0;

        OBJECTS_FOR_EACH (record, scenario->server, "usagerecords")
            recorded[queue_named(scenario, json_get_string(record, "clusterQueue"))] +=
                held_on(record, sum->first_day + day);
        for (int i = 0; i < scenario->member_count; i++) {
            all += sum->held[day][i];
            error += fabs(recorded[i] - sum->held[day][i]);
        }
        if (error > WORST_ERROR)
            return xasprintf("the records are off by %.1f of the %.1f CPU-seconds of day %d", error,
                             all, day);
        held += all;
        errors += error;
    }
    world_note(scenario->server->world, "usage is off by %.1f of %.1f CPU-seconds", errors, held);
    if (is_exact && errors > MAX(held / 1000, SHORT_STALL) + sum->unseen)
        return xasprintf("the records are off by %.1f of %.1f CPU-seconds", errors, held);
    return check_open_records(scenario);
}
