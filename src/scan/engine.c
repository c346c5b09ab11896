#include "scan/engine.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "scan/refresher.h"
#include "scan/scanner.h"
#include "scan/status.h"

static void save_pins(void *context, json_t *values) {
    struct engine *engine = context;
    store_put(engine->store, SHELF_STATE, "pins", json_incref(values));
    store_commit(engine->store, NULL);
}

static void on_pin_disputed(void *context, const char *pin) {
    struct engine *engine = context;
    const char *problem = status_pin_problem(pin);
    log_error("%s %s", problem, STATUS_PIN_ADVICE);
    engine->hooks.trouble(engine->hooks.context, NULL, problem, STATUS_PIN_ADVICE);
}

struct engine *engine_new(sd_event *loop, const struct network *network, struct store *store,
                          struct engine_hooks hooks) {
    struct engine *engine = NEW(struct engine);
    *engine = (struct engine){.loop = loop, .network = network, .store = store, .hooks = hooks};
    engine->lcd.loop = loop;
    engine->http = engine->lcd.http = http_new(loop, network);
    endpoints_init(&engine->lcd.endpoints, network, &network->lcd);
    engine->lcd.pins =
        pins_new(engine->http, &engine->lcd.endpoints, store_get(store, SHELF_STATE, "pins"),
                 (struct pins_hooks){save_pins, on_pin_disputed, engine});
    engine->locator = locator_new(engine->http, network);
    registry_load(&engine->registry, store);
    progress_load(&engine->progress, store);
    engine->scanner = scanner_new(engine);
    engine->refresher = refresher_new(engine);
    if (registry_count(&engine->registry) > 0 && !store_failure(store))
        scanner_start(engine->scanner);
    return engine;
}

void engine_free(struct engine *engine) {
    if (!engine)
        return;
    http_free(engine->http);
    refresher_free(engine->refresher);
    scanner_free(engine->scanner);
    progress_clear(&engine->progress);
    registry_clear(&engine->registry);
    locator_free(engine->locator);
    pins_free(engine->lcd.pins);
    endpoints_clear(&engine->lcd.endpoints);
    free(engine);
}

uint64_t engine_tip(const struct engine *engine) {
    return MAX(engine->progress.seen, scanner_chain(engine->scanner).tip);
}

uint64_t engine_live_tip(const struct engine *engine) {
    struct follower_status chain = scanner_chain(engine->scanner);
    return chain.connected && !chain.behind ? chain.tip : 0;
}

void engine_add(struct engine *engine, struct watch *watch, uint64_t tip) {
    if (registry_count(&engine->registry) == 0) {
        progress_start_after(&engine->progress, tip);
        scanner_start(engine->scanner);
    }
    registry_add(&engine->registry, watch);
}

void engine_remove(struct engine *engine, struct watch *watch) {
    AUTO_FREE char *name = copy_string(watch->name);
    registry_remove(&engine->registry, watch);
    if (registry_count(&engine->registry) == 0) {
        scanner_stop(engine->scanner);
        progress_start_after(&engine->progress, 0);
    }
    engine->hooks.watch_changed(engine->hooks.context, name, "removed");
    engine->hooks.progressed(engine->hooks.context);
}

void engine_changed(struct engine *engine, const struct watch *watch, const char *change) {
    watch_save(watch, engine->store);
    engine->hooks.watch_changed(engine->hooks.context, watch->name, change);
    engine->hooks.progressed(engine->hooks.context);
}
