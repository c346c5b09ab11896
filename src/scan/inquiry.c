#include "scan/inquiry.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/credential.h"
#include "net/block.h"
#include "record/phrase.h"

#define SYMBOL_LIMIT 32
#define DECIMALS_MAX 77
#define REASON_LIMIT 400

struct inquiry {
    struct engine *engine;
    char *contract;
    json_t *credential, *wanted, *names;
    bool strict, known_contract;
    size_t answered; /* of the names, when they are asked singly */
    unsigned queries, rejections;
    struct findings findings;
    inquiry_done *done;
    void *context;
};

void findings_skip(struct findings *findings, const char *channel, const char *reason) {
    AUTO_FREE char *name = text_printable(channel, strlen(channel), SNIP52_CHANNEL_NAME_MAX);
    AUTO_FREE char *why = text_printable(reason, strlen(reason), REASON_LIMIT);
    json_array_append_new(findings->skipped,
                          json_pack("{s:s, s:s}", "channel", name, "reason", why));
}

static void conclude(struct inquiry *inquiry, const struct fault *fault) {
    struct findings *findings = &inquiry->findings;
    inquiry->done(inquiry->context, fault ? NULL : findings, inquiry->queries, fault);
    for (size_t i = 0; i < findings->answer_count; i++)
        snip52_info_clear(&findings->answers[i]);
    free(findings->answers);
    free(findings->token.symbol);
    json_decref(findings->listed);
    json_decref(findings->skipped);
    json_decref(inquiry->credential);
    json_decref(inquiry->wanted);
    json_decref(inquiry->names);
    free(inquiry->contract);
    free(inquiry);
}

static void give_up(struct inquiry *inquiry, const char *problem, const char *detail) {
    struct fault fault;
    fail(&fault, FAULT_UNSUPPORTED, "%s: %s", problem, detail);
    conclude(inquiry, &fault);
}

static void ask(struct inquiry *inquiry, json_t *request, lcd_done *done) {
    inquiry->queries++;
    lcd_query(&inquiry->engine->lcd, inquiry->contract, request, NULL, done, inquiry);
}

static bool is_refusal(const struct lcd_answer *answer) {
    return answer->fault && answer->fault->kind == FAULT_REJECTED;
}

static void finish(struct inquiry *inquiry) {
    struct findings *findings = &inquiry->findings;
    bool usable = false;
    for (size_t i = 0; i < findings->answer_count; i++) {
        const struct snip52_info *info = &findings->answers[i];
        findings->as_of = i == 0 ? info->as_of_block : MIN(findings->as_of, info->as_of_block);
        for (size_t j = 0; j < info->count; j++)
            if (info->rows[j].channel)
                usable = true;
            else
                findings_skip(findings, info->rows[j].name ? info->rows[j].name : "",
                              info->rows[j].problem.text);
    }
    const char *reason = json_text_at(json_array_get(findings->skipped, 0), "reason");
    if (usable)
        conclude(inquiry, NULL);
    else
        give_up(inquiry, "the contract has no channel that can be used",
                reason ? reason : "it lists none");
}

static lcd_done on_channel_info;

static void ask_channel_info(struct inquiry *inquiry) {
    const json_t *names = inquiry->names;
    if (inquiry->answered >= json_array_size(names))
        finish(inquiry);
    else
        ask(inquiry,
            snip52_channel_info_request(
                inquiry->credential,
                inquiry->findings.asked_singly ? json_array_get(names, inquiry->answered) : names),
            on_channel_info);
}

/* Each reference contract turns down the other's form of the question, and names what it missed. */
static bool wants_other_form(const struct inquiry *inquiry, const char *words) {
    if (inquiry->findings.asked_singly)
        return inquiry->known_contract && strstr(words, "missing field `channels`");
    return strstr(words, "missing field `channel`") || strstr(words, "unknown field `channels`");
}

static void on_refusal(struct inquiry *inquiry, const char *words) {
    if (wants_other_form(inquiry, words) && inquiry->answered == 0) {
        inquiry->findings.asked_singly = !inquiry->findings.asked_singly;
        inquiry->known_contract = false;
        ask_channel_info(inquiry);
        return;
    }
    struct fault fault;
    credential_explain_refusal(inquiry->credential, words, &fault);
    /* An LCD that stopped before the key was set rejects it just as authentically. */
    struct endpoints *lcds = &inquiry->engine->lcd.endpoints;
    if (fault.kind == FAULT_REJECTED && ++inquiry->rejections < lcds->count) {
        endpoints_prefer(lcds, endpoints_in_turn(lcds, 1));
        ask_channel_info(inquiry);
    } else {
        conclude(inquiry, &fault);
    }
}

static void keep_answer(struct inquiry *inquiry, struct snip52_info info) {
    struct findings *findings = &inquiry->findings;
    if (info.as_of_block >= HEIGHT_MAX)
        info.as_of_block = 0;
    findings->answers = grow(findings->answers, findings->answer_count, sizeof(info));
    findings->answers[findings->answer_count++] = info;
    inquiry->answered += findings->asked_singly ? 1 : json_array_size(inquiry->names);
}

