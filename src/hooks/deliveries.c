#include "hooks/deliveries.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/command.h"
#include "api/consumer.h"
#include "api/service_parts.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/status.h"
#include "hooks/arrivals.h"
#include "hooks/hook.h"
#include "model/name.h"
#include "store/committer.h"

struct deliveries {
    sd_event *loop;
    struct service *service;
    struct observer observer;
    struct store *store; /* NULL while it waits for its key */
    struct hook *hooks[HOOKS_MAX];
    size_t hook_count;
    json_t *watched; /* `behind_after` by the consumer's name */
    struct arrivals arrivals;
};

static struct hook *hook_named(const struct deliveries *deliveries, const char *name) {
    for (size_t i = 0; i < deliveries->hook_count; i++)
        if (text_equal(hook_settings(deliveries->hooks[i])->name, name))
            return deliveries->hooks[i];
    return NULL;
}

/* A `behind_after` of 0 means that nobody asked to be told. */
static void put_progress(const struct deliveries *deliveries, json_t *row, uint64_t next,
                         bool waiting, uint64_t behind_after) {
    uint64_t age = waiting ? arrivals_age(&deliveries->arrivals, deliveries->store, next) : 0;
    json_put_number(row, "next", next);
    json_put_number(row, "age", age / SECOND);
    json_put_nonzero(row, "behind_after", behind_after / SECOND);
    json_object_set_new(row, "behind", json_boolean(behind_after > 0 && age > behind_after));
}

static json_t *hook_row(const struct deliveries *deliveries, const struct hook *hook) {
    const struct hook_settings *settings = hook_settings(hook);
    struct hook_report report = hook_report(hook);
    json_t *row =
        json_pack("{s:s, s:s, s:s, s:I, s:i, s:s*}", "name", settings->name, "kind", "hook", "send",
                  hook_sends_names[settings->sends], "backlog", (json_int_t)report.backlog,
                  "failures", (int)report.failures, "unknown_watch", report.unknown_watch);
    AUTO_FREE char *answer =
        report.last_answer
            ? text_printable(report.last_answer, strlen(report.last_answer), SIZE_MAX / 2)
            : NULL;
    json_put_text(row, "last_answer", answer);
    /* Alerts are held back on purpose during a catch-up. */
    bool held = settings->sends == SEND_ALERTS && report.failures == 0;
    put_progress(deliveries, row, report.next, report.backlog > 0 && !held, settings->behind_after);
    return row;
}

/* Without its backlog, which takes a while to count. */
static json_t *consumer_row(const struct deliveries *deliveries, struct consumer *consumer) {
    const char *name = consumer_name(consumer);
    bool client = consumer_kind(consumer) == CONSUMER_CLIENT;
    json_t *row = json_pack("{s:s*, s:s}", "name", name, "kind", client ? "consumer" : "hook");
    put_progress(deliveries, row, consumer_oldest_open(consumer), true,
                 client && name ? json_number_at(deliveries->watched, name) : 0);
    return row;
}

static void add_hook_problems(json_t *status, const json_t *row) {
    const char *name = json_text_at(row, "name"), *watch = json_text_at(row, "unknown_watch");
    uint64_t backlog = json_number_at(row, "backlog");
    AUTO_FREE char *delay = NULL, *typo = NULL;
    if (json_number_at(row, "failures") > 0) {
        delay = format("The hook %s is failing, with %" PRIu64 " to send. Last answer: %s", name,
                       backlog, json_text_at(row, "last_answer"));
        status_add_problem(status, "hook-failing", NULL, delay,
                           "Nothing is lost: it is tried again until it answers with a 2xx. "
                           "'snip52ctl test-hook' tries it now.");
    } else if (json_flag_at(row, "behind")) {
        delay = format("The hook %s is %" PRIu64 " s behind, with %" PRIu64 " to send.", name,
                       json_number_at(row, "age"), backlog);
        status_add_problem(status, "hook-behind", NULL, delay,
                           "Records go one at a time, so the receiver has to answer sooner.");
    }
    if (watch) {
        typo = format("The hook %s has \"watch = %s\", and there is no such watch.", name, watch);
        status_add_problem(status, "hook-watch-unknown", NULL, typo,
                           "Add the watch, or mend the configuration and reload. "
                           "'snip52ctl resend' sends the records that a hook passed over.");
    }
}

