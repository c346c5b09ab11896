#include "api/add.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/credential.h"
#include "model/name.h"
#include "record/known.h"
#include "scan/look_back.h"
#include "scan/point.h"
#include "scan/refresh.h"

/* How far from our node's tip an LCD is followed, to bring a counter into step. */
#define LCD_LAG_MAX 1000
#define LCD_LEAD_MAX 20
#define NAME_SUFFIX_LENGTH 6

struct addition {
    struct engine *engine;
    struct reply reply;
    char *name; /* NULL to have one chosen */
    char contract[SNIP52_ADDRESS_MAX], account[SNIP52_ADDRESS_MAX];
    char *subject;
    json_t *credential, *wanted;
    struct point since;
    struct location start; /* its tip is 0 if the watch existed and keeps its position */
};

static void conclude(struct addition *addition, json_t *result, const struct fault *fault) {
    if (fault)
        reply_fault(addition->reply, fault);
    else
        reply_result(addition->reply, result);
    json_decref(addition->credential);
    json_decref(addition->wanted);
    free(addition->subject);
    free(addition->name);
    free(addition);
}

static bool check_clashes(const struct addition *addition, struct fault *fault) {
    const struct registry *registry = &addition->engine->registry;
    const struct watch *same = registry_by_subject(registry, addition->subject);
    if (!addition->name || registry_by_name(registry, addition->name) == same)
        return true;
    if (same)
        return fail(fault, FAULT_EXISTS,
                    "this account on this contract is already watched as \"%s\"", same->name);
    return fail(fault, FAULT_EXISTS, "another watch is already named \"%s\"; choose another name",
                addition->name);
}

static char *choose_name(const struct addition *addition, const char *symbol) {
    const struct known_token *listed =
        known_token(addition->engine->network->chain_id, addition->contract);
    symbol = listed ? listed->name : symbol;
    const char *contract_tail = strchr(addition->contract, '\0') - NAME_SUFFIX_LENGTH;
    const char *account_tail = strchr(addition->account, '\0') - NAME_SUFFIX_LENGTH;
    AUTO_FREE char *stem = symbol && name_is_valid(symbol, &(struct fault){0})
                               ? copy_string(symbol)
                               : format("contract-%s", contract_tail);
    char *name = copy_string(stem);
    for (unsigned tries = 1; registry_by_name(&addition->engine->registry, name); tries++) {
        free(name);
        name = tries == 1 ? format("%s-%s", stem, account_tail)
                          : format("%s-%s-%u", stem, account_tail, tries);
    }
    return name;
}

static struct watch *create_watch(const struct addition *addition,
                                  const struct findings *findings) {
    struct engine *engine = addition->engine;
    struct contract *contract = registry_contract(&engine->registry, addition->contract);
    if (!contract) {
        contract = contract_new(addition->contract);
        contract->token =
            (struct token){copy_string(findings->token.symbol), findings->token.decimals};
    }
    AUTO_FREE char *name = addition->name ? copy_string(addition->name)
                                          : choose_name(addition, findings->token.symbol);
    struct watch *watch = watch_new(name, contract, addition->account);
    watch->first_height = addition->start.height;
    engine_add(engine, watch, addition->start.tip);
    return watch;
}

/* Blocks may have been matched without the watch while its seed was being fetched. And a counter is
 * the LCD's, so the blocks between its height and our node's are read too. */
static uint64_t look_back_to_start(const struct addition *addition, struct watch *watch,
                                   uint64_t as_of) {
    uint64_t tip = addition->start.tip;
    struct range heights = {watch->first_height, MAX(tip, addition->engine->progress.seen)};
    if (watch->counter_count > 0 && as_of > tip)
        heights.last = MAX(heights.last, MIN(as_of, tip + LCD_LEAD_MAX));
    if (watch->counter_count > 0 && as_of > 0)
        heights.first = MIN(heights.first, MAX(as_of, tip - MIN(tip, LCD_LAG_MAX)) + 1);
    return look_back_anew(addition->engine, watch, heights);
}

static void drop_unwanted_channels(struct watch *watch) {
    channel_set kept = 0;
    for (unsigned i = 0; i < watch->contract->channel_count; i++)
        if (json_array_has_text(watch->wanted, snip52_channel_name(watch->contract->channels[i])))
            kept |= CHANNEL_BIT(i);
    seeds_keep_only(&watch->seeds, kept);
    for (size_t i = watch->counter_count; i-- > 0;)
        if (!(kept & CHANNEL_BIT(watch->counters[i].channel))) {
            counter_clear(&watch->counters[i]);
            watch->counters[i] = watch->counters[--watch->counter_count];
        }
}

