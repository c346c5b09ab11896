/* A watched contract: what all its watches share. */
#pragma once

#include <snip52/channel.h>
#include <snip52/encoding.h>

#include "record/token.h"
#include "store/items.h"

#define CHANNELS_MAX 64

/* Bit i stands for a contract's channel i. */
typedef uint64_t channel_set;

#define CHANNEL_BIT(index) ((channel_set)1 << (index))

struct contract {
    char address[SNIP52_ADDRESS_MAX];
    struct token token; /* its symbol is NULL unless this is a SNIP-20 token */
    bool asked_singly;  /* its channel_info takes one channel at a time */
    struct snip52_channel *channels[CHANNELS_MAX]; /* never removed, so that indices last */
    unsigned channel_count;
    uint64_t revision; /* counts the times that a channel was defined anew */
    json_t *listed;    /* its last answer to list_channels, or NULL */
    uint64_t listed_at;
    struct watch **watches;
    size_t watch_count;
};

struct contract *contract_new(const char *address);
struct contract *contract_load(const json_t *saved);
void contract_save(const struct contract *contract, struct store *store);
void contract_free(struct contract *contract);

/* NULL unless it is a SNIP-20 token. */
const struct token *contract_token(const struct contract *contract);

/* The index of a channel, or -1. */
int contract_find_channel(const struct contract *contract, const char *name);
channel_set contract_channels_in(const struct contract *contract, enum snip52_mode mode);

/* Makes `*channel` the definition under its name, taking it and saving the contract if it is news.
 * Returns its index, or -1 if the contract has too many. */
int contract_define_channel(struct contract *contract, struct snip52_channel **channel,
                            struct store *store);
