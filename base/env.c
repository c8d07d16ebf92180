#include "cohortd/env.h"

struct timer {
    struct deadline deadline;
    uint64_t sequence; /* Orders the timers that are due at the same time. */
    struct env *env;
    void (*fire)(void *context);
    void *context;
};

static struct timer *timer_at(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct timer, deadline.node);
}

static bool fires_before(const struct heap_node *a_, const struct heap_node *b_)
{
    const struct timer *a = timer_at(a_), *b = timer_at(b_);

    if (a->deadline.due != b->deadline.due)
        return a->deadline.due < b->deadline.due;
    return a->sequence < b->sequence;
}

void env_init(struct env *env, const struct env_class *class)
{
    *env = (struct env){class, .timers.before = fires_before};
}

int64_t env_next_timer(const struct env *env)
{
    return deadlines_next(&env->timers);
}

void env_run_timers(struct env *env)
{
    uint64_t last = env->timers_started;
    int64_t now = env_steady(env);

    while (env_next_timer(env) <= now) {
        struct timer *timer = timer_at(heap_top(&env->timers));

        if (timer->sequence > last)
            return;
        timer_stop(timer);
        timer->fire(timer->context);
    }
}

struct timer *timer_new(struct env *env, void (*fire)(void *context), void *context)
{
    struct timer *timer = xmalloc(sizeof *timer);

    *timer = (struct timer){.env = env, .fire = fire, .context = context};
    return timer;
}

void timer_free(struct timer *timer)
{
    if (timer)
        timer_stop(timer);
    free(timer);
}

void timer_start(struct timer *timer, int64_t delay)
{
    timer->sequence = ++timer->env->timers_started;
    deadlines_set(&timer->env->timers, &timer->deadline, env_steady(timer->env) + MAX(delay, 0));
}

void timer_hasten(struct timer *timer, int64_t delay)
{
    if (!timer->deadline.node.position || timer->deadline.due > env_steady(timer->env) + delay)
        timer_start(timer, delay);
}

void timer_stop(struct timer *timer)
{
    heap_remove(&timer->env->timers, &timer->deadline.node);
}
