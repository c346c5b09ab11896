#include "query/pins.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/json.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

struct waiter {
    void (*done)(void *context, const struct fault *fault);
    void *context;
};

/* A poll in progress, shared by everyone who needs that pin. */
struct round {
    LIST_ENTRY(round) link;
    struct pins *pins;
    char *pin;
    struct waiter *waiters;
    size_t waiter_count;
    bool decided;
};

struct pins {
    struct http *http;
    struct endpoints *endpoints;
    json_t *values;  /* pin -> value */
    json_t *changes; /* pin -> value -> the endpoints that reported it */
    struct pins_hooks hooks;
    LIST_HEAD(, round) rounds;
};

const char *pins_get(const struct pins *pins, const char *pin) {
    return json_text_at(pins->values, pin);
}

void pins_confirm(struct pins *pins, const char *pin) {
    json_object_del(pins->changes, pin);
}

static const char *title_of(const char *pin) {
    return text_equal(pin, PIN_IO_KEY) ? "network's IO key" : "contract's code hash";
}

static void set_pin(struct pins *pins, const char *pin, const char *value) {
    if (pins_get(pins, pin))
        log_info("the %s has changed, and the new one is pinned", title_of(pin));
    json_put_text(pins->values, pin, value);
    pins_confirm(pins, pin);
    pins->hooks.save(pins->hooks.context, pins->values);
}

/* The value with enough operators behind it and more than any other has, or NULL. */
static const char *winner(const struct votes *votes, size_t quorum) {
    const char *best = NULL;
    size_t most = 0;
    bool tied = false;
    for (size_t i = 0; i < votes->endpoints->count; i++) {
        const char *value = votes->values[i];
        size_t operators = value && !text_equal(value, best) ? votes_operators(votes, value) : 0;
        if (operators == 0 || operators < most)
            continue;
        tied = operators == most;
        most = operators;
        best = value;
    }
    return most >= quorum && !tied ? best : NULL;
}

static json_t *rival_values(const struct votes *votes, const char *pinned) {
    json_t *rivals = json_object();
    for (size_t i = 0; i < votes->endpoints->count; i++) {
        const char *value = votes->values[i];
        if (!value || text_equal(value, pinned))
            continue;
        if (!json_object_get(rivals, value))
            json_object_set_new(rivals, value, json_array());
        json_array_append_new(json_object_get(rivals, value),
                              json_string(votes->endpoints->list[i].name));
    }
    return rivals;
}

static void explain_failure(struct pins *pins, const char *pin, const struct votes *votes,
                            struct fault *fault) {
    const char *pinned = pins_get(pins, pin);
    json_auto_t *rivals = rival_values(votes, pinned);
    bool known = json_object_get(pins->changes, pin);
    json_object_del(pins->changes, pin);
    if (json_object_size(rivals) == 0) {
        *fault = votes->fault;
        if (fault->kind == FAULT_NONE)
            fail(fault, FAULT_UNAVAILABLE,
                 "the enclave turns down the pinned %s, yet no LCD reports another", title_of(pin));
        return;
    }
    json_object_set(pins->changes, pin, rivals);
    if (pinned && !known)
        pins->hooks.disputed(pins->hooks.context, pin);
    fail(fault, FAULT_UNTRUSTED,
         "the %s %s two LCD operators do not agree on it, so no credential was sent under it; "
         "see the values with 'snip52ctl trust'%s%s",
         title_of(pin), pinned ? "seems to have changed, but" : "is not pinned yet and",
         votes->fault.kind ? ". Also: " : "", votes->fault.message);
}

static void decide(struct round *round, const char *value, const struct votes *votes) {
    struct fault fault;
    if (value)
        set_pin(round->pins, round->pin, value);
    else
        explain_failure(round->pins, round->pin, votes, &fault);
    round->decided = true;
    LIST_REMOVE(round, link);
    for (size_t i = 0; i < round->waiter_count; i++)
        round->waiters[i].done(round->waiters[i].context, value ? NULL : &fault);
}

