#include "model/learn.h"

#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"

/* For a contract that gives no height: how far its LCD may be ahead of our node. */
#define LCD_LEAD 10

static void learn_counter(struct watch *watch, unsigned channel, uint64_t number, uint64_t as_of,
                          uint64_t tip) {
    uint64_t height = as_of ? as_of : tip ? tip + LCD_LEAD : 0;
    struct counter *counter = watch_counter(watch, channel);
    if (counter) {
        counter_report(counter, number, height);
    } else {
        watch->counters = grow(watch->counters, watch->counter_count, sizeof(*counter));
        counter = &watch->counters[watch->counter_count++];
        *counter = counter_start(channel, number, as_of);
    }
    if (counter->started_at == UNKNOWN_END && height)
        counter->started_at = height;
}

static int learn_definition(struct contract *contract, struct snip52_info_row *row, uint64_t as_of,
                            struct known_heights known, struct range change) {
    /* Another watch may have heard from an LCD that is further on. */
    int channel = contract_find_channel(contract, row->name);
    if (channel >= 0 && as_of && as_of < contract->revised_at)
        return channel;
    uint64_t revision = contract->revision;
    channel = contract_define(contract, &row->channel, change);
    if (contract->revision != revision)
        contract->revised_at = MIN(as_of, known.reached);
    return channel;
}

/* Returns whether the row brought a new seed or channel. */
static bool learn_row(struct watch *watch, struct snip52_info_row *row, uint64_t as_of,
                      struct known_heights known, struct range change) {
    if (!row->channel || (watch->wanted && !json_array_has_text(watch->wanted, row->name)))
        return false;
    bool counts = snip52_channel_mode(row->channel) == SNIP52_MODE_COUNTER;
    int channel = learn_definition(watch->contract, row, as_of, known, change);
    if (channel < 0)
        return false;
    size_t counters = watch->counter_count;
    if (counts)
        learn_counter(watch, (unsigned)channel, row->counter, as_of, known.tip);
    return seeds_set(&watch->seeds, (unsigned)channel, row->seed, change) ||
           watch->counter_count > counters;
}

/* The heights at which whatever now differs may have changed. The LCD's own height cannot end them,
 * since it may understate that. Nor can the last operator's word begin them if another now differs
 * from it, since it may have passed old state off as new. */
static struct range window_of_change(const struct watch *watch, const struct answers *answers,
                                     uint64_t tip) {
    uint64_t verified = watch->verified_at;
    if (watch->verified_by && watch->verified_by != answers->operator_id)
        verified = MIN(verified, watch->verified_before);
    uint64_t last = tip ? MAX(answers->as_of, tip) + LCD_MARGIN : UNKNOWN_END;
    return (struct range){verified - MIN(verified, LCD_MARGIN), MIN(last, UNKNOWN_END)};
}

static void note_verified(struct watch *watch, const struct answers *answers, uint64_t reached) {
    if (watch->verified_by != answers->operator_id)
        watch->verified_before = watch->verified_at;
    watch->verified_by = answers->operator_id;
    uint64_t height = answers->as_of ? MIN(answers->as_of, reached) : reached;
    watch->verified_at = MIN(height, MAX(answers->listed_at, watch->verified_at));
}

enum learnt watch_learn(struct watch *watch, struct coverage *coverage, struct answers *answers,
                        struct known_heights known) {
    /* No stored height outranks what the operators say now. */
    if (known.tip && watch->verified_at > known.tip + LCD_MARGIN)
        watch->verified_at = 0;
    if (known.tip && watch->contract->revised_at > known.tip + LCD_MARGIN)
        watch->contract->revised_at = 0;
    /* A lagging LCD would bring a replaced seed back. */
    if (answers->as_of && answers->as_of < watch->verified_at)
        return LEARNT_OUTDATED;

    struct range change = window_of_change(watch, answers, known.tip);
    bool news = false;
    for (struct snip52_info *info = answers->list; info < answers->list + answers->count; info++)
        for (size_t i = 0; i < info->count; i++)
            news |= learn_row(watch, &info->rows[i], info->as_of_block, known, change);
    seeds_share_earlier(&watch->seeds);
    news |= watch->revision != watch->contract->revision;
    watch->revision = watch->contract->revision;
    if (known.tip) {
        seeds_close(&watch->seeds, change.last);
        contract_close_definitions(watch->contract, change.last);
    }

    for (size_t i = 0; news && i < watch->counter_count; i++)
        counter_forget_ids(&watch->counters[i]);
    if (news)
        coverage_owe(coverage, &watch->needs, MAX(change.first, watch->needs.start));
    if (watch->recheck_from)
        coverage_owe(coverage, &watch->needs, MAX(watch->recheck_from, watch->needs.start));
    watch->recheck_from = 0;
    note_verified(watch, answers, known.reached);
    return news ? LEARNT_NEWS : LEARNT_NOTHING_NEW;
}
