#include "scan/channel_query.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/credential.h"
#include "net/block.h"
#include "record/phrase.h"
#include "record/token_info.h"

/* One URL can have several backends behind it. */
#define FEWEST_REJECTIONS 3
#define REASON_LIMIT 400

struct channel_query {
    struct lcd *lcd;
    char *contract;
    json_t *credential, *wanted, *names;
    bool strict, known_contract;
    size_t answered; /* of the names, when they are asked singly */
    unsigned queries, rejections;
    struct endpoint *listed_by; /* NULL if the list is an earlier one */
    struct findings findings;
    channel_query_done *done;
    void *context;
};

void findings_skip(struct findings *findings, const char *channel, const char *reason) {
    AUTO_FREE char *name = text_printable(channel, strlen(channel), SNIP52_CHANNEL_NAME_MAX);
    AUTO_FREE char *why = text_printable(reason, strlen(reason), REASON_LIMIT);
    json_array_append_new(findings->skipped,
                          json_pack("{s:s, s:s}", "channel", name, "reason", why));
}

static void conclude(struct channel_query *query, const struct fault *fault) {
    struct findings *findings = &query->findings;
    query->done(query->context, fault ? NULL : findings, query->queries, fault);
    for (size_t i = 0; i < findings->answers.count; i++)
        snip52_info_clear(&findings->answers.list[i]);
    free(findings->answers.list);
    free(findings->token.symbol);
    json_decref(findings->listed);
    json_decref(findings->skipped);
    json_decref(query->credential);
    json_decref(query->wanted);
    json_decref(query->names);
    free(query->contract);
    free(query);
}

static void give_up(struct channel_query *query, const char *problem, const char *detail) {
    struct fault fault;
    fail(&fault, FAULT_UNSUPPORTED, "%s: %s", problem, detail);
    conclude(query, &fault);
}

static void ask(struct channel_query *query, json_t *request, lcd_done *done) {
    query->queries++;
    lcd_query(query->lcd, query->contract, request, NULL, done, query);
}

static bool is_refusal(const struct lcd_answer *answer) {
    return answer->fault && answer->fault->kind == FAULT_REJECTED;
}

static void finish(struct channel_query *query) {
    struct findings *findings = &query->findings;
    bool usable = false;
    for (size_t i = 0; i < findings->answers.count; i++) {
        const struct snip52_info *info = &findings->answers.list[i];
        findings->answers.as_of =
            i == 0 ? info->as_of_block : MIN(findings->answers.as_of, info->as_of_block);
        for (size_t j = 0; j < info->count; j++)
            if (info->rows[j].channel)
                usable = true;
            else
                findings_skip(findings, info->rows[j].name ? info->rows[j].name : "",
                              info->rows[j].problem.text);
    }
    const char *reason = json_text_at(json_array_get(findings->skipped, 0), "reason");
    if (usable)
        conclude(query, NULL);
    else
        give_up(query, "the contract has no channel that can be used",
                reason ? reason : "it lists none");
}

static lcd_done on_channel_info;

static void ask_channel_info(struct channel_query *query) {
    const json_t *names = query->names;
    if (query->answered >= json_array_size(names))
        finish(query);
    else
        ask(query,
            snip52_channel_info_request(
                query->credential,
                query->findings.asked_singly ? json_array_get(names, query->answered) : names),
            on_channel_info);
}

/* Each reference contract turns down the other's form of the question, and names what it missed. */
static bool wants_other_form(const struct channel_query *query, const char *words) {
    if (query->findings.asked_singly)
        return query->known_contract && strstr(words, "missing field `channels`");
    return strstr(words, "missing field `channel`") || strstr(words, "unknown field `channels`");
}

static void on_refusal(struct channel_query *query, const char *words) {
    if (wants_other_form(query, words) && query->answered == 0) {
        query->findings.asked_singly = !query->findings.asked_singly;
        query->known_contract = false;
        ask_channel_info(query);
        return;
    }
    struct fault fault;
    credential_explain_refusal(query->credential, words, &fault);
    /* An LCD that stopped before the key was set rejects it just as authentically. */
    struct endpoints *lcds = &query->lcd->endpoints;
    if (fault.kind == FAULT_REJECTED && ++query->rejections < MAX(lcds->count, FEWEST_REJECTIONS)) {
        endpoints_prefer(lcds, endpoints_in_turn(lcds, 1));
        ask_channel_info(query);
    } else {
        conclude(query, &fault);
    }
}

