/* The ids of records, and the marks by which the store finds them besides. Scripts key on the ids
 * and stores hold both, so none of these forms may change. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#define RECORD_ID_LENGTH 64

struct record_id {
    char hex[RECORD_ID_LENGTH + 1];
};

/* Whose records they are. */
struct owner {
    const char *chain_id, *subject;
};

/* The kind is in it so that a `possible` never stands in the way of the real notification. */
struct record_id record_id_of(struct owner owner, const char *kind, const char *what);

/* All that a notification and a row of the history both show of a movement. `data` is either's. */
char *movement_key(uint64_t height, const char *direction, const char *amount, const json_t *data);

/* The id of the next movement with that key. `equal_counts`, an object, counts them: equal
 * movements are numbered from 0, so that however many of them a route shows, it gives the lowest
 * numbers. */
struct record_id movement_next_id(struct owner owner, const char *key, json_t *equal_counts);

/* A record has at most one mark. An exact notification is marked with the id of its attribute, and
 * one of store format 1, which has that as its id, with the id of its movement. The others are: */

/* It may stand for a movement that has no exact record yet. */
char *mark_of_doubt(const char *subject);
/* A gap that the token's history has not been read for. */
char *mark_of_gap(const char *subject);
/* It came from the history, and every movement of its block has been accounted for. */
char *mark_of_block(const char *subject, uint64_t height);
/* A `spent` of format 1 that sums a batch and is exact, as such records no longer are. */
char *mark_of_sum(const char *subject, uint64_t height);
