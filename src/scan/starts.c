#include "scan/starts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/timer.h"

/* A block's time trails the clock by about one block, and our clock may be a little fast. */
#define BLOCKS_OF_SLACK 10
#define WATCHES_PER_TURN 200
#define LONGEST_RETRY (10 * MINUTE)

struct starts {
    struct locator *locator;
    struct registry *registry;
    struct scanner *scanner;
    struct timer *timer;
    uint64_t highest_sure, highest_unsure; /* of the starts; 0 if there is none */
    bool asking;
    unsigned failures;
    size_t cursor;
    int64_t asked_date;
    json_t *heights; /* by date, as far as they have been looked up */
    bool heights_confirmed;
};

void starts_note(struct starts *starts, const struct watch *watch) {
    uint64_t *highest = watch->start_is_unsure ? &starts->highest_unsure : &starts->highest_sure;
    if (watch->start_date)
        *highest = MAX(*highest, watch->needs.start);
}

static void note_all(struct starts *starts) {
    starts->highest_sure = starts->highest_unsure = 0;
    for (size_t i = 0; i < registry_count(starts->registry); i++)
        starts_note(starts, registry_at(starts->registry, i));
}

static void doubt_starts_above(struct starts *starts, uint64_t height) {
    for (size_t i = 0; i < registry_count(starts->registry); i++) {
        struct watch *watch = registry_at(starts->registry, i);
        if (watch->start_date && !watch->start_is_unsure && watch->needs.start > height) {
            watch->start_is_unsure = true;
            registry_save(starts->registry, watch);
        }
    }
    note_all(starts);
}

/* The starts above this height are to be looked up now. One operator's word cannot end a doubt, but
 * it can move back a start that it has not reached, since reading more loses nothing. */
static uint64_t threshold(const struct starts *starts) {
    struct follower_status chain = scanner_chain(starts->scanner);
    if (!chain.connected || chain.behind || chain.reset)
        return UINT64_MAX;
    return chain.tip_confirmed ? 0 : chain.tip + 1;
}

void starts_check(struct starts *starts) {
    uint64_t tip = scanner_known_heights(starts->scanner).tip;
    if (tip && starts->highest_sure > tip + 1)
        doubt_starts_above(starts, tip + 1);
    if (starts->highest_unsure > 0 && starts->highest_unsure > threshold(starts) &&
        !starts->asking && !timer_running(starts->timer))
        timer_start(starts->timer, 0);
}

static void settle(struct starts *starts, struct watch *watch, uint64_t height) {
    watch->start_is_unsure = !starts->heights_confirmed;
    if (height >= watch->needs.start) {
        registry_save(starts->registry, watch);
        return;
    }
    log_warning("a node gave a false height for the start of a watch; looking back");
    uint64_t tip = scanner_chain(starts->scanner).tip;
    if (watch->needs.start > tip + 1 && scanner_known_heights(starts->scanner).reached <= tip)
        scanner_reopen_above(starts->scanner, tip);
    coverage_rescan(scanner_coverage(starts->scanner), &watch->needs,
                    height - MIN(height - 1, BLOCKS_OF_SLACK));
    scanner_heights_added(starts->scanner);
    watch->verified_at = MIN(watch->verified_at, watch->needs.start);
    registry_announce(starts->registry, watch, "changed");
}

static char *key_of(int64_t date) {
    return format("%" PRId64, date);
}

static void on_located(void *context, struct location location, const struct fault *fault) {
    struct starts *starts = context;
    starts->asking = false;
    /* Until the chain has a block from after that moment, its tip may merely be lagging. */
    if (fault || location.height > location.tip ||
        (!location.confirmed && threshold(starts) == 0)) {
        timer_start(starts->timer, clock_backoff(++starts->failures, LONGEST_RETRY));
        return;
    }
    if (location.confirmed != starts->heights_confirmed)
        json_object_clear(starts->heights);
    starts->heights_confirmed = location.confirmed;
    AUTO_FREE char *key = key_of(starts->asked_date);
    json_put_number(starts->heights, key, location.height);
    starts->failures = location.confirmed ? 0 : starts->failures;
    timer_start(starts->timer, 0);
}

static void on_timer(void *context) {
    struct starts *starts = context;
    size_t count = registry_count(starts->registry), settled = 0;
    for (size_t i = 0; i < count; i++, starts->cursor++) {
        struct watch *watch = registry_at(starts->registry, starts->cursor % count);
        if (!watch->start_is_unsure || watch->needs.start <= threshold(starts))
            continue;
        AUTO_FREE char *key = key_of(watch->start_date);
        uint64_t height = json_number_at(starts->heights, key);
        if (height == 0) {
            starts->asking = true;
            starts->asked_date = watch->start_date;
            locator_find(starts->locator, &starts->asked_date, on_located, starts);
            return;
        }
        settle(starts, watch, height);
        if (++settled == WATCHES_PER_TURN) {
            timer_start(starts->timer, 0);
            return;
        }
    }
    note_all(starts);
    json_object_clear(starts->heights);
    /* What is left cannot be settled yet, and must not be asked about with every block. */
    if (starts->highest_unsure > threshold(starts))
        timer_start(starts->timer, clock_backoff(++starts->failures, LONGEST_RETRY));
}

struct starts *starts_new(sd_event *loop, struct locator *locator, struct registry *registry,
                          struct scanner *scanner) {
    struct starts *starts = NEW(struct starts);
    *starts = (struct starts){
        .locator = locator, .registry = registry, .scanner = scanner, .heights = json_object()};
    starts->timer = timer_new(loop, on_timer, starts);
    note_all(starts);
    return starts;
}

void starts_free(struct starts *starts) {
    timer_free(starts->timer);
    json_decref(starts->heights);
    free(starts);
}
