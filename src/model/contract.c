#include "model/contract.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

struct contract *contract_new(const char *address) {
    struct contract *contract = NEW(struct contract);
    snprintf(contract->address, sizeof(contract->address), "%s", address);
    return contract;
}

struct contract *contract_load(const json_t *saved) {
    struct contract *contract = contract_new(json_text_at(saved, "address"));
    contract->token.symbol = copy_string(json_text_at(saved, "symbol"));
    contract->token.decimals = (unsigned)json_number_at(saved, "decimals");
    contract->asked_singly = json_flag_at(saved, "asked_singly");
    contract->revision = json_number_at(saved, "revision");
    size_t i;
    json_t *definition;
    json_array_foreach (json_object_get(saved, "channels"), i, definition) {
        snip52_channel_parse(definition, &contract->channels[i], NULL);
        must(contract->channels[contract->channel_count++]);
    }
    return contract;
}

void contract_save(const struct contract *contract, struct store *store) {
    json_t *channels = json_array();
    for (unsigned i = 0; i < contract->channel_count; i++)
        json_array_append(channels, snip52_channel_definition(contract->channels[i]));
    store_put(store, SHELF_CONTRACT, contract->address,
              json_pack("{s:s, s:s*, s:i, s:b, s:I, s:o}", "address", contract->address, "symbol",
                        contract->token.symbol, "decimals", (int)contract->token.decimals,
                        "asked_singly", contract->asked_singly, "revision",
                        (json_int_t)contract->revision, "channels", channels));
}

void contract_free(struct contract *contract) {
    for (unsigned i = 0; i < contract->channel_count; i++)
        snip52_channel_free(contract->channels[i]);
    free(contract->token.symbol);
    json_decref(contract->listed);
    free(contract->watches);
    free(contract);
}

const struct token *contract_token(const struct contract *contract) {
    return contract && contract->token.symbol ? &contract->token : NULL;
}

int contract_find_channel(const struct contract *contract, const char *name) {
    for (unsigned i = 0; i < contract->channel_count; i++)
        if (text_equal(snip52_channel_name(contract->channels[i]), name))
            return (int)i;
    return -1;
}

channel_set contract_channels_in(const struct contract *contract, enum snip52_mode mode) {
    channel_set channels = 0;
    for (unsigned i = 0; i < contract->channel_count; i++)
        if (snip52_channel_mode(contract->channels[i]) == mode)
            channels |= CHANNEL_BIT(i);
    return channels;
}

int contract_define_channel(struct contract *contract, struct snip52_channel **channel,
                            struct store *store) {
    int index = contract_find_channel(contract, snip52_channel_name(*channel));
    if (index < 0 && contract->channel_count == CHANNELS_MAX)
        return -1;
    if (index < 0) {
        index = (int)contract->channel_count++;
    } else if (json_equal(snip52_channel_definition(contract->channels[index]),
                          snip52_channel_definition(*channel))) {
        return index;
    } else {
        snip52_channel_free(contract->channels[index]);
        contract->revision++;
    }
    contract->channels[index] = *channel;
    *channel = NULL;
    contract_save(contract, store);
    return index;
}
