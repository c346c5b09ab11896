#include "feed/agreement.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"

#define FETCHED_WEIGHT_LIMIT ((size_t)3 << 20)
#define LIVE_WEIGHT_LIMIT ((size_t)12 << 20)

/* An unconfirmed block leaves its digest behind, so that only the second operator has to send it.
 * This many are a day's worth; beyond that, both are asked when the time comes. */
#define BALLOT_LIMIT 16384

/* How often a source that is down must fail before a height that the others lack is a gap. */
#define FAILURES_TO_GIVE_UP 12
/* The same, in stall timeouts, for one that answers nothing but its rate limit. */
#define STALLS_TO_GIVE_UP 20
/* Gaps with fewer blocks than this between them, all with nothing to match, are reported as one. */
#define GAP_BRIDGE 600

#define LATE_BLOCKS_TO_DEMOTE 3
#define LONGEST_CONFIRMATION_PAUSE HOUR

/* The open heights of one backlog, and what has been taken from its front but not yet queued. */
struct line {
    struct ranges heights;
    uint64_t alone_since; /* it has waited for a second operator since then; or 0 */
    struct delivery *gap; /* held back, since the next heights may belong to it */
    struct delivery *run; /* of blocks with nothing to match, which follows any `gap` */
};

struct agreement {
    struct sources *sources;
    struct queue *queue;
    struct ballots ballots;
    struct line lines[BACKLOGS];
    struct ranges unconfirmed;
    struct ranges live; /* open heights whose ballots are live, and have something to deliver */
    bool delivered;     /* in this pass */

    /* When the unconfirmed heights are next gone through. */
    uint64_t next_round_at;
    unsigned rounds;
    endpoint_set connected;
};

static struct range only(uint64_t height) {
    return (struct range){height, height};
}

const struct ranges *agreement_backlog(const struct agreement *agreement, enum backlog backlog) {
    return &agreement->lines[backlog].heights;
}

enum backlog agreement_backlog_of(const struct agreement *agreement, uint64_t height) {
    enum backlog backlog = 0;
    while (backlog < BACKLOGS && !ranges_run_at(&agreement->lines[backlog].heights, height))
        backlog++;
    return backlog;
}

/* The main thread is waiting for it, and not merely for its confirmation. */
static bool is_awaited(const struct agreement *agreement, uint64_t height) {
    return agreement_backlog_of(agreement, height) < BACKLOG_TO_CONFIRM;
}

static bool is_open(const struct agreement *agreement, uint64_t height) {
    return is_awaited(agreement, height) || ranges_run_at(&agreement->unconfirmed, height);
}

const struct ballot *agreement_ballot(const struct agreement *agreement, uint64_t height) {
    return ballots_find(&agreement->ballots, height);
}

endpoint_set agreement_lacking(const struct agreement *agreement, uint64_t height) {
    const struct ballot *ballot = agreement_ballot(agreement, height);
    endpoint_set lacking = ballot ? ballot->lacking : 0;
    for (size_t i = 0; i < agreement->sources->count; i++) {
        const struct source *source = &agreement->sources->list[i];
        lacking |= height < source->pruned_below ? source->bit : 0;
    }
    return lacking;
}

/* An operator has one vote, but a trusted endpoint counts even after another of its operator's. */
static bool may_vote(const struct source *source, const struct ballot *ballot) {
    endpoint_set same = source->endpoint->trusted ? source->bit : source->same_operator;
    return !source->other_chain && !(ballot && (ballot->confirmed || ballot->voters & same));
}

bool agreement_needs(const struct agreement *agreement, const struct source *source,
                     uint64_t height) {
    return may_vote(source, agreement_ballot(agreement, height)) &&
           !(agreement_lacking(agreement, height) & source->bit) && is_open(agreement, height);
}

bool agreement_takes_live(const struct agreement *agreement) {
    return agreement->ballots.weight < LIVE_WEIGHT_LIMIT && queue_takes_live(agreement->queue);
}

bool agreement_is_crowded(const struct agreement *agreement) {
    return agreement->ballots.weight > FETCHED_WEIGHT_LIMIT;
}

/* Taking votes */

