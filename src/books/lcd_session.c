#include "books/lcd_session.h"

#include <inttypes.h>
#include <snip52/info.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "books/amount.h"
#include "model/credential.h"

/* An LCD this many blocks behind our scan is lagging, even if no record shows it. */
#define TOLERATED_LCD_LAG 10

/* NULL if none is trusted. */
static struct endpoint *trusted_lcd(const struct books_parts *parts) {
    struct endpoints *all = &parts->lcd->endpoints;
    for (size_t i = 0; i < all->count; i++)
        if (all->list[(parts->trusted_turn + i) % all->count].trusted)
            return &all->list[(parts->trusted_turn + i) % all->count];
    return NULL;
}

bool books_have_trusted_lcd(const struct books_parts *parts) {
    return trusted_lcd(parts);
}

bool books_may_read_unasked(const struct books_parts *parts, const struct watch *watch) {
    if (!trusted_lcd(parts) || !contract_token(watch->contract) ||
        watch->health == HEALTH_REJECTED || watch->health == HEALTH_DAMAGED)
        return false;
    json_auto_t *credential = registry_credential(parts->registry, watch);
    return credential_opens(credential) & OPENS_HISTORY;
}

static uint64_t scanned_for(const struct books_parts *parts, const struct watch *watch) {
    return coverage_scanned_for(scanner_coverage(parts->scanner), &watch->needs);
}

/* The scan's height is taken before the LCD's, so that a block made meanwhile is no sign of lag. */
struct lcd_session lcd_session_new(struct books_parts *parts, const struct watch *watch) {
    return (struct lcd_session){.parts = parts,
                                .subject = copy_string(watch->subject),
                                .started_at = clock_now(),
                                .scanned = scanned_for(parts, watch)};
}

void lcd_session_clear(struct lcd_session *session) {
    free(session->subject);
}

struct watch *lcd_session_watch(const struct lcd_session *session, struct fault *fault) {
    struct watch *watch = registry_by_subject(session->parts->registry, session->subject);
    if (session->parts->closing)
        fail(fault, FAULT_UNAVAILABLE, "the daemon is stopping or reloading; try again");
    else if (!watch)
        fail(fault, FAULT_NOT_FOUND, "the watch was removed meanwhile");
    else if (watch->credential_set_at > session->started_at)
        fail(fault, FAULT_UNAVAILABLE, "the watch was changed meanwhile; try again");
    else if (!contract_token(watch->contract))
        fail(fault, FAULT_UNSUPPORTED,
             "\"%s\" is not on a SNIP-20 token, so it has no history or balance", watch->name);
    else
        return watch;
    return NULL;
}

static json_t *credential_of(const struct lcd_session *session, struct fault *fault) {
    const struct watch *watch = lcd_session_watch(session, fault);
    json_t *credential = watch && watch->health != HEALTH_DAMAGED
                             ? registry_credential(session->parts->registry, watch)
                             : NULL;
    if (watch && !credential)
        fail(fault, FAULT_STORE,
             "its entry in the store is damaged; run 'snip52ctl add' for it again");
    return credential;
}

static const char *contract_of(const struct lcd_session *session) {
    return registry_by_subject(session->parts->registry, session->subject)->contract->address;
}

static size_t place_of(const struct lcd_session *session, const struct endpoint *endpoint) {
    return (size_t)(endpoint - session->parts->lcd->endpoints.list);
}

static void pass_over_endpoint(const struct lcd_session *session) {
    struct endpoints *all = &session->parts->lcd->endpoints;
    size_t place = place_of(session, session->endpoint);
    session->parts->heights[place] = 0;
    if (session->endpoint->trusted)
        session->parts->trusted_turn = place + 1;
    else
        endpoints_prefer(all, &all->list[(place + 1) % all->count]);
}

bool lcd_session_fail_for_lag(const struct lcd_session *session, uint64_t lacking,
                              struct fault *fault) {
    pass_over_endpoint(session);
    return fail(fault, FAULT_UNAVAILABLE, "%s has not reached block %" PRIu64 "; try later",
                session->endpoint->name, lacking);
}

static bool check_answer(const struct lcd_session *session, const struct lcd_answer *answer,
                         struct fault *fault) {
    json_auto_t *credential = credential_of(session, fault);
    const char *refusal = token_refusal(answer);
    if (credential && refusal) {
        credential_explain_refusal(credential, refusal, fault);
    } else if (credential && answer->fault) {
        *fault = *answer->fault;
        if (session->endpoint)
            pass_over_endpoint(session);
    }
    return credential && !refusal && !answer->fault;
}

