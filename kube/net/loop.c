/* Runs an environment's timers on a libuv loop, after each poll. */
#include "cohortd/net.h"

static int64_t loop_steady(const struct env *env)
{
    return (int64_t)uv_now(&CONTAINER_OF(env, struct loop, env)->uv);
}

static int64_t loop_wall(const struct env *env UNUSED)
{
    return clock_now();
}

uint64_t system_random(void)
{
    uint64_t number;
    return uv_random(NULL, NULL, &number, sizeof number, 0, NULL) == 0 ? number : uv_hrtime();
}

static uint64_t loop_random(struct env *env UNUSED)
{
    return system_random();
}

static void on_poll_timeout(uv_timer_t *timer UNUSED)
{
}

static void set_poll_timeout(uv_prepare_t *handle)
{
    struct loop *loop = handle->data;
    int64_t due = env_next_timer(&loop->env);

    uv_update_time(&loop->uv);
    if (due == NEVER)
        uv_timer_stop(&loop->poll_timeout);
    else
        uv_timer_start(&loop->poll_timeout, on_poll_timeout,
                       (uint64_t)MAX(0, due - loop_steady(&loop->env)), 0);
}

static void run_timers(uv_check_t *handle)
{
    env_run_timers(&((struct loop *)handle->data)->env);
}

void loop_init(struct loop *loop)
{
    static const struct env_class class = {loop_steady, loop_wall, loop_random};

    env_init(&loop->env, &class);
    uv_loop_init(&loop->uv);
    uv_prepare_init(&loop->uv, &loop->before_poll);
    uv_check_init(&loop->uv, &loop->after_poll);
    uv_timer_init(&loop->uv, &loop->poll_timeout);
    loop->before_poll.data = loop->after_poll.data = loop;
    uv_prepare_start(&loop->before_poll, set_poll_timeout);
    uv_check_start(&loop->after_poll, run_timers);
}

void loop_destroy(struct loop *loop)
{
    uv_close((uv_handle_t *)&loop->before_poll, NULL);
    uv_close((uv_handle_t *)&loop->after_poll, NULL);
    uv_close((uv_handle_t *)&loop->poll_timeout, NULL);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    uv_loop_close(&loop->uv);
    heap_clear(&loop->env.timers);
}
