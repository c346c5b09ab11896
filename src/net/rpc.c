#include "net/rpc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "net/block.h"

#define FULL_BATCHES_TO_GROW 16

struct batch {
    struct http *http;
    struct endpoint *endpoint;
    json_t *calls;
    size_t answered, in_flight;
    char *bodies[RPC_BATCH_MAX]; /* the answers point into them */
    struct rpc_answers answers;
    rpc_done *done;
    void *context;
};

void rpc_add_call(json_t *calls, const char *method, json_t *params) {
    json_array_append_new(calls, json_pack("{s:s, s:i, s:s, s:o}", "jsonrpc", "2.0", "id",
                                           (int)json_array_size(calls), "method", method, "params",
                                           params));
}

void rpc_add_headers_call(json_t *calls, uint64_t first, uint64_t last) {
    rpc_add_call(calls, "blockchain",
                 json_pack("{s:o, s:o}", "minHeight", json_sprintf("%" PRIu64, first), "maxHeight",
                           json_sprintf("%" PRIu64, last)));
}

char *rpc_error_text(struct view error, char ret[RPC_ERROR_SIZE]) {
    if (!view_copy(view_member(error, "data"), ret, RPC_ERROR_SIZE) &&
        !view_copy(view_member(error, "message"), ret, RPC_ERROR_SIZE))
        snprintf(ret, RPC_ERROR_SIZE, "no reason given");
    return ret;
}

static void conclude(struct batch *batch, const struct fault *fault) {
    batch->answers.fault = fault;
    batch->done(batch->context, &batch->answers);
    for (size_t i = 0; i < RPC_BATCH_MAX; i++)
        free(batch->bodies[i]);
    json_decref(batch->calls);
    free(batch);
}

static bool take_answer(struct batch *batch, struct view answer) {
    enum { ID, RESULT, ERROR };
    struct view member[3];
    uint64_t id;
    if (!view_pick(answer, (const char *const[]){"id", "result", "error", NULL}, member) ||
        !view_number(member[ID], &id) || id - batch->answered >= batch->in_flight)
        return false;
    batch->answers.results[id] = member[RESULT];
    batch->answers.errors[id] = member[ERROR];
    return member[RESULT].at || member[ERROR].at;
}

static bool take_answers(struct batch *batch, struct view body) {
    if (!view_is_array(body))
        return batch->in_flight == 1 && take_answer(batch, body);
    bool any = false;
    struct view_items items = view_items(body);
    for (struct view answer; view_next(&items, &answer);)
        any |= take_answer(batch, answer);
    return any;
}

/* Nodes and proxies turn a batch down, or time out on it, in too many ways to tell apart. So any
 * failure halves the next one, and a run of successes doubles it again. */
static void adapt_batch_limit(const struct batch *batch, bool succeeded) {
    struct endpoint *endpoint = batch->endpoint;
    if (!succeeded && batch->in_flight > 1) {
        endpoint->batch_limit = batch->in_flight / 2;
        endpoint->full_batches = 0;
    } else if (succeeded && batch->in_flight == endpoint->batch_limit &&
               ++endpoint->full_batches == FULL_BATCHES_TO_GROW) {
        endpoint->batch_limit *= 2;
        endpoint->full_batches = 0;
    }
}

static void send_next_part(struct batch *batch);

static void on_response(void *context, struct http_response *response, const struct fault *fault) {
    struct batch *batch = context;
    bool answered = !fault && take_answers(batch, view_of(response->body, response->size));
    if (!response->aborted && response->status != 429)
        adapt_batch_limit(batch, answered);
    if (fault) {
        batch->answers.too_large = response->too_large;
        batch->answers.rate_limited = response->status == 429;
        batch->answers.aborted = response->aborted;
        conclude(batch, fault);
    } else if (answered) {
        batch->bodies[batch->answered] = response->body;
        response->body = NULL;
        batch->answered += batch->in_flight;
        send_next_part(batch);
    } else if (batch->in_flight > 1 && response->status < 500) {
        send_next_part(batch);
    } else {
        struct fault unexpected;
        endpoint_unexpected(batch->endpoint, response,
                            "CometBFT's JSON-RPC (is this an RPC address?)", &unexpected);
        endpoint_failed(batch->endpoint, &unexpected);
        conclude(batch, &unexpected);
    }
}

