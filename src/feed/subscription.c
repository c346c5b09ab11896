#include "feed/subscription.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/timer.h"
#include "feed/frame.h"
#include "net/rpc.h"
#include "net/websocket.h"

#define TOLERATED_LAG 5
#define PROBE_PATIENCE (5 * SECOND)

enum request_id { TX_REQUEST = 1, HEADER_REQUEST = 2, PROBE_REQUEST = 3 };

enum phase {
    PHASE_WAITING,
    PHASE_CHECKING,
    PHASE_SUBSCRIBING,
    PHASE_SUBSCRIBED,
    PHASE_DROPPING, /* until the loop's next turn, since a websocket's handlers cannot free it */
};

struct feed {
    sd_event *loop;
    struct endpoints *endpoints;
    struct prover *prover;
    struct http *http;
    struct websocket *websocket;
    struct timer *timer; /* ends the phase: the pause, the deadline for a header, or the drop */
    struct timer *probe_timer;
    enum phase phase;
    unsigned confirmed;   /* the request ids that were answered, as bits */
    unsigned failures;    /* connections in a row that brought no fresh header */
    bool stalled;         /* after a silent subscription, only a header proves the next one */
    uint64_t last_height; /* on this connection */
    uint64_t proven_tip;  /* from before the start */
    int64_t tip_time;
    struct feed_status status;
    void (*changed)(void *context);
    void *context;
};

static struct endpoint *current(struct feed *feed) {
    return endpoints_in_turn(feed->endpoints, 0);
}

static uint64_t stall_timeout(struct feed *feed) {
    return current(feed)->network->stall_timeout;
}

/* `reason` is NULL if the endpoint's failure is on record already. */
static void drop(struct feed *feed, const char *reason) {
    if (feed->phase == PHASE_DROPPING)
        return;
    struct fault fault;
    if (reason && !fail(&fault, FAULT_UNAVAILABLE, "%s: %s", current(feed)->name, reason))
        endpoint_failed(current(feed), &fault);
    feed->phase = PHASE_DROPPING;
    feed->status.connected = false;
    timer_stop(feed->probe_timer);
    timer_start(feed->timer, 0);
    feed->changed(feed->context);
}

static void set_connected(struct feed *feed) {
    if (feed->status.connected)
        return;
    log_info("following %s", current(feed)->name);
    feed->status.connected = true;
    /* The network works, so earlier failures say little about any endpoint. */
    for (size_t i = 0; i < feed->endpoints->count; i++)
        feed->endpoints->list[i].failures = 0;
    endpoint_succeeded(current(feed));
}

/* A later block at a lower height shows that the tip was some endpoint's false claim. */
static void note_block(struct feed *feed, uint64_t height, int64_t time_made) {
    if (height > feed->status.tip || time_made > feed->tip_time) {
        feed->status.tip = MAX(height, feed->proven_tip);
        feed->status.past = MIN(feed->status.past, feed->status.tip);
        feed->tip_time = MIN(time_made, time(NULL));
    }
    feed->status.behind =
        time_made < time(NULL) - OLD_BLOCK_SECONDS || height + TOLERATED_LAG < feed->status.tip;
}

static void note_node_status(struct feed *feed) {
    const struct node_status *node = &current(feed)->status;
    note_block(feed, node->latest, node->latest_time);
    feed->status.behind |= node->syncing;
    feed->status.past = MAX(feed->status.past, node->latest);
}

/* Pings go on over a dead subscription, so only new headers count as a sign of life. Old ones do
 * not while there is another endpoint to try. */
static void take_header(struct feed *feed, const struct header *header) {
    prover_take_header(feed->prover, header);
    if (header->height <= feed->last_height)
        return;
    feed->last_height = header->height;
    current(feed)->status.latest = MAX(current(feed)->status.latest, header->height);
    note_block(feed, header->height, header->time);
    feed->stalled = false;
    if (feed->phase == PHASE_SUBSCRIBED) {
        set_connected(feed);
        if (!feed->status.behind)
            feed->failures = 0;
    }
    if (!feed->status.behind || feed->endpoints->count == 1)
        timer_start(feed->timer, stall_timeout(feed));
}

static void on_checked_again(void *context, const struct fault *fault) {
    struct feed *feed = context;
    /* Without the answer, the first header shows what lies behind. */
    if (feed->phase != PHASE_SUBSCRIBED || fault)
        return;
    if (current(feed)->status.latest >= feed->last_height)
        note_node_status(feed);
    if (!feed->stalled)
        set_connected(feed);
    feed->changed(feed->context);
}

static void take_answer(struct feed *feed, uint64_t id) {
    if (feed->phase != PHASE_SUBSCRIBING || (id != TX_REQUEST && id != HEADER_REQUEST))
        return;
    feed->confirmed |= id;
    if (feed->confirmed != (TX_REQUEST | HEADER_REQUEST))
        return;
    feed->phase = PHASE_SUBSCRIBED;
    /* A block may have been made between the first check and the subscription. */
    rpc_check(feed->http, current(feed), on_checked_again, feed);
}

/* A node cancels a subscription under an id of its own making, so any error but a probe's ends it.
 */
static void take_error(struct feed *feed, const struct frame *frame) {
    char text[RPC_ERROR_SIZE];
    AUTO_FREE char *reason =
        format("the subscription was %s: %s", feed->phase == PHASE_SUBSCRIBED ? "lost" : "refused",
               rpc_error_text(frame->error, text));
    if (frame->id != PROBE_REQUEST)
        drop(feed, reason);
}

