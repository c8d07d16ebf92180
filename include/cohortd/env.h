/* The environment: clocks, randomness and timers. All code that waits or retries gets them from
 * here, so it runs the same on the event loop, in a test and in the simulator. */
#ifndef COHORTD_ENV_H
#define COHORTD_ENV_H

#include "cohortd/clock.h"
#include "cohortd/heap.h"

struct env;

struct env_class {
    int64_t (*steady)(const struct env *env);
    int64_t (*wall)(const struct env *env);
    uint64_t (*random)(struct env *env);
};

/* The first member of an implementation, which calls env_run_timers() when they are due. */
struct env {
    const struct env_class *class;
    struct heap timers;
    uint64_t timers_started;
};

void env_init(struct env *env, const struct env_class *class);

/* Milliseconds on a clock that never goes back. Timers use it. */
static inline int64_t env_steady(const struct env *env)
{
    return env->class->steady(env);
}

/* Milliseconds since the Unix epoch. */
static inline int64_t env_wall(const struct env *env)
{
    return env->class->wall(env);
}

static inline struct moment env_moment(const struct env *env)
{
    return (struct moment){env_steady(env), env_wall(env)};
}

static inline uint64_t env_random(struct env *env)
{
    return env->class->random(env);
}

/* When the first timer is due, or NEVER. */
int64_t env_next_timer(const struct env *env);

/* Fires the timers that are due, in order. A timer that is started meanwhile waits for the next
 * call, so that input is read in between. */
void env_run_timers(struct env *env);

/* Its owner can free a timer at any time, even from the timer's own callback. */
struct timer;

struct timer *timer_new(struct env *env, void (*fire)(void *context), void *context);
void timer_free(struct timer *timer);

/* Fires once, `delay` milliseconds from now, in place of any earlier setting. */
void timer_start(struct timer *timer, int64_t delay);

/* The same, unless it is set to fire sooner already. */
void timer_hasten(struct timer *timer, int64_t delay);
void timer_stop(struct timer *timer);

#endif
