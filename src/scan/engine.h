/* Everything that listens: the watches, the scan of the chain and the refreshing of seeds. All of
 * it is built from the store, so after a failed write it is thrown away and built again. */
#pragma once

#include "model/progress.h"
#include "model/registry.h"
#include "query/lcd.h"
#include "query/locator.h"

struct engine_hooks {
    /* The state may have changed. */
    void (*progressed)(void *context);
    void (*watch_changed)(void *context, const char *name, const char *change);
    /* As in struct observer. */
    void (*trouble)(void *context, const char *watch, const char *problem, const char *advice);
    void *context;
};

struct engine {
    sd_event *loop;
    const struct network *network;
    struct store *store;
    struct engine_hooks hooks;
    struct http *http;
    struct lcd lcd;
    struct locator *locator;
    struct registry registry;
    struct progress progress;
    struct scanner *scanner;
    struct refresher *refresher;
};

struct engine *engine_new(sd_event *loop, const struct network *network, struct store *store,
                          struct engine_hooks hooks);

/* Fails every request in progress, and saves how far the scan got. */
void engine_free(struct engine *engine);

/* The highest height that is known to exist. */
uint64_t engine_tip(const struct engine *engine);

/* The chain's tip if the live feed can vouch for it; else 0. */
uint64_t engine_live_tip(const struct engine *engine);

/* Takes over a new watch, whose first block is the one after `tip` unless it looks back. */
void engine_add(struct engine *engine, struct watch *watch, uint64_t tip);
void engine_remove(struct engine *engine, struct watch *watch);

/* Saves the watch and tells the observers. */
void engine_changed(struct engine *engine, const struct watch *watch, const char *change);
