#include "books/errand.h"

#include <inttypes.h>
#include <snip52/info.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/timer.h"
#include "books/amount.h"
#include "model/credential.h"

/* An LCD this many blocks behind our scan is lagging, even if no record shows it. */
#define TOLERATED_LAG 10

struct deferred {
    STAILQ_ENTRY(deferred) link;
    void (*step)(void *context);
    void *context;
};

static void take_step(void *context) {
    struct workspace *workspace = context;
    AUTO_FREE struct deferred *deferred = STAILQ_FIRST(&workspace->deferred);
    STAILQ_REMOVE_HEAD(&workspace->deferred, link);
    if (!STAILQ_EMPTY(&workspace->deferred))
        timer_start(workspace->next_turn, 0);
    deferred->step(deferred->context);
}

void workspace_defer(struct workspace *workspace, void (*step)(void *context), void *context) {
    struct deferred *deferred = NEW(struct deferred);
    *deferred = (struct deferred){.step = step, .context = context};
    STAILQ_INSERT_TAIL(&workspace->deferred, deferred, link);
    timer_start(workspace->next_turn, 0);
}

void workspace_open(struct workspace *workspace) {
    STAILQ_INIT(&workspace->deferred);
    workspace->next_turn = timer_new(workspace->lcd->loop, take_step, workspace);
}

void workspace_close(struct workspace *workspace) {
    while (!STAILQ_EMPTY(&workspace->deferred))
        take_step(workspace);
    timer_free(workspace->next_turn);
}

/* NULL if none is trusted. */
static struct endpoint *trusted_lcd(const struct workspace *workspace) {
    struct endpoints *all = &workspace->lcd->endpoints;
    for (size_t i = 0; i < all->count; i++)
        if (all->list[(workspace->trusted_turn + i) % all->count].trusted)
            return &all->list[(workspace->trusted_turn + i) % all->count];
    return NULL;
}

bool workspace_has_trusted_lcd(const struct workspace *workspace) {
    return trusted_lcd(workspace);
}

bool workspace_may_read_unasked(const struct workspace *workspace, const struct watch *watch) {
    if (!trusted_lcd(workspace) || !contract_token(watch->contract) ||
        watch->health == HEALTH_REJECTED || watch->health == HEALTH_DAMAGED)
        return false;
    json_auto_t *credential = registry_credential(workspace->registry, watch);
    return credential_opens(credential) & OPENS_HISTORY;
}

static uint64_t scanned_for(const struct workspace *workspace, const struct watch *watch) {
    return coverage_scanned_for(scanner_coverage(workspace->scanner), &watch->needs);
}

/* The scan's height is taken before the LCD's, so that a block made meanwhile is no sign of lag. */
struct errand errand_new(struct workspace *workspace, const struct watch *watch) {
    return (struct errand){.workspace = workspace,
                           .subject = copy_string(watch->subject),
                           .started_at = clock_now(),
                           .scanned = scanned_for(workspace, watch)};
}

void errand_clear(struct errand *errand) {
    free(errand->subject);
}

struct watch *errand_watch(const struct errand *errand, struct fault *fault) {
    struct watch *watch = registry_by_subject(errand->workspace->registry, errand->subject);
    if (errand->workspace->closing)
        fail(fault, FAULT_UNAVAILABLE, "the daemon is stopping or reloading; try again");
    else if (!watch)
        fail(fault, FAULT_NOT_FOUND, "the watch was removed meanwhile");
    else if (watch->credential_set_at > errand->started_at)
        fail(fault, FAULT_UNAVAILABLE, "the watch was changed meanwhile; try again");
    else if (!contract_token(watch->contract))
        fail(fault, FAULT_UNSUPPORTED,
             "\"%s\" is not on a SNIP-20 token, so it has no history or balance", watch->name);
    else
        return watch;
    return NULL;
}

static json_t *credential_of(const struct errand *errand, struct fault *fault) {
    const struct watch *watch = errand_watch(errand, fault);
    json_t *credential = watch && watch->health != HEALTH_DAMAGED
                             ? registry_credential(errand->workspace->registry, watch)
                             : NULL;
    if (watch && !credential)
        fail(fault, FAULT_STORE,
             "its entry in the store is damaged; run 'snip52ctl add' for it again");
    return credential;
}

static const char *contract_of(const struct errand *errand) {
    return registry_by_subject(errand->workspace->registry, errand->subject)->contract->address;
}

static size_t place_of(const struct errand *errand, const struct endpoint *endpoint) {
    return (size_t)(endpoint - errand->workspace->lcd->endpoints.list);
}

static void pass_over_endpoint(const struct errand *errand) {
    struct endpoints *all = &errand->workspace->lcd->endpoints;
    size_t place = place_of(errand, errand->endpoint);
    errand->workspace->heights[place] = 0;
    if (errand->endpoint->trusted)
        errand->workspace->trusted_turn = place + 1;
    else
        endpoints_prefer(all, &all->list[(place + 1) % all->count]);
}

