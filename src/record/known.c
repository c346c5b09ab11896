#include "record/known.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

/* Every address is longer, so a shorter text was meant as a name. */
#define NAME_LENGTH_MAX 20

const struct known_token *known_token(const char *chain_id, const char *name_or_address) {
    if (!name_or_address || !text_equal(chain_id, known.chain_id))
        return NULL;
    AUTO_FREE char *copy = copy_string(name_or_address);
    const char *wanted = text_trim(copy);
    for (size_t i = 0; i < known.token_count; i++)
        if (strcasecmp(wanted, known.tokens[i].name) == 0 ||
            strcasecmp(wanted, known.tokens[i].address) == 0)
            return &known.tokens[i];
    return NULL;
}

bool known_read_contract(const char *chain_id, const char *text, char ret[SNIP52_ADDRESS_MAX],
                         struct fault *fault) {
    const struct known_token *token = known_token(chain_id, text);
    struct snip52_error error;
    if (snip52_address_normalize(token ? token->address : text, ret, &error) == SNIP52_OK)
        return true;
    if (!token && known_token(known.chain_id, text))
        return fail(fault, FAULT_INVALID,
                    "the contract is named as a token of %s; on %s, give its address",
                    known.chain_id, chain_id);
    /* The text is not repeated, since it may be a viewing key in the wrong place. */
    return fail(fault, FAULT_INVALID, "the contract is %s%s", error.text,
                strlen(text) <= NAME_LENGTH_MAX ? ", and no listed token has that name" : "");
}
