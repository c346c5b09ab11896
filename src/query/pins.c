#include "query/pins.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/json.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "record/known.h"

struct waiter {
    void (*done)(void *context, const struct fault *fault);
    void *context;
};

/* A vote in progress, shared by everyone who needs that pin. */
struct round {
    LIST_ENTRY(round) link;
    struct pins *pins;
    char *pin;
    struct waiter *waiters;
    size_t waiter_count;
    bool decided, won;
};

struct pins {
    struct http *http;
    struct endpoints *endpoints;
    json_t *entries; /* pin -> {"pin", "value", "outdated": the built-in value, once replaced} */
    json_t *changes; /* pin -> value -> the endpoints that reported it */
    bool some_lost;
    struct pins_hooks hooks;
    LIST_HEAD(, round) rounds;
};

const char *pins_get(const struct pins *pins, const char *pin) {
    return json_text_at(json_object_get(pins->entries, pin), "value");
}

void pins_confirm(struct pins *pins, const char *pin) {
    json_object_del(pins->changes, pin);
}

static const char *title_of(const char *pin) {
    return text_equal(pin, PIN_IO_KEY) ? "network's IO key" : "contract's code hash";
}

/* NULL once it has been replaced, or one LCD could bring a stale value back with its help. */
static const char *built_in(const struct pins *pins, const char *pin) {
    const char *chain_id = pins->endpoints->list[0].network->chain_id;
    const struct known_token *token = known_token(chain_id, pin);
    const char *value = token ? token->code_hash : NULL;
    if (text_equal(pin, PIN_IO_KEY) && text_equal(chain_id, known.chain_id))
        value = known.io_key;
    const char *outdated = json_text_at(json_object_get(pins->entries, pin), "outdated");
    return text_equal(value, outdated) ? NULL : value;
}

static void set_pin(struct pins *pins, const char *pin, const char *value) {
    const char *shipped = built_in(pins, pin);
    if (pins_get(pins, pin))
        log_info("the %s has changed, and the new one is pinned", title_of(pin));
    if (!json_object_get(pins->entries, pin))
        json_object_set_new(pins->entries, pin, json_pack("{s:s}", "pin", pin));
    json_t *entry = json_object_get(pins->entries, pin);
    if (!text_equal(shipped, value))
        json_put_text(entry, "outdated", shipped);
    json_put_text(entry, "value", value);
    pins_confirm(pins, pin);
    pins->hooks.save(pins->hooks.context, pin, entry);
}

/* The first answer of a trusted LCD, or NULL. */
static const char *trusted_value(const struct votes *votes) {
    for (size_t i = 0; i < votes->endpoints->count; i++)
        if (votes->endpoints->list[i].trusted && votes->values[i])
            return votes->values[i];
    return NULL;
}

struct standing {
    const char *leader; /* NULL until an LCD has answered */
    size_t votes, runner_up_votes;
};

static struct standing count_votes(const struct votes *votes, const char *shipped) {
    struct standing standing = {0};
    for (size_t i = 0; i < votes->endpoints->count; i++) {
        const char *value = votes->values[i];
        if (!value || text_equal(value, standing.leader))
            continue;
        size_t count = votes_operators(votes, VOTERS_FOR, value) + text_equal(value, shipped);
        if (count > standing.votes)
            standing = (struct standing){value, count, standing.votes};
        else
            standing.runner_up_votes = MAX(standing.runner_up_votes, count);
    }
    return standing;
}

/* The value that has won by the votes so far, or NULL. A first value waits for no slow LCD, and a
 * change only for those that could still overturn it. */
