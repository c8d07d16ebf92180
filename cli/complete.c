/* Shell completion. kubectl runs kubectl_complete-cohort with the words so far, and reads one
 * candidate a line, then a directive. */
#include "cohortd/scan.h"
#include "command.h"
#include "output/terminal.h"

#define OFFER_FILES ":0"
#define NO_FILES ":4"
#define NO_FILES_OR_SPACE ":6"
#define PATIENCE (3 * INT64_C(1000))

struct request {
    const struct command *command;
    const struct flag *awaited; /* The flag whose value is being typed. */
    int operands;
    struct options options;
    const char *typed;
    struct span lead; /* What stands before the candidate in the same word. */
};

static void offer(const struct request *request, const char *prefix, const char *word)
{
    char *candidate =
        xasprintf("%.*s%s%s", (int)request->lead.size, request->lead.data, prefix, word);

    if (starts_with(candidate, request->typed))
        print_line("%s", candidate);
    free(candidate);
}

static void offer_all(const struct request *request, const char *const *words)
{
    for (; words && *words; words++)
        offer(request, "", *words);
}

static void offer_object(void *request, struct span object)
{
    struct span name = scan_string(scan_member(object, "metadata"), "name");
    char *word = xstrndup(name.size ? name.data : "", name.size);

    offer(request, "", word);
    free(word);
}

/* A cluster that cannot be read gives no candidates, and no noise either. */
static void offer_names(struct request *request, enum kind_id kind)
{
    struct cluster *cluster = NULL;
    char *error = cluster_open(&request->options, &cluster);

    if (!error) {
        cluster->quiet = true;
        error = cluster_list(cluster, &(struct listing){kind_of(kind), cluster->namespace,
                                                        .visit = offer_object, .context = request});
    }
    cluster_close(cluster);
    free(error);
}

static void offer_members(struct request *request)
{
    offer_names(request, KIND_COHORT);
    offer_names(request, KIND_CLUSTER_QUEUE);
}

static const struct flag *find_flag(const struct flag *flags, const char *word)
{
    for (; word[0] == '-' && flags->name; flags++)
        if (word[1] == '-' ? strcmp(word + 2, flags->name) == 0
                           : word[1] && word[1] == flags->letter && !word[2])
            return flags;
    return NULL;
}

static void read_words(struct request *request, const struct flag *flags, int count, char **words)
{
    for (int i = 0; i < count; i++) {
        const struct flag *flag = request->awaited ? NULL : find_flag(flags, words[i]);

        if (!request->awaited && words[i][0] != '-' && !request->operands++)
            request->command = command_find(words[i]);
        request->awaited = flag && flag_takes_value(flag) ? flag : NULL;
    }
}

/* The flags so far say where to look. `words` follows the program's name, as in argv. */
static void read_options(struct request *request, int count, char **words)
{
    free(options_parse(request->command ? request->command->flags : FLAGS_VIEW,
                       1 + count - (request->awaited != NULL), words - 1, &request->options));
    request->options.request_timeout = PATIENCE;
}

static const char *complete_value(struct request *request)
{
    const struct flag *flag = request->awaited;

    offer_all(request, flag->choices);
    if (strcmp(flag->name, "namespace") == 0)
        offer_names(request, KIND_NAMESPACE);
    if (strcmp(flag->name, "cohort") == 0)
        offer_members(request);
    return starts_with(or_empty(flag->placeholder), "FILE") ? OFFER_FILES : NO_FILES;
}

static const char *complete_flag(const struct request *request)
{
    struct flag *flags = options_flags(request->command ? request->command->flags : 0);

    for (const struct flag *flag = flags; flag->name; flag++)
        offer(request, "--", flag->name);
    free(flags);
    return NO_FILES;
}

static const char *complete_operand(struct request *request)
{
    const char *slash = strchr(request->typed, '/');

    if (!request->operands)
        for (const struct command *const *command = commands; *command; command++)
            offer(request, "", (*command)->name);
    if (request->operands != 1 || !request->command)
        return NO_FILES;

    bool takes_object = string_equal(request->command->operands, "KIND/NAME");
    if (request->command == &queue_command || request->command == &events_command)
        offer_names(request, KIND_CLUSTER_QUEUE);
    if (request->command == &tree_command)
        offer_members(request);
    if (request->command == &topology_command)
        offer_names(request, KIND_RESOURCE_FLAVOR);
    if (takes_object && slash) {
        request->lead = (struct span){request->typed, (size_t)(slash - request->typed)};
        enum kind_id kind = kind_from_word(request->lead);

        request->lead.size++;
        if (kind != KIND_NONE)
            offer_names(request, kind);
        return NO_FILES;
    }
    offer_all(request, request->command->first_operands);
    return takes_object ? NO_FILES_OR_SPACE : NO_FILES;
}

void complete(int count, char **words)
{
    struct flag *flags = options_flags(FLAGS_EVERY);
    struct request request = {.typed = count ? words[count - 1] : "", .lead = span_of("")};

    read_words(&request, flags, count - 1, words);
    read_options(&request, MAX(count - 1, 0), words);
    if (request.awaited)
        puts(complete_value(&request));
    else
        puts(request.typed[0] == '-' ? complete_flag(&request) : complete_operand(&request));
    options_destroy(&request.options);
    free(flags);
}