static void on_channel_info(void *context, const struct lcd_answer *answer) {
    struct inquiry *inquiry = context;
    if (answer->fault) {
        if (is_refusal(answer))
            on_refusal(inquiry, answer->fault->message);
        else
            conclude(inquiry, answer->fault);
        return;
    }
    struct snip52_info info;
    struct snip52_error error;
    enum snip52_result result = snip52_channel_info_parse(answer->json, &info, &error);
    inquiry->findings.endpoint = answer->endpoint;
    if (result == SNIP52_REFUSED) {
        on_refusal(inquiry, error.text);
    } else if (result != SNIP52_OK) {
        give_up(inquiry, "the contract's channel_info cannot be read", error.text);
    } else {
        keep_answer(inquiry, info);
        ask_channel_info(inquiry);
    }
}

static void refuse_unknown_channel(struct inquiry *inquiry, const char *name) {
    AUTO_FREE char *problem = format("the contract has no channel \"%s\"; it has", name);
    AUTO_FREE char *channels = NULL;
    size_t i;
    json_t *listed;
    json_array_foreach (inquiry->findings.listed, i, listed)
        phrase_add(&channels, ", ", "%s", json_string_value(listed));
    give_up(inquiry, problem, channels ? channels : "none");
}

/* One unknown name fails a SNIP-20 query whole, and other contracts answer for any name at all. */
static void choose_channels(struct inquiry *inquiry) {
    json_t *listed = inquiry->findings.listed, *name;
    size_t i;
    json_array_foreach (inquiry->wanted ? inquiry->wanted : listed, i, name) {
        const char *text = json_string_value(name);
        if (json_array_has_text(inquiry->names, text))
            continue;
        if (json_array_has_text(listed, text)) {
            json_array_append(inquiry->names, name);
        } else if (inquiry->strict) {
            refuse_unknown_channel(inquiry, text);
            return;
        } else {
            findings_skip(&inquiry->findings, text, "the contract no longer lists it");
        }
    }
    if (json_array_size(inquiry->names) > CHANNELS_MAX)
        give_up(inquiry, "the contract has more channels than can be watched",
                "choose some with --channel");
    else
        ask_channel_info(inquiry);
}

static void on_token_info(void *context, const struct lcd_answer *answer) {
    struct inquiry *inquiry = context;
    if (answer->fault && !is_refusal(answer)) {
        conclude(inquiry, answer->fault);
        return;
    }
    const json_t *info = json_object_get(answer->json, "token_info");
    const char *symbol = json_text_at(info, "symbol");
    if (symbol && json_is_integer(json_object_get(info, "decimals")) &&
        json_number_at(info, "decimals") <= DECIMALS_MAX)
        inquiry->findings.token =
            (struct token){text_printable(symbol, strlen(symbol), SYMBOL_LIMIT),
                           (unsigned)json_number_at(info, "decimals")};
    choose_channels(inquiry);
}

static void on_list(void *context, const struct lcd_answer *answer) {
    struct inquiry *inquiry = context;
    struct snip52_error error;
    if (is_refusal(answer))
        give_up(inquiry, "the contract has no SNIP-52 support; it says", answer->fault->message);
    else if (answer->fault)
        conclude(inquiry, answer->fault);
    else if (snip52_list_channels_parse(answer->json, &inquiry->findings.listed, &error) !=
             SNIP52_OK)
        give_up(inquiry, "the contract has no SNIP-52 support", error.text);
    else if (inquiry->known_contract)
        choose_channels(inquiry);
    else
        ask(inquiry, json_pack("{s:{}}", "token_info"), on_token_info);
}

/* The watches of a contract share one answer for a while. */
static bool list_is_fresh(const struct engine *engine, const struct contract *contract) {
    return contract && contract->listed &&
           clock_now() - contract->listed_at < MIN(MINUTE, engine->network->refresh_interval / 2);
}

void inquiry_start(struct engine *engine, const struct question *question, inquiry_done *done,
                   void *context) {
    const struct contract *contract = registry_contract(&engine->registry, question->contract);
    struct inquiry *inquiry = NEW(struct inquiry);
    *inquiry = (struct inquiry){.engine = engine,
                                .contract = copy_string(question->contract),
                                .credential = json_incref(question->credential),
                                .wanted = json_incref(question->wanted),
                                .names = json_array(),
                                .strict = question->strict,
                                .known_contract = contract,
                                .findings.skipped = json_array(),
                                .done = done,
                                .context = context};
    if (contract) {
        inquiry->findings.asked_singly = contract->asked_singly;
        inquiry->findings.token =
            (struct token){copy_string(contract->token.symbol), contract->token.decimals};
    }
    if (list_is_fresh(engine, contract)) {
        inquiry->findings.listed = json_incref(contract->listed);
        choose_channels(inquiry);
    } else {
        ask(inquiry, snip52_list_channels_request(), on_list);
    }
}
