#include "query/lcd.h"

#include <snip52/encoding.h>
#include <snip52/query.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "net/rest.h"

/* Ends a query whose pins keep changing. */
#define POLLS_MAX 4

struct query {
    struct lcd *lcd;
    char *contract;
    json_t *request;
    struct endpoint *only, *endpoint;
    size_t first_endpoint, turn;
    struct snip52_query keys;
    bool doubts_io_key, doubts_code_hash; /* an LCD said that the enclave turned it down */
    unsigned polls;
    struct fault fault;
    lcd_done *done;
    void *context;
};

static void conclude(struct query *query, json_t *json, const struct fault *fault) {
    query->done(query->context, &(struct lcd_answer){json, fault, query->endpoint});
    snip52_query_clear(&query->keys);
    json_decref(query->request);
    free(query->contract);
    free(query);
}

static void begin(struct query *query);
static void try_next_endpoint(struct query *query);

static void on_pin(void *context, const struct fault *fault) {
    if (fault)
        conclude(context, NULL, fault);
    else
        begin(context);
}

static void establish(struct query *query, const char *pin) {
    pins_establish(query->lcd->pins, pin, on_pin, query);
}

static void check_next_doubt(struct query *query);

static void on_doubt_checked(void *context, const struct fault *fault) {
    struct query *query = context;
    if (!fault) {
        begin(query);
        return;
    }
    if (query->fault.kind != FAULT_UNTRUSTED)
        query->fault = *fault;
    check_next_doubt(query);
}

/* Each is looked into, or one LCD could draw attention from a real change with a false error. */
static void check_next_doubt(struct query *query) {
    bool *doubt = query->doubts_io_key ? &query->doubts_io_key : &query->doubts_code_hash;
    if (!*doubt || query->polls++ == POLLS_MAX) {
        conclude(query, NULL, &query->fault);
        return;
    }
    *doubt = false;
    pins_establish(query->lcd->pins, doubt == &query->doubts_io_key ? PIN_IO_KEY : query->contract,
                   on_doubt_checked, query);
}

static void accept_answer(struct query *query, json_t *answer, const struct snip52_error *error) {
    struct lcd *lcd = query->lcd;
    endpoint_succeeded(query->endpoint);
    endpoints_prefer(&lcd->endpoints, query->endpoint);
    pins_confirm(lcd->pins, PIN_IO_KEY);
    pins_confirm(lcd->pins, query->contract);
    if (!answer)
        fail(&query->fault, FAULT_REJECTED, "%s", error->text);
    conclude(query, answer, answer ? NULL : &query->fault);
}

/* Only the LCD vouches for such an error, so it moves no pin: it is merely a reason to poll. */
static void note_plain_error(struct query *query, const struct snip52_error *error) {
    query->doubts_io_key |= strstr(error->text, "failed to decrypt") != NULL;
    query->doubts_code_hash |= strstr(error->text, "failed to validate") != NULL;
    fail(&query->fault, FAULT_UNAVAILABLE, "%s: %s", query->endpoint->name, error->text);
    endpoint_failed(query->endpoint, &query->fault);
}

static void on_reply(void *context, json_t *reply, const struct fault *fault) {
    struct query *query = context;
    if (fault) {
        query->fault = *fault;
        try_next_endpoint(query);
        return;
    }
    json_auto_t *answer = NULL;
    struct snip52_error error;
    enum snip52_result result = snip52_query_open(&query->keys, reply, &answer, &error);
    if (result == SNIP52_OK || result == SNIP52_REFUSED) {
        accept_answer(query, answer, &error);
    } else {
        note_plain_error(query, &error);
        try_next_endpoint(query);
    }
}

static char *sealed_path(struct query *query) {
    const char *pinned = pins_get(query->lcd->pins, PIN_IO_KEY);
    AUTO_FREE uint8_t *io_key = must(snip52_base64_decode(pinned, strlen(pinned), &(size_t){0}));
    AUTO_FREE char *sealed = NULL;
    if (snip52_query_init(&query->keys, io_key) != SNIP52_OK ||
        snip52_query_seal(&query->keys, pins_get(query->lcd->pins, query->contract), query->request,
                          &sealed) != SNIP52_OK)
        return NULL;
    char *escaped = must(curl_easy_escape(NULL, sealed, 0));
    char *path = format("/compute/v1beta1/query/%s?query=%s", query->contract, escaped);
    curl_free(escaped);
    return path;
}

static void send_to(struct query *query, struct endpoint *endpoint) {
    AUTO_FREE char *path = sealed_path(query);
    query->endpoint = endpoint;
    if (path) {
        rest_get(query->lcd->http, endpoint, path, on_reply, query);
        return;
    }
    fail(&query->fault, FAULT_UNAVAILABLE, "cannot encrypt a query to the pinned IO key");
    conclude(query, NULL, &query->fault);
}

static void try_next_endpoint(struct query *query) {
    struct endpoints *endpoints = &query->lcd->endpoints;
    size_t turn = query->turn++;
    if (query->only && turn == 0)
        send_to(query, query->only);
    else if (!query->only && turn < endpoints->count)
        send_to(query, &endpoints->list[(query->first_endpoint + turn) % endpoints->count]);
    else
        check_next_doubt(query);
}

static void begin(struct query *query) {
    query->turn = 0;
    query->first_endpoint = query->lcd->endpoints.preferred;
    query->doubts_io_key = query->doubts_code_hash = false;
    if (!pins_get(query->lcd->pins, PIN_IO_KEY))
        establish(query, PIN_IO_KEY);
    else if (!pins_get(query->lcd->pins, query->contract))
        establish(query, query->contract);
    else
        try_next_endpoint(query);
}

void lcd_query(struct lcd *lcd, const char *contract, json_t *request, struct endpoint *only,
               lcd_done *done, void *context) {
    struct query *query = NEW(struct query);
    *query = (struct query){.lcd = lcd,
                            .contract = copy_string(contract),
                            .request = must(request),
                            .only = only,
                            .done = done,
                            .context = context};
    begin(query);
}
