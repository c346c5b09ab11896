#include "feed/agreement.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "feed/outbox.h"

#define FETCHED_WEIGHT_LIMIT ((size_t)3 << 20)
#define LIVE_WEIGHT_LIMIT ((size_t)12 << 20)

/* An unconfirmed block leaves its digest behind, so that only the second operator has to send it.
 * This many are a day's worth; beyond that, both are asked when the time comes. */
#define BALLOT_LIMIT ((size_t)16384)

/* How often a source that is down must fail before a height that the others lack is a gap. */
#define FAILURES_TO_GIVE_UP 12
/* The same, in stall timeouts, for one that answers nothing but its rate limit. */
#define STALLS_TO_GIVE_UP 20

#define LATE_BLOCKS_TO_DEMOTE 3
#define LONGEST_CONFIRMATION_PAUSE (15 * MINUTE)

struct backlog {
    struct ranges heights;
    uint64_t alone_since; /* it has waited for a second operator since then; or 0 */
    struct outbox outbox;
};

struct agreement {
    struct sources *sources;
    struct queue *queue;
    struct ballots ballots;
    struct backlog backlogs[BACKLOGS];
    struct ranges unconfirmed;

    /* Heights that are delivered out of order: live ones, and those that were delivered before. */
    struct ranges urgent;
    uint64_t live_alone_since; /* no live block has been confirmed since then; or 0 */

    /* When the unconfirmed heights are next gone through. */
    uint64_t next_round_at;
    unsigned rounds;
    endpoint_set answering; /* in the last pass */
};

static struct range only(uint64_t height) {
    return (struct range){height, height};
}

const struct ranges *agreement_backlog(const struct agreement *agreement, enum backlog_kind kind) {
    return &agreement->backlogs[kind].heights;
}

