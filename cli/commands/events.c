/* `events`: admissions and preemptions, with who displaced whom. */
#include "../cluster/decisions.h"
#include "../command.h"
#include "../output/report.h"

static const struct column columns[] = {
    {"TIME", .path = "time"},
    {"EVENT", .path = "event"},
    {"NAMESPACE", .path = "namespace"},
    {"NAME", .path = "name"},
    {"CLUSTERQUEUE", .path = "clusterQueue"},
    {"PRIORITY", "priority", .presence = SHOWN_IF_WIDE},
    {"KIND", "ownerKind", .presence = SHOWN_IF_WIDE},
    {"JOB", "ownerName", .presence = SHOWN_IF_WIDE},
    {"MESSAGE", .path = "message"},
    {0},
};

static char *run(const struct options *options, struct cluster *cluster)
{
    struct report report = {options, columns, .keeps_order = true,
                            .nothing = "No admission or preemption is on record"};
    struct decision_query query = {cluster_scope(cluster, true), options->operands[0],
                                   .filter = options->decisions, .since = options->since};
    cJSON *answer;
    char *error = decisions_read(cluster, &query, &answer);

    report.partial = json_get(answer, "gaps") != NULL;
    report_add_answer(&report, answer);
    return report_finish(&report, error);
}

const struct command events_command = {
    .name = "events",
    .operands = "[CLUSTERQUEUE]",
    .summary = "Recent admissions and preemptions, with who displaced whom and why",
    .max_operands = 1,
    .flags = FLAGS_VIEW | FLAGS_EVENTS,
    .run = run,
};
