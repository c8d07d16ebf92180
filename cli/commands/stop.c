/* `stop` and `resume`, which are the only commands that write. They set what kueuectl's do. */
#include "../command.h"
#include "../output/terminal.h"
#include "../why/subject.h"

static enum kind_id kind_of_target(struct span word)
{
    if (span_is(word, "cq"))
        return KIND_CLUSTER_QUEUE;
    if (span_is(word, "lq"))
        return KIND_LOCAL_QUEUE;
    return span_is(word, "kwl") || span_is(word, "kueueworkload") ? KIND_WORKLOAD
                                                                  : kind_from_word(word);
}

static bool is_queue(enum kind_id kind)
{
    return kind == KIND_CLUSTER_QUEUE || kind == KIND_LOCAL_QUEUE;
}

/* Gives the name of the Workload that stands for a job. */
static char *find_workload(struct cluster *cluster, struct span word, const char **name)
{
    enum kind_id kind = kind_from_word(word);
    struct subject subject;

    if (kind == KIND_COHORT)
        return xstrdup("a Cohort cannot be stopped; name each of its ClusterQueues");
    if (kind == KIND_DEPLOYMENT || kind == KIND_LEADER_WORKER_SET)
        return xasprintf("a %s has a Workload for each replica: scale it, or name one of them",
                         kind_of(kind)->name);

    char *error = cluster_load(cluster, KINDS(KIND_WORKLOAD), cluster->namespace);
    cluster->quiet = true;
    if (!error)
        error = subject_find(cluster, word, *name, &subject);
    if (error)
        return error;

    const struct workload_record *workload = current_slice(subject.workload);
    if (!workload->record.object->version)
        return xasprintf("%.*s/%s has no Workload yet", (int)word.size, word.data, *name);
    if (workload_is_finished(workload_spec(workload)))
        return xasprintf("%.*s/%s has finished", (int)word.size, word.data, *name);
    *name = workload->record.key.name;
    return NULL;
}

static cJSON *make_patch(const struct options *options, enum kind_id kind, bool stops)
{
    const char *policy = options->keeps_running ? "Hold" : "HoldAndDrain";
    cJSON *patch = cJSON_CreateObject(), *spec = cJSON_AddObjectToObject(patch, "spec");

    if (is_queue(kind))
        json_add_string(spec, "stopPolicy", stops ? policy : "None");
    else
        cJSON_AddBoolToObject(spec, "active", !stops);
    return patch;
}

static char *require_existing(struct cluster *cluster, const struct kind *kind, struct key key)
{
    cJSON *object;
    bool forbidden;
    char *error = cluster_get(cluster, kind, key, &object, &forbidden);

    if (!error && !object)
        error = xasprintf("there is no %s \"%s\"", kind->name, key.name);
    cJSON_Delete(object);
    return error;
}

static char *change(const struct options *options, struct cluster *cluster, bool stops)
{
    static const char *const suffixes[] = {"", " (client dry run)", " (server dry run)"};
    struct span word;
    struct key key = {.namespace = cluster->namespace};

    if (!subject_split(options->operands, &word, &key.name))
        return xstrdup(
            "give KIND/NAME, such as clusterqueue/research, localqueue/main or job/train");

    enum kind_id kind = kind_of_target(word);
    if (options->keeps_running && !is_queue(kind))
        return xstrdup("--keep-already-running is only for queues");

    bool is_job = !is_queue(kind) && kind != KIND_WORKLOAD;
    const struct kind *target = kind_of(is_job ? KIND_WORKLOAD : kind);
    char *error = is_job ? find_workload(cluster, word, &key.name) : NULL;

    if (!error && options->dry_run == DRY_RUN_CLIENT)
        error = require_existing(cluster, target, key);
    else if (!error)
        error = error_wrap(cluster_patch(cluster, target, key, make_patch(options, kind, stops),
                                         options->dry_run == DRY_RUN_SERVER),
                           "cannot %s %s %s", stops ? "stop" : "resume", target->name, key.name);
    if (error)
        return error;

    char *singular = xstrdup(target->name);
    string_lower(singular);
    print_line("%s." KUEUE_GROUP "/%s %s%s", singular, key.name, stops ? "stopped" : "resumed",
               suffixes[options->dry_run]);
    free(singular);
    return NULL;
}

static char *stop(const struct options *options, struct cluster *cluster)
{
    return change(options, cluster, true);
}

static char *resume(const struct options *options, struct cluster *cluster)
{
    return change(options, cluster, false);
}

static const char *const targets[] = {"clusterqueue/", "localqueue/", "workload/",
                                      "job/",          "jobset/",     NULL};

const struct command stop_command = {
    .name = "stop",
    .operands = "KIND/NAME",
    .summary = "Stop a queue and evict what runs from it, or stop one job",
    .min_operands = 1,
    .max_operands = 2,
    .flags = FLAGS_CLUSTER | FLAGS_NAMESPACE | FLAGS_WRITE | FLAGS_STOP,
    .run = stop,
    .first_operands = targets,
};

const struct command resume_command = {
    .name = "resume",
    .operands = "KIND/NAME",
    .summary = "Open a stopped queue, or queue a stopped job again",
    .min_operands = 1,
    .max_operands = 2,
    .flags = FLAGS_CLUSTER | FLAGS_NAMESPACE | FLAGS_WRITE,
    .run = resume,
    .first_operands = targets,
};
