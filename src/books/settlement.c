#include "books/settlement.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "books/pairing.h"
#include "scan/recorder.h"
#include "store/records.h"

struct gap {
    struct range heights;
    char *id;
};

/* The movements and the claims of one block in one direction. */
struct group {
    struct movement **movements;
    size_t movement_count;
    struct claim *claims;
    size_t claim_count;
    char *remainder;
};

struct books {
    const struct settlement *settlement;
    struct movement **movements;
    size_t movement_count;
    struct claim *claims;
    size_t claim_count;
    struct gap *gaps;
    size_t gap_count;
    struct group *groups;
    size_t group_count;
};

static void clear_books(struct books *books) {
    for (size_t i = 0; i < books->claim_count; i++)
        claim_clear(&books->claims[i]);
    for (size_t i = 0; i < books->gap_count; i++)
        free(books->gaps[i].id);
    for (size_t i = 0; i < books->group_count; i++)
        free(books->groups[i].remainder);
    free(books->movements);
    free(books->claims);
    free(books->gaps);
    free(books->groups);
}

static bool enter_record(void *context, const struct stored_record *stored) {
    struct books *books = context;
    if (stored->height < books->settlement->heights.first)
        return true;
    json_auto_t *record = json_loadb(stored->json, stored->size, JSON_ALLOW_NUL, NULL);
    struct claim claim;
    if (text_equal(json_text_at(record, "kind"), "gap")) {
        books->gaps = grow(books->gaps, books->gap_count, sizeof(struct gap));
        books->gaps[books->gap_count++] =
            (struct gap){{json_number_at(record, "from"), json_number_at(record, "to")},
                         copy_string(json_text_at(record, "id"))};
    } else if (stored->height <= books->settlement->heights.last && claim_read(record, &claim)) {
        books->claims = grow(books->claims, books->claim_count, sizeof(claim));
        books->claims[books->claim_count++] = claim;
    }
    return true;
}

static uint64_t group_key(uint64_t height, const char *direction) {
    return 2 * height + text_equal(direction, "out");
}

static uint64_t claim_key(const struct claim *claim) {
    return group_key(claim->height, claim->direction);
}

static uint64_t movement_key(const struct movement *movement) {
    return group_key(movement->height, movement->direction);
}

static int compare_claims(const void *a, const void *b) {
    return (claim_key(a) > claim_key(b)) - (claim_key(a) < claim_key(b));
}

/* Within a group they keep the history's order, which is that of their addresses. */
static int compare_movements(const void *a, const void *b) {
    const struct movement *left = *(struct movement *const *)a,
                          *right = *(struct movement *const *)b;
    if (movement_key(left) != movement_key(right))
        return movement_key(left) > movement_key(right) ? 1 : -1;
    return (left > right) - (left < right);
}

/* The records are read and the difference appended in one turn of the loop, so that no scan can add
 * a notification in between. */
static bool open_books(struct books *books, struct store *store, struct fault *fault) {
    const struct settlement *settlement = books->settlement;
    struct record_keys filter = {.subject = settlement->watch->subject};
    books->claims = grow(NULL, 0, sizeof(struct claim));
    books->movements = allocate(settlement->movements->count * sizeof(struct movement *));
    if (!store_commit(store, fault))
        return false;
    for (uint64_t after = 0; after < store_last_seq(store);)
        if (!store_read(store, &filter, &after, enter_record, books, fault))
            return false;
    for (size_t i = 0; i < settlement->movements->count; i++)
        if (settlement->movements->list[i].height <=
            MIN(settlement->heights.last, settlement->known))
            books->movements[books->movement_count++] = &settlement->movements->list[i];
    qsort(books->claims, books->claim_count, sizeof(struct claim), compare_claims);
    qsort(books->movements, books->movement_count, sizeof(struct movement *), compare_movements);
    return true;
}

static void form_groups(struct books *books) {
    for (size_t m = 0, c = 0; m < books->movement_count || c < books->claim_count;) {
        uint64_t key =
            MIN(m < books->movement_count ? movement_key(books->movements[m]) : UINT64_MAX,
                c < books->claim_count ? claim_key(&books->claims[c]) : UINT64_MAX);
        struct group group = {.movements = &books->movements[m], .claims = &books->claims[c]};
        for (; m < books->movement_count && movement_key(books->movements[m]) == key; m++)
            group.movement_count++;
        for (; c < books->claim_count && claim_key(&books->claims[c]) == key; c++)
            group.claim_count++;
        books->groups = grow(books->groups, books->group_count, sizeof(group));
        books->groups[books->group_count++] = group;
    }
}

static bool check_lag(const struct books *books, struct fault *fault) {
    uint64_t newest = books->claim_count > 0 ? books->claims[books->claim_count - 1].height : 0;
    return newest <= books->settlement->known ||
           fail(fault, FAULT_UNAVAILABLE, "the LCD has not reached block %" PRIu64 "; try later",
                newest);
}

static bool pair_group(struct group *group, struct fault *fault) {
    return pairing_run(group->movements, group->movement_count, group->claims, group->claim_count,
                       &group->remainder) != PAIRING_EXCEEDED ||
           fail(fault, FAULT_UNAVAILABLE,
                "the token's history shows less in block %" PRIu64 " than was notified; other "
                "blocks were reconciled. The LCD may be lagging, so try later. If this lasts, do "
                "not trust that block's records, and go on with a later --since",
                group->claims[0].height);
}

static json_t *explained_by(const struct books *books, const struct group *group) {
    json_t *ids = json_array();
    uint64_t height = group->movements[0]->height;
    for (size_t i = 0; i < group->claim_count; i++)
        if (!group->claims[i].amount)
            json_array_append_new(ids, json_string(group->claims[i].id));
    for (size_t i = 0; i < books->gap_count; i++)
        if (books->gaps[i].heights.first <= height && height <= books->gaps[i].heights.last)
            json_array_append_new(ids, json_string(books->gaps[i].id));
    return ids;
}

static uint64_t append_lacking(const struct books *books, const struct group *group,
                               struct store *store) {
    const struct watch *watch = books->settlement->watch;
    const struct movement *first = group->movements[0];
    json_auto_t *resolves = explained_by(books, group);
    struct reconciled lacking = {"remainder",      first->height, first->time,
                                 first->direction, NULL,          resolves};
    if (group->remainder) {
        json_auto_t *data =
            json_pack("{s:s, s:s}", "action", "remainder", "amount", group->remainder);
        lacking.data = data;
        return record_reconciled(store, watch, &lacking);
    }
    uint64_t appended = 0;
    for (size_t i = 0; i < group->movement_count; i++) {
        struct movement *movement = group->movements[i];
        lacking.data = movement->data;
        lacking.name = json_text_at(movement->data, "history_id");
        movement->appended = !movement->recorded && record_reconciled(store, watch, &lacking);
        appended += movement->appended;
    }
    return appended;
}

bool settlement_run(struct store *store, const struct settlement *settlement,
                    uint64_t *ret_appended, struct fault *fault) {
    AUTO(clear_books) struct books books = {.settlement = settlement};
    if (!open_books(&books, store, fault) || !check_lag(&books, fault))
        return false;
    form_groups(&books);
    bool all_agree = true;
    *ret_appended = 0;
    for (size_t i = 0; i < books.group_count; i++) {
        struct group *group = &books.groups[i];
        if (!pair_group(group, fault))
            all_agree = false;
        else if (group->movement_count > 0)
            *ret_appended += append_lacking(&books, group, store);
    }
    return store_commit(store, fault) && all_agree;
}