static void describe_watched(const struct deliveries *deliveries, const char *name,
                             json_t *status) {
    struct consumer *consumer = consumer_open(deliveries->store, CONSUMER_CLIENT, name);
    json_auto_t *row = consumer_row(deliveries, consumer);
    consumer_close(consumer);
    AUTO_FREE char *problem =
        format("The consumer %s has left record %" PRIu64 " unacknowledged for %" PRIu64 " s.",
               name, json_number_at(row, "next"), json_number_at(row, "age"));
    if (json_flag_at(row, "behind"))
        status_add_problem(status, "consumer-behind", NULL, problem,
                           "Check that its program is running. Nothing is lost: it is offered "
                           "every open record when it next follows.");
}

static void describe(void *context, json_t *status) {
    const struct deliveries *deliveries = context;
    json_t *rows = json_array();
    json_object_set_new(status, "hooks", rows);
    for (size_t i = 0; i < deliveries->hook_count; i++) {
        json_array_append_new(rows, hook_row(deliveries, deliveries->hooks[i]));
        add_hook_problems(status, json_array_get(rows, i));
    }
    const char *name;
    json_t *limit;
    if (deliveries->store)
        json_object_foreach (deliveries->watched, name, limit)
            describe_watched(deliveries, name, status);
}

static void add_counted_row(const struct deliveries *deliveries, struct consumer *consumer,
                            struct sorted *rows) {
    json_t *row = consumer_row(deliveries, consumer);
    json_put_number(row, "backlog", consumer_backlog(consumer));
    sorted_append(rows, row);
}

static const char *name_of_row(const void *row) {
    return json_text_at(row, "name") ? json_text_at(row, "name") : "";
}

static void run_consumers(const struct call *call) {
    const struct deliveries *deliveries = call->context;
    struct sorted rows = {.key_of = name_of_row};
    for (size_t i = 0; i < deliveries->hook_count; i++)
        sorted_append(&rows, hook_row(deliveries, deliveries->hooks[i]));

    struct consumers stored = consumers_open(deliveries->store);
    for (size_t i = 0; i < stored.count; i++)
        if (consumer_kind(stored.items[i]) == CONSUMER_CLIENT ||
            !hook_named(deliveries, consumer_name(stored.items[i])))
            add_counted_row(deliveries, stored.items[i], &rows);
    consumers_close(&stored);

    sorted_sort(&rows);
    json_t *list = json_array();
    for (size_t i = 0; i < rows.count; i++)
        json_array_append_new(list, rows.items[i]);
    free(rows.items);
    reply_result(call->reply, json_pack("{s:o}", "consumers", list));
}

static bool erase(struct store *store, enum consumer_kind kind, const char *name) {
    struct consumer *consumer = consumer_open(store, kind, name);
    bool erased = consumer_erase(consumer);
    consumer_close(consumer);
    return erased;
}

/* Returns the kind that it was, or NULL. A consumer goes before a hook of the same name. */
static const char *remove_named(const struct deliveries *deliveries, const char *name,
                                struct fault *fault) {
    if (!name_is_valid(name, fault))
        return NULL;
    bool watched = json_object_get(deliveries->watched, name);
    if (!watched && erase(deliveries->store, CONSUMER_CLIENT, name))
        return "consumer";
    if (watched || hook_named(deliveries, name))
        fail(fault, FAULT_EXISTS, "%s is in the configuration; take it out and reload first", name);
    else if (erase(deliveries->store, CONSUMER_HOOK, name))
        return "hook";
    else
        fail(fault, FAULT_NOT_FOUND,
             "there is no consumer named \"%s\"; 'snip52ctl consumers' shows them", name);
    return NULL;
}

static void run_remove(const struct call *call) {
    struct fault fault;
    const char *name = json_text_at(call->params, "consumer"),
               *kind = remove_named(call->context, name, &fault);
    if (kind)
        reply_result(call->reply, json_pack("{s:s, s:s}", "name", name, "kind", kind));
    else
        reply_fault(call->reply, &fault);
}

static struct hook *hook_of_call(const struct call *call, struct fault *fault) {
    const char *name = json_text_at(call->params, "hook");
    struct hook *hook = hook_named(call->context, name);
    if (!hook)
        fail(fault, FAULT_NOT_FOUND,
             "there is no [hook %.80s] in the configuration; if you have just added it, reload",
             name);
    return hook;
}

static void run_test(const struct call *call) {
    struct fault fault;
    struct hook *hook = hook_of_call(call, &fault);
    if (hook)
        hook_test(hook, call->reply);
    else
        reply_fault(call->reply, &fault);
}

static void run_resend(const struct call *call) {
    struct fault fault;
    struct hook *hook = hook_of_call(call, &fault);
    if (hook && hook_resend(hook, json_number_at(call->params, "from"), &fault))
        reply_result(call->reply, json_pack("{s:s, s:I}", "name", hook_settings(hook)->name, "next",
                                            (json_int_t)hook_report(hook).next));
    else
        reply_fault(call->reply, &fault);
}

