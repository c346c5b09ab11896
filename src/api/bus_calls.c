#include "api/bus_calls.h"

#include <stdlib.h>

#include "api/bus_names.h"
#include "api/bus_values.h"
#include "api/commands.h"
#include "api/reader.h"
#include "base/memory.h"
#include "base/session_bus.h"
#include "base/timer.h"

/* Clients give up after 25 seconds unless told otherwise. */
#define PATIENCE (20 * SECOND)
#define MOST_CALLS 512
#define PAGE_RECORDS 1000
#define PAGE_BYTES (1 << 20)

struct page {
    struct reader *reader;
    struct timer *next_turn;
    json_t *records;
    size_t limit, bytes;
    bool more;
};

struct bus_call {
    struct bus_calls *calls;
    struct bus_call *next;
    sd_bus_message *request; /* NULL once it is answered */
    bus_answer *answer;
    struct timer *deadline;
    struct page page;
};

int bus_refuse(sd_bus_message *request, const struct fault *fault) {
    AUTO_FREE char *name = format(BUS_INTERFACE ".Error.%s", fault_kind_name(fault->kind));
    sd_bus_reply_method_errorf(request, name, "%s", fault->message);
    return 1;
}

static int refuse_for_now(sd_bus_message *request, const char *reason) {
    struct fault fault;
    fail(&fault, FAULT_UNAVAILABLE, "%s", reason);
    return bus_refuse(request, &fault);
}

static void call_free(struct bus_call *call) {
    struct bus_call **link = &call->calls->first;
    while (*link != call)
        link = &(*link)->next;
    *link = call->next;
    call->calls->count--;
    if (call->page.reader)
        reader_free(call->page.reader);
    timer_free(call->page.next_turn);
    json_decref(call->page.records);
    timer_free(call->deadline);
    sd_bus_message_unref(call->request);
    free(call);
}

static void send_result(const struct bus_call *call, json_t *result) {
    AUTO_MESSAGE sd_bus_message *reply = NULL;
    int outcome = sd_bus_message_new_method_return(call->request, &reply);
    if (outcome >= 0 && call->answer)
        outcome = call->answer(reply, result);
    if (outcome >= 0)
        outcome = sd_bus_send(NULL, reply, NULL);
    if (outcome < 0)
        sd_bus_reply_method_errno(call->request, outcome, NULL);
}

static void finish(void *context, json_t *result, const struct fault *fault) {
    struct bus_call *call = context;
    if (call->request && fault)
        bus_refuse(call->request, fault);
    else if (call->request)
        send_result(call, result);
    call_free(call);
}

/* A command cannot be called back, so the call stays until the command ends. */
static void on_deadline(void *context) {
    struct bus_call *call = context;
    refuse_for_now(call->request,
                   "no outcome after 20 seconds; the work goes on, and it is safe to ask again");
    call->request = sd_bus_message_unref(call->request);
}

/* NULL if the request was refused. */
static struct bus_call *call_new(struct bus_calls *calls, sd_bus_message *request,
                                 bus_answer *answer) {
    if (calls->count == MOST_CALLS) {
        refuse_for_now(request, "too many calls are in progress; try again later");
        return NULL;
    }
    struct bus_call *call = NEW(struct bus_call);
    *call = (struct bus_call){
        .calls = calls,
        .next = calls->first,
        .request = sd_bus_message_ref(request),
        .answer = answer,
        .deadline = timer_new(calls->loop, on_deadline, call),
    };
    calls->first = call;
    calls->count++;
    timer_start(call->deadline, PATIENCE);
    return call;
}

int bus_run_command(struct bus_calls *calls, sd_bus_message *request, const char *command,
                    json_t *params, bus_answer *answer) {
    struct bus_call *call = call_new(calls, request, answer);
    if (call)
        command_run(calls->service, command, params, (struct reply){finish, call});
    return 1;
}

static bool add_to_page(void *context, uint64_t seq, const char *json, size_t size) {
    (void)seq;
    struct page *page = context;
    page->more = json_array_size(page->records) == page->limit || page->bytes >= PAGE_BYTES;
    if (!page->more)
        json_array_append_new(page->records, json_loadb(json, size, JSON_ALLOW_NUL, NULL));
    page->bytes += size;
    return !page->more;
}

static int answer_page(sd_bus_message *reply, json_t *page) {
    int result = bus_append_objects(reply, json_array_get(page, 0));
    return result < 0 ? result
                      : sd_bus_message_append(reply, "b", json_is_true(json_array_get(page, 1)));
}

static void fill_page(void *context) {
    struct bus_call *call = context;
    struct page *page = &call->page;
    struct fault fault;
    enum reader_progress progress = reader_read(page->reader, add_to_page, page, &fault);
    if (progress == READER_FAILED)
        finish(call, NULL, &fault);
    else if (progress == READER_PAUSED && !page->more && call->request)
        timer_start(page->next_turn, 0);
    else
        reply_result((struct reply){finish, call}, json_pack("[O,b]", page->records, page->more));
}

int bus_read_page(struct bus_calls *calls, sd_bus_message *request, const json_t *selection,
                  uint32_t limit) {
    struct bus_call *call = call_new(calls, request, answer_page);
    if (!call)
        return 1;
    struct fault fault;
    call->page = (struct page){
        .reader = reader_new(calls->service, selection, &fault),
        .next_turn = timer_new(calls->loop, fill_page, call),
        .records = json_array(),
        .limit = limit > 0 && limit < PAGE_RECORDS ? limit : PAGE_RECORDS,
    };
    if (call->page.reader)
        fill_page(call);
    else
        finish(call, NULL, &fault);
    return 1;
}

void bus_calls_end(struct bus_calls *calls) {
    struct fault fault;
    fail(&fault, FAULT_UNAVAILABLE, "snip52d is stopping");
    while (calls->first)
        finish(calls->first, NULL, &fault);
}