static bool take_height(struct lcd_session *session, const struct lcd_answer *answer,
                        struct fault *fault) {
    struct snip52_info info;
    struct snip52_error error;
    if (snip52_channel_info_parse(answer->json, &info, &error) != SNIP52_OK)
        return fail(fault, FAULT_UNSUPPORTED, "the token's channel_info is unusable: %s",
                    error.text);
    session->endpoint = answer->endpoint;
    session->as_of = info.as_of_block ? info.as_of_block : session->scanned;
    session->parts->heights[place_of(session, session->endpoint)] = session->as_of;
    snip52_info_clear(&info);
    return session->as_of + TOLERATED_LCD_LAG >= session->scanned ||
           lcd_session_fail_for_lag(session, session->scanned, fault);
}

static void on_channel_info(void *context, const struct lcd_answer *answer) {
    struct lcd_session *session = context;
    struct fault fault;
    bool known = check_answer(session, answer, &fault) && take_height(session, answer, &fault);
    session->done(session->context, known ? NULL : &fault);
}

/* The history does not say how recent it is, but channel_info from the same LCD does. */
void lcd_session_ask_height(struct lcd_session *session, uint64_t needed, lcd_session_step *done,
                            void *context) {
    struct books_parts *parts = session->parts;
    struct fault fault;
    json_auto_t *credential = credential_of(session, &fault);
    session->endpoint = trusted_lcd(parts);
    session->as_of = session->endpoint ? parts->heights[place_of(session, session->endpoint)] : 0;
    if (!credential || (session->endpoint && session->as_of >= needed)) {
        done(context, credential ? NULL : &fault);
        return;
    }
    const struct contract *contract = lcd_session_watch(session, &fault)->contract;
    const char *name =
        contract->channel_count ? snip52_channel_name(contract->channels[0]) : "recvd";
    json_auto_t *channels = json_pack(contract->asked_singly ? "s" : "[s]", name);
    session->done = done;
    session->context = context;
    lcd_query(parts->lcd, contract->address, snip52_channel_info_request(credential, channels),
              session->endpoint, on_channel_info, session);
}

uint64_t lcd_session_last_height(const struct lcd_session *session, const struct watch *watch) {
    return MIN(MIN(session->scanned, session->as_of), scanned_for(session->parts, watch));
}

void lcd_session_read_history(const struct lcd_session *session, uint64_t first, bool expects_few,
                              movements_batch *batch, movements_done *done, void *context) {
    struct fault fault;
    json_auto_t *credential = credential_of(session, &fault);
    if (!credential) {
        done(context, NULL, &fault);
        return;
    }
    struct history_request request = {.endpoint = session->endpoint,
                                      .contract = contract_of(session),
                                      .account = watch_account(lcd_session_watch(session, &fault)),
                                      .credential = credential,
                                      .first_height = first,
                                      .expects_few = expects_few};
    movements_read(session->parts->lcd, &request, batch, done, context);
}

struct balance_query {
    const struct lcd_session *session;
    lcd_session_balance *done;
    void *context;
};

static void on_balance(void *context, const struct lcd_answer *answer) {
    AUTO_FREE struct balance_query *query = context;
    const char *amount = json_text_at(json_object_get(answer->json, "balance"), "amount");
    struct fault fault;
    bool known = check_answer(query->session, answer, &fault) &&
                 (amount_is_valid(amount) ||
                  fail(&fault, FAULT_UNSUPPORTED, "the token's balance has an unknown form"));
    query->done(query->context, known ? amount : NULL, known ? NULL : &fault);
}

void lcd_session_ask_balance(struct lcd_session *session, lcd_session_balance *done,
                             void *context) {
    struct fault fault;
    json_auto_t *credential = credential_of(session, &fault);
    if (!credential) {
        done(context, NULL, &fault);
        return;
    }
    if (!session->endpoint)
        session->endpoint = trusted_lcd(session->parts);
    struct balance_query *query = NEW(struct balance_query);
    *query = (struct balance_query){session, done, context};
    lcd_query(session->parts->lcd, contract_of(session),
              credential_query(credential, "balance", json_object()), session->endpoint, on_balance,
              query);
}