static const struct command commands[] = {
    {"consumers", "", NEEDS_STORE, run_consumers},
    {"remove-consumer", "consumer:s!", WRITES, run_remove},
    {"test-hook", "hook:s!", 0, run_test},
    {"resend", "hook:s! from:n!", WRITES, run_resend},
    {0},
};

/* So that they are listed, and hold up a purge, before their programs have first run. */
static void enrol_watched(const struct deliveries *deliveries) {
    const char *name;
    json_t *limit;
    json_object_foreach (deliveries->store ? deliveries->watched : NULL, name, limit) {
        struct consumer *consumer = consumer_open(deliveries->store, CONSUMER_CLIENT, name);
        consumer_save(consumer);
        consumer_close(consumer);
        committer_commit_within(service_committer(deliveries->service), SECOND);
    }
}

void deliveries_wake(struct deliveries *deliveries) {
    struct fault fault;
    if (!deliveries->store && (deliveries->store = service_store(deliveries->service, &fault))) {
        deliveries->arrivals.last_seq = service_last_seq(deliveries->service);
        enrol_watched(deliveries);
    }
    for (size_t i = 0; i < deliveries->hook_count; i++)
        hook_wake(deliveries->hooks[i]);
}

static void on_state_changed(void *context) {
    deliveries_wake(context);
}

static void on_records_stored(void *context) {
    struct deliveries *deliveries = context;
    arrivals_note(&deliveries->arrivals, service_last_seq(deliveries->service));
    deliveries_wake(deliveries);
}

static void on_watch_changed(void *context, const char *name, const char *change) {
    (void)name;
    const struct deliveries *deliveries = context;
    for (size_t i = 0; i < deliveries->hook_count; i++)
        hook_watches_changed(deliveries->hooks[i], text_equal(change, "removed"));
}

static const struct hook_settings *settings_named(const struct delivery_settings *settings,
                                                  const char *name) {
    for (size_t i = 0; i < settings->hook_count; i++)
        if (text_equal(settings->hooks[i].name, name))
            return &settings->hooks[i];
    return NULL;
}

static void drop_changed_hooks(struct deliveries *deliveries,
                               const struct delivery_settings *settings) {
    for (size_t i = deliveries->hook_count; i-- > 0;) {
        struct hook *hook = deliveries->hooks[i];
        const struct hook_settings *wanted = settings_named(settings, hook_settings(hook)->name);
        if (wanted && hook_settings_equal(wanted, hook_settings(hook)))
            continue;
        deliveries->hooks[i] = deliveries->hooks[--deliveries->hook_count];
        AUTO_FREE char *name = copy_string(hook_settings(hook)->name);
        hook_free(hook);
        /* Payments wait for a hook that comes back, but old alerts are of no use to it. */
        if (deliveries->store && (!wanted || wanted->sends != SEND_ALERTS))
            alerts_forget(deliveries->store, name);
    }
}

void deliveries_configure(struct deliveries *deliveries, struct delivery_settings *settings) {
    drop_changed_hooks(deliveries, settings);
    for (size_t i = 0; i < settings->hook_count; i++) {
        struct hook *hook = hook_named(deliveries, settings->hooks[i].name);
        if (hook) {
            hook_retry_now(hook);
        } else {
            hook = hook_new(deliveries->loop, deliveries->service, &settings->hooks[i]);
            deliveries->hooks[deliveries->hook_count++] = hook;
        }
    }
    json_object_clear(deliveries->watched);
    for (size_t i = 0; i < settings->consumer_count; i++)
        json_put_number(deliveries->watched, settings->consumers[i].name,
                        settings->consumers[i].behind_after);
    delivery_settings_clear(settings);
    enrol_watched(deliveries);
    deliveries_wake(deliveries);
}

struct deliveries *deliveries_new(sd_event *loop, struct service *service) {
    struct deliveries *deliveries = NEW(struct deliveries);
    deliveries->loop = loop;
    deliveries->service = service;
    deliveries->watched = json_object();
    deliveries->observer = (struct observer){.records_stored = on_records_stored,
                                             .state_changed = on_state_changed,
                                             .watch_changed = on_watch_changed,
                                             .describe = describe,
                                             .commands = commands,
                                             .context = deliveries};
    service_observe(service, &deliveries->observer);
    return deliveries;
}

void deliveries_stop(struct deliveries *deliveries) {
    while (deliveries->hook_count > 0)
        hook_free(deliveries->hooks[--deliveries->hook_count]);
}

void deliveries_free(struct deliveries *deliveries) {
    json_decref(deliveries->watched);
    free(deliveries);
}