enum backlog_kind agreement_backlog_of(const struct agreement *agreement, uint64_t height) {
    enum backlog_kind kind = 0;
    while (kind < BACKLOGS && !ranges_run_at(&agreement->backlogs[kind].heights, height))
        kind++;
    return kind;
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

/* The sources that are known not to have that block. */
static endpoint_set known_to_lack(const struct agreement *agreement, uint64_t height) {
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
           !(known_to_lack(agreement, height) & source->bit) && is_open(agreement, height);
}

bool agreement_takes_live(const struct agreement *agreement) {
    return agreement->ballots.weight < LIVE_WEIGHT_LIMIT &&
           agreement->ballots.count < 2 * BALLOT_LIMIT && queue_takes_live(agreement->queue);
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
    bool is_new = source->joined && height > source->joined;
    ballot->live |= is_new && agreement_backlog_of(agreement, height) == BACKLOG_MISSING;
    if (quorum_reached(&agreement->sources->quorum, version->voters)) {
        ballot->confirmed = version;
        judge_sources(agreement->sources, ballot);
    }

    if (is_awaited(agreement, height)) {
        if (ballot->live)
            ranges_add(&agreement->urgent, only(height));
    } else if (ballot->confirmed || txs) {
        /* The height has been delivered before, but perhaps without these transactions. */
        ranges_add(&agreement->urgent, only(height));
    }
}

void agreement_note_lacking(struct agreement *agreement, const struct source *source,
                            uint64_t height) {
    if (is_open(agreement, height))
        ballots_open(&agreement->ballots, height)->lacking |= source->bit;
}

/* Delivering */

static void deliver_version(struct agreement *agreement, struct backlog *backlog,
                            const struct ballot *ballot, struct version *version) {
    struct delivery *block =
        delivery_new(ballot->confirmed ? DELIVERY_CONFIRMED : DELIVERY_UNCONFIRMED,
                     only(ballot->height), ballots_take_txs(&agreement->ballots, version));
    /* A confirmation stays on the same list as what it confirms, or could overtake it. */
    block->live = ballot->live;
    block->time = version->time;
    outbox_add(&backlog->outbox, block);
}

static void stop_awaiting(struct agreement *agreement, struct range heights) {
    ranges_remove(&agreement->backlogs[BACKLOG_MISSING].heights, heights);
    ranges_remove(&agreement->backlogs[BACKLOG_REQUESTED].heights, heights);
    ranges_remove(&agreement->urgent, heights);
}

static void deliver_confirmed(struct agreement *agreement, struct backlog *backlog,
                              struct ballot *ballot) {
    uint64_t height = ballot->height;
    if (height > agreement->sources->checkpoint.height)
        agreement->sources->checkpoint = (struct checkpoint){height, ballot->confirmed->time};
    if (ballot->live)
        agreement->live_alone_since = 0;
    deliver_version(agreement, backlog, ballot, ballot->confirmed);
    stop_awaiting(agreement, only(height));
    ranges_remove(&agreement->backlogs[BACKLOG_TO_CONFIRM].heights, only(height));
    ranges_remove(&agreement->unconfirmed, only(height));
    ballots_remove(&agreement->ballots, height);
    backlog->alone_since = 0;
}

/* Every version with transactions goes, or one operator could keep an alert back by leaving it out.
 */
static void deliver_unconfirmed(struct agreement *agreement, struct backlog *backlog,
                                struct ballot *ballot) {
    for (struct version *version = ballot->versions; version; version = version->next)
        if (version->txs || (!ballot->delivered && !version->next)) {
            deliver_version(agreement, backlog, ballot, version);
            ballot->delivered = true;
        }
    stop_awaiting(agreement, only(ballot->height));
    ranges_add(&agreement->unconfirmed, only(ballot->height));
    ranges_add(&agreement->backlogs[BACKLOG_TO_CONFIRM].heights, only(ballot->height));
}

/* Live blocks */

static endpoint_set same_operators(const struct sources *sources, endpoint_set set) {
    for (size_t i = 0; i < sources->count; i++)
        set |= set & ENDPOINT_BIT(i) ? sources->list[i].same_operator : 0;
    return set;
}

/* While no other operator answers at all, only the first block waits for one. */
static bool live_wait_is_over(struct agreement *agreement, const struct ballot *ballot,
                              struct schedule *schedule) {
    const struct sources *sources = agreement->sources;
    if (!agreement->live_alone_since)
        agreement->live_alone_since = ballot->first_vote_at;
    uint64_t since = ballot->first_vote_at;
    if (!quorum_reached(&sources->quorum, sources->answering | ballot->voters))
        since = MIN(since, agreement->live_alone_since);
    return schedule_reached(schedule, since + CONFIRMATION_WAIT);
}

static void deliver_urgent(struct agreement *agreement, struct schedule *schedule) {
    struct backlog *backlog = &agreement->backlogs[BACKLOG_TO_CONFIRM];
    AUTO(ranges_clear) struct ranges urgent = agreement->urgent;
    agreement->urgent = (struct ranges){0};
    for (size_t i = 0; i < urgent.count; i++)
        for (uint64_t height = urgent.runs[i].first; height <= urgent.runs[i].last; height++) {
            struct ballot *ballot = ballots_find(&agreement->ballots, height);
            if (!ballot || !ballot->voters)
                continue;
            if (ballot->confirmed)
                deliver_confirmed(agreement, backlog, ballot);
            else if (!live_wait_is_over(agreement, ballot, schedule))
                ranges_add(&agreement->urgent, only(height));
            else if (height <= sources_height_limit(agreement->sources))
                deliver_unconfirmed(agreement, backlog, ballot);
            else
                ballots_remove(&agreement->ballots, height);
        }
    outbox_flush(&backlog->outbox);
}

/* Fetched blocks */

/* It lasts for as long as another operator that may have the block is making progress. */
static bool fetched_wait_is_over(const struct agreement *agreement, struct backlog *backlog,
                                 const struct ballot *ballot, struct schedule *schedule) {
    const struct sources *sources = agreement->sources;
    endpoint_set no_help =
        same_operators(sources, ballot->voters) | known_to_lack(agreement, ballot->height);
    if (!backlog->alone_since)
        backlog->alone_since = sources->alone_since ? sources->alone_since : schedule->now;
    uint64_t since = backlog->alone_since;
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
static bool deliver_gap(struct agreement *agreement, struct backlog *backlog,
                        struct schedule *schedule) {
    const struct sources *sources = agreement->sources;
    struct range gap = backlog->heights.runs[0];
    endpoint_set lacking = known_to_lack(agreement, gap.first);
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
    outbox_add(&backlog->outbox, delivery_new(DELIVERY_GAP, gap, NULL));
    return true;
}

/* False if the lowest height is not decided yet. */
static bool deliver_lowest(struct agreement *agreement, struct backlog *backlog,
                           struct schedule *schedule) {
    struct ballot *ballot = ballots_find(&agreement->ballots, backlog->heights.runs[0].first);
    if (!ballot || !ballot->voters)
        return deliver_gap(agreement, backlog, schedule);
    if (ballot->confirmed)
        deliver_confirmed(agreement, backlog, ballot);
    else if (!ballot->live && ballot->height <= sources_height_limit(agreement->sources) &&
             fetched_wait_is_over(agreement, backlog, ballot, schedule))
        deliver_unconfirmed(agreement, backlog, ballot);
    else
        return false;
    return true;
}

static void deliver_in_order(struct agreement *agreement, struct backlog *backlog,
                             struct schedule *schedule) {
    const struct ranges *heights = &backlog->heights;
    while (heights->count > 0 && deliver_lowest(agreement, backlog, schedule))
        continue;
    bool more_exist =
        heights->count > 0 && heights->runs[0].first <= agreement->sources->tip.head.height;
    if (!more_exist && !(heights->count > 0 && agreement_ballot(agreement, heights->runs[0].first)))
        backlog->alone_since = 0;
    if (!more_exist || !outbox_gap_may_reach(&backlog->outbox, heights->runs[0].first))
        outbox_flush(&backlog->outbox);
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
    helpers &= ~known_to_lack(agreement, height);
    if (!ballot || !ballot->voters)
        return quorum_reached(&sources->quorum, helpers);
    return helpers & ~same_operators(sources, ballot->voters);
}

/* Gives up, until the next round, on the lowest heights that nobody can confirm now. */
static void skip_unconfirmable(struct agreement *agreement, uint64_t now) {
    struct ranges *heights = &agreement->backlogs[BACKLOG_TO_CONFIRM].heights;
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

/* A round starts when another source answers, and otherwise after ever longer pauses. */
static void start_round_if_due(struct agreement *agreement, struct schedule *schedule) {
    struct ranges *heights = &agreement->backlogs[BACKLOG_TO_CONFIRM].heights;
    bool newcomer = agreement->sources->answering & ~agreement->answering;
    agreement->answering = agreement->sources->answering;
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

void agreement_deliver(struct agreement *agreement, struct schedule *schedule) {
    if (agreement->sources->reset)
        return;
    deliver_in_order(agreement, &agreement->backlogs[BACKLOG_MISSING], schedule);
    deliver_urgent(agreement, schedule);
    deliver_in_order(agreement, &agreement->backlogs[BACKLOG_REQUESTED], schedule);
    if (agreement->ballots.count > BALLOT_LIMIT)
        ballots_remove_if(&agreement->ballots, is_not_awaited, agreement);
    skip_unconfirmable(agreement, schedule->now);
    start_round_if_due(agreement, schedule);
    skip_unconfirmable(agreement, schedule->now);
}

/* What is left of a delivered ballot has no transactions to deliver again. */
static bool is_requested_again(const void *context, const struct ballot *ballot) {
    const struct agreement *agreement = context;
    return ranges_run_at(&agreement->unconfirmed, ballot->height) &&
           is_awaited(agreement, ballot->height);
}

void agreement_request(struct agreement *agreement, const struct ranges *heights) {
    ranges_add_within(&agreement->backlogs[BACKLOG_REQUESTED].heights, heights,
                      (struct range){1, UINT64_MAX});
    ballots_remove_if(&agreement->ballots, is_requested_again, agreement);
}

struct agreement *agreement_new(struct sources *sources, struct queue *queue,
                                const struct ranges *missing, const struct ranges *unconfirmed) {
    struct agreement *agreement = NEW(struct agreement);
    agreement->sources = sources;
    agreement->queue = queue;
    for (size_t kind = 0; kind < BACKLOGS; kind++)
        agreement->backlogs[kind].outbox.queue = queue;
    ranges_add_within(&agreement->backlogs[BACKLOG_MISSING].heights, missing,
                      (struct range){1, UINT64_MAX});
    ranges_add_within(&agreement->unconfirmed, unconfirmed, (struct range){1, HEIGHT_MAX});
    return agreement;
}

void agreement_free(struct agreement *agreement) {
    for (struct backlog *backlog = agreement->backlogs; backlog < agreement->backlogs + BACKLOGS;
         backlog++) {
        ranges_clear(&backlog->heights);
        outbox_clear(&backlog->outbox);
    }
    ranges_clear(&agreement->unconfirmed);
    ranges_clear(&agreement->urgent);
    ballots_clear(&agreement->ballots);
    free(agreement);
}
