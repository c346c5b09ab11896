/* One configured hook. It has one delivery on its way at a time, and repeats it until a 2xx. */
#pragma once

#include "api/service.h"
#include "base/reply.h"
#include "hooks/settings.h"

struct hook;

/* Takes over what is in `settings`, and leaves them empty. */
struct hook *hook_new(sd_event *loop, struct service *service, struct hook_settings *settings);
void hook_free(struct hook *hook);

const struct hook_settings *hook_settings(const struct hook *hook);

/* Call when records were stored or the state changed. */
void hook_wake(struct hook *hook);
void hook_watches_changed(struct hook *hook, bool removed);

/* Ends the pause after a failure. */
void hook_retry_now(struct hook *hook);

/* Posts a sample, out of turn, and replies with the receiver's answer. */
void hook_test(struct hook *hook, struct reply reply);

/* Delivers again from `seq` on. Needs the store. */
bool hook_resend(struct hook *hook, uint64_t seq, struct fault *fault);

struct hook_report {
    uint64_t backlog;
    uint64_t next;             /* the seq from which there may be something to deliver */
    unsigned failures;         /* in a row */
    const char *last_answer;   /* or NULL */
    const char *unknown_watch; /* a name in the settings that no watch has, or NULL */
};

/* Its texts last until the loop's next turn. */
struct hook_report hook_report(const struct hook *hook);
