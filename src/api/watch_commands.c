#include "api/command.h"

#include <sys/param.h>

#include "api/add.h"
#include "api/committer.h"
#include "api/consumer.h"
#include "api/copier.h"
#include "api/params.h"
#include "api/rescan.h"
#include "api/seed_update.h"
#include "api/service_parts.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "books/reconcile.h"
#include "model/name.h"
#include "scan/refresher.h"
#include "store/records.h"

#define PAGE_LIMIT 1000

static void run_add(const struct call *call) {
    add_watch(call->engine, call->params, call->reply);
}

static void run_list(const struct call *call) {
    const struct registry *registry = &call->engine->registry;
    const char *after = json_text_at(call->params, "after");
    uint64_t limit = json_number_at(call->params, "limit");
    size_t first = after ? sorted_position(&registry->by_name, after) : 0;
    first += after && registry_by_name(registry, after);
    size_t end =
        MIN(registry_count(registry), first + (limit ? MIN(limit, PAGE_LIMIT) : PAGE_LIMIT));
    json_t *watches = json_array();
    for (size_t i = first; i < end; i++)
        json_array_append_new(watches, watch_describe(registry_at(registry, i)));
    const char *next = end < registry_count(registry) ? registry_at(registry, end - 1)->name : NULL;
    reply_result(call->reply, json_pack("{s:o, s:s*}", "watches", watches, "next", next));
}

static void run_remove(const struct call *call) {
    const char *name = json_text_at(call->params, "name");
    struct record_keys owner = {.watch = name,
                                .subject = call->watch ? call->watch->subject : NULL};
    uint64_t purged =
        json_flag_at(call->params, "purge") ? store_purge(call->engine->store, &owner) : 0;
    if (call->watch)
        engine_remove(call->engine, call->watch);
    if (call->watch || purged > 0)
        reply_result(call->reply,
                     json_pack("{s:s, s:I}", "name", name, "purged", (json_int_t)purged));
    else
        call_reply_unknown_watch(call);
}

static void run_from_point(const struct call *call,
                           void (*run)(struct engine *, const struct watch *, struct point,
                                       struct reply)) {
    struct point since;
    struct fault fault;
    if (point_read(call->params, "since", &since, &fault))
        run(call->engine, call->watch, since, call->reply);
    else
        reply_fault(call->reply, &fault);
}

static void run_rescan(const struct call *call) {
    run_from_point(call, rescan);
}

static void run_dismiss(const struct call *call) {
    size_t dismissed = 0;
    for (size_t i = 0; i < registry_count(&call->engine->registry); i++) {
        struct watch *watch = registry_at(&call->engine->registry, i);
        if (watch->gaps.count == 0 || (call->watch && watch != call->watch))
            continue;
        dismissed += watch->gaps.count;
        ranges_clear(&watch->gaps);
        engine_changed(call->engine, watch, "changed");
    }
    reply_result(call->reply, json_pack("{s:I}", "dismissed", (json_int_t)dismissed));
}

static void run_seed_update(const struct call *call) {
    seed_update(call->engine, call->watch, json_object_get(call->params, "signature"), call->reply);
}

static void run_status(const struct call *call) {
    reply_result(call->reply, service_status(call->service));
}

static void on_tip(void *context, struct location location, const struct fault *fault) {
    AUTO_FREE struct reply *reply = context;
    if (fault)
        reply_fault(*reply, fault);
    else
        reply_result(*reply, json_pack("{s:I}", "height", (json_int_t)location.tip));
}

static void run_tip(const struct call *call) {
    struct reply *reply = NEW(struct reply);
    *reply = call->reply;
    if (registry_count(&call->engine->registry) == 0)
        on_tip(reply, (struct location){0}, NULL);
    else
        locator_find(call->engine->locator, NULL, on_tip, reply);
}

static void run_pins(const struct call *call) {
    reply_result(call->reply, json_pack("{s:o}", "changes", pins_changes(call->engine->lcd.pins)));
}

static void run_trust(const struct call *call) {
    struct fault fault;
    json_t *trusted =
        pins_trust(call->engine->lcd.pins, json_object_get(call->params, "values"), &fault);
    if (!trusted) {
        reply_fault(call->reply, &fault);
        return;
    }
    refresher_retry_failing(call->engine->refresher);
    reply_result(call->reply, json_pack("{s:o}", "trusted", trusted));
}

static void run_backup(const struct call *call) {
    copier_start(service_copier(call->service), json_text_at(call->params, "folder"), call->reply);
}

const struct command watch_commands[] = {
    {"add", "name:s contract:s! channels:a since:* address:s viewing_key:s permit:o signature:*",
     WRITES, run_add},
    {"list", "after:s limit:n", NEEDS_ENGINE, run_list},
    {"remove", "name:s! purge:b", WRITES, run_remove},
    {"rescan", "name:s since:*!", WRITES | NAMES_WATCH, run_rescan},
    {"dismiss", "name:s", WRITES | NAMES_WATCH, run_dismiss},
    {"seed-update", "name:s! signature:*", NAMES_WATCH, run_seed_update},
    {"status", "", 0, run_status},
    {"tip", "", NEEDS_ENGINE, run_tip},
    {"pins", "", NEEDS_ENGINE, run_pins},
    {"trust", "values:a!", WRITES, run_trust},
    {"backup", "folder:s!", NEEDS_STORE, run_backup},
    {0},
};
