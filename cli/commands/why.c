/* `why`: an explanation, laid out for people. */
#include <inttypes.h>

#include "../cluster/answers.h"
#include "../command.h"
#include "../output/emit.h"
#include "../output/table.h"
#include "../why/subject.h"
#include "../why/warnings.h"
#include "cohortd/json_walk.h"

#define TIME_FOR_TRIALS (10 * SECOND)

static int64_t integer_at(const cJSON *object, const char *name)
{
    return json_get_int(object, name, 0);
}

static void print_table(struct table *table)
{
    struct buf out = {0};

    table_finish(table, &out);
    print_buf(&out);
}

static void print_place(const cJSON *item)
{
    int64_t position = integer_at(item, "position");
    const char *first = position > 1 ? text_at(item, "firstInQueue") : "";

    print_line("It is number %" PRId64 " of %" PRId64 " in ClusterQueue %s, with priority %" PRId64
               "%s%s.",
               position, integer_at(item, "waiting"), text_at(item, "clusterQueue"),
               integer_at(item, "priority"), *first ? "; the first is " : "", first);
}

static void print_expected_start(const cJSON *item)
{
    const char *start = text_at(item, "expectedStart"), *note = text_at(item, "startNote");
    int64_t time;

    if (time_parse(start, &time))
        print_line("Expected start: %s, in %s, if all that runs takes its whole time limit.", start,
                   duration_format(MAX(0, time - clock_now())).text);
    else
        print_line("Expected start: %s%s%s.", start, *note ? ", since " : "", note);
}

static void print_flavors(const cJSON *item)
{
    static const char *const headings[] = {"FLAVOR", "RESOURCE", "ASKS", "AVAILABLE", "VERDICT"};
    struct table table = {.width = ARRAY_SIZE(headings)};

    for (size_t i = 0; i < table.width; i++)
        table_add(&table, COLOUR_NONE, "%s", headings[i]);
    JSON_FOR_EACH (flavor, item, "flavors") {
        const char *resource = text_at(flavor, "resource"), *verdict = text_at(flavor, "verdict");

        table_add(&table, COLOUR_NONE, "%s", text_at(flavor, "name"));
        table_add(&table, COLOUR_NONE, "%s", resource);
        table_add(&table, COLOUR_NONE, "%s",
                  amount_format(resource, integer_at(flavor, "requested")).text);
        table_add(&table, COLOUR_NONE, "%s",
                  amount_format(resource, integer_at(flavor, "available")).text);
        table_add(&table, strcmp(verdict, "fits") == 0 ? COLOUR_GREEN : COLOUR_RED, "%s", verdict);
    }
    puts("");
    print_table(&table);
}

static void print_holders(const cJSON *obstacle)
{
    const char *resource = text_at(obstacle, "resource"), *domain = text_at(obstacle, "domain");
    struct table table = {.width = 3};

    if (json_get(obstacle, "free"))
        print_line("  In %s, %s of %s %s is free. The rest is held by:",
                   *domain ? domain : "the whole flavor",
                   amount_format(resource, integer_at(obstacle, "free")).text,
                   amount_format(resource, integer_at(obstacle, "capacity")).text, resource);
    else
        puts("  Held by:");
    JSON_FOR_EACH (holder, obstacle, "holders") {
        table_add(&table, COLOUR_NONE, "    %s",
                  amount_format(resource, integer_at(holder, "amount")).text);
        if (json_get(holder, "name"))
            table_add(&table, COLOUR_NONE, "Workload %s/%s, priority %" PRId64,
                      text_at(holder, "namespace"), text_at(holder, "name"),
                      integer_at(holder, "priority"));
        else
            table_add(&table, COLOUR_NONE, "pods in namespace %s", text_at(holder, "namespace"));
        table_add(&table, COLOUR_NONE, "in %s",
                  json_get(holder, "member") ? text_at(holder, "member") : "no queue");
    }
    if (json_get(obstacle, "heldByOthers")) {
        table_add(&table, COLOUR_NONE, "    %s",
                  amount_format(resource, integer_at(obstacle, "heldByOthers")).text);
        table_add(&table, COLOUR_NONE, "other namespaces");
        table_add(&table, COLOUR_NONE, "%s", "");
    }
    print_table(&table);
    if (integer_at(obstacle, "moreHolders"))
        printf("    and %" PRId64 " more\n", integer_at(obstacle, "moreHolders"));
}

static void print_list(const char *heading, const cJSON *object, const char *name)
{
    if (first_at(object, name))
        puts(heading);
    JSON_FOR_EACH (line, object, name)
        print_line("    %s", line->valuestring);
}

static void print_preemptor(const cJSON *preemptor)
{
    bool has_owner = json_get(preemptor, "ownerKind");

    if (!cJSON_IsObject(preemptor)) {
        puts("The preemptor has gone, or you may not read it.");
        return;
    }
    print_line("The preemptor is Workload %s/%s%s%s%s%s, with priority %" PRId64 ".",
               text_at(preemptor, "namespace"), text_at(preemptor, "name"), has_owner ? " of " : "",
               text_at(preemptor, "ownerKind"), has_owner ? " " : "",
               text_at(preemptor, "ownerName"), integer_at(preemptor, "priority"));
}

