#include "scan/matcher.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/notice.h"
#include "scan/record.h"

#define WATCHES_PER_CLOCK_READING 32
#define SIEVE_BITS 4096

struct bloom {
    size_t position;
    unsigned channel;
    uint8_t *value;
    size_t size;
};

/* One emission, with everything worked out that does not depend on the watch. */
struct plan {
    struct store *store;
    const struct tx *tx;
    const struct emission *emission;
    const struct contract *contract;
    channel_set txhash_channels, counter_channels;
    struct snip52_id_message messages[CHANNELS_MAX];
    uint8_t sieve[SIEVE_BITS / CHAR_BIT]; /* spares nearly every ID a walk through the attributes */
    struct bloom *blooms;
    size_t bloom_count;
};

static unsigned sieve_bit(const uint8_t id[SNIP52_ID_SIZE]) {
    return (id[0] << CHAR_BIT | id[1]) % SIEVE_BITS;
}

static bool passes_sieve(const struct plan *plan, const uint8_t id[SNIP52_ID_SIZE]) {
    return plan->sieve[sieve_bit(id) / CHAR_BIT] >> sieve_bit(id) % CHAR_BIT & 1;
}

static channel_set plan_bloom(struct plan *plan, size_t position) {
    const struct attribute *attribute = &plan->emission->attributes[position];
    int channel = contract_find_channel(plan->contract, attribute->bloom_channel);
    if (channel < 0 || snip52_channel_mode(plan->contract->channels[channel]) != SNIP52_MODE_BLOOM)
        return 0;
    struct bloom bloom = {.position = position, .channel = (unsigned)channel};
    bloom.value = snip52_base64_decode(attribute->value, strlen(attribute->value), &bloom.size);
    if (!bloom.value)
        return 0;
    plan->blooms = grow(plan->blooms, plan->bloom_count, sizeof(bloom));
    plan->blooms[plan->bloom_count++] = bloom;
    return CHANNEL_BIT(channel);
}

static void prepare(struct plan *plan, bool counters_only) {
    bool has_ids = false;
    channel_set hashed = 0;
    memset(plan->sieve, 0, sizeof(plan->sieve));
    for (size_t i = 0; i < plan->emission->count; i++) {
        const struct attribute *attribute = &plan->emission->attributes[i];
        unsigned bit = sieve_bit(attribute->id);
        has_ids |= !attribute->bloom_channel;
        if (!attribute->bloom_channel)
            plan->sieve[bit / CHAR_BIT] |= 1 << bit % CHAR_BIT;
        else if (!counters_only)
            hashed |= plan_bloom(plan, i);
    }
    plan->counter_channels =
        has_ids ? contract_channels_in(plan->contract, SNIP52_MODE_COUNTER) : 0;
    plan->txhash_channels =
        has_ids && !counters_only ? contract_channels_in(plan->contract, SNIP52_MODE_TXHASH) : 0;
    for (hashed |= plan->txhash_channels; hashed; hashed &= hashed - 1) {
        int channel = __builtin_ctzll(hashed);
        snip52_id_message_for_tx(&plan->messages[channel], plan->contract->channels[channel],
                                 plan->tx->hash);
    }
}

static void report(const struct plan *plan, const struct match *match, json_t *fields) {
    /* Below its start, a watch only keeps its counters in step. */
    if (plan->tx->height >= match->watch->first_height)
        record_match(plan->store, match, fields);
    else
        json_decref(fields);
}

static void open_direct(const struct plan *plan, const struct match *match,
                        const struct seed *seed) {
    const struct tx *tx = plan->tx;
    struct snip52_origin origin = {.height = tx->height,
                                   .counter = match->counter,
                                   .callers = (const char *const *)tx->callers,
                                   .caller_count = tx->caller_count};
    memcpy(origin.txhash, tx->hash, sizeof(origin.txhash));
    const char *text = plan->emission->attributes[match->position].value;
    size_t size;
    AUTO_FREE uint8_t *value = snip52_base64_decode(text, strlen(text), &size);
    AUTO(snip52_notice_clear) struct snip52_notice notice = {0};
    bool authentic = value && snip52_direct_open(match->channel, seed->bytes, &origin, value, size,
                                                 &notice) == SNIP52_OK;
    report(plan, match, authentic ? notice_fields(&notice) : notice_fields_unreadable());
}

/* Two calls in one transaction give the same ID twice, so every attribute is looked at. */
static void report_id(const struct plan *plan, const struct watch *watch, const struct seed *seed,
                      unsigned channel, const uint8_t id[SNIP52_ID_SIZE]) {
    for (size_t i = 0; i < plan->emission->count; i++)
        if (memcmp(plan->emission->attributes[i].id, id, SNIP52_ID_SIZE) == 0)
            open_direct(plan,
                        &(struct match){watch, plan->tx, i, plan->contract->channels[channel], 0},
                        seed);
}

