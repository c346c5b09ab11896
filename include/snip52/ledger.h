/* A set of consecutive numbers that arrive slightly out of order, in constant space.
 *
 * Every number below the head is in the set. Those above it are bits in batches of 128, and a batch
 * is dropped once the head has passed it. Numbers run to UINT64_MAX - 1. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <snip52/result.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SNIP52_LEDGER_END UINT64_MAX

struct snip52_ledger;

/* Holds every number below `head`. NULL without memory. */
struct snip52_ledger *snip52_ledger_new(uint64_t head);
void snip52_ledger_free(struct snip52_ledger *ledger);

/* The lowest number that is not in the set. */
uint64_t snip52_ledger_head(const struct snip52_ledger *ledger);
bool snip52_ledger_has(const struct snip52_ledger *ledger, uint64_t number);

/* Adds `first` to `last`, both included. Add numbers that will never come too, so that they do not
 * pin the head. A range that reaches down to the head takes no memory, however long it is.
 * Fails, and changes nothing, past SNIP52_LEDGER_BATCHES_MAX or if the range is not valid. */
enum snip52_result snip52_ledger_add(struct snip52_ledger *ledger, uint64_t first, uint64_t last);

/* The lowest number from `start` on that is missing, or present; else SNIP52_LEDGER_END. */
uint64_t snip52_ledger_next_missing(const struct snip52_ledger *ledger, uint64_t start);
uint64_t snip52_ledger_next_present(const struct snip52_ledger *ledger, uint64_t start);

/* The stored form, big-endian: the head (8 bytes), then each batch's index (8) and bits (16). */
uint8_t *snip52_ledger_save(const struct snip52_ledger *ledger, size_t *ret_size);
enum snip52_result snip52_ledger_load(const uint8_t *bytes, size_t size,
                                      struct snip52_ledger **ret);

#ifdef __cplusplus
}
#endif
