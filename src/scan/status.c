#include "scan/status.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "scan/point.h"
#include "scan/refresher.h"
#include "scan/scanner.h"

#define LIST_LIMIT 100

const char *status_pin_problem(const char *pin) {
    return text_equal(pin, PIN_IO_KEY) ? "An LCD reports that the network's IO key has changed."
                                       : "An LCD reports that a contract's code hash has changed.";
}

enum state status_state(const struct engine *engine) {
    if (registry_count(&engine->registry) == 0)
        return STATE_IDLE;
    struct follower_status chain = scanner_chain(engine->scanner);
    if (!chain.connected)
        return STATE_CONNECTING;
    if (chain.behind)
        return STATE_BEHIND;
    bool caught_up =
        scanner_is_caught_up(engine->scanner) && !refresher_is_checking(engine->refresher);
    return caught_up ? STATE_LIVE : STATE_CATCHING_UP;
}

static void append_within_limit(json_t *status, const char *key, json_t *item) {
    json_t *list = json_object_get(status, key);
    if (json_array_size(list) < LIST_LIMIT)
        json_array_append(list, item);
    json_decref(item);
}

void status_add_problem(json_t *status, const char *watch, const char *problem,
                        const char *advice) {
    append_within_limit(
        status, "problems",
        json_pack("{s:s*, s:s, s:s}", "watch", watch, "problem", problem, "advice", advice));
}

static uint64_t count_heights(const struct ranges *set) {
    uint64_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += set->runs[i].last - set->runs[i].first + 1;
    return count;
}

static void describe_scan(const struct engine *engine, json_t *status) {
    const struct progress *progress = &engine->progress;
    AUTO(ranges_clear) struct ranges left = {0};
    ranges_add_missing(&left, progress->scanned, (struct range){1, engine_tip(engine)});
    for (size_t i = 0; i < progress->job_count; i++) {
        const struct job *job = &progress->jobs[i];
        AUTO(ranges_clear) struct ranges open = {0};
        progress_add_open(job, &open);
        progress_add_open(job, &left);
        append_within_limit(status, "look_backs",
                            json_pack("{s:I, s:I, s:I}", "from", (json_int_t)job->heights.first,
                                      "to", (json_int_t)job->heights.last, "blocks_left",
                                      (json_int_t)count_heights(&open)));
    }
    json_put_number(status, "tip", engine_tip(engine));
    json_put_number(status, "scanned", progress_scanned(progress));
    json_put_number(status, "blocks_left", count_heights(&left));
}

static const char *first_error(const json_t *endpoints) {
    for (size_t i = 0; i < json_array_size(endpoints); i++)
        if (json_text_at(json_array_get(endpoints, i), "error"))
            return json_text_at(json_array_get(endpoints, i), "error");
    return NULL;
}

static void describe_connection(const struct engine *engine, json_t *status) {
    json_t *endpoints = scanner_endpoints(engine->scanner);
    struct follower_status chain = scanner_chain(engine->scanner);
    const char *error = first_error(endpoints);
    AUTO_FREE char *cause = format("%s%s", error ? " Last error: " : "", error ? error : "");
    AUTO_FREE char *problem = NULL;
    const char *advice = "Nothing is lost: it reads the missed blocks once it can. If this lasts, "
                         "check the network, the clock and the rpc settings.";
    enum state state = status_state(engine);
    if (state == STATE_CONNECTING) {
        problem = format("No RPC endpoint is sending blocks.%s", cause);
    } else if (state == STATE_BEHIND) {
        problem = format("The RPC endpoint is behind the chain.%s", cause);
    } else if (state == STATE_CATCHING_UP) {
        problem = format("Not caught up yet: %" PRIu64 " blocks to read.%s",
                         json_number_at(status, "blocks_left"), cause);
        advice = "'snip52ctl wait' shows the progress.";
    }
    if (problem)
        status_add_problem(status, NULL, problem, advice);
    if (chain.connected)
        json_put_text(status, "endpoint",
                      json_text_at(json_array_get(endpoints, chain.endpoint), "url"));
    endpoints_describe(&engine->lcd.endpoints, "lcd", endpoints);
    json_object_set_new(status, "endpoints", endpoints);
}

static void describe_pins(const struct engine *engine, json_t *status) {
    json_auto_t *changes = pins_changes(engine->lcd.pins);
    size_t i;
    json_t *change;
    json_array_foreach (changes, i, change)
        if (json_text_at(change, "old"))
            status_add_problem(status, NULL, status_pin_problem(json_text_at(change, "pin")),
                               STATUS_PIN_ADVICE);
}

static void describe_gaps(const struct watch *watch, json_t *status) {
    for (size_t i = 0; i < watch->gaps.count; i++)
        append_within_limit(status, "gaps",
                            json_pack("{s:s, s:I, s:I}", "watch", watch->name, "from",
                                      (json_int_t)watch->gaps.runs[i].first, "to",
                                      (json_int_t)watch->gaps.runs[i].last));
    AUTO_FREE char *problem =
        format("Notifications may be missing between blocks %" PRIu64 " and %" PRIu64 ".",
               watch->gaps.runs[0].first, watch->gaps.runs[watch->gaps.count - 1].last);
    status_add_problem(status, watch->name, problem,
                       "Add an archive node as rpc and run 'snip52ctl rescan', or for a token run "
                       "'snip52ctl reconcile'. 'snip52ctl dismiss' accepts the loss.");
}

static void describe_watches(const struct engine *engine, json_t *status) {
    const struct registry *registry = &engine->registry;
    uint64_t tip = engine_live_tip(engine);
    size_t count = registry_count(registry), listed = 0;
    for (size_t i = 0; i < count && listed < LIST_LIMIT; i++) {
        const struct watch *watch = registry_at(registry, i);
        bool deaf = tip > 0 && watch->first_height > tip + POINT_TOLERATED_LEAD;
        if (count > LIST_LIMIT && watch->health == HEALTH_OK && watch->gaps.count == 0 && !deaf)
            continue;
        listed++;
        append_within_limit(status, "watches", watch_describe(watch));
        if (watch->health != HEALTH_OK)
            status_add_problem(status, watch->name, watch->problem, watch_advice(watch));
        if (watch->gaps.count > 0)
            describe_gaps(watch, status);
        if (deaf)
            status_add_problem(
                status, watch->name,
                "It starts at a height that the chain has not reached, because a node gave a false "
                "one.",
                "Run 'snip52ctl rescan' for it, with --since the day that it was added.");
    }
    json_put_number(status, "watch_count", count);
}

void status_describe(const struct engine *engine, json_t *status) {
    describe_scan(engine, status);
    describe_connection(engine, status);
    describe_pins(engine, status);
    describe_watches(engine, status);
}
