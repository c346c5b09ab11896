#include "feed/catchup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/timer.h"
#include "feed/stretch.h"

/* One more than catch-up or look backs may use alone, so that neither waits for the other. */
#define LANES 4
#define LANE_WEIGHT_LIMIT ((size_t)1 << 20)
#define QUEUE_POLL (20 * MILLISECOND)

/* How often an endpoint must fail on one height before it counts as lacking it: when it says that
 * it cannot supply it, and when its answers are merely unusable. */
#define REFUSALS_TO_BELIEVE 4
#define DOUBTS_TO_BELIEVE 40
/* How often one that is down must fail before a height that the others lack is a gap without it. */
#define FAILURES_TO_GIVE_UP 12
/* The same, in stall timeouts, for one that answers nothing but 429. */
#define STALLS_TO_GIVE_UP 20

/* A stretch and the one request that is working on it. */
struct lane {
    struct catchup *catchup;
    struct stretch *stretch; /* NULL while the lane is free */
    struct range heights;
    bool looks_back;
    bool under_way;          /* an endpoint has supplied some of it */
    struct endpoint *asking; /* while a request is out */
    unsigned misses[ENDPOINTS_MAX];
    bool lacks[ENDPOINTS_MAX]; /* the next height */
};

struct catchup {
    struct endpoints *endpoints;
    struct wanted *wanted;
    struct queue *queue;
    struct http *http;
    struct timer *timer;
    struct lane lanes[LANES];
    void (*changed)(void *context);
    void *context;
};

void catchup_wake(struct catchup *catchup) {
    timer_fire_by(catchup->timer, 0);
}

static void release(struct lane *lane) {
    stretch_free(lane->stretch);
    *lane = (struct lane){.catchup = lane->catchup};
    catchup_wake(lane->catchup);
}

static void deliver(struct catchup *catchup, struct delivery *delivery) {
    log_debug("%s heights %" PRIu64 " to %" PRIu64,
              delivery->kind == DELIVERY_GAP ? "gave up on" : "fetched", delivery->heights.first,
              delivery->heights.last);
    ranges_remove(&catchup->wanted->missing, delivery->heights);
    ranges_remove(&catchup->wanted->requested, delivery->heights);
    queue_push(catchup->queue, delivery);
}

/* Lanes deliver in the order of their heights, so that records are in the order of the chain. */
static bool leads(const struct lane *lane) {
    for (const struct lane *other = lane->catchup->lanes; other < lane->catchup->lanes + LANES;
         other++)
        if (other->stretch && other->looks_back == lane->looks_back &&
            other->heights.first < lane->heights.first)
            return false;
    return true;
}

static size_t index_of(const struct lane *lane, const struct endpoint *endpoint) {
    return (size_t)(endpoint - lane->catchup->endpoints->list);
}

static bool lacks_next(const struct lane *lane, const struct endpoint *endpoint) {
    return lane->lacks[index_of(lane, endpoint)] ||
           endpoint->status.earliest > stretch_next(lane->stretch);
}

static void note_miss(struct lane *lane, struct endpoint *endpoint, bool refused,
                      const char *reason) {
    size_t index = index_of(lane, endpoint);
    struct fault fault;
    fail(&fault, FAULT_UNAVAILABLE, "%s did not supply block %" PRIu64 ": %s", endpoint->name,
         stretch_next(lane->stretch), reason);
    if (++lane->misses[index] < (refused ? REFUSALS_TO_BELIEVE : DOUBTS_TO_BELIEVE)) {
        /* Unless the request itself failed, which has started the back-off already. */
        if (endpoint->retry_at <= clock_now())
            endpoint_failed(endpoint, &fault);
        return;
    }
    log_debug("%s", fault.message);
    lane->lacks[index] = true;
    /* A node that discards results refuses block after block, and is believed at once from here. */
    lane->misses[index] = REFUSALS_TO_BELIEVE;
}

