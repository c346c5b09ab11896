#include "model/seeds.h"

#include <sodium.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"

static bool is_present(const struct seed *seed) {
    return seed->heights.last == NO_END;
}

channel_set seeds_channels(const struct seeds *seeds) {
    channel_set channels = 0;
    for (size_t i = 0; i < seeds->count; i++)
        if (is_present(&seeds->list[i]))
            channels |= seeds->list[i].channels;
    return channels;
}

static struct seed *find_present(const struct seeds *seeds, unsigned channel) {
    for (size_t i = 0; i < seeds->count; i++)
        if (is_present(&seeds->list[i]) && (seeds->list[i].channels & CHANNEL_BIT(channel)))
            return &seeds->list[i];
    return NULL;
}

const struct seed *seeds_present(const struct seeds *seeds, unsigned channel) {
    return find_present(seeds, channel);
}

/* Channels nearly always share one seed, and then they share its keyed HMAC state. */
static void add(struct seeds *seeds, const uint8_t *bytes, channel_set channels,
                struct range heights) {
    for (size_t i = 0; i < seeds->count; i++) {
        struct seed *seed = &seeds->list[i];
        if (seed->heights.first == heights.first && seed->heights.last == heights.last &&
            sodium_memcmp(seed->bytes, bytes, SNIP52_SEED_SIZE) == 0) {
            seed->channels |= channels;
            return;
        }
    }
    /* Not realloc(), which would leave a copy of the seeds behind. */
    struct seed *list = allocate((seeds->count + 1) * sizeof(*list));
    for (size_t i = 0; i < seeds->count; i++)
        list[i] = seeds->list[i];
    struct seed *seed = &list[seeds->count++];
    seed->channels = channels;
    seed->heights = heights;
    memcpy(seed->bytes, bytes, SNIP52_SEED_SIZE);
    snip52_id_key_init(&seed->key, seed->bytes);
    wipe_and_free(seeds->list);
    seeds->list = list;
}

void seeds_keep_only(struct seeds *seeds, channel_set channels) {
    size_t kept = 0;
    for (size_t i = 0; i < seeds->count; i++)
        if (seeds->list[i].channels &= channels)
            seeds->list[kept++] = seeds->list[i];
    seeds->count = kept;
}

/* Takes the channel off its earlier periods of that seed, so that LCDs which differ cannot grow the
 * list. Returns where the first of them began, or `first` if that is lower. */
static uint64_t merge_earlier(struct seeds *seeds, unsigned channel, const uint8_t *bytes,
                              uint64_t first) {
    for (struct seed *seed = seeds->list; seed < seeds->list + seeds->count; seed++)
        if (seed->channels & CHANNEL_BIT(channel) &&
            sodium_memcmp(seed->bytes, bytes, SNIP52_SEED_SIZE) == 0) {
            seed->channels &= ~CHANNEL_BIT(channel);
            first = MIN(first, seed->heights.first);
        }
    return first;
}

bool seeds_set(struct seeds *seeds, unsigned channel, const uint8_t bytes[SNIP52_SEED_SIZE],
               struct range change) {
    struct seed *old = find_present(seeds, channel);
    if (old && sodium_memcmp(old->bytes, bytes, SNIP52_SEED_SIZE) == 0)
        return false;
    uint64_t first = old ? merge_earlier(seeds, channel, bytes, change.first) : 0;
    if (old) {
        old->channels &= ~CHANNEL_BIT(channel);
        add(seeds, old->bytes, CHANNEL_BIT(channel),
            (struct range){old->heights.first, change.last});
    }
    add(seeds, bytes, CHANNEL_BIT(channel), (struct range){first, NO_END});
    seeds_keep_only(seeds, ~(channel_set)0);
    return true;
}

void seeds_share_earlier(struct seeds *seeds) {
    channel_set channels = seeds_channels(seeds);
    for (size_t i = 0; i < seeds->count; i++)
        if (!is_present(&seeds->list[i]))
            seeds->list[i].channels |= channels;
}

void seeds_close(struct seeds *seeds, uint64_t last) {
    for (size_t i = 0; i < seeds->count; i++)
        if (seeds->list[i].heights.last == UNKNOWN_END)
            seeds->list[i].heights.last = last;
}

json_t *seeds_save(const struct seeds *seeds) {
    json_t *saved = json_array();
    for (size_t i = 0; i < seeds->count; i++) {
        const struct seed *seed = &seeds->list[i];
        json_t *item = json_object();
        json_put_bytes(item, "seed", seed->bytes, SNIP52_SEED_SIZE);
        json_put_digits(item, "channels", seed->channels);
        json_put_nonzero(item, "first", seed->heights.first);
        json_put_nonzero(item, "last", is_present(seed) ? 0 : seed->heights.last);
        json_array_append_new(saved, item);
    }
    return saved;
}

struct seeds seeds_load(const json_t *saved) {
    struct seeds seeds = {0};
    size_t i;
    json_t *item;
    json_array_foreach (saved, i, item) {
        uint8_t bytes[SNIP52_SEED_SIZE] = {0};
        uint64_t last = json_number_at(item, "last");
        json_bytes_at(item, "seed", bytes, sizeof(bytes));
        add(&seeds, bytes, json_digits_at(item, "channels"),
            (struct range){json_number_at(item, "first"), last ? last : NO_END});
        sodium_memzero(bytes, sizeof(bytes));
    }
    return seeds;
}

void seeds_clear(struct seeds *seeds) {
    wipe_and_free(seeds->list);
    *seeds = (struct seeds){0};
}
