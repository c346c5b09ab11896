#include "scan/refresh.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/memory.h"
#include "net/block.h"
#include "scan/look_back.h"
#include "scan/refresher.h"
#include "scan/scanner.h"

/* An LCD may answer from older state than it admits: about an hour's blocks either way. */
#define MARGIN 600
/* For a contract that gives no height: how far its LCD may be ahead of our node. */
#define LCD_LEAD 10

static void update_contract(struct engine *engine, struct contract *contract,
                            const struct findings *findings) {
    if (contract->listed != findings->listed) {
        json_decref(contract->listed);
        contract->listed = json_incref(findings->listed);
        contract->listed_at = clock_now();
    }
    if (contract->asked_singly != findings->asked_singly) {
        contract->asked_singly = findings->asked_singly;
        contract_save(contract, engine->store);
    }
}

static void update_counter(struct engine *engine, struct watch *watch, unsigned channel,
                           uint64_t number, uint64_t as_of) {
    struct counter *counter = watch_counter(watch, channel);
    if (!counter) {
        watch->counters = grow(watch->counters, watch->counter_count, sizeof(*counter));
        watch->counters[watch->counter_count++] = counter_start(channel, number, as_of);
        return;
    }
    if (as_of == 0 && engine_live_tip(engine))
        as_of = engine_live_tip(engine) + LCD_LEAD;
    counter_report(counter, number, as_of);
    if (counter_is_owed(counter))
        scanner_await_counters(engine->scanner, counter->reported_at);
}

/* Returns whether the row brought a new seed or channel. */
static bool apply_row(struct engine *engine, struct watch *watch, struct findings *findings,
                      struct snip52_info_row *row, uint64_t as_of, struct range change) {
    if (!row->channel || (watch->wanted && !json_array_has_text(watch->wanted, row->name)))
        return false;
    int channel = contract_define_channel(watch->contract, &row->channel, engine->store);
    if (channel < 0) {
        findings_skip(findings, row->name, "no more channels of this contract can be watched");
        return false;
    }
    if (snip52_channel_mode(watch->contract->channels[channel]) == SNIP52_MODE_COUNTER)
        update_counter(engine, watch, (unsigned)channel, row->counter, as_of);
    return seeds_set(&watch->seeds, (unsigned)channel, row->seed, change);
}

static bool apply_rows(struct engine *engine, struct watch *watch, struct findings *findings,
                       struct range change) {
    bool news = false;
    for (size_t i = 0; i < findings->answer_count; i++) {
        struct snip52_info *info = &findings->answers[i];
        for (size_t j = 0; j < info->count; j++)
            news |= apply_row(engine, watch, findings, &info->rows[j], info->as_of_block, change);
    }
    news |= watch->revision != watch->contract->revision;
    watch->revision = watch->contract->revision;
    for (size_t i = 0; news && i < watch->counter_count; i++)
        counter_forget_ids(&watch->counters[i]);
    return news;
}

static bool set_health(struct watch *watch, enum health health, const char *problem) {
    bool changed = watch->health != health;
    watch->health = health;
    replace_string(&watch->problem, problem);
    return changed;
}

static bool set_skipped(struct watch *watch, json_t *skipped) {
    json_auto_t *old = watch->skipped;
    watch->skipped = json_array_size(skipped) > 0 ? json_incref(skipped) : NULL;
    return old != watch->skipped && !json_equal(old, watch->skipped);
}

/* An LCD that has stopped keeps answering, with a seed that may have been replaced long ago. */
static bool is_recent(const struct engine *engine, const struct findings *findings) {
    return findings->as_of == 0 || findings->as_of + MARGIN >= engine_tip(engine);
}

/* The heights at which a seed that now differs may have changed. */
static struct range window_of_change(const struct engine *engine, const struct watch *watch,
                                     uint64_t as_of) {
    uint64_t now = as_of ? as_of : engine_live_tip(engine);
    return (struct range){watch->confirmed - MIN(watch->confirmed, MARGIN),
                          now ? MAX(now, engine_tip(engine)) + MARGIN : HEIGHT_MAX};
}

