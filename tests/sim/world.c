#include "world.h"

#include <stdarg.h>
#include <stdio.h>

#include "cohortd/clock.h"
#include "cohortd/random.h"

#define MONTHS_END (INT64_C(1801440000) * SECOND) /* 2027-02-01T00:00:00Z */
#define SLOW_EVERY 40
#define MAX_TURNS_IN_A_MILLISECOND 20000

static int64_t steady(const struct env *env)
{
    return ((const struct world *)env)->now;
}

static int64_t wall(const struct env *env)
{
    return ((const struct world *)env)->epoch + steady(env);
}

static uint64_t next_random(struct env *env)
{
    return random_next(&((struct world *)env)->seed);
}

void world_init(struct world *world, uint64_t seed)
{
    static const struct env_class class = {steady, wall, next_random};

    *world = (struct world){.seed = seed, .is_slow = seed % SLOW_EVERY == 0};
    /* A month ends during the traffic, or else a day. */
    world->epoch = MONTHS_END - (one_in(world, 4) ? 10 * DAY : 0) -
                   (world->is_slow ? 6 * HOUR : pick(world, 5 * SECOND, 60 * SECOND));
    env_init(&world->env, &class);
}

void world_destroy(struct world *world)
{
    for (size_t i = 0; i < TRANSCRIPT_LINES; i++)
        free(world->transcript[i]);
    free(world->failure);
    heap_clear(&world->env.timers);
}

void world_run(struct world *world, int64_t duration)
{
    int64_t end = world->now + duration;

    for (int turns = 0; !world->failure && env_next_timer(&world->env) <= end;) {
        turns = env_next_timer(&world->env) > world->now ? 0 : turns + 1;
        if (turns > MAX_TURNS_IN_A_MILLISECOND)
            world_fail(world, xstrdup("something spins without waiting"));
        world->now = MAX(world->now, env_next_timer(&world->env));
        env_run_timers(&world->env);
    }
    world->now = end;
}

int64_t pick(struct world *world, int64_t least, int64_t most)
{
    return least + (int64_t)(random_next(&world->seed) % (uint64_t)(most - least + 1));
}

bool one_in(struct world *world, int64_t count)
{
    return pick(world, 1, count) == 1;
}

bool fault_one_in(struct world *world, int64_t count)
{
    return world->has_faults && one_in(world, count);
}

void world_note(struct world *world, const char *format, ...)
{
    char text[2000];
    va_list arguments;

    if (world->failure)
        return;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it is started just above. */
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char **line = &world->transcript[world->lines++ % TRANSCRIPT_LINES];
    string_replace(line, xasprintf("%8.3f %s", (double)world->now / SECOND, text));
    if (world->is_verbose)
        puts(*line);
}

void world_fail(struct world *world, char *failure)
{
    if (world->failure)
        free(failure);
    else
        world->failure = failure;
}

void world_print_transcript(const struct world *world)
{
    for (size_t i = world->lines - MIN(world->lines, TRANSCRIPT_LINES); i < world->lines; i++)
        printf("%.200s\n", world->transcript[i % TRANSCRIPT_LINES]);
}
