#include "scan/scanner.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/timer.h"
#include "scan/gaps.h"
#include "scan/held.h"
#include "scan/matcher.h"
#include "scan/refresher.h"
#include "store/records.h"

#define SLICE (5 * MILLISECOND)
#define JOB_DELAY (100 * MILLISECOND)
#define LONGEST_JOB_DELAY (30 * SECOND)
#define SAVE_INTERVAL_LIVE (5 * MINUTE)
#define SAVE_INTERVAL_FETCHING (2 * SECOND)

struct scanner {
    struct engine *engine;
    struct follower *follower;
    struct held held;
    struct timer *next_slice, *job_timer;
    uint64_t job_deadline;
    uint64_t counters_awaited; /* no counter can be a gap before the scan passes this height */

    struct delivery *delivery; /* being worked on */
    uint64_t newest_job;       /* that may count it as done */
    struct matching matching;

    enum { UNSAVED_NOTHING, UNSAVED_LIVE, UNSAVED_FETCHED, UNSAVED_URGENT } unsaved;
    uint64_t saved_at;
};

static void request_open_heights(struct scanner *scanner, size_t first_job) {
    const struct progress *progress = &scanner->engine->progress;
    AUTO(ranges_clear) struct ranges heights = {0};
    for (size_t i = first_job; i < progress->job_count; i++)
        progress_add_open(&progress->jobs[i], &heights);
    if (heights.count > 0)
        follower_request(scanner->follower, &heights);
}

static void start_waiting_job(void *context) {
    struct scanner *scanner = context;
    struct progress *progress = &scanner->engine->progress;
    if (progress_start_waiting_job(progress))
        request_open_heights(scanner, progress->job_count - 1);
}

void scanner_job_added(struct scanner *scanner) {
    if (!timer_running(scanner->job_timer))
        scanner->job_deadline = clock_now() + LONGEST_JOB_DELAY;
    if (clock_now() < scanner->job_deadline)
        timer_start(scanner->job_timer, JOB_DELAY);
}

static void hold_counters(struct scanner *scanner, const struct tx *tx) {
    for (size_t i = 0; i < tx->emission_count; i++) {
        const struct contract *contract =
            registry_contract(&scanner->engine->registry, tx->emissions[i].contract);
        if (contract && contract_channels_in(contract, SNIP52_MODE_COUNTER))
            held_put(&scanner->held, tx, &tx->emissions[i]);
    }
}

static bool take_held(struct scanner *scanner) {
    struct tx *tx = held_first(&scanner->held, progress_lowest_open(&scanner->engine->progress));
    if (!tx)
        return false;
    scanner->delivery =
        delivery_new(DELIVERY_CONFIRMED, (struct range){tx->height, tx->height}, tx);
    scanner->matching = (struct matching){.tx = tx, .for_all = true, .counters_only = true};
    return true;
}

static bool take_delivery(struct scanner *scanner) {
    struct progress *progress = &scanner->engine->progress;
    struct delivery *delivery = scanner->delivery = follower_take(scanner->follower);
    if (!delivery)
        return false;
    uint64_t height = delivery->heights.first;
    progress->seen = MAX(progress->seen, delivery->heights.last);
    scanner->newest_job = progress_newest_started(progress);
    scanner->matching = (struct matching){.tx = delivery->txs,
                                          .for_all = !snip52_ledger_has(progress->scanned, height)};
    for (const struct tx *tx = delivery->txs; tx && progress_lowest_open(progress) < height;
         tx = tx->next)
        hold_counters(scanner, tx);
    return true;
}

static void settle_counters(struct scanner *scanner) {
    uint64_t lowest_open = progress_lowest_open(&scanner->engine->progress);
    if (scanner->counters_awaited < lowest_open &&
        gaps_report_counters(&scanner->engine->registry, lowest_open, &scanner->counters_awaited))
        refresher_wake(scanner->engine->refresher);
}

/* Held attributes come first: they are below anything that the queue can bring in order. */
static bool take_work(struct scanner *scanner) {
    if (scanner->delivery || take_held(scanner))
        return true;
    settle_counters(scanner);
    return take_delivery(scanner);
}

static void mark(struct scanner *scanner, uint64_t newest_job, unsigned unsaved) {
    struct progress *progress = &scanner->engine->progress;
    size_t job_count = progress->job_count;
    progress_mark(progress, scanner->delivery->heights, newest_job);
    scanner->unsaved = MAX(scanner->unsaved, unsaved);
    if (progress->job_count < job_count && !timer_running(scanner->job_timer))
        start_waiting_job(scanner);
}

