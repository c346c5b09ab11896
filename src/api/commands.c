#include "api/commands.h"

#include <sys/param.h>

#include "api/committer.h"
#include "api/copier.h"
#include "api/params.h"
#include "api/service_parts.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/records.h"
#include "watch/add.h"
#include "watch/consumer.h"
#include "watch/name.h"
#include "watch/reconcile.h"
#include "watch/refresher.h"
#include "watch/rescan.h"
#include "watch/seed_update.h"

#define PAGE_LIMIT 1000

struct call {
    struct service *service;
    struct engine *engine;
    struct watch *watch; /* the one that `name` names, if any */
    json_t *params;
    struct reply reply;
};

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

static void reply_unknown_watch(const struct call *call) {
    struct fault fault;
    fail(&fault, FAULT_NOT_FOUND, "there is no watch named \"%.80s\"; 'snip52ctl list' shows them",
         json_text_at(call->params, "name"));
    reply_fault(call->reply, &fault);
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
        reply_unknown_watch(call);
}

static void set_muted(const struct call *call, bool muted) {
    call->watch->muted = muted;
    engine_changed(call->engine, call->watch, "changed");
    reply_result(call->reply, watch_describe(call->watch));
}

static void run_mute(const struct call *call) {
    set_muted(call, true);
}

static void run_unmute(const struct call *call) {
    set_muted(call, false);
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

static void run_reconcile(const struct call *call) {
    run_from_point(call, reconcile);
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

static void run_ack(const struct call *call) {
    const char *consumer = json_text_at(call->params, "consumer");
    struct fault fault;
    uint64_t next;
    if (name_is_valid(consumer, &fault) &&
        consumer_acknowledge(call->engine->store, consumer, json_object_get(call->params, "seqs"),
                             &next, &fault))
        reply_result(call->reply,
                     json_pack("{s:s, s:I}", "consumer", consumer, "next", (json_int_t)next));
    else
        reply_fault(call->reply, &fault);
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

static void run_test_alert(const struct call *call) {
    struct fault fault;
    if (service_test_alert(call->service, &fault))
        reply_result(call->reply, json_object());
    else
        reply_fault(call->reply, &fault);
}

enum {
    NEEDS_STORE = 1,
    NEEDS_ENGINE = 2,
    WRITES = 4 | NEEDS_ENGINE,      /* its reply waits for the commit */
    NAMES_WATCH = 8 | NEEDS_ENGINE, /* `name`, if given, must be a watch's */
};

static const struct command {
    const char *method, *signature;
    unsigned traits;
    void (*run)(const struct call *call);
} commands[] = {
    {"add", "name:s contract:s! channels:a since:* address:s viewing_key:s permit:o signature:*",
     WRITES, run_add},
    {"list", "after:s limit:n", NEEDS_ENGINE, run_list},
    {"remove", "name:s! purge:b", WRITES, run_remove},
    {"mute", "name:s!", WRITES | NAMES_WATCH, run_mute},
    {"unmute", "name:s!", WRITES | NAMES_WATCH, run_unmute},
    {"rescan", "name:s since:*!", WRITES | NAMES_WATCH, run_rescan},
    {"dismiss", "name:s", WRITES | NAMES_WATCH, run_dismiss},
    {"reconcile", "name:s! since:*", WRITES | NAMES_WATCH, run_reconcile},
    {"seed-update", "name:s! signature:*", NAMES_WATCH, run_seed_update},
    {"ack", "consumer:s! seqs:a!", WRITES, run_ack},
    {"status", "", 0, run_status},
    {"tip", "", NEEDS_ENGINE, run_tip},
    {"pins", "", NEEDS_ENGINE, run_pins},
    {"trust", "values:a!", WRITES, run_trust},
    {"backup", "folder:s!", NEEDS_STORE, run_backup},
    {"test-alert", "", 0, run_test_alert},
};

static bool has(const struct command *command, unsigned trait) {
    return (command->traits & trait) == trait;
}

static void dispatch(const struct command *command, struct call *call) {
    struct fault fault;
    call->engine = service_engine(call->service, &fault);
    if ((has(command, NEEDS_ENGINE) && !call->engine) ||
        (has(command, NEEDS_STORE) && !service_store(call->service, &fault))) {
        reply_fault(call->reply, &fault);
        return;
    }
    const char *name = json_text_at(call->params, "name");
    call->watch = name ? registry_by_name(&call->engine->registry, name) : NULL;
    if (has(command, WRITES))
        call->reply = committer_guard(service_committer(call->service), call->reply);
    if (has(command, NAMES_WATCH) && name && !call->watch)
        reply_unknown_watch(call);
    else
        command->run(call);
}

bool command_run(struct service *service, const char *method, json_t *params, struct reply reply) {
    for (const struct command *command = commands; command < commands + LENGTH(commands);
         command++) {
        if (!text_equal(command->method, method))
            continue;
        struct fault fault;
        json_auto_t *checked = params_check(params, command->signature, &fault);
        if (checked)
            dispatch(command,
                     &(struct call){.service = service, .params = checked, .reply = reply});
        else
            reply_fault(reply, &fault);
        return true;
    }
    return false;
}
