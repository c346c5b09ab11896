#include "books/reconcile.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "books/account_notes.h"
#include "books/doubts.h"
#include "books/settlement.h"
#include "record/known.h"
#include "store/records.h"

struct reconciling {
    struct lcd_session session;
    struct waiting *waiting;
    struct reconcile_request request;
    struct reply reply;
    struct store *store;
    struct doubts doubts;
    struct ranges wanted;  /* the heights to settle */
    struct range heights;  /* from the first of them to the last */
    uint64_t settled_from; /* with the readings before it */
    struct ranges unsure;
    uint64_t newest; /* row's height */
    uint64_t next;   /* height to look for a doubt at, once the history is read */
    uint64_t count, appended, pending;
    json_t *transfers, *result;
};

static void conclude(struct reconciling *job, const struct fault *fault) {
    if (fault)
        reply_fault(job->reply, fault);
    else
        reply_result(job->reply, json_incref(job->result));
    json_decref(job->result);
    json_decref(job->transfers);
    ranges_clear(&job->wanted);
    ranges_clear(&job->unsure);
    doubts_clear(&job->doubts);
    lcd_session_clear(&job->session);
    free(job);
}

/* NULL if the job has ended, with `failure` or for the lack of its watch. */
static struct watch *go_on(struct reconciling *job, const struct fault *failure) {
    struct fault fault;
    struct watch *watch = failure ? NULL : lcd_session_watch(&job->session, &fault);
    if (!watch)
        conclude(job, failure ? failure : &fault);
    return watch;
}

static void settle_block(struct reconciling *job, const struct watch *watch, uint64_t height,
                         struct movements movements, const struct ranges *unsure) {
    json_auto_t *doubts = doubts_at(&job->doubts, height);
    json_auto_t *waiting =
        waiting_take(job->waiting, watch->subject, (struct range){height, height});
    job->appended += settlement_run(&(struct settlement){.store = job->store,
                                                         .recorder = job->session.parts->recorder,
                                                         .watch = watch,
                                                         .height = height,
                                                         .movements = movements,
                                                         .whole = !ranges_run_at(unsure, height),
                                                         .doubts = doubts,
                                                         .waiting = waiting,
                                                         .gaps = job->doubts.gaps});
    committer_commit_soon(job->session.parts->committer);
}

static void list_movement(struct reconciling *job, const struct movement *movement) {
    if (job->count++ >= job->request.listed)
        return;
    char time[DATE_TEXT_SIZE];
    json_t *described = json_pack("{s:I, s:s, s:s, s:b}", "height", (json_int_t)movement->height,
                                  "time", date_format(movement->time, time), "direction",
                                  movement->direction, "new", movement->appended);
    json_object_update(described, movement->data);
    json_array_insert_new(job->transfers, 0, described);
}

static bool on_batch(void *context, const struct movements *batch,
                     const struct history_summary *so_far, struct fault *fault) {
    struct reconciling *job = context;
    const struct watch *watch = lcd_session_watch(&job->session, fault);
    if (!watch)
        return false;
    doubts_update(&job->doubts, UINT64_MAX);
    for (size_t first = 0, end = 0; first < batch->count; first = end) {
        uint64_t height = batch->list[first].height;
        while (end < batch->count && batch->list[end].height == height)
            end++;
        if (ranges_run_at(&job->wanted, height))
            settle_block(job, watch, height, (struct movements){batch->list + first, end - first},
                         &so_far->unsure);
    }
    for (size_t i = batch->count; i-- > 0;)
        if (batch->list[i].height <= job->heights.last)
            list_movement(job, &batch->list[i]);
        else
            job->pending++;
    if (job->request.rows_read)
        *job->request.rows_read += batch->count;
    return true;
}

