#include "books/reconcile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "books/settlement.h"
#include "scan/refresh.h"

/* An LCD this many blocks behind our scan is lagging, even if no record shows it. */
#define TOLERATED_LAG 10

struct reconciling {
    struct engine *engine;
    char *subject;
    struct reply reply;
    uint64_t first;
    uint64_t
        scanned; /* before the LCD was asked, so that a block made meanwhile is no sign of lag */
    uint64_t as_of;
};

static void conclude(struct reconciling *reconciling, json_t *result, const struct fault *fault) {
    if (result)
        reply_result(reconciling->reply, result);
    else
        reply_fault(reconciling->reply, fault);
    free(reconciling->subject);
    free(reconciling);
}

static struct watch *find_watch(const struct reconciling *reconciling, struct fault *fault) {
    struct watch *watch = registry_by_subject(&reconciling->engine->registry, reconciling->subject);
    if (!watch)
        fail(fault, FAULT_NOT_FOUND, "the watch was removed meanwhile");
    return watch;
}

/* The highest height that the watch is through with. */
static uint64_t scanned_for(const struct engine *engine, const struct watch *watch) {
    const struct progress *progress = &engine->progress;
    uint64_t scanned = progress_scanned(progress);
    if (!progress_is_looking_back(progress, watch->look_back.job))
        return scanned;
    return MIN(scanned, MAX(watch->look_back.first, progress_lowest_open(progress)) - 1);
}

static json_t *describe_movement(const struct movement *movement) {
    char time[DATE_TEXT_SIZE];
    json_t *described = json_pack("{s:I, s:s, s:s, s:b}", "height", (json_int_t)movement->height,
                                  "time", date_format(movement->time, time), "direction",
                                  movement->direction, "new", movement->appended);
    json_object_update(described, movement->data);
    return described;
}

static json_t *describe(const struct watch *watch, const struct movements *movements,
                        struct range heights, uint64_t appended) {
    json_t *transfers = json_array();
    for (size_t i = 0; i < movements->count; i++)
        if (movements->list[i].height <= heights.last)
            json_array_append_new(transfers, describe_movement(&movements->list[i]));
    return json_pack("{s:s, s:s, s:i, s:I, s:I, s:I, s:I, s:o}", "name", watch->name, "symbol",
                     watch->contract->token.symbol, "decimals",
                     (int)watch->contract->token.decimals, "from", (json_int_t)heights.first, "to",
                     (json_int_t)heights.last, "appended", (json_int_t)appended, "pending",
                     (json_int_t)(movements->count - json_array_size(transfers)), "transfers",
                     transfers);
}

static json_t *settle(const struct reconciling *reconciling, struct watch *watch,
                      struct movements *movements, struct fault *fault) {
    struct engine *engine = reconciling->engine;
    uint64_t scanned = MIN(reconciling->scanned, scanned_for(engine, watch));
    uint64_t known = reconciling->as_of ? reconciling->as_of : scanned, appended;
    if (known + TOLERATED_LAG < scanned) {
        fail(fault, FAULT_UNAVAILABLE, "the LCD is %" PRIu64 " blocks behind; try later",
             scanned - known);
        return NULL;
    }
    struct settlement settlement = {watch, movements, {reconciling->first, scanned}, known};
    if (!settlement_run(engine->store, &settlement, &appended, fault))
        return NULL;
    struct range covered = {reconciling->first, MIN(scanned, known)};
    if (watch->gaps.count > 0 && covered.first <= covered.last) {
        ranges_remove(&watch->gaps, covered);
        engine_changed(engine, watch, "changed");
    }
    return describe(watch, movements, covered, appended);
}

static void on_movements(void *context, struct movements *movements, const struct fault *failure) {
    struct reconciling *reconciling = context;
    struct fault fault;
    struct watch *watch = failure ? NULL : find_watch(reconciling, &fault);
    conclude(reconciling, watch ? settle(reconciling, watch, movements, &fault) : NULL,
             failure ? failure : &fault);
}

/* The history does not say how recent it is, but channel_info from the same LCD does. */
static void on_refreshed(void *context, const struct refreshed *refreshed) {
    struct reconciling *reconciling = context;
    if (refreshed->fault) {
        conclude(reconciling, NULL, refreshed->fault);
        return;
    }
    reconciling->as_of = refreshed->findings->as_of;
    movements_fetch(reconciling->engine, refreshed->watch, refreshed->findings->endpoint,
                    reconciling->first, on_movements, reconciling);
}

static void on_located(void *context, struct location location, const struct fault *failure) {
    struct reconciling *reconciling = context;
    struct fault fault;
    const struct watch *watch = failure ? NULL : find_watch(reconciling, &fault);
    if (!watch) {
        conclude(reconciling, NULL, failure ? failure : &fault);
        return;
    }
    reconciling->first = location.height;
    reconciling->scanned = scanned_for(reconciling->engine, watch);
    refresh_now(reconciling->engine, watch, on_refreshed, reconciling);
}

void reconcile(struct engine *engine, const struct watch *watch, struct point since,
               struct reply reply) {
    struct reconciling *reconciling = NEW(struct reconciling);
    *reconciling = (struct reconciling){engine, copy_string(watch->subject), reply, 0, 0, 0};
    struct fault fault;
    if (!contract_token(watch->contract)) {
        fail(&fault, FAULT_UNSUPPORTED,
             "\"%s\" is not on a SNIP-20 token, so it has no history to read", watch->name);
        conclude(reconciling, NULL, &fault);
    } else if (since.kind == POINT_NONE) {
        on_located(reconciling, (struct location){.height = watch->first_height}, NULL);
    } else {
        point_locate(engine, since, on_located, reconciling);
    }
}