static void print_history(const cJSON *item)
{
    const cJSON *eviction = json_get(item, "eviction");
    const char *cause = text_at(eviction, "cause");

    JSON_FOR_EACH (check, item, "failedChecks")
        print_line("AdmissionCheck %s says %s: %s", text_at(check, "name"), text_at(check, "state"),
                   text_at(check, "message"));
    if (eviction)
        print_line("Evicted at %s (%s%s%s): %s", text_at(eviction, "time"),
                   text_at(eviction, "reason"), *cause ? ", " : "", cause,
                   text_at(eviction, "message"));
    if (json_get(eviction, "preemptor"))
        print_preemptor(json_get(eviction, "preemptor"));
    JSON_FOR_EACH (warning, item, "warnings")
        print_line("Its job was warned at %s (%s): %s", text_at(warning, "time"),
                   text_at(warning, "name"), text_at(warning, "message"));
}

/* Remedies were looked for wherever quota or room was short. */
static bool lacks_remedy(const cJSON *item)
{
    bool is_short = false;

    JSON_FOR_EACH (obstacle, item, "obstacles") {
        if (first_at(obstacle, "remedies"))
            return false;
        is_short |= json_get(obstacle, "shortfall") || json_get(obstacle, "roomForPods");
    }
    return is_short && !first_at(item, "remedies") &&
           !string_equal(text_at(item, "reason"), "WaitingForPreemptedWorkloads");
}

static void print_explanation(const cJSON *item)
{
    const char *reason = text_at(item, "reason");

    print_line("Workload %s/%s: %s%s%s%s", text_at(item, "namespace"), text_at(item, "name"),
               text_at(item, "state"), *reason ? " (" : "", reason, *reason ? ")" : "");
    if (!first_at(item, "obstacles") && *text_at(item, "message") &&
        !string_equal(text_at(item, "message"), text_at(item, "eviction.message")))
        print_line("%s", text_at(item, "message"));
    if (json_get(item, "statusMessage"))
        print_line("The controller last wrote: %s", text_at(item, "statusMessage"));
    print_history(item);
    if (json_get(item, "position"))
        print_place(item);
    if (json_get(item, "expectedStart"))
        print_expected_start(item);
    if (first_at(item, "flavors"))
        print_flavors(item);
    JSON_FOR_EACH (obstacle, item, "obstacles") {
        puts("");
        print_line("%s", text_at(obstacle, "message"));
        if (first_at(obstacle, "holders") || json_get(obstacle, "heldByOthers"))
            print_holders(obstacle);
        print_list("  It cannot preempt them:", obstacle, "preemption");
        print_list("  To get past this, do one of:", obstacle, "remedies");
    }
    print_list("\nTo let it go before others, do one of:", item, "remedies");
    if (string_equal(text_at(item, "source"), "controller"))
        puts("\nYou may read only part of the cluster, so this is the controller's answer, which "
             "names no other namespace and tries no remedies.");
    else if (json_get(item, "moreRemedies"))
        puts("\nThere was no time to try every remedy.");
    else if (lacks_remedy(item))
        puts("\nNo change that was tried would let it in by itself.");
    print_list("\nBeing evicted from its tree:", item, "leaving");
    if (string_equal(text_at(item, "source"), "status"))
        puts("\nYou may read only part of the cluster, so this is from the Workload's status, as "
             "the controller wrote it.");
}

static void print_document(cJSON *item, const struct cluster *cluster)
{
    cJSON *document = cJSON_CreateObject();
    struct buf out = {0};

    cJSON_AddItemReferenceToArray(cJSON_AddArrayToObject(document, "items"), item);
    if (answer_is_partial(cluster, item))
        cJSON_AddTrueToObject(document, "partial");
    emit_document(&out, document, cluster->options->output);
    print_buf(&out);
}

static char *run(const struct options *options, struct cluster *cluster)
{
    struct subject subject;
    struct span kind;
    const char *name;

    if (!subject_split(options->operands, &kind, &name))
        return xstrdup("why takes KIND/NAME, such as job/train or workload/job-train-1a2b3");

    char *error = cluster_load_quotas(cluster);
    if (!error)
        error = subject_find(cluster, kind, name, &subject);
    if (error)
        return error;

    cJSON *warnings = warnings_read(cluster, subject.job_uid);
    cJSON *item = answer_why(cluster, subject.workload, TIME_FOR_A_FORECAST, TIME_FOR_TRIALS);

    json_set(item, "warnings", warnings);
    if (output_is_table(options))
        print_explanation(item);
    else
        print_document(item, cluster);
    cJSON_Delete(item);
    return NULL;
}

const struct command why_command = {
    .name = "why",
    .operands = "KIND/NAME",
    .summary = "Why a job waits, who holds the quota, and what would let it in",
    .min_operands = 1,
    .max_operands = 2,
    .flags = FLAGS_CLUSTER | FLAGS_NAMESPACE | FLAGS_OUTPUT | FLAGS_LEDGER | FLAGS_SCHEDULER,
    .run = run,
    .first_operands = (const char *const[]){"job/", "jobset/", "pod/", "deployment/",
                                            "statefulset/", "workload/", NULL},
};