static const char *winner(const struct pins *pins, const char *pin, const struct votes *votes) {
    if (trusted_value(votes))
        return trusted_value(votes);
    const char *pinned = pins_get(pins, pin), *shipped = built_in(pins, pin);
    /* Against a change the built-in value has no vote: it knows nothing of later events. */
    struct standing standing = count_votes(votes, text_equal(shipped, pinned) ? NULL : shipped);
    bool sole_source =
        !pinned && !shipped && !pins->some_lost && votes_operators(votes, VOTERS_ALL, NULL) == 1;
    size_t quorum = sole_source && votes->outstanding == 0 ? 1 : 2;
    size_t rival_votes = standing.runner_up_votes + (pinned ? votes->outstanding : 0);
    return standing.votes >= quorum && standing.votes > rival_votes ? standing.leader : NULL;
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
    bool reported = json_object_get(pins->changes, pin);
    json_object_del(pins->changes, pin);
    if (json_object_size(rivals) == 0) {
        *fault = votes->fault;
        if (fault->kind == FAULT_NONE)
            fail(fault, FAULT_UNAVAILABLE,
                 "the enclave turns down the pinned %s, yet no LCD reports another", title_of(pin));
        return;
    }
    json_object_set(pins->changes, pin, rivals);
    if (pinned && !reported)
        pins->hooks.disputed(pins->hooks.context, pin);
    bool lone = votes_operators(votes, VOTERS_ANSWERED, NULL) == 1 && json_object_size(rivals) == 1;
    bool could_ask_more = votes_operators(votes, VOTERS_ALL, NULL) > 1;
    const char *state = pinned                ? "seems to have changed"
                        : built_in(pins, pin) ? "is reported to differ from the built-in one"
                                              : "is neither built in nor pinned yet";
    fail(fault, FAULT_UNTRUSTED,
         "the %s %s, and %s, so no credential was sent under it; %s 'snip52ctl trust'%s%s",
         title_of(pin), state,
         lone ? "only one LCD answered, where it takes two operators"
              : "the LCD operators do not agree on it",
         lone && could_ask_more ? "try again later, or see the value and accept it with"
         : lone                 ? "see the value and accept it with"
                                : "see the values with",
         votes->fault.kind ? ". Also: " : "", votes->fault.message);
}

static void decide(struct round *round, const char *value, const struct votes *votes) {
    struct fault fault;
    if (value)
        set_pin(round->pins, round->pin, value);
    else
        explain_failure(round->pins, round->pin, votes, &fault);
    round->decided = true;
    round->won = value;
    LIST_REMOVE(round, link);
    for (size_t i = 0; i < round->waiter_count; i++)
        round->waiters[i].done(round->waiters[i].context, value ? NULL : &fault);
}

static void weigh(struct round *round, const struct votes *votes) {
    const char *value = winner(round->pins, round->pin, votes);
    bool is_new = value && !text_equal(value, pins_get(round->pins, round->pin));
    if (is_new || votes->outstanding == 0)
        decide(round, is_new ? value : NULL, votes);
}

/* An LCD that offers a value of its own may be after the credentials. */
static void name_outvoted(const struct round *round, const struct votes *votes) {
    struct pins *pins = round->pins;
    const char *right = round->won ? pins_get(pins, round->pin) : winner(pins, round->pin, votes);
    for (size_t i = 0; right && i < pins->endpoints->count; i++) {
        struct endpoint *endpoint = &pins->endpoints->list[i];
        if (votes->values[i] && !text_equal(votes->values[i], right))
            log_at(endpoint->outvoted++ ? LOG_DEBUG : LOG_WARNING,
                   "%s was outvoted: other operators contradict its word on the %s", endpoint->name,
                   title_of(round->pin));
    }
}

static void on_votes(void *context, const struct votes *votes) {
    struct round *round = context;
    if (!round->decided)
        weigh(round, votes);
    if (votes->outstanding > 0)
        return;
    name_outvoted(round, votes);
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
    pin_vote_start(pins->http, pins->endpoints, pin, on_votes, round);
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

struct pins *pins_new(struct http *http, struct endpoints *endpoints, json_t *entries,
                      bool some_lost, struct pins_hooks hooks) {
    struct pins *pins = NEW(struct pins);
    *pins = (struct pins){.http = http,
                          .endpoints = endpoints,
                          .entries = entries,
                          .some_lost = some_lost,
                          .changes = json_object(),
                          .hooks = hooks};
    return pins;
}

void pins_free(struct pins *pins) {
    json_decref(pins->entries);
    json_decref(pins->changes);
    free(pins);
}