static void note_heights_read(const struct reconciling *job, const struct watch *watch) {
    struct range old = account_notes_load(job->store, watch->subject).read, read = job->heights;
    read.last = MAX(MIN(read.last, job->newest), read.first - 1);
    if (old.first > 0 && read.first <= old.last + 1 && old.first <= job->heights.last + 1)
        read = (struct range){MIN(old.first, read.first), MAX(old.last, read.last)};
    else if (read.first > watch->needs.start)
        return;
    if (read.first != old.first || read.last != old.last)
        account_notes_set_read(job->store, watch->subject, read);
}

static void close_heights(const struct reconciling *job, struct watch *watch) {
    note_heights_read(job, watch);
    AUTO(ranges_clear) struct ranges settled = {0};
    ranges_add(&settled, (struct range){job->settled_from, job->heights.last});
    ranges_remove_all(&settled, &job->unsure);
    for (size_t i = 0; i < settled.count; i++)
        scanner_settle(job->session.parts->scanner, watch, settled.runs[i]);
    AUTO_FREE char *mark = mark_of_gap(watch->subject);
    size_t i;
    json_t *gap;
    json_array_foreach (job->doubts.gaps, i, gap) {
        struct range heights = gap_heights(gap);
        if (MAX(heights.first, watch->needs.start) >= job->heights.first &&
            heights.last <= job->heights.last && !ranges_overlap(&job->unsure, heights))
            store_clear_mark(job->store, json_text_at(gap, "id"), mark);
    }
}

/* The next wanted height that has a doubt left, or UINT64_MAX. */
static uint64_t next_in_doubt(const struct reconciling *job) {
    if (!job->request.only_waiting)
        return doubts_next_height(&job->doubts, job->next);
    AUTO(ranges_clear) struct ranges left = {0};
    ranges_add_within(&left, &job->wanted, (struct range){job->next, UINT64_MAX});
    return left.count > 0 ? left.runs[0].first : UINT64_MAX;
}

/* What is still in doubt is in blocks of which the history shows nothing. */
static void settle_empty_blocks(void *context) {
    struct reconciling *job = context;
    struct watch *watch = go_on(job, NULL);
    if (!watch)
        return;
    uint64_t deadline = clock_now() + BOOKS_SLICE;
    while ((job->next = next_in_doubt(job)) <= job->heights.last) {
        if (clock_now() > deadline) {
            books_defer(job->session.parts, settle_empty_blocks, job);
            return;
        }
        settle_block(job, watch, job->next++, (struct movements){0}, &job->unsure);
    }
    if (!job->request.only_waiting && job->heights.first <= job->heights.last)
        close_heights(job, watch);
    conclude(job, NULL);
}

static json_t *describe(const struct reconciling *job, const struct watch *watch,
                        const struct history_summary *history) {
    const struct contract *contract = watch->contract;
    json_t *result =
        json_pack("{s:s, s:s, s:i, s:O}", "name", watch->name, "symbol", contract->token.symbol,
                  "decimals", (int)contract->token.decimals, "transfers", job->transfers);
    json_put_number(result, "from", job->heights.first);
    json_put_number(result, "to", job->heights.last);
    json_put_number(result, "count", job->count);
    json_put_number(result, "appended", job->appended);
    json_put_number(result, "pending", job->pending);
    /* Every listed token was migrated, but only some accounts have a row that says so. */
    bool migrated = history->migrated || known_token(store_chain_id(job->store), contract->address);
    if (job->request.since && migrated && history->starts_later)
        json_object_set_new(result, "before_migration", json_true());
    json_put_nonzero(result, "skipped", history->skipped);
    if (history->skipped > 0)
        json_object_set(result, "skipped_rows", history->skipped_rows);
    return result;
}

/* Behind a balancer, the history may be from another backend than the height was. */
static bool check_newest(const struct reconciling *job, struct fault *fault) {
    uint64_t stored = doubts_highest_sure(&job->doubts, &job->wanted);
    uint64_t waiting = waiting_highest_sure(job->waiting, job->session.subject, &job->wanted);
    uint64_t sure = MAX(stored, waiting);
    return sure <= job->newest || ranges_run_at(&job->unsure, sure) ||
           lcd_session_fail_for_lag(&job->session, sure, fault);
}

