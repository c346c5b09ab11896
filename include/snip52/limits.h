/* Bounds on what a contract can make its listeners do. All lie far above real use. */
#pragma once

/* Past these, an answer or a channel is SNIP52_UNSUPPORTED. */
#define SNIP52_CHANNELS_MAX 256          /* in one answer */
#define SNIP52_FILTER_BITS_MAX (1 << 20) /* a bloom filter's m */
#define SNIP52_PACKETS_MAX 4096          /* in one attribute */
#define SNIP52_PACKET_SIZE_MAX 8192      /* bytes */

/* Past these, a descriptor is SNIP52_UNSUPPORTED and a CBOR payload comes without `data`. */
#define SNIP52_SCHEMA_SIZE_MAX 32768 /* bytes of CDDL, or of a descriptor as compact JSON */
#define SNIP52_CDDL_TYPES_MAX 512  /* names, literals, choices, arrays and maps in one CDDL text */
#define SNIP52_NESTING_MAX 16      /* lists, structs, arrays and maps around a value */
#define SNIP52_LABEL_MAX 128       /* bytes */
#define SNIP52_VALUES_MAX 4096     /* in one payload, containers included */
#define SNIP52_DATA_SIZE_MAX 65536 /* bytes of one payload, without its padding */
#define SNIP52_BIGNUM_SIZE_MAX 128 /* bytes */

/* Enough for 134 million consecutive numbers above a head that is stuck, in 24 MiB. */
#define SNIP52_LEDGER_BATCHES_MAX (1 << 20)