static void take_findings(const struct addition *addition, struct watch *watch,
                          struct findings *findings) {
    store_put(addition->engine->store, SHELF_CREDENTIAL, watch->subject,
              json_incref(addition->credential));
    watch->by_permit = credential_is_permit(addition->credential);
    watch->credential_set_at = clock_now();
    json_decref(watch->wanted);
    watch->wanted = json_incref(addition->wanted);
    refresh_apply(addition->engine, watch, findings);
    if (watch->wanted)
        drop_unwanted_channels(watch);
}

static json_t *store_watch(const struct addition *addition, struct watch *existing,
                           struct findings *findings) {
    struct engine *engine = addition->engine;
    struct watch *watch = existing ? existing : create_watch(addition, findings);
    take_findings(addition, watch, findings);
    uint64_t blocks = 0;
    if (!existing)
        blocks = look_back_to_start(addition, watch, findings->as_of);
    else if (addition->since.kind != POINT_NONE && addition->start.height < watch->first_height)
        blocks = look_back_again(engine, watch,
                                 (struct range){addition->start.height,
                                                MAX(addition->start.tip, engine->progress.seen)});
    engine_changed(engine, watch, existing ? "changed" : "added");
    json_t *result = watch_describe(watch);
    json_object_set_new(result, "replaced", json_boolean(existing));
    json_put_number(result, "blocks", blocks);
    return result;
}

static void on_findings(void *context, struct findings *findings, unsigned queries,
                        const struct fault *fault) {
    (void)queries;
    struct addition *addition = context;
    struct watch *existing = registry_by_subject(&addition->engine->registry, addition->subject);
    struct fault clash;
    if (!fault && !existing && addition->start.tip == 0 &&
        !fail(&clash, FAULT_UNAVAILABLE, "the watch was removed meanwhile; try again"))
        fault = &clash;
    if (!fault && !check_clashes(addition, &clash))
        fault = &clash;
    conclude(addition, fault ? NULL : store_watch(addition, existing, findings), fault);
}

static void inquire(struct addition *addition) {
    struct question question = {addition->contract, addition->credential, addition->wanted, true};
    inquiry_start(addition->engine, &question, on_findings, addition);
}

static void on_located(void *context, struct location location, const struct fault *fault) {
    struct addition *addition = context;
    addition->start = location;
    if (fault)
        conclude(addition, NULL, fault);
    else
        inquire(addition);
}

static bool read_channels(struct addition *addition, json_t *channels, struct fault *fault) {
    size_t i;
    json_t *name;
    json_array_foreach (channels, i, name)
        if (!json_is_string(name) || i >= CHANNELS_MAX)
            return fail(fault, FAULT_INVALID, "`channels` must be up to %d names", CHANNELS_MAX);
    addition->wanted = json_array_size(channels) > 0 ? json_deep_copy(channels) : NULL;
    return true;
}

static bool read_params(struct addition *addition, const json_t *params, struct fault *fault) {
    if (!known_read_contract(addition->engine->network->chain_id, json_text_at(params, "contract"),
                             addition->contract, fault))
        return false;
    AUTO_FREE char *name = copy_string(json_text_at(params, "name"));
    addition->name = name ? copy_string(text_trim(name)) : NULL;
    if ((name && !name_is_valid(addition->name, fault)) ||
        !point_read(params, "since", &addition->since, fault) ||
        !read_channels(addition, json_object_get(params, "channels"), fault))
        return false;
    addition->credential = credential_read(params, addition->contract, addition->account, fault);
    addition->subject = watch_subject(addition->contract, addition->account);
    if (addition->name &&
        text_equal(addition->name, json_text_at(addition->credential, "viewing_key")))
        return fail(
            fault, FAULT_INVALID,
            "the name is the viewing key, which every alert would then show; choose another name");
    return addition->credential;
}

void add_watch(struct engine *engine, const json_t *params, struct reply reply) {
    struct addition *addition = NEW(struct addition);
    addition->engine = engine;
    addition->reply = reply;
    struct fault fault;
    if (!read_params(addition, params, &fault) || !check_clashes(addition, &fault)) {
        conclude(addition, NULL, &fault);
        return;
    }
    const struct watch *existing = registry_by_subject(&engine->registry, addition->subject);
    if (existing && !addition->wanted)
        addition->wanted = json_incref(existing->wanted);
    /* The tip is taken first, so that nothing falls between it and the seed. */
    if (existing && addition->since.kind == POINT_NONE)
        inquire(addition);
    else
        point_locate(engine, addition->since, on_located, addition);
}
