/* A one-shot timer on an sd-event loop. Its clock runs on through suspend, so whatever fell due in
 * the meantime fires on resume. The callback may restart or free the timer. */
#pragma once

#include <stdbool.h>
#include <systemd/sd-event.h>

#include "base/clock.h"

struct timer;

struct timer *timer_new(sd_event *loop, void (*fire)(void *context), void *context);
void timer_free(struct timer *timer);

/* Replaces any earlier deadline. With 0 it fires on the next turn, after waiting I/O was served. */
void timer_start(struct timer *timer, uint64_t delay);

/* Fires no later than `when` by clock_now(): a running timer is only ever brought forward. */
void timer_fire_by(struct timer *timer, uint64_t when);
void timer_stop(struct timer *timer);
bool timer_running(const struct timer *timer);
