/* Runs the simulator on a range of seeds. See CONTRIBUTING.md. */
#include <inttypes.h>
#include <stdio.h>

#include "cohortd/atom.h"
#include "cohortd/flags.h"
#include "cohortd/json.h"
#include "cohortd/log.h"
#include "run.h"

struct settings {
    int64_t seed, seeds;
    bool verbose, keep_going;
};

static const struct flag flags[] = {
    {"seed", FLAG_COUNT, offsetof(struct settings, seed), "N", "1", .help = "The first seed."},
    {"seeds", FLAG_COUNT, offsetof(struct settings, seeds), "N", "1", .help = "How many to run."},
    {"verbose", FLAG_SWITCH, offsetof(struct settings, verbose), .help = "Print all that happens."},
    {"keep-going", FLAG_SWITCH, offsetof(struct settings, keep_going),
     .help = "Go on after a failure, with no transcripts."},
    {0},
};

/* Returns whether every invariant held. */
static bool run_seed(const struct settings *settings, int64_t seed, uint64_t *digest)
{
    struct world world;

    world_init(&world, (uint64_t)seed);
    world.is_verbose = settings->verbose;
    simulate(&world);
    if (atom_count())
        world_fail(&world, xstrdup("some strings were not released"));
    if (world.failure && !settings->verbose && !settings->keep_going)
        world_print_transcript(&world);
    if (world.failure)
        printf("seed %" PRId64 " failed: %s\n", seed, world.failure);
    *digest = hash_bytes(&world.digest, sizeof world.digest, *digest);

    bool passed = !world.failure;
    world_destroy(&world);
    return passed;
}

int main(int argc, char **argv)
{
    struct settings settings = {0};
    int first_operand;
    char *error = flags_parse(flags, argc, argv, &settings, &first_operand);
    int64_t count = 0, failures = 0;
    uint64_t digest = 0;

    if (error) {
        fprintf(stderr, "simulate: %s\n", error);
        flags_print_help(flags, stderr);
        free(error);
        return EXIT_FAILURE;
    }
    json_init();
    setvbuf(stdout, NULL, _IOLBF, 0);
    log_configure(settings.verbose ? LEVEL_WARN : LEVEL_OFF, 0);
    for (; count < settings.seeds && (!failures || settings.keep_going); count++)
        failures += !run_seed(&settings, settings.seed + count, &digest);
    printf("%" PRId64 " seeds from %" PRId64 ", %" PRId64 " failed, digest %016" PRIx64 "\n", count,
           settings.seed, failures, digest);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