static void finish_delivery(struct scanner *scanner) {
    struct engine *engine = scanner->engine;
    switch (scanner->delivery->kind) {
    case DELIVERY_CONFIRMED:
    case DELIVERY_UNCONFIRMED:
        if (scanner->matching.counters_only)
            held_drop(&scanner->held, scanner->delivery->txs);
        else
            mark(scanner, scanner->newest_job,
                 scanner->delivery->live ? UNSAVED_LIVE : UNSAVED_FETCHED);
        break;
    case DELIVERY_GAP:
        if (gaps_report_heights(&engine->registry, &engine->progress, scanner->delivery->heights))
            refresher_wake(engine->refresher);
        mark(scanner, scanner->newest_job, UNSAVED_URGENT);
        break;
    }
    delivery_free(scanner->delivery);
    scanner->delivery = NULL;
}

static void work_until(struct scanner *scanner, uint64_t deadline) {
    struct matching *matching = &scanner->matching;
    if (matching->tx &&
        !matcher_run(matching, &scanner->engine->registry, &scanner->engine->progress, deadline))
        return;
    if (matching->tx && matching->tx->next)
        *matching = (struct matching){.tx = matching->tx->next, .for_all = matching->for_all};
    else
        finish_delivery(scanner);
}

static bool save_is_due(const struct scanner *scanner) {
    uint64_t age = clock_now() - scanner->saved_at;
    switch (scanner->unsaved) {
    case UNSAVED_NOTHING:
        return false;
    case UNSAVED_LIVE:
        return age > SAVE_INTERVAL_LIVE;
    case UNSAVED_FETCHED:
        return age > SAVE_INTERVAL_FETCHING || scanner_is_caught_up(scanner);
    case UNSAVED_URGENT:
        break;
    }
    return true;
}

static void save(struct scanner *scanner) {
    progress_save(&scanner->engine->progress);
    scanner->unsaved = UNSAVED_NOTHING;
    scanner->saved_at = clock_now();
}

static void run_slice(void *context) {
    struct scanner *scanner = context;
    struct engine *engine = scanner->engine;
    uint64_t deadline = clock_now() + SLICE;
    bool more;
    while ((more = take_work(scanner)) && clock_now() <= deadline)
        work_until(scanner, deadline);
    if (more)
        timer_start(scanner->next_slice, 0);
    bool saving = save_is_due(scanner);
    if (saving)
        save(scanner);
    if (saving || store_has_uncommitted_records(engine->store))
        store_commit(engine->store, NULL);
    engine->hooks.progressed(engine->hooks.context);
}

static void on_news(void *context) {
    struct scanner *scanner = context;
    if (!timer_running(scanner->next_slice))
        run_slice(scanner);
}

void scanner_await_counters(struct scanner *scanner, uint64_t height) {
    scanner->counters_awaited = MIN(scanner->counters_awaited, height);
    if (scanner->follower)
        timer_start(scanner->next_slice, 0);
}

void scanner_start(struct scanner *scanner) {
    struct engine *engine = scanner->engine;
    AUTO(ranges_clear) struct ranges missing = {0};
    ranges_add_missing(&missing, engine->progress.scanned, (struct range){1, UINT64_MAX});
    scanner->follower = follower_start(
        engine->loop, engine->network,
        &(struct follower_plan){.missing = &missing, .unconfirmed = &(struct ranges){0}}, on_news,
        scanner);
    request_open_heights(scanner, 0);
}

void scanner_stop(struct scanner *scanner) {
    follower_stop(scanner->follower);
    scanner->follower = NULL;
    delivery_free(scanner->delivery);
    scanner->delivery = NULL;
    timer_stop(scanner->next_slice);
    timer_stop(scanner->job_timer);
}

struct follower_status scanner_chain(const struct scanner *scanner) {
    return scanner->follower ? follower_status(scanner->follower) : (struct follower_status){0};
}

json_t *scanner_endpoints(const struct scanner *scanner) {
    return scanner->follower ? follower_endpoints(scanner->follower) : json_array();
}

/* The newest block is allowed to be in the works, or every block would end being live for a moment.
 */
bool scanner_is_caught_up(const struct scanner *scanner) {
    const struct progress *progress = &scanner->engine->progress;
    struct follower_status chain = scanner_chain(scanner);
    uint64_t scanned = progress_scanned(progress);
    return progress->job_count == 0 && scanned >= chain.owed && scanned + 1 >= chain.tip &&
           !held_has_any(&scanner->held, scanned) && scanner->counters_awaited > scanned;
}

struct scanner *scanner_new(struct engine *engine) {
    struct scanner *scanner = NEW(struct scanner);
    scanner->engine = engine;
    scanner->next_slice = timer_new(engine->loop, run_slice, scanner);
    scanner->job_timer = timer_new(engine->loop, start_waiting_job, scanner);
    scanner->saved_at = clock_now();
    held_load(&scanner->held, engine->store);
    return scanner;
}

void scanner_free(struct scanner *scanner) {
    scanner_stop(scanner);
    if (scanner->unsaved != UNSAVED_NOTHING)
        save(scanner);
    held_clear(&scanner->held);
    timer_free(scanner->next_slice);
    timer_free(scanner->job_timer);
    free(scanner);
}
