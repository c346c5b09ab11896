#include "model/registry.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"

static const char *address_of(const void *contract) {
    return ((const struct contract *)contract)->address;
}

static const char *name_of(const void *watch) {
    return ((const struct watch *)watch)->name;
}

static const char *subject_of(const void *watch) {
    return ((const struct watch *)watch)->subject;
}

struct contract *registry_contract(const struct registry *registry, const char *address) {
    return sorted_find(&registry->contracts, address);
}

struct watch *registry_by_name(const struct registry *registry, const char *name) {
    return sorted_find(&registry->by_name, name);
}

struct watch *registry_by_subject(const struct registry *registry, const char *subject) {
    return sorted_find(&registry->by_subject, subject);
}

static void join_contract(struct watch *watch) {
    struct contract *contract = watch->contract;
    contract->watches = grow(contract->watches, contract->watch_count, sizeof(struct watch *));
    watch->place = contract->watch_count++;
    contract->watches[watch->place] = watch;
}

static void load_contract(void *context, json_t *saved) {
    struct registry *registry = context;
    sorted_insert(&registry->contracts, contract_load(saved));
}

static void load_watch(void *context, json_t *saved) {
    struct registry *registry = context;
    struct watch *watch =
        watch_load(saved, must(registry_contract(registry, json_text_at(saved, "contract"))));
    join_contract(watch);
    sorted_append(&registry->by_name, watch);
    sorted_append(&registry->by_subject, watch);
}

void registry_load(struct registry *registry, struct store *store) {
    *registry = (struct registry){.store = store,
                                  .contracts.key_of = address_of,
                                  .by_name.key_of = name_of,
                                  .by_subject.key_of = subject_of};
    store_each(store, SHELF_CONTRACT, load_contract, registry);
    if (!store_failure(store))
        store_each(store, SHELF_WATCH, load_watch, registry);
    sorted_sort(&registry->by_name);
    sorted_sort(&registry->by_subject);
}

void registry_clear(struct registry *registry) {
    for (size_t i = 0; i < registry_count(registry); i++)
        watch_free(registry_at(registry, i));
    for (size_t i = 0; i < registry->contracts.count; i++)
        contract_free(registry->contracts.items[i]);
    free(registry->contracts.items);
    free(registry->by_name.items);
    free(registry->by_subject.items);
}

void registry_add(struct registry *registry, struct watch *watch) {
    if (watch->contract->watch_count == 0)
        sorted_insert(&registry->contracts, watch->contract);
    join_contract(watch);
    sorted_insert(&registry->by_name, watch);
    sorted_insert(&registry->by_subject, watch);
}

void registry_remove(struct registry *registry, struct watch *watch) {
    struct contract *contract = watch->contract;
    contract->watches[watch->place] = contract->watches[--contract->watch_count];
    contract->watches[watch->place]->place = watch->place;
    registry->removals++;
    sorted_remove(&registry->by_name, watch);
    sorted_remove(&registry->by_subject, watch);
    store_delete(registry->store, SHELF_WATCH, watch->subject);
    store_delete(registry->store, SHELF_CREDENTIAL, watch->subject);
    watch_free(watch);
    if (contract->watch_count > 0)
        return;
    sorted_remove(&registry->contracts, contract);
    store_delete(registry->store, SHELF_CONTRACT, contract->address);
    contract_free(contract);
}
