/* Documents that a wallet signs: SNIP-24 query permits and SNIP-52 seed updates. */
#pragma once

#include <jansson.h>

#include <snip52/encoding.h>
#include <snip52/id.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The document to sign for a permit's `params`. NULL if they are incomplete. */
json_t *snip52_permit_document(const json_t *params);

/* Gives {"params", "signature"} from a finished permit, from Keplr's {"signed", "signature"}, or
 * from a document and its `signature` (else NULL) as `secretcli tx sign-doc` prints it. */
enum snip52_result snip52_permit_assemble(const json_t *input, const json_t *signature,
                                          json_t **ret, struct snip52_error *error);

/* Checks the signature as a contract does, and derives the signer's address. */
enum snip52_result snip52_permit_verify(const json_t *permit, char ret_account[SNIP52_ADDRESS_MAX],
                                        struct snip52_error *error);

/* Whether the permit names `contract` or ANY_TOKEN. */
bool snip52_permit_covers(const json_t *permit, const char *contract);

struct snip52_seed_update {
    const char *chain_id;
    const char *contract;
    uint8_t previous_seed[SNIP52_SEED_SIZE];
};

json_t *snip52_seed_update_document(const struct snip52_seed_update *update);

/* Checks `signature` (bare, or in Keplr's {"signed", "signature"}) against the document, and gives
 * the update_seed execute message with the signer's address. */
enum snip52_result snip52_seed_update_message(const struct snip52_seed_update *update,
                                              const json_t *signature, json_t **ret,
                                              char ret_account[SNIP52_ADDRESS_MAX],
                                              struct snip52_error *error);

#ifdef __cplusplus
}
#endif
