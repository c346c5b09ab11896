/* A watch's seeds: the present ones, and earlier ones for the heights at which they may have held.
 */
#pragma once

#include <snip52/id.h>

#include "base/ranges.h"
#include "model/contract.h"

struct seed {
    channel_set channels;
    struct range heights; /* without an end while it is the present seed */
    struct snip52_id_key key;
    uint8_t bytes[SNIP52_SEED_SIZE];
};

struct seeds {
    struct seed *list;
    size_t count;
};

/* Which of the seed's channels to try at `height`. */
static inline channel_set seed_channels_at(const struct seed *seed, uint64_t height) {
    return seed->heights.first <= height && height <= seed->heights.last ? seed->channels : 0;
}

/* The channels that have a present seed. */
channel_set seeds_channels(const struct seeds *seeds);

/* A channel's present seed, or NULL. */
const struct seed *seeds_present(const struct seeds *seeds, unsigned channel);

/* Makes `bytes` a channel's present seed, and returns whether that is news. The change came at some
 * height in `change`, so both the old and the new seed are tried there. */
bool seeds_set(struct seeds *seeds, unsigned channel, const uint8_t bytes[SNIP52_SEED_SIZE],
               struct range change);

/* Has the earlier seeds tried on every channel. A contract nearly always uses one seed for them
 * all, also for a channel that the watch did not know of while that seed held. */
void seeds_share_earlier(struct seeds *seeds);

/* Gives every UNKNOWN_END that height. */
void seeds_close(struct seeds *seeds, uint64_t last);

void seeds_keep_only(struct seeds *seeds, channel_set channels);

json_t *seeds_save(const struct seeds *seeds);
struct seeds seeds_load(const json_t *saved);
void seeds_clear(struct seeds *seeds);