static void on_history_read(void *context, const struct history_summary *history,
                            const struct fault *failure) {
    struct reconciling *job = context;
    const struct watch *watch = go_on(job, failure);
    if (!watch)
        return;
    struct fault fault;
    job->result = describe(job, watch, history);
    job->newest = history->newest;
    job->next = job->heights.first;
    ranges_add_within(&job->unsure, &history->unsure, job->heights);
    if (check_newest(job, &fault))
        settle_empty_blocks(job);
    else
        conclude(job, &fault);
}

static uint64_t first_unsettled(const struct reconciling *job, const struct watch *watch) {
    struct range read = account_notes_load(job->store, watch->subject).read;
    uint64_t start = watch->needs.start;
    uint64_t first = read.first > 0 && read.first <= start ? read.last + 1 : start;
    first = MIN(first, doubts_next_height(&job->doubts, start));
    AUTO(ranges_clear) struct ranges gaps = watch_gaps(watch);
    size_t i;
    json_t *gap;
    json_array_foreach (job->doubts.gaps, i, gap)
        ranges_add(&gaps, gap_heights(gap));
    ranges_remove(&gaps, (struct range){0, MAX(start, 1) - 1});
    return MAX(MAX(gaps.count > 0 ? MIN(first, gaps.runs[0].first) : first, start), 1);
}

/* Returns a height that the LCD has to reach first, or 0. */
static uint64_t choose_heights(struct reconciling *job, const struct watch *watch) {
    const struct lcd_session *session = &job->session;
    if (job->request.only_waiting) {
        uint64_t lowest = ranges_hull(&job->wanted).first;
        ranges_remove(&job->wanted, (struct range){session->as_of + 1, UINT64_MAX});
        if (job->wanted.count == 0)
            return lowest;
        job->heights = ranges_hull(&job->wanted);
        return 0;
    }
    job->heights =
        (struct range){job->request.since ? job->request.since : first_unsettled(job, watch),
                       lcd_session_last_height(session, watch)};
    ranges_add(&job->wanted, job->heights);
    /* Earlier readings have settled what lies below, back to the start as it is now. A rescan may
     * move that back before this one ends. */
    job->settled_from = job->request.since ? job->heights.first : watch->needs.start;
    uint64_t beyond = doubts_next_height(&job->doubts, session->as_of + 1);
    return beyond <= session->scanned ? beyond : 0;
}

static void on_height(void *context, const struct fault *failure) {
    struct reconciling *job = context;
    const struct watch *watch = go_on(job, failure);
    if (!watch)
        return;
    struct fault fault;
    uint64_t lacking = choose_heights(job, watch);
    if (lacking && !lcd_session_fail_for_lag(&job->session, lacking, &fault))
        conclude(job, &fault);
    else
        lcd_session_read_history(&job->session, job->heights.first, job->request.expects_few,
                                 on_batch, on_history_read, job);
}

static void find_doubts(void *context) {
    struct reconciling *job = context;
    if (!go_on(job, NULL))
        return;
    if (!doubts_update(&job->doubts, clock_now() + BOOKS_SLICE))
        books_defer(job->session.parts, find_doubts, job);
    else
        lcd_session_ask_height(&job->session,
                               job->request.only_waiting ? ranges_hull(&job->wanted).last
                                                         : job->session.scanned,
                               on_height, job);
}

void reconcile(struct books_parts *parts, struct waiting *waiting, const struct watch *watch,
               struct reconcile_request request, struct reply reply) {
    struct reconciling *job = NEW(struct reconciling);
    *job = (struct reconciling){.session = lcd_session_new(parts, watch),
                                .waiting = waiting,
                                .request = request,
                                .reply = reply,
                                .store = parts->registry->store,
                                .transfers = json_array()};
    job->doubts = doubts_new(job->store, job->session.subject);
    if (request.only_waiting)
        ranges_add_within(&job->wanted, request.only_waiting, (struct range){0, UINT64_MAX});
    books_defer(parts, find_doubts, job);
}