static void send_next_part(struct batch *batch) {
    size_t left = json_array_size(batch->calls) - batch->answered;
    size_t limit = batch->endpoint->batch_limit;
    if (left == 0) {
        conclude(batch, NULL);
        return;
    }
    batch->in_flight = limit && limit < left ? limit : left;
    json_auto_t *part = json_array();
    for (size_t i = 0; i < batch->in_flight; i++)
        json_array_append(part, json_array_get(batch->calls, batch->answered + i));
    AUTO_FREE char *json =
        must(json_dumps(batch->in_flight == 1 ? json_array_get(part, 0) : part, JSON_COMPACT));
    struct http_request request = {.url = "/", .json = json, .limit = RPC_RESPONSE_LIMIT};
    endpoint_send(batch->http, batch->endpoint, &request, on_response, batch);
}

void rpc_send(struct http *http, struct endpoint *endpoint, json_t *calls, rpc_done *done,
              void *context) {
    struct batch *batch = NEW(struct batch);
    *batch = (struct batch){
        .http = http, .endpoint = endpoint, .calls = calls, .done = done, .context = context};
    send_next_part(batch);
}

struct check {
    struct endpoint *endpoint;
    void (*done)(void *context, const struct fault *fault);
    void *context;
};

static bool read_sync_info(struct view sync, struct node_status *status) {
    status->syncing = view_is_true(view_member(sync, "catching_up"));
    return view_number(view_member(sync, "earliest_block_height"), &status->earliest) &&
           view_number(view_member(sync, "latest_block_height"), &status->latest) &&
           status->earliest < HEIGHT_MAX && status->latest < HEIGHT_MAX &&
           block_time_read(view_member(sync, "latest_block_time"), &status->latest_time);
}

static bool read_status(struct endpoint *endpoint, const struct rpc_answers *answers,
                        struct fault *fault) {
    struct view node = view_member(answers->results[0], "node_info");
    struct node_status status = {
        .indexed = view_equals(view_member(view_member(node, "other"), "tx_index"), "on")};
    char text[RPC_ERROR_SIZE];
    if (!view_copy(view_member(node, "network"), text, sizeof(text)) ||
        !read_sync_info(view_member(answers->results[0], "sync_info"), &status))
        return fail(fault, FAULT_UNAVAILABLE, "%s gave no CometBFT status: %s", endpoint->name,
                    rpc_error_text(answers->errors[0], text));
    if (!endpoint_check_chain(endpoint, text, fault))
        return false;
    status.earliest = MAX(status.earliest, endpoint->pruned_below);
    endpoint->status = status;
    log_debug("%s has heights %" PRIu64 " to %" PRIu64, endpoint->name, status.earliest,
              status.latest);
    return true;
}

static void on_status(void *context, const struct rpc_answers *answers) {
    AUTO_FREE struct check *check = context;
    struct fault fault;
    if (answers->fault)
        fault = *answers->fault;
    bool good = !answers->fault && read_status(check->endpoint, answers, &fault);
    if (!good && (!answers->fault || answers->too_large))
        endpoint_failed(check->endpoint, &fault);
    check->done(check->context, good ? NULL : &fault);
}

void rpc_check(struct http *http, struct endpoint *endpoint,
               void (*done)(void *context, const struct fault *fault), void *context) {
    struct check *check = NEW(struct check);
    *check = (struct check){endpoint, done, context};
    json_t *calls = json_array();
    rpc_add_call(calls, "status", json_object());
    rpc_send(http, endpoint, calls, on_status, check);
}