static void on_answers(void *context, const struct rpc_answers *answers) {
    struct lane *lane = context;
    struct endpoint *endpoint = lane->asking;
    lane->asking = NULL;
    catchup_wake(lane->catchup);
    if (answers->aborted || answers->rate_limited)
        return;
    char reason[RPC_ERROR_SIZE];
    enum stretch_outcome outcome = stretch_absorb(lane->stretch, endpoint, answers, reason);
    if (outcome == STRETCH_ADVANCED) {
        endpoint_succeeded(endpoint);
        lane->under_way = true;
        lane->misses[index_of(lane, endpoint)] = 0;
        memset(lane->lacks, 0, sizeof(lane->lacks));
    } else if (outcome != STRETCH_RETRY) {
        note_miss(lane, endpoint, outcome == STRETCH_REFUSED, reason);
    }
}

static void on_checked(void *context, const struct fault *fault) {
    struct lane *lane = context;
    struct endpoint *endpoint = lane->asking;
    lane->asking = NULL;
    catchup_wake(lane->catchup);
    struct fault behind;
    if (!fault && endpoint->status.latest < stretch_next(lane->stretch)) {
        fail(&behind, FAULT_UNAVAILABLE, "%s is behind the chain", endpoint->name);
        endpoint_failed(endpoint, &behind);
    }
}

static void ask(struct lane *lane, struct endpoint *endpoint) {
    struct http *http = lane->catchup->http;
    lane->asking = endpoint;
    if (endpoint->checked && endpoint->status.latest >= stretch_next(lane->stretch))
        rpc_send(http, endpoint, stretch_plan(lane->stretch, &endpoint->status), on_answers, lane);
    else
        rpc_check(http, endpoint, on_checked, lane);
}

/* Pruning can take millions of heights, and they make one gap, without a request for each. */
static void give_up_pruned(struct lane *lane, uint64_t last_pruned) {
    struct catchup *catchup = lane->catchup;
    uint64_t first = stretch_next(lane->stretch);
    const struct range *run = ranges_run_at(
        lane->looks_back ? &catchup->wanted->requested : &catchup->wanted->missing, first);
    if (run) {
        struct range gap = {first, MIN(last_pruned, run->last)};
        deliver(catchup, delivery_new(DELIVERY_GAP, gap, NULL));
    }
    release(lane);
}

static void give_up(struct lane *lane) {
    struct endpoints *endpoints = lane->catchup->endpoints;
    uint64_t height = stretch_next(lane->stretch), lowest_kept = UINT64_MAX;
    for (size_t i = 0; i < endpoints->count; i++)
        if (lacks_next(lane, &endpoints->list[i]))
            lowest_kept = MIN(lowest_kept, endpoints->list[i].status.earliest);
    if (lowest_kept > height) {
        give_up_pruned(lane, lowest_kept - 1);
        return;
    }
    stretch_give_up(lane->stretch);
    memset(lane->lacks, 0, sizeof(lane->lacks));
    catchup_wake(lane->catchup);
}

/* Until when a height that the others lack waits for an endpoint that cannot be asked now. */
static uint64_t end_of_patience(const struct catchup *catchup, const struct endpoint *endpoint) {
    if (endpoint->foreign || (catchup->wanted->online && endpoint->failures >= FAILURES_TO_GIVE_UP))
        return 0;
    if (catchup->wanted->online && endpoint->limited_since)
        return endpoint->limited_since + STALLS_TO_GIVE_UP * endpoint->network->stall_timeout;
    return UINT64_MAX;
}

static void fetch_next(struct lane *lane) {
    struct catchup *catchup = lane->catchup;
    uint64_t now = clock_now(), soonest = UINT64_MAX;
    bool lacked = false, hope = false;
    for (size_t turn = 0; turn < catchup->endpoints->count; turn++) {
        struct endpoint *endpoint = endpoints_in_turn(catchup->endpoints, turn);
        if (lacks_next(lane, endpoint)) {
            lacked = true;
        } else if (endpoint->retry_at <= now) {
            ask(lane, endpoint);
            return;
        } else {
            uint64_t patience_ends = end_of_patience(catchup, endpoint);
            hope |= patience_ends > now;
            soonest = MIN(soonest, patience_ends > now ? MIN(patience_ends, endpoint->retry_at)
                                                       : endpoint->retry_at);
        }
    }
    if (lacked && !hope)
        give_up(lane);
    else
        timer_fire_by(catchup->timer, soonest);
}