static void judge_sources(struct sources *sources, const struct ballot *ballot) {
    bool spare_stood_in = ballot->live && ballot->voters & ~sources->connected;
    for (struct source *source = sources->list; source < sources->list + sources->count; source++)
        if (ballot->confirmed->voters & source->bit)
            source->late_blocks = 0;
        else if (ballot->voters & source->bit)
            source_outvote(source, "block", ballot->height);
        else if (spare_stood_in && source->connected &&
                 ++source->late_blocks == LATE_BLOCKS_TO_DEMOTE)
            source_demote(source);
}

void agreement_vote(struct agreement *agreement, const struct source *source,
                    const struct header *header, struct tx *txs) {
    uint64_t height = header->height;
    if (!may_vote(source, agreement_ballot(agreement, height)) || !is_open(agreement, height)) {
        tx_free(txs);
        return;
    }
    struct ballot *ballot = ballots_open(&agreement->ballots, height);
    struct version *version = ballots_vote(&agreement->ballots, ballot, source->bit, header, txs);
    ballot->live |= source->joined && height > source->joined &&
                    agreement_backlog_of(agreement, height) == BACKLOG_MISSING;
    if (quorum_reached(&agreement->sources->quorum, version->voters)) {
        ballot->confirmed = version;
        judge_sources(agreement->sources, ballot);
    }

    if (is_awaited(agreement, height)) {
        if (ballot->live)
            ranges_add(&agreement->live, only(height));
    } else if (ballot->confirmed || (ballot->delivered && txs)) {
        /* The main thread has had its place in the order, so nothing need come before it. */
        ranges_add(&agreement->live, only(height));
    } else {
        tx_free(ballots_take_txs(&agreement->ballots, version));
    }
}

void agreement_note_lacking(struct agreement *agreement, const struct source *source,
                            uint64_t height) {
    if (is_open(agreement, height))
        ballots_open(&agreement->ballots, height)->lacking |= source->bit;
}

/* Delivering */

static void push(struct agreement *agreement, struct delivery **slot) {
    static const char *const verbs[] = {[DELIVERY_CONFIRMED] = "confirmed",
                                        [DELIVERY_UNCONFIRMED] = "could not confirm",
                                        [DELIVERY_GAP] = "gave up on"};
    struct delivery *delivery = *slot;
    if (!delivery)
        return;
    log_debug("%s heights %" PRIu64 " to %" PRIu64, verbs[delivery->kind], delivery->heights.first,
              delivery->heights.last);
    queue_push(agreement->queue, delivery);
    agreement->delivered = true;
    *slot = NULL;
}

static void flush(struct agreement *agreement, struct line *line) {
    push(agreement, &line->gap);
    push(agreement, &line->run);
}

static bool adjoins(const struct delivery *earlier, const struct delivery *later) {
    return earlier && earlier->heights.last + 1 == later->heights.first;
}

static void append_gap(struct agreement *agreement, struct line *line, struct delivery *gap) {
    if (!line->gap || !adjoins(line->run ? line->run : line->gap, gap)) {
        flush(agreement, line);
        line->gap = gap;
        return;
    }
    line->gap->heights.last = gap->heights.last;
    delivery_free(gap);
    delivery_free(line->run);
    line->run = NULL;
}

/* Blocks with nothing to match go as one. */
static void append_block(struct agreement *agreement, struct line *line, struct delivery *block) {
    if (!block->txs && adjoins(line->run, block) && line->run->kind == block->kind &&
        line->run->live == block->live) {
        line->run->heights.last = block->heights.last;
        line->run->time = block->time;
        delivery_free(block);
        return;
    }
    if (block->txs || line->run || !adjoins(line->gap, block))
        flush(agreement, line);
    line->run = block;
    if (block->txs)
        flush(agreement, line);
}

static void append_version(struct agreement *agreement, struct line *line,
                           const struct ballot *ballot, struct version *version) {
    struct delivery *block =
        delivery_new(ballot->confirmed ? DELIVERY_CONFIRMED : DELIVERY_UNCONFIRMED,
                     only(ballot->height), ballots_take_txs(&agreement->ballots, version));
    /* A confirmation stays on the same list as what it confirms, or could overtake it. */
    block->live = ballot->live;
    block->time = version->time;
    append_block(agreement, line, block);
}

