/* A libuv timer that its owner can free at any time, even from its own callback. */
#ifndef COHORTD_TIMER_H
#define COHORTD_TIMER_H

#include <uv.h>

#include "cohortd/util.h"

struct timer;

struct timer *timer_new(uv_loop_t *loop, void (*fire)(void *context), void *context);
void timer_free(struct timer *timer);

/* Fires once, `delay` milliseconds from now, in place of any earlier setting. */
void timer_start(struct timer *timer, int64_t delay);

/* The same, unless it is set to fire sooner already. */
void timer_hasten(struct timer *timer, int64_t delay);
void timer_stop(struct timer *timer);

/* The delay before retry number `failures`, counted from 1: it doubles from `first` up to
 * `longest`, and is then cut by up to a half so that clients do not act in step. */
int64_t backoff_delay(unsigned failures, int64_t first, int64_t longest);

/* From the system's generator. */
uint64_t random_number(void);

#endif
