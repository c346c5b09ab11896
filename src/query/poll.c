#include "query/poll.h"

#include <ctype.h>
#include <snip52/encoding.h>
#include <snip52/query.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/rest.h"

#define CODE_HASH_SIZE 32

struct poll {
    struct votes votes;
    char *pin;
    struct ballot {
        struct poll *poll;
        struct endpoint *endpoint;
    } ballots[ENDPOINTS_MAX];
    poll_progress *progress;
    void *context;
};

/* Both are written anew, so that equal values are equal texts. */
static char *read_io_key(const char *text) {
    size_t size = 0;
    AUTO_FREE uint8_t *key = text ? snip52_base64_decode(text, strlen(text), &size) : NULL;
    return key && size == SNIP52_IO_KEY_SIZE ? must(snip52_base64_encode(key, size)) : NULL;
}

static char *read_code_hash(const char *text) {
    uint8_t hash[CODE_HASH_SIZE];
    if (!text || !text_to_bytes(text, strlen(text), hash, sizeof(hash)))
        return NULL;
    return sodium_bin2hex(allocate(2 * sizeof(hash) + 1), 2 * sizeof(hash) + 1, hash, sizeof(hash));
}

static char *read_vote(struct poll *poll, const struct endpoint *endpoint, const json_t *reply) {
    bool io_key = text_equal(poll->pin, PIN_IO_KEY);
    char *value = io_key ? read_io_key(json_text_at(reply, "key"))
                         : read_code_hash(json_text_at(reply, "code_hash"));
    const char *message = json_text_at(reply, "message");
    if (!io_key && message && strstr(message, "not found"))
        fail(&poll->votes.fault, FAULT_NOT_FOUND, "there is no contract at %s on %s", poll->pin,
             endpoint->network->chain_id);
    else if (!value)
        fail(&poll->votes.fault, FAULT_UNAVAILABLE, "%s gave no %s: %.200s", endpoint->name,
             io_key ? "IO key" : "code hash", message ? message : "its answer has another form");
    return value;
}

static void count_down(struct poll *poll) {
    poll->votes.outstanding--;
    poll->progress(poll->context, &poll->votes);
    if (poll->votes.outstanding > 0)
        return;
    for (size_t i = 0; i < ENDPOINTS_MAX; i++)
        free(poll->votes.values[i]);
    free(poll->pin);
    free(poll);
}

static void on_reply(void *context, json_t *reply, const struct fault *fault) {
    struct ballot *ballot = context;
    struct poll *poll = ballot->poll;
    if (!fault)
        poll->votes.values[ballot - poll->ballots] = read_vote(poll, ballot->endpoint, reply);
    else if (poll->votes.fault.kind != FAULT_NOT_FOUND)
        poll->votes.fault = *fault;
    count_down(poll);
}

void poll_start(struct http *http, struct endpoints *endpoints, const char *pin,
                poll_progress *progress, void *context) {
    struct poll *poll = NEW(struct poll);
    /* One more than the endpoints keeps the poll alive through this loop. */
    poll->votes = (struct votes){.endpoints = endpoints, .outstanding = endpoints->count + 1};
    poll->pin = copy_string(pin);
    poll->progress = progress;
    poll->context = context;
    AUTO_FREE char *path = text_equal(pin, PIN_IO_KEY)
                               ? copy_string("/registration/v1beta1/tx-key")
                               : format("/compute/v1beta1/code_hash/by_contract_address/%s", pin);
    for (size_t i = 0; i < endpoints->count; i++) {
        poll->ballots[i] = (struct ballot){poll, &endpoints->list[i]};
        rest_get(http, &endpoints->list[i], path, on_reply, &poll->ballots[i]);
    }
    count_down(poll);
}

/* The last two labels of a domain name. An address or a bare name counts whole, with its port. */
static char *operator_of(const struct endpoint *endpoint) {
    const char *host = strstr(endpoint->name, "://") + strlen("://");
    char *domain = must(strndup(host, strcspn(host, "/")));
    char *last_dot = strrchr(domain, '.');
    if (!last_dot || !isalpha((unsigned char)last_dot[1]))
        return domain;
    last_dot[strcspn(last_dot, ":")] = '\0';
    const char *dot_before = memrchr(domain, '.', (size_t)(last_dot - domain));
    if (dot_before)
        memmove(domain, dot_before + 1, strlen(dot_before + 1) + 1);
    return domain;
}

size_t votes_operators(const struct votes *votes, const char *value) {
    json_auto_t *operators = json_object();
    for (size_t i = 0; i < votes->endpoints->count; i++) {
        AUTO_FREE char *name = operator_of(&votes->endpoints->list[i]);
        if (!value || text_equal(votes->values[i], value))
            json_object_set_new(operators, name, json_true());
    }
    return json_object_size(operators);
}