static void stop_awaiting(struct agreement *agreement, struct range heights) {
    ranges_remove(&agreement->lines[BACKLOG_MISSING].heights, heights);
    ranges_remove(&agreement->lines[BACKLOG_REQUESTED].heights, heights);
    ranges_remove(&agreement->live, heights);
}

static void deliver_confirmed(struct agreement *agreement, struct line *line,
                              struct ballot *ballot) {
    uint64_t height = ballot->height;
    if (height > agreement->sources->checkpoint.height)
        agreement->sources->checkpoint = (struct checkpoint){height, ballot->confirmed->time};
    append_version(agreement, line, ballot, ballot->confirmed);
    stop_awaiting(agreement, only(height));
    ranges_remove(&agreement->lines[BACKLOG_TO_CONFIRM].heights, only(height));
    ranges_remove(&agreement->unconfirmed, only(height));
    ballots_remove(&agreement->ballots, height);
    line->alone_since = 0;
}

/* Every version with transactions goes, or one operator could keep an alert back by leaving it out.
 */
static void deliver_unconfirmed(struct agreement *agreement, struct line *line,
                                struct ballot *ballot) {
    for (struct version *version = ballot->versions; version; version = version->next)
        if (version->txs || (!ballot->delivered && !version->next)) {
            append_version(agreement, line, ballot, version);
            ballot->delivered = true;
        }
    stop_awaiting(agreement, only(ballot->height));
    ranges_add(&agreement->unconfirmed, only(ballot->height));
    ranges_add(&agreement->lines[BACKLOG_TO_CONFIRM].heights, only(ballot->height));
}

/* Live blocks */

static endpoint_set same_operators(const struct sources *sources, endpoint_set set) {
    for (size_t i = 0; i < sources->count; i++)
        set |= set & ENDPOINT_BIT(i) ? sources->list[i].same_operator : 0;
    return set;
}

/* While no other operator answers at all, only the first block waits for one. */
static bool live_wait_is_over(const struct agreement *agreement, struct line *line,
                              const struct ballot *ballot, struct schedule *schedule) {
    const struct sources *sources = agreement->sources;
    if (!line->alone_since)
        line->alone_since = ballot->first_vote_at;
    uint64_t since = ballot->first_vote_at;
    if (!quorum_reached(&sources->quorum, sources->answering | ballot->voters))
        since = MIN(since, line->alone_since);
    return schedule_reached(schedule, since + CONFIRMATION_WAIT);
}

static void deliver_live(struct agreement *agreement, struct schedule *schedule) {
    struct line *line = &agreement->lines[BACKLOG_TO_CONFIRM];
    AUTO(ranges_clear) struct ranges live = agreement->live;
    agreement->live = (struct ranges){0};
    for (size_t i = 0; i < live.count; i++)
        for (uint64_t height = live.runs[i].first; height <= live.runs[i].last; height++) {
            struct ballot *ballot = ballots_find(&agreement->ballots, height);
            if (!ballot || !ballot->voters)
                continue;
            if (ballot->confirmed)
                deliver_confirmed(agreement, line, ballot);
            else if (!live_wait_is_over(agreement, line, ballot, schedule))
                ranges_add(&agreement->live, only(height));
            else if (height <= sources_height_limit(agreement->sources))
                deliver_unconfirmed(agreement, line, ballot);
            else
                ballots_remove(&agreement->ballots, height);
        }
    flush(agreement, line);
}

/* Fetched blocks */

/* It lasts for as long as another operator that may have the block is making progress. */
static bool fetched_wait_is_over(const struct agreement *agreement, struct line *line,
                                 const struct ballot *ballot, struct schedule *schedule) {
    const struct sources *sources = agreement->sources;
    endpoint_set no_help =
        same_operators(sources, ballot->voters) | agreement_lacking(agreement, ballot->height);
    if (!line->alone_since)
        line->alone_since = schedule->now;
    uint64_t since = line->alone_since;
    for (size_t i = 0; i < sources->count; i++)
        if (!(no_help & ENDPOINT_BIT(i)))
            since = MAX(since, sources->list[i].progress_at);
    return schedule_reached(schedule, since + CONFIRMATION_WAIT);
}