static void match_txhash(const struct plan *plan, const struct watch *watch,
                         const struct seed *seed) {
    channel_set channels = plan->txhash_channels & seed_channels_at(seed, plan->tx->height);
    for (; channels; channels &= channels - 1) {
        unsigned channel = (unsigned)__builtin_ctzll(channels);
        uint8_t id[SNIP52_ID_SIZE];
        snip52_id(&seed->key, &plan->messages[channel], id);
        if (passes_sieve(plan, id))
            report_id(plan, watch, seed, channel, id);
    }
}

/* Around a change of seed, a packet under one outweighs a bare hit under the other. */
static void match_bloom(const struct plan *plan, const struct watch *watch,
                        const struct bloom *bloom) {
    const struct snip52_channel *channel = plan->contract->channels[bloom->channel];
    json_t *fields = NULL;
    bool certain = false;
    for (size_t i = 0; i < watch->seeds.count && !certain; i++) {
        const struct seed *seed = &watch->seeds.list[i];
        if (!(seed_channels_at(seed, plan->tx->height) & CHANNEL_BIT(bloom->channel)))
            continue;
        uint8_t id[SNIP52_ID_SIZE];
        struct snip52_notice notice;
        snip52_id(&seed->key, &plan->messages[bloom->channel], id);
        if (snip52_bloom_open(channel, id, bloom->value, bloom->size, &notice) != SNIP52_OK)
            continue;
        json_decref(fields);
        fields = notice_fields(&notice);
        certain = notice.certain;
        snip52_notice_clear(&notice);
    }
    if (fields)
        report(plan, &(struct match){watch, plan->tx, bloom->position, channel, 0}, fields);
}

/* Each find widens what is expected, so this goes round until a pass brings nothing further. */
static bool reach_all_counters(const struct plan *plan, struct counter *counter,
                               const struct counter_scope *scope) {
    bool found = false;
    uint64_t top, number;
    do {
        top = counter->top;
        for (size_t i = 0; i < plan->emission->count; i++)
            found |=
                counter_find(counter, scope, plan->emission->attributes[i].id, &number) != NULL;
    } while (counter->top > top);
    return found;
}

static void match_counter(const struct plan *plan, struct watch *watch, struct counter *counter,
                          bool looking_back) {
    struct counter_scope scope = {plan->contract->channels[counter->channel], &watch->seeds,
                                  looking_back};
    if (!reach_all_counters(plan, counter, &scope))
        return;
    for (size_t i = 0; i < plan->emission->count; i++) {
        uint64_t number;
        const struct seed *seed =
            counter_find(counter, &scope, plan->emission->attributes[i].id, &number);
        if (!seed)
            continue;
        open_direct(plan, &(struct match){watch, plan->tx, i, scope.channel, number}, seed);
        snip52_ledger_add(counter->consumed, number, number);
    }
    watch_save(watch, plan->store);
}

static void match_watch(const struct plan *plan, struct watch *watch, bool for_all,
                        const struct progress *progress) {
    uint64_t height = plan->tx->height;
    bool looking_back = progress_is_looking_back(progress, watch->look_back.job);
    if (!(for_all && height >= watch->first_height) &&
        !(looking_back && height >= watch->look_back.first))
        return;
    for (size_t i = 0; i < watch->seeds.count; i++)
        match_txhash(plan, watch, &watch->seeds.list[i]);
    for (size_t i = 0; i < plan->bloom_count; i++)
        match_bloom(plan, watch, &plan->blooms[i]);
    for (size_t i = 0; i < watch->counter_count; i++)
        if (plan->counter_channels & CHANNEL_BIT(watch->counters[i].channel))
            match_counter(plan, watch, &watch->counters[i], looking_back);
}

static bool match_emission(struct matching *matching, const struct contract *contract,
                           struct store *store, const struct progress *progress,
                           uint64_t deadline) {
    /* Member by member, because zeroing the messages would cost more than one account's matching.
     */
    struct plan plan;
    plan.store = store;
    plan.tx = matching->tx;
    plan.emission = &matching->tx->emissions[matching->emission];
    plan.contract = contract;
    plan.blooms = NULL;
    plan.bloom_count = 0;
    prepare(&plan, matching->counters_only);
    while (matching->place < contract->watch_count) {
        match_watch(&plan, contract->watches[matching->place++], matching->for_all, progress);
        if (matching->place % WATCHES_PER_CLOCK_READING == 0 && clock_now() > deadline)
            break;
    }
    for (size_t i = 0; i < plan.bloom_count; i++)
        free(plan.blooms[i].value);
    free(plan.blooms);
    return matching->place >= contract->watch_count;
}

bool matcher_run(struct matching *matching, struct registry *registry,
                 const struct progress *progress, uint64_t deadline) {
    /* A removal moved another watch to an earlier place. Matching twice repeats nothing. */
    if (matching->removals != registry->removals)
        matching->place = 0;
    matching->removals = registry->removals;
    for (; matching->emission < matching->tx->emission_count; matching->emission++) {
        const struct contract *contract =
            registry_contract(registry, matching->tx->emissions[matching->emission].contract);
        if (contract && !match_emission(matching, contract, registry->store, progress, deadline))
            return false;
        matching->place = 0;
    }
    return true;
}
