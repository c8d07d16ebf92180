/* `usage`: resource-hours over some days. */
#include "../cluster/answers.h"
#include "../command.h"
#include "../output/report.h"

static const struct column columns[] = {
    {"NAME", .path = "name"},
    {"FLAVOR", .path = "flavor"},
    {"RESOURCE", .path = "resource"},
    {"HOURS", "hours", .unit = UNIT_HOURS},
    {"LIVE-HOURS", "liveHours", .unit = UNIT_HOURS},
    {"ADMISSIONS", .path = "admissions"},
    {"EVICTIONS", .path = "evictions"},
    {"WAITED", "waitedSeconds", .unit = UNIT_SECONDS},
    {"LOST", "lostSeconds", .unit = UNIT_SECONDS},
    {0},
};

static char *run(const struct options *options, struct cluster *cluster)
{
    struct report report = {options, columns, .keeps_order = true,
                            .nothing = "No usage is recorded for those days"};
    struct usage_query query = {options->from, options->to, options->namespace, .by = options->by};
    cJSON *answer;
    char *error = answer_usage(cluster, &query, &answer);

    report.partial = answer_is_partial(cluster, answer);
    report_add_answer(&report, answer);
    return report_finish(&report, error);
}

const struct command usage_command = {
    .name = "usage",
    .summary = "Resource-hours by queue, cohort or namespace; this month so far, or any days",
    .flags = FLAGS_CLUSTER | FLAGS_NAMESPACE | FLAGS_USAGE | FLAGS_LEDGER,
    .run = run,
};
