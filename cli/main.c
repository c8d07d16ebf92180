/* kubectl-cohort: picks the command and runs it. */
#include <errno.h>

#include "cohortd/version.h"
#include "command.h"
#include "output/terminal.h"

#define EXIT_USAGE 2
#define COMPLETION_HOOK "kubectl_complete-cohort"

const struct command *const commands[] = {
    &ui_command,    &tree_command,     &topology_command,
    &nodes_command, &pods_command,     &workloads_command,
    &queue_command, &why_command,      &events_command,
    &usage_command, &clusters_command, &check_command,
    &plan_command,  &simulate_command, &render_command,
    &stop_command,  &resume_command,   NULL,
};

const struct command *command_find(const char *name)
{
    const struct command *const *command = commands;

    while (*command && !string_equal((*command)->name, name))
        command++;
    return *command;
}

static void print_help(const struct command *command)
{
    if (command) {
        struct flag *flags = options_flags(command->flags);

        printf("Usage: kubectl cohort %s%s%s [FLAG]...\n\n%s.\n\n", command->name,
               command->operands ? " " : "", or_empty(command->operands), command->summary);
        flags_print_help(flags, stdout);
        free(flags);
        return;
    }
    puts("Usage: kubectl cohort COMMAND [FLAG]...\n\n"
         "See the quota, explain a wait, and try a change before applying it.\n"
         "Only stop and resume write.\n");
    for (const struct command *const *each = commands; *each; each++)
        printf("  %-10s %s\n", (*each)->name, (*each)->summary);
    puts("\nkubectl cohort COMMAND --help lists the flags of each.");
}

/* Flags may come before the command, and only the whole table knows which of them take a value. */
static char *parse(int argc, char **argv, const struct command **command, struct options *options)
{
    char *error = options_parse(FLAGS_EVERY, argc, argv, options);
    const char *name = options->operands[0];

    if (error || !name)
        return error;
    if (strcmp(name, "help") == 0) {
        *command = command_find(options->operands[1]);
        options->help = true;
        return NULL;
    }
    *command = command_find(name);
    if (!*command)
        return xasprintf("there is no command \"%s\"", name);

    options_destroy(options);
    error = options_parse((*command)->flags, argc, argv, options);
    if (error || options->help || options->version)
        return error;

    int count = (int)(argv + argc - ++options->operands);
    if (count < (*command)->min_operands || count > (*command)->max_operands)
        return xasprintf("%s takes %s", name,
                         (*command)->operands ? (*command)->operands : "only flags");
    if ((*command)->flags & FLAGS_FILES && !options->files.count)
        return xasprintf("%s needs -f FILE", name);
    if ((*command)->flags & FLAGS_TRACE && !options->trace)
        return xasprintf("%s needs --trace FILE", name);
    return NULL;
}

static int run(const struct command *command, const struct options *options)
{
    struct cluster *cluster = NULL;
    char *error = command->flags & FLAGS_CLUSTER ? cluster_open(options, &cluster) : NULL;

    if (!error)
        error = command->run(options, cluster);
    if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE && !error)
        error = xasprintf("cannot write the output: %s", strerror(errno));
    cluster_close(cluster);
    if (!error)
        return EXIT_SUCCESS;
    tell("error: %s", error);
    free(error);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    const struct command *command = NULL;
    struct options options;
    int status = EXIT_SUCCESS;

    net_init();
    if (ends_with(argv[0], COMPLETION_HOOK)) {
        complete(argc - 1, argv + 1);
        return status;
    }

    char *error = parse(argc, argv, &command, &options);
    if (error) {
        tell("error: %s. See kubectl cohort %s%s--help.", error, command ? command->name : "",
             command ? " " : "");
        status = EXIT_USAGE;
    } else if (options.version) {
        puts("kubectl-cohort " COHORTD_VERSION);
    } else if (options.help || !command) {
        print_help(command);
    } else {
        status = run(command, &options);
    }
    free(error);
    options_destroy(&options);
    return status;
}