static void work(struct lane *lane) {
    struct catchup *catchup = lane->catchup;
    bool leading = leads(lane);
    for (struct delivery *delivery; leading && (delivery = stretch_take(lane->stretch));)
        deliver(catchup, delivery);
    if (lane->asking)
        return;
    if (stretch_next(lane->stretch) > MIN(lane->heights.last, catchup->wanted->due)) {
        if (leading)
            release(lane);
    } else if (!queue_takes_fetched(catchup->queue)) {
        /* Polled, so that the main thread's pace shows in no request's timing. */
        timer_fire_by(catchup->timer, clock_now() + QUEUE_POLL);
    } else if (leading || stretch_weight(lane->stretch) < LANE_WEIGHT_LIMIT) {
        fetch_next(lane);
    }
}

/* A look back leaves missing heights to the catch-up, whose deliveries count for both. */
static bool find_unclaimed(const struct catchup *catchup, bool looks_back, struct range *ret) {
    const struct wanted *wanted = catchup->wanted;
    AUTO(ranges_clear) struct ranges open = {0};
    ranges_add_within(&open, looks_back ? &wanted->requested : &wanted->missing,
                      (struct range){1, wanted->due});
    for (size_t i = 0; looks_back && i < wanted->missing.count; i++)
        ranges_remove(&open, wanted->missing.runs[i]);
    for (const struct lane *lane = catchup->lanes; lane < catchup->lanes + LANES; lane++)
        if (lane->stretch)
            ranges_remove(&open, lane->heights);
    if (open.count == 0)
        return false;
    *ret = open.runs[0];
    ret->last = MIN(ret->last, ret->first + STRETCH_MAX - 1);
    return true;
}

/* Lanes open one by one, each once the last is under way, so that a dead or pruned endpoint is
 * found out by one request. */
static void open_lane(struct catchup *catchup, bool looks_back) {
    struct lane *free_lane = NULL;
    size_t alike = 0;
    for (struct lane *lane = catchup->lanes; lane < catchup->lanes + LANES; lane++) {
        if (!lane->stretch)
            free_lane = lane;
        else if (lane->looks_back == looks_back && (!lane->under_way || ++alike == LANES - 1))
            return;
    }
    if (free_lane && find_unclaimed(catchup, looks_back, &free_lane->heights)) {
        free_lane->looks_back = looks_back;
        free_lane->stretch = stretch_new(free_lane->heights);
    }
}

static void on_timer(void *context) {
    struct catchup *catchup = context;
    open_lane(catchup, false);
    open_lane(catchup, true);
    for (size_t i = 0; i < LANES; i++)
        if (catchup->lanes[i].stretch)
            work(&catchup->lanes[i]);
    catchup->changed(catchup->context);
}

struct catchup *catchup_new(sd_event *loop, struct endpoints *endpoints, struct wanted *wanted,
                            struct queue *queue, void (*changed)(void *context), void *context) {
    struct catchup *catchup = NEW(struct catchup);
    *catchup = (struct catchup){.endpoints = endpoints,
                                .wanted = wanted,
                                .queue = queue,
                                .changed = changed,
                                .context = context};
    catchup->http = http_new(loop, endpoints->list[0].network);
    catchup->timer = timer_new(loop, on_timer, catchup);
    for (size_t i = 0; i < LANES; i++)
        catchup->lanes[i].catchup = catchup;
    return catchup;
}

void catchup_free(struct catchup *catchup) {
    http_free(catchup->http);
    for (size_t i = 0; i < LANES; i++)
        if (catchup->lanes[i].stretch)
            stretch_free(catchup->lanes[i].stretch);
    timer_free(catchup->timer);
    free(catchup);
}
