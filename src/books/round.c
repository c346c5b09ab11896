#include "books/round.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "books/reconcile.h"

struct round {
    LIST_ENTRY(round) link;
    struct rounds *rounds;
    struct reply reply;
    bool over_all;
    json_t *subjects, *results;
    size_t done;
    uint64_t rows_read, count, appended, failed;
    struct reconcile_request request;
};

static void conclude(struct round *round, json_t *result, const struct fault *fault) {
    LIST_REMOVE(round, link);
    round->reply.send(round->reply.context, result, fault);
    json_decref(round->subjects);
    json_decref(round->results);
    free(round);
}

static const char *present_subject(const struct round *round) {
    return json_string_value(json_array_get(round->subjects, round->done));
}

static const struct watch *present_watch(const struct round *round) {
    return registry_by_subject(round->rounds->workspace->registry, present_subject(round));
}

static void take_turn(struct round *round);

static void on_reconciled(void *context, json_t *result, const struct fault *fault) {
    struct round *round = context;
    bool closing = round->rounds->workspace->closing;
    if (!fault || (round->over_all && !closing))
        failures_note(round->rounds->failures, present_subject(round), fault);
    if (!round->over_all || (fault && closing)) {
        conclude(round, result, fault);
        return;
    }
    if (result) {
        json_array_append(round->results, result);
    } else if (present_watch(round)) {
        json_array_append_new(
            round->results,
            json_pack("{s:s, s:s}", "name", present_watch(round)->name, "error", fault->message));
        round->failed++;
    }
    round->count += json_number_at(result, "count");
    round->appended += json_number_at(result, "appended");
    round->request.listed -= json_array_size(json_object_get(result, "transfers"));
    round->done++;
    take_turn(round);
}

static void take_turn(struct round *round) {
    while (present_subject(round) && !present_watch(round))
        round->done++;
    if (present_subject(round)) {
        reconcile(round->rounds->workspace, round->rounds->waiting, present_watch(round),
                  round->request, (struct reply){on_reconciled, round});
        return;
    }
    struct fault removed;
    fail(&removed, FAULT_NOT_FOUND, "the watch was removed meanwhile");
    json_auto_t *total = json_pack("{s:O}", "watches", round->results);
    json_put_number(total, "count", round->count);
    json_put_number(total, "appended", round->appended);
    json_put_number(total, "failed", round->failed);
    conclude(round, round->over_all ? total : NULL, round->over_all ? NULL : &removed);
}

static void on_located(void *context, struct location location, const struct fault *fault) {
    struct round *round = context;
    round->request.since = location.height ? location.height : 1;
    if (fault)
        conclude(round, NULL, fault);
    else
        take_turn(round);
}

void round_start(struct rounds *rounds, const struct watch *watch, struct point since,
                 struct reply reply) {
    const struct registry *registry = rounds->workspace->registry;
    struct round *round = NEW(struct round);
    *round =
        (struct round){.rounds = rounds,
                       .reply = reply,
                       .over_all = !watch,
                       .subjects = watch ? json_pack("[s]", watch->subject) : json_array(),
                       .results = json_array(),
                       .request = {.listed = RECONCILE_LISTED, .rows_read = &round->rows_read}};
    for (size_t i = 0; !watch && i < registry_count(registry); i++)
        if (contract_token(registry_at(registry, i)->contract))
            json_array_append_new(round->subjects, json_string(registry_at(registry, i)->subject));
    LIST_INSERT_HEAD(&rounds->running, round, link);
    if (since.kind == POINT_NONE || !present_subject(round))
        take_turn(round);
    else
        point_locate(rounds->locator, rounds->workspace->scanner, since, on_located, round);
}

json_t *rounds_progress(const struct rounds *rounds) {
    json_t *progress = LIST_EMPTY(&rounds->running) ? NULL : json_object();
    const struct round *round;
    LIST_FOREACH (round, &rounds->running, link) {
        json_put_number(progress, "watches",
                        json_number_at(progress, "watches") + json_array_size(round->subjects));
        json_put_number(progress, "done", json_number_at(progress, "done") + round->done);
        json_put_number(progress, "transfers",
                        json_number_at(progress, "transfers") + round->rows_read);
    }
    return progress;
}
