#include "outputs/alerts.h"

#include <stdlib.h>
#include <sys/param.h>

#include "api/reader.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/timer.h"
#include "outputs/digest.h"
#include "outputs/notifier.h"

/* The odds of a false hit above which a possible record is not worth an alert. */
#define MOST_CHANCE 0.01
/* Programs hear of a record before any time goes into its alert. */
#define HEAD_START (50 * MILLISECOND)
/* A burst is over after this long without a record. */
#define QUIET (500 * MILLISECOND)
#define LONGEST_BURST (5 * SECOND)
#define LONGEST_CATCH_UP (10 * MINUTE)
/* A catch-up that has no connection and finds nothing for this long is as good as over. */
#define QUIET_OFFLINE (30 * SECOND)
/* Watches fail one by one as they are refreshed, so the pause between such alerts grows. */
#define FIRST_TROUBLE_PAUSE (2 * SECOND)
#define LONGEST_TROUBLE_PAUSE HOUR
#define NEVER UINT64_MAX

enum showing { SHOWING_SAMPLE, SHOWING_TROUBLES, SHOWING_RECORDS, SHOWING_LIVE_RECORDS };

struct alerts {
    struct service *service;
    enum alerts_show show;
    struct observer observer;
    struct notifier *notifier;
    struct timer *timer;
    enum showing showing; /* what the notifier was last given */
    enum state state;
    bool sample_wanted;

    /* The store is the queue. Whatever lies between its alerted seq and the tail is in one of the
     * digests, and nothing more is read until both were shown, so that one seq says it all. */
    struct reader *reader;
    struct digest records, live_records; /* the second overtake a catch-up */
    bool flushing;
    uint64_t first_at, last_at; /* when the first and the last of them were read */
    uint64_t prompt_since;      /* when one came that is no part of a catch-up, or NEVER */
    bool catching_up;
    uint64_t catch_up_tip; /* blocks above it are live */

    struct troubles troubles, shown_troubles;
    uint64_t troubles_due, trouble_shown_at, trouble_pause;
};

static void wake(void *context) {
    struct alerts *alerts = context;
    timer_fire_by(alerts->timer, clock_now());
}

static void present(struct alerts *alerts, enum showing showing, struct alert alert) {
    alerts->showing = showing;
    notifier_show(alerts->notifier, alert);
}

static bool is_discreet(const struct alerts *alerts) {
    return alerts->show == ALERTS_DISCREET;
}

static bool has_digests(const struct alerts *alerts) {
    return alerts->records.count > 0 || alerts->live_records.count > 0;
}

/* What was not shown is read again later, since it may be muted or purged by then. */
static void rewind_records(struct alerts *alerts) {
    digest_clear(&alerts->records);
    digest_clear(&alerts->live_records);
    alerts->flushing = false;
    reader_seek(alerts->reader, service_alerted_seq(alerts->service));
}

static void finish_records(struct alerts *alerts) {
    alerts->flushing = false;
    if (reader_position(alerts->reader) != service_alerted_seq(alerts->service))
        service_set_alerted_seq(alerts->service, reader_position(alerts->reader));
}

static void skip_records(struct alerts *alerts) {
    rewind_records(alerts);
    reader_seek(alerts->reader, service_last_seq(alerts->service));
    finish_records(alerts);
}

static bool take_record(void *context, json_t *record) {
    struct alerts *alerts = context;
    const char *watch = json_text_at(record, "watch");
    if (!watch || service_is_muted(alerts->service, watch) ||
        json_number_value(json_object_get(record, "chance")) > MOST_CHANCE)
        return true;
    alerts->last_at = clock_now();
    if (!has_digests(alerts))
        alerts->first_at = alerts->last_at;
    bool live = alerts->catching_up && json_number_at(record, "height") > alerts->catch_up_tip;
    if (live)
        alerts->prompt_since = MIN(alerts->prompt_since, alerts->last_at);
    digest_add(live ? &alerts->live_records : &alerts->records, record);
    return true;
}

