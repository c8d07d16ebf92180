#include "cohortd/timer.h"

struct timer {
    uv_timer_t handle;
    void (*fire)(void *context);
    void *context;
};

static void on_fire(uv_timer_t *handle)
{
    struct timer *timer = handle->data;
    timer->fire(timer->context);
}

static void on_close(uv_handle_t *handle)
{
    free(handle->data);
}

struct timer *timer_new(uv_loop_t *loop, void (*fire)(void *context), void *context)
{
    struct timer *timer = xcalloc(1, sizeof *timer);

    uv_timer_init(loop, &timer->handle);
    timer->handle.data = timer;
    timer->fire = fire;
    timer->context = context;
    return timer;
}

void timer_free(struct timer *timer)
{
    if (timer)
        uv_close((uv_handle_t *)&timer->handle, on_close);
}

void timer_start(struct timer *timer, int64_t delay)
{
    uv_timer_start(&timer->handle, on_fire, (uint64_t)MAX(delay, 0), 0);
}

void timer_hasten(struct timer *timer, int64_t delay)
{
    if (!uv_is_active((uv_handle_t *)&timer->handle) ||
        (int64_t)uv_timer_get_due_in(&timer->handle) > delay)
        timer_start(timer, delay);
}

void timer_stop(struct timer *timer)
{
    uv_timer_stop(&timer->handle);
}

uint64_t random_number(void)
{
    static uint64_t pool[32]; /* Filled by one system call. */
    static size_t left;

    if (!left && uv_random(NULL, NULL, pool, sizeof pool, 0, NULL) != 0)
        return uv_hrtime();
    left = (left ? left : ARRAY_SIZE(pool)) - 1;
    return pool[left];
}

int64_t backoff_delay(unsigned failures, int64_t first, int64_t longest)
{
    int64_t delay = MIN(first << MIN(MAX(failures, 1) - 1, 20), longest);
    return delay - (int64_t)(random_number() % (uint64_t)(delay / 2 + 1));
}