bool refresh_apply(struct engine *engine, struct watch *watch, struct findings *findings) {
    bool changed = set_health(watch, HEALTH_OK, NULL);
    refresher_schedule(engine->refresher, watch, is_recent(engine, findings));
    /* A lagging LCD would bring a replaced seed back. */
    if (findings->as_of && findings->as_of < watch->confirmed)
        return changed;

    uint64_t tip = engine_tip(engine);
    bool is_new = watch->seeds.count == 0;
    struct range change = window_of_change(engine, watch, findings->as_of);
    update_contract(engine, watch->contract, findings);
    bool news = apply_rows(engine, watch, findings, change);
    if (news && !is_new) {
        log_info("a watch has a new seed or channel; looking back for what it missed");
        look_back_anew(
            engine, watch,
            (struct range){MAX(change.first, watch->first_height), engine->progress.seen});
    }
    if (watch->recheck_from)
        look_back_anew(engine, watch, (struct range){watch->recheck_from, engine->progress.seen});
    watch->recheck_from = 0;
    watch->confirmed = findings->as_of ? MIN(findings->as_of, tip) : tip;
    return set_skipped(watch, findings->skipped) || changed || news;
}

struct refresh {
    struct engine *engine;
    char *subject;
    uint64_t started_at;
    void (*done)(void *context, const struct refreshed *refreshed);
    void *context;
};

static bool note_failure(struct engine *engine, struct watch *watch, const struct fault *fault) {
    refresher_schedule(engine->refresher, watch, fault->kind == FAULT_REJECTED);
    if (fault->kind != FAULT_REJECTED)
        return watch->health != HEALTH_REJECTED &&
               set_health(watch, HEALTH_FAILING, fault->message);
    if (!set_health(watch, HEALTH_REJECTED, fault->message))
        return false;
    const char *problem = watch->by_permit ? "The contract no longer accepts a permit."
                                           : "The contract no longer accepts a viewing key.";
    log_error("%s 'snip52ctl status' names the watch.", problem);
    engine->hooks.trouble(engine->hooks.context, watch->name, problem, watch_advice(watch));
    return true;
}

static bool check_recency(struct engine *engine, const struct findings *findings,
                          struct fault *fault) {
    if (is_recent(engine, findings))
        return true;
    fail(fault, FAULT_UNAVAILABLE, "%s is over %d blocks behind; try later",
         findings->endpoint->name, MARGIN);
    endpoint_failed(findings->endpoint, fault);
    endpoints_prefer(&engine->lcd.endpoints, endpoints_in_turn(&engine->lcd.endpoints, 1));
    return false;
}

static void keep_outcome(struct engine *engine, struct watch *watch, struct findings *findings,
                         const struct fault *fault) {
    if (fault ? note_failure(engine, watch, fault) : refresh_apply(engine, watch, findings)) {
        engine_changed(engine, watch, "changed");
        store_commit(engine->store, NULL);
    } else if (!fault) {
        /* Only the height of confirmation has moved, which can wait for the next commit. */
        watch_save(watch, engine->store);
    }
}

static void on_findings(void *context, struct findings *findings, unsigned queries,
                        const struct fault *fault) {
    struct refresh *refresh = context;
    struct watch *watch = registry_by_subject(&refresh->engine->registry, refresh->subject);
    struct fault own;
    if (!watch || watch->credential_set_at > refresh->started_at) {
        fail(&own, FAULT_UNAVAILABLE, "the watch was changed meanwhile; try again");
        fault = &own;
    } else {
        if (!fault && !check_recency(refresh->engine, findings, &own))
            fault = &own;
        keep_outcome(refresh->engine, watch, findings, fault);
    }
    refresh->done(refresh->context,
                  &(struct refreshed){fault ? NULL : watch, findings, queries, fault});
    free(refresh->subject);
    free(refresh);
}

void refresh_now(struct engine *engine, const struct watch *watch,
                 void (*done)(void *context, const struct refreshed *refreshed), void *context) {
    json_auto_t *credential = store_get(engine->store, SHELF_CREDENTIAL, watch->subject);
    struct refresh *refresh = NEW(struct refresh);
    *refresh = (struct refresh){engine, copy_string(watch->subject), clock_now(), done, context};
    struct fault unreadable;
    if (credential) {
        struct question question = {watch->contract->address, credential, watch->wanted, false};
        inquiry_start(engine, &question, on_findings, refresh);
    } else {
        fail(&unreadable, FAULT_STORE, "the watch's credential cannot be read from the store");
        on_findings(refresh, NULL, 0, &unreadable);
    }
}
