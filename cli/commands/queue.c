/* `queue`: what waits, in order, with the cause and the expected start. */
#include "../cluster/answers.h"
#include "../command.h"
#include "../output/report.h"

static const struct column columns[] = {
    {"CLUSTERQUEUE", .path = "clusterQueue"},
    {"POSITION", .path = "position"},
    {"NAMESPACE", .path = "namespace"},
    {"NAME", .path = "name"},
    {"PRIORITY", .path = "priority"},
    {"LIMIT", "timeLimitSeconds", .unit = UNIT_SECONDS},
    {"WAITED", "waitedSeconds", .unit = UNIT_SECONDS},
    {"REASON", .path = "reason"},
    {"EXPECTED-START", .path = "expectedStart"},
    {"IN", "startsInSeconds", UNIT_SECONDS, .presence = SHOWN_IF_USED},
    {"NOTE", "startNote", .presence = SHOWN_IF_USED},
    {"MESSAGE", "message", .presence = SHOWN_IF_WIDE},
    {0},
};

static char *run(const struct options *options, struct cluster *cluster)
{
    struct report report = {options, columns, .keeps_order = true, .nothing = "No Workload waits"};
    struct queue_query query = {options->operands[0], .namespace = cluster_scope(cluster, true)};
    cJSON *answer = NULL;
    char *error = cluster_load_quotas(cluster);

    if (!error)
        error = answer_queue(cluster, &query, TIME_FOR_A_FORECAST, &answer);
    report.partial = answer_is_partial(cluster, answer);
    report_add_answer(&report, answer);
    return report_finish(&report, error);
}

const struct command queue_command = {
    .name = "queue",
    .operands = "[CLUSTERQUEUE]",
    .summary = "What waits, in order, with the cause and the expected start",
    .max_operands = 1,
    .flags = FLAGS_VIEW | FLAGS_LEDGER | FLAGS_SCHEDULER,
    .run = run,
};
