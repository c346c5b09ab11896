/* All watches and their contracts, in memory and in the store. */
#pragma once

#include "base/sorted.h"
#include "model/watch.h"

struct registry {
    struct store *store;
    struct sorted contracts, by_name, by_subject;
    uint64_t removals; /* tells a paused matcher that places have moved */
};

void registry_load(struct registry *registry, struct store *store);
void registry_clear(struct registry *registry);

static inline size_t registry_count(const struct registry *registry) {
    return registry->by_name.count;
}

/* In the order of their names. */
static inline struct watch *registry_at(const struct registry *registry, size_t position) {
    return registry->by_name.items[position];
}

/* NULL if there is none. */
struct contract *registry_contract(const struct registry *registry, const char *address);
struct watch *registry_by_name(const struct registry *registry, const char *name);
struct watch *registry_by_subject(const struct registry *registry, const char *subject);

/* Takes over the watch, and its contract if that is new. The caller saves them. */
void registry_add(struct registry *registry, struct watch *watch);

/* Erases and frees the watch with its credential, and its contract if it was the last one there. */
void registry_remove(struct registry *registry, struct watch *watch);
