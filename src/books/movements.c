#include "books/movements.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/credential.h"

#define PAGE_SIZE 100
#define ROWS_MAX 200000
#define AMOUNT_DIGITS_MAX 78

struct fetch {
    struct engine *engine;
    char *contract, *account;
    json_t *credential;
    struct endpoint *endpoint;
    uint64_t first_height, page, total;
    json_t *seen_ids;
    bool reached_start;
    struct movements movements; /* newest first until the end */
    movements_done *done;
    void *context;
};

/* Who gains and who loses in each action. Wrapping and unwrapping name nobody: they are the
 * account's own. A spender or a minter sees rows too that move none of their tokens. */
static const struct action {
    const char *name, *loser, *gainer, *own_direction;
} actions[] = {
    {"transfer", "from", "recipient", NULL}, {"mint", NULL, "recipient", NULL},
    {"burn", "owner", NULL, NULL},           {"deposit", NULL, NULL, "in"},
    {"redeem", NULL, NULL, "out"},
};

static void conclude(struct fetch *fetch, const struct fault *fault) {
    struct movements *movements = &fetch->movements;
    for (size_t i = 0; i < movements->count / 2; i++) {
        struct movement newer = movements->list[i];
        movements->list[i] = movements->list[movements->count - 1 - i];
        movements->list[movements->count - 1 - i] = newer;
    }
    fetch->done(fetch->context, fault ? NULL : movements, fault);
    for (size_t i = 0; i < movements->count; i++)
        json_decref(movements->list[i].data);
    free(movements->list);
    json_decref(fetch->seen_ids);
    json_decref(fetch->credential);
    free(fetch->contract);
    free(fetch->account);
    free(fetch);
}

static void add_movement(struct fetch *fetch, const json_t *row, const char *direction,
                         json_t *data) {
    struct movements *movements = &fetch->movements;
    movements->list = grow(movements->list, movements->count, sizeof(struct movement));
    movements->list[movements->count++] =
        (struct movement){.height = json_number_at(row, "block_height"),
                          .time = (int64_t)json_number_at(row, "block_time"),
                          .direction = direction,
                          .data = json_incref(data)};
}

static void take_action(struct fetch *fetch, const json_t *row, const struct action *action,
                        const char *id) {
    const json_t *parties = json_object_get(json_object_get(row, "action"), action->name);
    const char *loser = action->loser ? json_text_at(parties, action->loser) : NULL;
    const char *gainer = action->gainer ? json_text_at(parties, action->gainer) : NULL;
    json_t *memo = json_object_get(row, "memo");
    json_auto_t *data =
        json_pack("{s:s, s:s, s:s, s:s*, s:s*, s:O*}", "action", action->name, "amount",
                  json_text_at(json_object_get(row, "coins"), "amount"), "history_id", id, "sender",
                  loser, "recipient", gainer, "memo", json_is_string(memo) ? memo : NULL);
    if (action->own_direction)
        add_movement(fetch, row, action->own_direction, data);
    if (text_equal(gainer, fetch->account))
        add_movement(fetch, row, "in", data);
    if (text_equal(loser, fetch->account))
        add_movement(fetch, row, "out", data);
}

static const struct action *action_of(const json_t *row) {
    for (size_t i = 0; i < LENGTH(actions); i++)
        if (json_object_get(json_object_get(row, "action"), actions[i].name))
            return &actions[i];
    return NULL;
}

/* A row comes twice if it is a transfer to oneself, or if a new one pushed it onto the next page.
 */
static bool take_row(struct fetch *fetch, const json_t *row, struct fault *fault) {
    json_int_t height = json_integer_value(json_object_get(row, "block_height"));
    if (height > 0 && (uint64_t)height < fetch->first_height) {
        fetch->reached_start = true;
        return true;
    }
    const char *amount = json_text_at(json_object_get(row, "coins"), "amount");
    const json_t *id_value = json_object_get(row, "id");
    AUTO_FREE char *id = json_is_string(id_value) ? copy_string(json_string_value(id_value))
                                                  : json_dumps(id_value, JSON_ENCODE_ANY);
    if (!id || !action_of(row) || !text_is_digits(amount) || strlen(amount) > AMOUNT_DIGITS_MAX ||
        height < 1)
        return fail(fault, FAULT_UNSUPPORTED, "the token's history has a row of an unknown form");
    if (!json_object_get(fetch->seen_ids, id))
        take_action(fetch, row, action_of(row), id);
    json_object_set_new(fetch->seen_ids, id, json_true());
    return true;
}

static bool take_page(struct fetch *fetch, const json_t *history, struct fault *fault) {
    const json_t *rows = json_object_get(history, "txs");
    uint64_t total = json_number_at(history, "total");
    uint64_t read = fetch->page++ * PAGE_SIZE + json_array_size(rows);
    if (!json_is_array(rows) || json_array_size(rows) > PAGE_SIZE)
        return fail(fault, FAULT_UNSUPPORTED,
                    "the token's transaction_history has an unknown form");
    if (total < fetch->total || (json_array_size(rows) < PAGE_SIZE && read < total))
        return fail(fault, FAULT_UNAVAILABLE,
                    "the LCD's pages of the history do not fit together; try later");
    fetch->total = total;
    fetch->reached_start = json_array_size(rows) < PAGE_SIZE || read == total;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!take_row(fetch, json_array_get(rows, i), fault))
            return false;
    return fetch->reached_start || read < ROWS_MAX ||
           fail(fault, FAULT_INVALID, "that is over %d transfers; give a later --since", ROWS_MAX);
}

static void ask_for_page(struct fetch *fetch);

static void on_page(void *context, const struct lcd_answer *answer) {
    struct fetch *fetch = context;
    const char *refusal = json_text_at(json_object_get(answer->json, "viewing_key_error"), "msg");
    if (answer->fault && answer->fault->kind == FAULT_REJECTED)
        refusal = answer->fault->message;
    struct fault fault = {0};
    if (refusal)
        credential_explain_refusal(fetch->credential, refusal, &fault);
    else if (answer->fault)
        fault = *answer->fault;
    else
        take_page(fetch, json_object_get(answer->json, "transaction_history"), &fault);
    if (fault.kind || fetch->reached_start)
        conclude(fetch, fault.kind ? &fault : NULL);
    else
        ask_for_page(fetch);
}

static void ask_for_page(struct fetch *fetch) {
    json_t *arguments =
        json_pack("{s:I, s:i}", "page", (json_int_t)fetch->page, "page_size", PAGE_SIZE);
    lcd_query(&fetch->engine->lcd, fetch->contract,
              credential_query(fetch->credential, "transaction_history", arguments),
              fetch->endpoint, on_page, fetch);
}

void movements_fetch(struct engine *engine, const struct watch *watch, struct endpoint *endpoint,
                     uint64_t first_height, movements_done *done, void *context) {
    struct fetch *fetch = NEW(struct fetch);
    *fetch =
        (struct fetch){.engine = engine,
                       .contract = copy_string(watch->contract->address),
                       .account = copy_string(watch_account(watch)),
                       .credential = store_get(engine->store, SHELF_CREDENTIAL, watch->subject),
                       .endpoint = endpoint,
                       .first_height = first_height,
                       .seen_ids = json_object(),
                       .done = done,
                       .context = context};
    ask_for_page(fetch);
}