static uint64_t records_due(const struct alerts *alerts) {
    if (alerts->catching_up && alerts->prompt_since == NEVER)
        return MIN(alerts->first_at + LONGEST_CATCH_UP,
                   alerts->state == STATE_CONNECTING ? alerts->last_at + QUIET_OFFLINE : NEVER);
    if (alerts->prompt_since == NEVER && alerts->state == STATE_CONNECTING)
        return alerts->first_at + LONGEST_BURST;
    if (alerts->live_records.count > 0)
        return alerts->prompt_since + QUIET;
    return MIN(alerts->last_at + QUIET, alerts->first_at + LONGEST_BURST);
}

static void serve_records(struct alerts *alerts) {
    if ((!has_digests(alerts) && !reader_has_more(alerts->reader)) ||
        !notifier_ready(alerts->notifier))
        return;
    if (!alerts->flushing &&
        reader_read_parsed(alerts->reader, take_record, alerts) == READER_PAUSED) {
        wake(alerts);
    } else if (!has_digests(alerts)) {
        alerts->prompt_since = NEVER;
        finish_records(alerts);
    } else if (!alerts->flushing && clock_now() < records_due(alerts)) {
        timer_fire_by(alerts->timer, records_due(alerts));
    } else {
        bool live = alerts->records.count == 0;
        if (!alerts->flushing)
            alerts->prompt_since = NEVER;
        alerts->flushing = true;
        present(alerts, live ? SHOWING_LIVE_RECORDS : SHOWING_RECORDS,
                digest_alert(live ? &alerts->live_records : &alerts->records, alerts->service,
                             is_discreet(alerts)));
    }
}

static void serve_troubles(struct alerts *alerts) {
    if (alerts->troubles.count == 0)
        return;
    if (clock_now() < alerts->troubles_due) {
        timer_fire_by(alerts->timer, alerts->troubles_due);
    } else if (notifier_ready(alerts->notifier)) {
        alerts->shown_troubles = alerts->troubles;
        alerts->troubles = (struct troubles){0};
        present(alerts, SHOWING_TROUBLES,
                troubles_alert(&alerts->shown_troubles, is_discreet(alerts)));
    }
}

static void serve(void *context) {
    struct alerts *alerts = context;
    struct fault fault;
    if (!alerts->reader && (alerts->reader = reader_new(alerts->service, NULL, &fault)))
        rewind_records(alerts);
    if (alerts->show == ALERTS_OFF) {
        troubles_clear(&alerts->troubles);
        if (alerts->reader)
            skip_records(alerts);
        return;
    }
    if (alerts->sample_wanted && notifier_ready(alerts->notifier)) {
        alerts->sample_wanted = false;
        present(alerts, SHOWING_SAMPLE, digest_sample(is_discreet(alerts)));
    }
    serve_troubles(alerts);
    /* Without a working store there are no watches to say which are muted. */
    if (alerts->reader && alerts->state != STATE_STORE_FAILED)
        serve_records(alerts);
}

static void end_troubles(struct alerts *alerts, bool shown) {
    struct troubles *sent = &alerts->shown_troubles;
    if (shown) {
        uint64_t pause = 4 * alerts->trouble_pause;
        alerts->trouble_pause = pause ? MIN(pause, LONGEST_TROUBLE_PAUSE) : FIRST_TROUBLE_PAUSE;
        alerts->trouble_shown_at = clock_now();
    } else {
        troubles_add(&alerts->troubles, sent->watch, sent->problem, sent->advice);
        alerts->troubles.count += sent->count - 1;
    }
    troubles_clear(sent);
}

static void on_done(void *context, bool shown) {
    struct alerts *alerts = context;
    if (alerts->showing == SHOWING_TROUBLES) {
        end_troubles(alerts, shown);
    } else if (alerts->showing != SHOWING_SAMPLE && !shown) {
        rewind_records(alerts);
        alerts->prompt_since = clock_now();
    } else if (alerts->showing != SHOWING_SAMPLE && alerts->flushing) {
        digest_clear(alerts->showing == SHOWING_RECORDS ? &alerts->records : &alerts->live_records);
        if (!has_digests(alerts))
            finish_records(alerts);
    }
    wake(alerts);
}