static void weigh(struct round *round, const struct votes *votes) {
    const char *pinned = pins_get(round->pins, round->pin);
    size_t quorum = pinned || votes_operators(votes, NULL) > 1 ? 2 : 1;
    const char *value = winner(votes, quorum);
    /* A first value does not wait for a dead endpoint once two agree. */
    if (votes->outstanding == 0 || (value && !pinned && quorum == 2))
        decide(round, text_equal(value, pinned) ? NULL : value, votes);
}

static void on_votes(void *context, const struct votes *votes) {
    struct round *round = context;
    if (!round->decided)
        weigh(round, votes);
    if (votes->outstanding > 0)
        return;
    free(round->waiters);
    free(round->pin);
    free(round);
}

static void add_waiter(struct round *round, struct waiter waiter) {
    round->waiters = grow(round->waiters, round->waiter_count, sizeof(waiter));
    round->waiters[round->waiter_count++] = waiter;
}

void pins_establish(struct pins *pins, const char *pin,
                    void (*done)(void *context, const struct fault *fault), void *context) {
    struct round *round;
    LIST_FOREACH (round, &pins->rounds, link)
        if (text_equal(round->pin, pin)) {
            add_waiter(round, (struct waiter){done, context});
            return;
        }
    round = NEW(struct round);
    *round = (struct round){.pins = pins, .pin = copy_string(pin)};
    add_waiter(round, (struct waiter){done, context});
    LIST_INSERT_HEAD(&pins->rounds, round, link);
    poll_start(pins->http, pins->endpoints, pin, on_votes, round);
}

json_t *pins_changes(const struct pins *pins) {
    json_t *changes = json_array(), *rivals, *reporters;
    const char *pin, *value;
    json_object_foreach (pins->changes, pin, rivals) {
        bool io_key = text_equal(pin, PIN_IO_KEY);
        json_object_foreach (rivals, value, reporters)
            json_array_append_new(changes,
                                  json_pack("{s:s, s:s*, s:s*, s:s, s:O}", "pin",
                                            io_key ? PIN_IO_KEY : "code-hash", "contract",
                                            io_key ? NULL : pin, "old", pins_get(pins, pin), "new",
                                            value, "reported_by", reporters));
    }
    return changes;
}

static const char *pin_of(const json_t *change) {
    const char *contract = json_text_at(change, "contract");
    return contract ? contract : PIN_IO_KEY;
}

json_t *pins_trust(struct pins *pins, const json_t *values, struct fault *fault) {
    json_auto_t *changes = pins_changes(pins), *chosen = json_array(), *by_pin = json_object();
    size_t i;
    json_t *change;
    json_array_foreach (changes, i, change)
        if (json_array_has_text(values, json_text_at(change, "new"))) {
            json_array_append(chosen, change);
            json_object_set(by_pin, pin_of(change), change);
        }
    if (json_array_size(chosen) == 0) {
        fail(fault, FAULT_NOT_FOUND, "no such value awaits trust");
        return NULL;
    }
    if (json_object_size(by_pin) < json_array_size(chosen)) {
        fail(fault, FAULT_INVALID, "two of these values are for the same pin; choose one");
        return NULL;
    }
    json_array_foreach (chosen, i, change)
        set_pin(pins, pin_of(change), json_text_at(change, "new"));
    return json_incref(chosen);
}

struct pins *pins_new(struct http *http, struct endpoints *endpoints, json_t *values,
                      struct pins_hooks hooks) {
    struct pins *pins = NEW(struct pins);
    *pins = (struct pins){.http = http,
                          .endpoints = endpoints,
                          .values = values ? values : json_object(),
                          .changes = json_object(),
                          .hooks = hooks};
    return pins;
}

void pins_free(struct pins *pins) {
    json_decref(pins->values);
    json_decref(pins->changes);
    free(pins);
}
