#include "base/timer.h"

#include <stdlib.h>

#include "base/memory.h"

struct timer {
    sd_event_source *source;
    void (*fire)(void *context);
    void *context;
};

static int on_time(sd_event_source *source, uint64_t deadline, void *context) {
    (void)source, (void)deadline;
    struct timer *timer = context;
    timer->fire(timer->context);
    return 0;
}

struct timer *timer_new(sd_event *loop, void (*fire)(void *context), void *context) {
    struct timer *timer = NEW(struct timer);
    *timer = (struct timer){.fire = fire, .context = context};
    sd_event_add_time(loop, &timer->source, CLOCK_BOOTTIME, UINT64_MAX, 1, on_time, timer);
    must(timer->source);
    timer_stop(timer);
    return timer;
}

void timer_free(struct timer *timer) {
    if (timer)
        sd_event_source_disable_unref(timer->source);
    free(timer);
}

void timer_start(struct timer *timer, uint64_t delay) {
    sd_event_source_set_time(timer->source, clock_now() + delay);
    sd_event_source_set_enabled(timer->source, SD_EVENT_ONESHOT);
}

void timer_fire_by(struct timer *timer, uint64_t when) {
    uint64_t now = clock_now(), deadline = UINT64_MAX;
    if (timer_running(timer))
        sd_event_source_get_time(timer->source, &deadline);
    if (when < deadline && now < deadline)
        timer_start(timer, when > now ? when - now : 0);
}

void timer_stop(struct timer *timer) {
    sd_event_source_set_enabled(timer->source, SD_EVENT_OFF);
}

bool timer_running(const struct timer *timer) {
    return sd_event_source_get_enabled(timer->source, NULL) > 0;
}