static void begin_catch_up(struct alerts *alerts) {
    alerts->catching_up = true;
    alerts->catch_up_tip = service_tip(alerts->service);
}

static void on_records_stored(void *context) {
    struct alerts *alerts = context;
    uint64_t now = clock_now();
    /* Missed blocks can arrive before the live feed does. */
    if (alerts->state == STATE_CONNECTING && !alerts->catching_up)
        begin_catch_up(alerts);
    /* Fetching can start before the feed is up, and so before the state says "catching up". */
    if (!alerts->catching_up && alerts->state != STATE_CONNECTING)
        alerts->prompt_since = MIN(alerts->prompt_since, now);
    if (alerts->show == ALERTS_OFF)
        timer_fire_by(alerts->timer, now + QUIET);
    else if (notifier_ready(alerts->notifier))
        timer_fire_by(alerts->timer, now + HEAD_START);
}

static void on_state_changed(void *context) {
    struct alerts *alerts = context;
    enum state state = service_state(alerts->service);
    /* At login the keyring often opens before there is a server to tell that it was locked. */
    if (alerts->state == STATE_WAITING_FOR_KEY && state != STATE_WAITING_FOR_KEY)
        troubles_clear(&alerts->troubles);
    if (state == STATE_CATCHING_UP)
        begin_catch_up(alerts);
    else if (state != STATE_CONNECTING) /* losing the connection does not end one */
        alerts->catching_up = false;
    alerts->state = state;
    timer_fire_by(alerts->timer, clock_now() + HEAD_START);
}

static void on_trouble(void *context, const char *watch, const char *problem, const char *advice) {
    struct alerts *alerts = context;
    if (watch && service_is_muted(alerts->service, watch))
        return;
    uint64_t now = clock_now();
    if (now > alerts->trouble_shown_at + 2 * LONGEST_TROUBLE_PAUSE)
        alerts->trouble_pause = 0;
    uint64_t due = alerts->trouble_shown_at + alerts->trouble_pause;
    if (!watch || due < now + QUIET)
        due = now + QUIET;
    alerts->troubles_due = alerts->troubles.count > 0 ? MIN(alerts->troubles_due, due) : due;
    troubles_add(&alerts->troubles, watch, problem, advice);
    timer_fire_by(alerts->timer, alerts->troubles_due);
}

bool alerts_test(struct alerts *alerts, struct fault *fault) {
    if (alerts->show == ALERTS_OFF)
        return fail(fault, FAULT_UNAVAILABLE,
                    "alerts are off; set show = details under [alerts] in the configuration");
    if (!notifier_check(alerts->notifier, fault))
        return false;
    alerts->sample_wanted = true;
    wake(alerts);
    return true;
}

struct alerts *alerts_new(sd_event *loop, sd_bus *bus, struct service *service,
                          enum alerts_show show) {
    struct alerts *alerts = NEW(struct alerts);
    *alerts = (struct alerts){
        .service = service,
        .show = show,
        .observer = {.records_stored = on_records_stored,
                     .state_changed = on_state_changed,
                     .trouble = on_trouble,
                     .context = alerts},
        .notifier = notifier_new(loop, bus, (struct notifier_events){wake, on_done, alerts}),
        .timer = timer_new(loop, serve, alerts),
        .state = STATE_IDLE,
        .prompt_since = NEVER,
    };
    service_observe(service, &alerts->observer);
    wake(alerts);
    return alerts;
}

void alerts_free(struct alerts *alerts) {
    if (!alerts)
        return;
    notifier_free(alerts->notifier);
    timer_free(alerts->timer);
    digest_clear(&alerts->records);
    digest_clear(&alerts->live_records);
    troubles_clear(&alerts->troubles);
    troubles_clear(&alerts->shown_troubles);
    reader_free(alerts->reader);
    free(alerts);
}

void alerts_set_show(struct alerts *alerts, enum alerts_show show) {
    if (alerts->show == ALERTS_OFF)
        serve(alerts);
    alerts->show = show;
    wake(alerts);
}