static void on_message(void *context, const char *text, size_t size) {
    struct feed *feed = context;
    if (feed->phase == PHASE_DROPPING)
        return;
    struct frame frame = frame_read(text, size, current(feed)->network->chain_id);
    switch (frame.kind) {
    case FRAME_TX:
        prover_take_tx(feed->prover, frame.tx);
        break;
    case FRAME_HEADER:
        take_header(feed, &frame.header);
        break;
    case FRAME_ANSWER:
        take_answer(feed, frame.id);
        break;
    case FRAME_ERROR:
        take_error(feed, &frame);
        break;
    case FRAME_UNUSABLE:
        log_debug("skipped an unusable message of %zu bytes", size);
        break;
    }
}

static void send_request(struct feed *feed, enum request_id id, const char *method,
                         const char *params) {
    AUTO_FREE char *text = format("{\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":\"%s\",\"params\":%s}",
                                  id, method, params);
    websocket_send(feed->websocket, text);
}

/* All transactions, not one contract's: that names nothing, and it lets data_hash be checked. */
static void on_opened(void *context) {
    send_request(context, TX_REQUEST, "subscribe", "{\"query\":\"tm.event='Tx'\"}");
    send_request(context, HEADER_REQUEST, "subscribe", "{\"query\":\"tm.event='NewBlockHeader'\"}");
}

static void on_drained(void *context) {
    struct feed *feed = context;
    timer_stop(feed->probe_timer);
    feed->changed(feed->context);
}

static void on_closed(void *context, const char *reason) {
    drop(context, reason);
}

static void on_checked(void *context, const struct fault *fault) {
    static const struct websocket_handlers handlers = {on_opened, on_message, on_drained,
                                                       on_closed};
    struct feed *feed = context;
    if (feed->phase != PHASE_CHECKING)
        return;
    if (fault) {
        drop(feed, NULL);
        return;
    }
    note_node_status(feed);
    if (feed->status.behind && feed->failures + 1 < feed->endpoints->count) {
        drop(feed, "it is behind the chain");
        return;
    }
    feed->phase = PHASE_SUBSCRIBING;
    feed->websocket =
        websocket_open(feed->loop, current(feed)->network, current(feed)->url, &handlers, feed);
    feed->changed(feed->context);
}

static void connect_now(struct feed *feed) {
    feed->phase = PHASE_CHECKING;
    feed->confirmed = 0;
    feed->last_height = 0;
    timer_start(feed->timer, stall_timeout(feed));
    rpc_check(feed->http, current(feed), on_checked, feed);
}

static void disconnect(struct feed *feed) {
    feed->phase = PHASE_WAITING;
    websocket_free(feed->websocket);
    feed->websocket = NULL;
    http_abort(feed->http);
}

/* The pause grows with each full round of the endpoints. */
static void move_on(struct feed *feed) {
    disconnect(feed);
    endpoints_prefer(feed->endpoints, endpoints_in_turn(feed->endpoints, 1));
    unsigned rounds = ++feed->failures / feed->endpoints->count;
    timer_start(feed->timer, clock_backoff(rounds, MIN(stall_timeout(feed), 30 * SECOND)));
}

static void on_timer(void *context) {
    struct feed *feed = context;
    switch (feed->phase) {
    case PHASE_WAITING:
        connect_now(feed);
        break;
    case PHASE_CHECKING:
    case PHASE_SUBSCRIBING:
        drop(feed, "no answer in time");
        break;
    case PHASE_SUBSCRIBED:
        feed->stalled = true;
        drop(feed, "new blocks stopped arriving");
        break;
    case PHASE_DROPPING:
        move_on(feed);
        break;
    }
}

static void on_probe_unanswered(void *context) {
    drop(context, "the connection did not survive a network change");
}

void feed_network_changed(struct feed *feed) {
    if (feed->phase == PHASE_WAITING) {
        feed->failures = 0;
        timer_start(feed->timer, clock_backoff(1, SECOND));
    } else if (feed->phase == PHASE_SUBSCRIBED && !timer_running(feed->probe_timer)) {
        send_request(feed, PROBE_REQUEST, "health", "{}");
        timer_start(feed->probe_timer, PROBE_PATIENCE);
    }
}

const struct feed_status *feed_status(const struct feed *feed) {
    return &feed->status;
}

struct feed *feed_new(sd_event *loop, struct endpoints *endpoints, struct prover *prover,
                      uint64_t known_tip, void (*changed)(void *context), void *context) {
    struct feed *feed = NEW(struct feed);
    *feed = (struct feed){.loop = loop,
                          .endpoints = endpoints,
                          .prover = prover,
                          .proven_tip = known_tip,
                          .status.tip = known_tip,
                          .changed = changed,
                          .context = context};
    feed->http = http_new(loop, current(feed)->network);
    feed->timer = timer_new(loop, on_timer, feed);
    feed->probe_timer = timer_new(loop, on_probe_unanswered, feed);
    timer_start(feed->timer, 0);
    return feed;
}

void feed_free(struct feed *feed) {
    disconnect(feed);
    http_free(feed->http);
    timer_free(feed->timer);
    timer_free(feed->probe_timer);
    free(feed);
}