bool errand_fail_for_lag(const struct errand *errand, uint64_t lacking, struct fault *fault) {
    pass_over_endpoint(errand);
    return fail(fault, FAULT_UNAVAILABLE, "%s has not reached block %" PRIu64 "; try later",
                errand->endpoint->name, lacking);
}

static bool check_answer(const struct errand *errand, const struct lcd_answer *answer,
                         struct fault *fault) {
    json_auto_t *credential = credential_of(errand, fault);
    const char *refusal = token_refusal(answer);
    if (credential && refusal) {
        credential_explain_refusal(credential, refusal, fault);
    } else if (credential && answer->fault) {
        *fault = *answer->fault;
        if (errand->endpoint)
            pass_over_endpoint(errand);
    }
    return credential && !refusal && !answer->fault;
}

static bool take_height(struct errand *errand, const struct lcd_answer *answer,
                        struct fault *fault) {
    struct snip52_info info;
    struct snip52_error error;
    if (snip52_channel_info_parse(answer->json, &info, &error) != SNIP52_OK)
        return fail(fault, FAULT_UNSUPPORTED, "the token's channel_info is unusable: %s",
                    error.text);
    errand->endpoint = answer->endpoint;
    errand->as_of = info.as_of_block ? info.as_of_block : errand->scanned;
    errand->workspace->heights[place_of(errand, errand->endpoint)] = errand->as_of;
    snip52_info_clear(&info);
    return errand->as_of + TOLERATED_LAG >= errand->scanned ||
           errand_fail_for_lag(errand, errand->scanned, fault);
}

static void on_channel_info(void *context, const struct lcd_answer *answer) {
    struct errand *errand = context;
    struct fault fault;
    bool known = check_answer(errand, answer, &fault) && take_height(errand, answer, &fault);
    errand->done(errand->context, known ? NULL : &fault);
}

/* The history does not say how recent it is, but channel_info from the same LCD does. */
void errand_ask_height(struct errand *errand, uint64_t needed, errand_step *done, void *context) {
    struct workspace *workspace = errand->workspace;
    struct fault fault;
    json_auto_t *credential = credential_of(errand, &fault);
    errand->endpoint = trusted_lcd(workspace);
    errand->as_of = errand->endpoint ? workspace->heights[place_of(errand, errand->endpoint)] : 0;
    if (!credential || (errand->endpoint && errand->as_of >= needed)) {
        done(context, credential ? NULL : &fault);
        return;
    }
    const struct contract *contract = errand_watch(errand, &fault)->contract;
    const char *name =
        contract->channel_count ? snip52_channel_name(contract->channels[0]) : "recvd";
    json_auto_t *channels = json_pack(contract->asked_singly ? "s" : "[s]", name);
    errand->done = done;
    errand->context = context;
    lcd_query(workspace->lcd, contract->address, snip52_channel_info_request(credential, channels),
              errand->endpoint, on_channel_info, errand);
}

uint64_t errand_last_height(const struct errand *errand, const struct watch *watch) {
    return MIN(MIN(errand->scanned, errand->as_of), scanned_for(errand->workspace, watch));
}

void errand_read_history(const struct errand *errand, uint64_t first, bool expects_few,
                         movements_batch *batch, movements_done *done, void *context) {
    struct fault fault;
    json_auto_t *credential = credential_of(errand, &fault);
    if (!credential) {
        done(context, NULL, &fault);
        return;
    }
    struct history_request request = {.endpoint = errand->endpoint,
                                      .contract = contract_of(errand),
                                      .account = watch_account(errand_watch(errand, &fault)),
                                      .credential = credential,
                                      .first_height = first,
                                      .expects_few = expects_few};
    movements_read(errand->workspace->lcd, &request, batch, done, context);
}

struct balance_query {
    const struct errand *errand;
    errand_balance *done;
    void *context;
};

static void on_balance(void *context, const struct lcd_answer *answer) {
    AUTO_FREE struct balance_query *query = context;
    const char *amount = json_text_at(json_object_get(answer->json, "balance"), "amount");
    struct fault fault;
    bool known = check_answer(query->errand, answer, &fault) &&
                 (amount_is_valid(amount) ||
                  fail(&fault, FAULT_UNSUPPORTED, "the token's balance has an unknown form"));
    query->done(query->context, known ? amount : NULL, known ? NULL : &fault);
}

void errand_ask_balance(struct errand *errand, errand_balance *done, void *context) {
    struct fault fault;
    json_auto_t *credential = credential_of(errand, &fault);
    if (!credential) {
        done(context, NULL, &fault);
        return;
    }
    if (!errand->endpoint)
        errand->endpoint = trusted_lcd(errand->workspace);
    struct balance_query *query = NEW(struct balance_query);
    *query = (struct balance_query){errand, done, context};
    lcd_query(errand->workspace->lcd, contract_of(errand),
              credential_query(credential, "balance", json_object()), errand->endpoint, on_balance,
              query);
}