/* Whether a source that has not said that it lacks the block is worth waiting for. While none is
 * connected, the silence may be our own. */
static bool may_yet_supply(const struct source *source, uint64_t height,
                           struct schedule *schedule) {
    const struct endpoint *endpoint = source->endpoint;
    if (endpoint->foreign || source->other_chain)
        return false;
    if (!source->all->connected)
        return true;
    if (endpoint->failures >= FAILURES_TO_GIVE_UP ||
        (source->head_at && source->head.height < height && head_is_old(&source->head)))
        return false;
    return !endpoint->limited_since ||
           !schedule_reached(schedule, endpoint->limited_since +
                                           STALLS_TO_GIVE_UP * endpoint->network->stall_timeout);
}

/* Pruning can take millions of heights, and they make one gap, without a request for each. */
static bool deliver_gap(struct agreement *agreement, struct line *line, struct schedule *schedule) {
    const struct sources *sources = agreement->sources;
    struct range gap = line->heights.runs[0];
    endpoint_set lacking = agreement_lacking(agreement, gap.first);
    gap.last = MIN(gap.last, sources->tip.head.height);
    if (!lacking || gap.last < gap.first)
        return false;
    for (const struct source *source = sources->list; source < sources->list + sources->count;
         source++)
        if (lacking & source->bit)
            gap.last = MIN(gap.last, MAX(source->pruned_below, gap.first + 1) - 1);
        else if (may_yet_supply(source, gap.first, schedule))
            return false;
    stop_awaiting(agreement, gap);
    ballots_remove(&agreement->ballots, gap.first);
    append_gap(agreement, line, delivery_new(DELIVERY_GAP, gap, NULL));
    return true;
}

/* False if the lowest height is not decided yet. */
static bool deliver_lowest(struct agreement *agreement, struct line *line,
                           struct schedule *schedule) {
    struct ballot *ballot = ballots_find(&agreement->ballots, line->heights.runs[0].first);
    if (!ballot || !ballot->voters)
        return deliver_gap(agreement, line, schedule);
    if (ballot->confirmed)
        deliver_confirmed(agreement, line, ballot);
    else if (!ballot->live && ballot->height <= sources_height_limit(agreement->sources) &&
             fetched_wait_is_over(agreement, line, ballot, schedule))
        deliver_unconfirmed(agreement, line, ballot);
    else
        return false;
    return true;
}

static bool gap_may_grow(const struct agreement *agreement, const struct line *line) {
    if (!line->gap || line->heights.count == 0)
        return false;
    uint64_t next = line->heights.runs[0].first;
    const struct delivery *last = line->run ? line->run : line->gap;
    return next == last->heights.last + 1 && next <= agreement->sources->tip.head.height &&
           next - line->gap->heights.last < GAP_BRIDGE &&
           (!line->run || line->run->kind == DELIVERY_CONFIRMED);
}

static void deliver_in_order(struct agreement *agreement, struct line *line,
                             struct schedule *schedule) {
    while (line->heights.count > 0 && deliver_lowest(agreement, line, schedule))
        continue;
    if (!gap_may_grow(agreement, line))
        flush(agreement, line);
}

/* Heights that wait for their confirmation */

/* Those that are working, or whose pause after a failure is over. */
static endpoint_set worth_asking(const struct sources *sources, uint64_t now) {
    endpoint_set set = 0;
    for (const struct source *source = sources->list; source < sources->list + sources->count;
         source++)
        if (!source->other_chain &&
            (source->connected || !source->endpoint->failures || source->endpoint->retry_at <= now))
            set |= source->bit;
    return set;
}

static bool can_be_confirmed(const struct agreement *agreement, endpoint_set helpers,
                             uint64_t height) {
    const struct sources *sources = agreement->sources;
    const struct ballot *ballot = agreement_ballot(agreement, height);
    helpers &= ~agreement_lacking(agreement, height);
    if (!ballot || !ballot->voters)
        return quorum_reached(&sources->quorum, helpers);
    return helpers & ~same_operators(sources, ballot->voters);
}

