#include "books/reconcile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "books/settlement.h"
#include "record/known.h"

/* An LCD this many blocks behind our scan is lagging, even if no record shows it. */
#define TOLERATED_LAG 10

#define MOVEMENTS_MAX 200000

struct reconciling {
    struct engine *engine;
    char *subject;
    struct reply reply;
    uint64_t first;
    uint64_t
        scanned; /* before the LCD was asked, so that a block made meanwhile is no sign of lag */
    uint64_t as_of;
    bool since_given;
    struct movements movements;
};

static void conclude(struct reconciling *reconciling, json_t *result, const struct fault *fault) {
    if (result)
        reply_result(reconciling->reply, result);
    else
        reply_fault(reconciling->reply, fault);
    for (size_t i = 0; i < reconciling->movements.count; i++)
        json_decref(reconciling->movements.list[i].data);
    free(reconciling->movements.list);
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
    return coverage_scanned_for(scanner_coverage(engine->scanner), &watch->needs);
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

/* Every listed token was migrated, but only some accounts have a row that says so. */
static void describe_history(const struct reconciling *reconciling, const struct watch *watch,
                             const struct history_summary *history, json_t *result) {
    bool migrated = history->migrated ||
                    known_token(reconciling->engine->network->chain_id, watch->contract->address);
    if (reconciling->since_given && migrated && history->starts_later)
        json_object_set_new(result, "before_migration", json_true());
    json_put_nonzero(result, "skipped", history->skipped);
    if (history->skipped > 0)
        json_object_set(result, "skipped_rows", history->skipped_rows);
}

static json_t *settle(struct reconciling *reconciling, struct watch *watch,
                      const struct history_summary *history, struct fault *fault) {
    struct movements *movements = &reconciling->movements;
    struct engine *engine = reconciling->engine;
    uint64_t scanned = MIN(reconciling->scanned, scanned_for(engine, watch));
    uint64_t as_of = reconciling->as_of ? reconciling->as_of : scanned, appended = UINT64_MAX;
    if (as_of + TOLERATED_LAG < scanned) {
        fail(fault, FAULT_UNAVAILABLE, "the LCD is %" PRIu64 " blocks behind; try later",
             scanned - as_of);
        return NULL;
    }
    struct settlement settlement = {watch, movements, {reconciling->first, scanned}, as_of};
    /* The records may well show more than a history of which rows were skipped. */
    if (!settlement_run(engine->store, &settlement, &appended, fault) &&
        (history->skipped == 0 || fault->kind != FAULT_UNAVAILABLE || appended == UINT64_MAX))
        return NULL;
    struct range covered = {reconciling->first, MIN(scanned, as_of)};
    if (history->skipped == 0)
        scanner_settle(engine->scanner, watch, covered);
    json_t *result = describe(watch, movements, covered, appended);
    describe_history(reconciling, watch, history, result);
    return result;
}

static bool on_page(void *context, const struct movements *page, struct fault *fault) {
    struct movements *all = &((struct reconciling *)context)->movements;
    for (size_t i = 0; i < page->count; i++) {
        all->list = grow(all->list, all->count, sizeof(struct movement));
        all->list[all->count++] = page->list[i];
        json_incref(page->list[i].data);
    }
    return all->count <= MOVEMENTS_MAX ||
           fail(fault, FAULT_INVALID, "that is over %d transfers; give a later --since",
                MOVEMENTS_MAX);
}

static void put_oldest_first(struct movements *movements) {
    for (size_t i = 0; i < movements->count / 2; i++) {
        struct movement newer = movements->list[i];
        movements->list[i] = movements->list[movements->count - 1 - i];
        movements->list[movements->count - 1 - i] = newer;
    }
}

static void on_history_read(void *context, const struct history_summary *history,
                            const struct fault *failure) {
    struct reconciling *reconciling = context;
    struct fault fault;
    struct watch *watch = failure ? NULL : find_watch(reconciling, &fault);
    put_oldest_first(&reconciling->movements);
    conclude(reconciling, watch ? settle(reconciling, watch, history, &fault) : NULL,
             failure ? failure : &fault);
}

/* The history does not say how recent it is, but channel_info from the same LCD does. */
static void on_refreshed(void *context, const struct refreshed *refreshed) {
    struct reconciling *reconciling = context;
    if (refreshed->fault) {
        conclude(reconciling, NULL, refreshed->fault);
        return;
    }
    reconciling->as_of = refreshed->findings->answers.as_of;
    const struct watch *watch = refreshed->watch;
    json_auto_t *credential = registry_credential(&reconciling->engine->registry, watch);
    struct history_request request = {.endpoint = refreshed->findings->endpoint,
                                      .contract = watch->contract->address,
                                      .account = watch_account(watch),
                                      .credential = credential,
                                      .first_height = reconciling->first};
    movements_read(&reconciling->engine->lcd, &request, on_page, on_history_read, reconciling);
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
    refresher_refresh(reconciling->engine->refresher, watch, on_refreshed, reconciling);
}

void reconcile(struct engine *engine, const struct watch *watch, struct point since,
               struct reply reply) {
    struct reconciling *reconciling = NEW(struct reconciling);
    *reconciling = (struct reconciling){.engine = engine,
                                        .subject = copy_string(watch->subject),
                                        .reply = reply,
                                        .since_given = since.kind != POINT_NONE};
    struct fault fault;
    if (!contract_token(watch->contract)) {
        fail(&fault, FAULT_UNSUPPORTED,
             "\"%s\" is not on a SNIP-20 token, so it has no history to read", watch->name);
        conclude(reconciling, NULL, &fault);
    } else if (since.kind == POINT_NONE) {
        on_located(reconciling, (struct location){.height = watch->needs.start}, NULL);
    } else {
        point_locate(engine->locator, engine->scanner, since, on_located, reconciling);
    }
}
