/* The daemon as its outputs see it. It owns the store and the engine that listens, and keeps
 * answering while the store waits for its key or for room on the disk. */
#pragma once

#include <jansson.h>
#include <systemd/sd-event.h>

#include "base/fault.h"
#include "net/network.h"
#include "record/token.h"
#include "scan/state.h"

struct service;

/* Any callback may be NULL. */
struct observer {
    /* Records up to service_last_seq() are now durable. */
    void (*records_stored)(void *context);
    void (*state_changed)(void *context);
    /* `change` is "added", "changed" or "removed". */
    void (*watch_changed)(void *context, const char *name, const char *change);
    /* Something that the user has to mend, said once. It names no amount, token or address;
     * `watch` is the name of the watch that it concerns, or NULL. */
    void (*trouble)(void *context, const char *watch, const char *problem, const char *advice);
    /* Adds its own members and problems to the result of `status`. */
    void (*describe)(void *context, json_t *status);
    const struct command *commands; /* that it offers: a table as in api/command.h */
    void *context;
    struct observer *next;
};

struct service *service_new(sd_event *loop);

/* Opens the store and starts listening; call it again after the settings changed. `network` must
 * stay valid until then. A missing key is waited for; any other trouble with the store fails. */
bool service_start(struct service *service, const struct network *network, struct fault *fault);

/* Answers every request in progress and closes the store. Do this before freeing the outputs. */
void service_stop(struct service *service);
void service_free(struct service *service);

/* `observer` stays the caller's, and must live until service_stop(). */
void service_observe(struct service *service, struct observer *observer);

/* Does nothing if it is not observing. Not from inside an observer's callback. */
void service_unobserve(struct service *service, struct observer *observer);
/* Tells the observers, as their `trouble` describes. */
void service_report_trouble(struct service *service, const char *watch, const char *problem,
                            const char *advice);

enum state service_state(const struct service *service);
const char *service_chain_id(const struct service *service);

/* 0 while the store waits for its key. */
uint64_t service_last_seq(const struct service *service);

/* The highest height that is known to exist, or 0. */
uint64_t service_tip(const struct service *service);

/* NULL unless a watched `contract` is a SNIP-20 token. */
const struct token *service_token(const struct service *service, const char *contract);
bool service_is_muted(const struct service *service, const char *watch);

/* The last record that alerts have dealt with, kept across restarts. */
uint64_t service_alerted_seq(const struct service *service);
void service_set_alerted_seq(struct service *service, uint64_t seq);