/* Gives up, until the next round, on the lowest heights that nobody can confirm now. */
static void skip_unconfirmable(struct agreement *agreement, uint64_t now) {
    struct ranges *heights = &agreement->lines[BACKLOG_TO_CONFIRM].heights;
    endpoint_set helpers = heights->count ? worth_asking(agreement->sources, now) : 0;
    if (!quorum_reached(&agreement->sources->quorum, helpers))
        ranges_clear(heights);
    while (heights->count > 0) {
        struct range run = heights->runs[0];
        uint64_t height = run.first;
        while (height <= run.last && !can_be_confirmed(agreement, helpers, height))
            height++;
        if (height == run.first)
            return;
        ranges_remove(heights, (struct range){run.first, height - 1});
    }
}

/* A round starts when an operator connects, and otherwise after ever longer pauses. */
static void start_round_if_due(struct agreement *agreement, struct schedule *schedule) {
    struct ranges *heights = &agreement->lines[BACKLOG_TO_CONFIRM].heights;
    endpoint_set connected = agreement->sources->connected;
    bool newcomer = connected & ~agreement->connected;
    agreement->connected = connected;
    if (newcomer || agreement->unconfirmed.count == 0)
        agreement->rounds = 0;
    if (agreement->unconfirmed.count == 0 ||
        (!newcomer &&
         (heights->count > 0 || !schedule_reached(schedule, agreement->next_round_at))))
        return;
    ranges_clear(heights);
    ranges_add_within(heights, &agreement->unconfirmed, (struct range){1, UINT64_MAX});
    agreement->next_round_at =
        schedule->now + SECOND + clock_backoff(++agreement->rounds, LONGEST_CONFIRMATION_PAUSE);
    schedule_reached(schedule, agreement->next_round_at);
}

static bool is_not_awaited(const void *context, const struct ballot *ballot) {
    return !is_awaited(context, ballot->height);
}

bool agreement_deliver(struct agreement *agreement, struct schedule *schedule) {
    agreement->delivered = false;
    if (agreement->sources->reset)
        return false;
    deliver_in_order(agreement, &agreement->lines[BACKLOG_MISSING], schedule);
    deliver_live(agreement, schedule);
    deliver_in_order(agreement, &agreement->lines[BACKLOG_REQUESTED], schedule);
    if (agreement->ballots.count > BALLOT_LIMIT)
        ballots_remove_if(&agreement->ballots, is_not_awaited, agreement);
    skip_unconfirmable(agreement, schedule->now);
    start_round_if_due(agreement, schedule);
    skip_unconfirmable(agreement, schedule->now);
    return agreement->delivered;
}

/* What is left of a delivered ballot has no transactions to deliver again. */
static bool is_requested_again(const void *context, const struct ballot *ballot) {
    const struct agreement *agreement = context;
    return ranges_run_at(&agreement->unconfirmed, ballot->height) &&
           is_awaited(agreement, ballot->height);
}

void agreement_request(struct agreement *agreement, const struct ranges *heights) {
    ranges_add_within(&agreement->lines[BACKLOG_REQUESTED].heights, heights,
                      (struct range){1, UINT64_MAX});
    ballots_remove_if(&agreement->ballots, is_requested_again, agreement);
}

struct agreement *agreement_new(struct sources *sources, struct queue *queue,
                                const struct ranges *missing, const struct ranges *unconfirmed) {
    struct agreement *agreement = NEW(struct agreement);
    agreement->sources = sources;
    agreement->queue = queue;
    ranges_add_within(&agreement->lines[BACKLOG_MISSING].heights, missing,
                      (struct range){1, UINT64_MAX});
    ranges_add_within(&agreement->unconfirmed, unconfirmed, (struct range){1, HEIGHT_MAX});
    return agreement;
}

void agreement_free(struct agreement *agreement) {
    for (struct line *line = agreement->lines; line < agreement->lines + BACKLOGS; line++) {
        ranges_clear(&line->heights);
        delivery_free(line->gap);
        delivery_free(line->run);
    }
    ranges_clear(&agreement->unconfirmed);
    ranges_clear(&agreement->live);
    ballots_clear(&agreement->ballots);
    free(agreement);
}