static void keep_answer(struct channel_query *query, struct snip52_info info) {
    struct findings *findings = &query->findings;
    if (info.as_of_block >= HEIGHT_MAX)
        info.as_of_block = 0;
    findings->answers.list = grow(findings->answers.list, findings->answers.count, sizeof(info));
    findings->answers.list[findings->answers.count++] = info;
    query->answered += findings->asked_singly ? 1 : json_array_size(query->names);
}

static void on_channel_info(void *context, const struct lcd_answer *answer) {
    struct channel_query *query = context;
    if (answer->fault) {
        if (is_refusal(answer))
            on_refusal(query, answer->fault->message);
        else
            conclude(query, answer->fault);
        return;
    }
    struct snip52_info info;
    struct snip52_error error;
    enum snip52_result result = snip52_channel_info_parse(answer->json, &info, &error);
    query->findings.endpoint = answer->endpoint;
    query->findings.listed_there = answer->endpoint == query->listed_by;
    if (result == SNIP52_REFUSED) {
        on_refusal(query, error.text);
    } else if (result != SNIP52_OK) {
        give_up(query, "the contract's channel_info cannot be read", error.text);
    } else {
        keep_answer(query, info);
        ask_channel_info(query);
    }
}

static void refuse_unknown_channel(struct channel_query *query, const char *name) {
    AUTO_FREE char *problem = format("the contract has no channel \"%s\"; it has", name);
    AUTO_FREE char *channels = NULL;
    size_t i;
    json_t *listed;
    json_array_foreach (query->findings.listed, i, listed)
        phrase_add(&channels, ", ", "%s", json_string_value(listed));
    give_up(query, problem, channels ? channels : "none");
}

/* One unknown name fails a SNIP-20 query whole, and other contracts answer for any name at all. */
static void choose_channels(struct channel_query *query) {
    json_t *listed = query->findings.listed, *name;
    size_t i;
    json_array_foreach (query->wanted ? query->wanted : listed, i, name) {
        const char *text = json_string_value(name);
        if (json_array_has_text(query->names, text))
            continue;
        if (json_array_has_text(listed, text)) {
            json_array_append(query->names, name);
        } else if (query->strict) {
            refuse_unknown_channel(query, text);
            return;
        } else {
            findings_skip(&query->findings, text, "the contract no longer lists it");
        }
    }
    if (json_array_size(query->names) > CHANNELS_MAX)
        give_up(query, "the contract has more channels than can be watched",
                "choose some with --channel");
    else
        ask_channel_info(query);
}

static void on_token_info(void *context, const struct lcd_answer *answer) {
    struct channel_query *query = context;
    if (answer->fault && !is_refusal(answer)) {
        conclude(query, answer->fault);
        return;
    }
    struct token token;
    if (token_read_info(answer->json, &token)) {
        free(query->findings.token.symbol);
        query->findings.token = token;
    }
    choose_channels(query);
}

static void on_list(void *context, const struct lcd_answer *answer) {
    struct channel_query *query = context;
    query->listed_by = answer->endpoint;
    struct snip52_error error;
    if (is_refusal(answer))
        give_up(query, "the contract has no SNIP-52 support; it says", answer->fault->message);
    else if (answer->fault)
        conclude(query, answer->fault);
    else if (snip52_list_channels_parse(answer->json, &query->findings.listed, &error) != SNIP52_OK)
        give_up(query, "the contract has no SNIP-52 support", error.text);
    else if (query->known_contract && !query->findings.token.symbol) /* a supply can grow */
        choose_channels(query);
    else
        ask(query, json_pack("{s:{}}", "token_info"), on_token_info);
}

void channel_query_start(struct lcd *lcd, const struct question *question, channel_query_done *done,
                         void *context) {
    const struct contract *contract = question->known;
    struct channel_query *query = NEW(struct channel_query);
    *query = (struct channel_query){.lcd = lcd,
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
        query->findings.asked_singly = contract->asked_singly;
        query->findings.token = contract->token;
        query->findings.token.symbol = copy_string(contract->token.symbol);
    }
    if (question->list_is_fresh) {
        query->findings.listed = json_incref(contract->listed);
        query->findings.answers.listed_at = contract->listed_height;
        choose_channels(query);
    } else {
        ask(query, snip52_list_channels_request(), on_list);
    }
}
