/* Everything in the store but the records: sealed JSON values under names. */
#pragma once

#include <jansson.h>

#include "store/store.h"

/* The numbers are part of the store's format. */
enum shelf {
    SHELF_STATE = 1,          /* "coverage", "alerts" */
    SHELF_CONTRACT = 2,       /* by address */
    SHELF_WATCH = 3,          /* by subject */
    SHELF_CREDENTIAL = 4,     /* by subject; apart, so that they are in memory only while in use */
    SHELF_CONSUMER = 5,       /* by name */
    SHELF_HELD = 6,           /* by height */
    SHELF_UNCONFIRMED = 7,    /* by record id */
    SHELF_CONTACT = 8,        /* by address */
    SHELF_ALERT_SETTINGS = 9, /* by subject */
    SHELF_HOOK = 10,          /* by name */
    SHELF_BOOKS = 11,         /* by subject, alone or with " failed" */
    SHELF_WAITING = 12,       /* by record id */
    SHELF_PIN = 13,           /* by pin */
    SHELF_SPAN = 14,          /* by number */
};

/* Takes over `value`. */
void store_put(struct store *store, enum shelf shelf, const char *name, json_t *value);
void store_delete(struct store *store, enum shelf shelf, const char *name);

void store_delete_all(struct store *store, enum shelf shelf);

/* NULL if there is none, it is damaged, or the store failed. */
json_t *store_get(struct store *store, enum shelf shelf, const char *name);

/* In no order. `visit` borrows the value, and must not use the store. Returns how many
 * were passed over as damaged. */
size_t store_each(struct store *store, enum shelf shelf,
                  void (*visit)(void *context, json_t *value), void *context);
