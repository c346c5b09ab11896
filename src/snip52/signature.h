/* A wallet's signature on a document: {"pub_key": {"type", "value"}, "signature"}. */
#pragma once

#include "internal.h"

/* Checks the shape alone. */
enum snip52_result s52_signature_check_form(const json_t *signature, struct snip52_error *error);

/* Checks it as a contract does, and derives the signer's address. */
enum snip52_result s52_signature_verify(const json_t *signature, const json_t *document,
                                        char ret_account[SNIP52_ADDRESS_MAX],
                                        struct snip52_error *error);
