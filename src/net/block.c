#include "net/block.h"

#include <string.h>

#include "base/clock.h"
#include "base/sha256.h"
#include "base/text.h"

bool block_time_read(struct view value, int64_t *ret) {
    char text[64];
    return view_copy(value, text, sizeof(text)) && date_parse(text, ret);
}

bool header_read(struct view value, const char *chain_id, struct header *ret) {
    enum { CHAIN_ID, HEIGHT, TIME, DATA_HASH };
    static const char *const names[] = {"chain_id", "height", "time", "data_hash", NULL};
    struct view member[4];
    char hash[2 * HASH_SIZE + 1];
    return view_pick(value, names, member) && view_equals(member[CHAIN_ID], chain_id) &&
           view_number(member[HEIGHT], &ret->height) && ret->height < HEIGHT_MAX &&
           block_time_read(member[TIME], &ret->time) &&
           view_copy(member[DATA_HASH], hash, sizeof(hash)) &&
           text_to_bytes(hash, strlen(hash), ret->data_hash, HASH_SIZE);
}

bool header_is_of_empty_block(const struct header *header) {
    static const struct tally nothing;
    return tally_proves(&nothing, header);
}

/* A leaf has no right half. */
static void hash_node(const uint8_t *left, const uint8_t *right, uint8_t ret[HASH_SIZE]) {
    uint8_t node[1 + 2 * HASH_SIZE] = {right ? 1 : 0};
    memcpy(node + 1, left, HASH_SIZE);
    if (right)
        memcpy(node + 1 + HASH_SIZE, right, HASH_SIZE);
    sha256(node, right ? sizeof(node) : 1 + HASH_SIZE, ret);
}

void tally_add(struct tally *tally, const struct tx *tx) {
    uint8_t root[HASH_SIZE];
    hash_node(tx->hash, NULL, root);
    unsigned level = 0;
    for (; level < 31 && (tally->count >> level & 1); level++)
        hash_node(tally->subtrees[level], root, root);
    memcpy(tally->subtrees[level], root, HASH_SIZE);
    tally->count++;
}

bool tally_proves(const struct tally *tally, const struct header *header) {
    uint8_t root[HASH_SIZE];
    if (tally->count == 0) {
        sha256("", 0, root);
    } else {
        unsigned level = (unsigned)__builtin_ctz(tally->count);
        memcpy(root, tally->subtrees[level], HASH_SIZE);
        while (++level < 32)
            if (tally->count >> level & 1)
                hash_node(tally->subtrees[level], root, root);
    }
    return memcmp(root, header->data_hash, HASH_SIZE) == 0;
}

struct assembly {
    const struct header *header;
    struct tally tally;
    struct tx *first, *last;
};

static bool assemble(struct assembly *block, struct view bytes, struct view result) {
    struct tx *tx = tx_read(bytes, result);
    if (!tx)
        return false;
    tx->index = block->tally.count;
    tally_add(&block->tally, tx);
    if (tx->emission_count == 0) {
        tx_free(tx);
        return true;
    }
    tx->height = block->header->height;
    tx->time = block->header->time;
    *(block->last ? &block->last->next : &block->first) = tx;
    block->last = tx;
    return true;
}

static bool conclude(struct assembly *block, bool readable, struct tx **ret) {
    bool whole = readable && tally_proves(&block->tally, block->header);
    if (!whole)
        tx_free(block->first);
    *ret = whole ? block->first : NULL;
    return whole;
}

/* When the same bytes are included again, the index overwrites the row with the later, failed
 * result. Its hash still fits the proof, so the height and the position are checked too. */
static bool assemble_page(struct assembly *block, struct view page) {
    enum { HEIGHT, INDEX, TX, RESULT };
    static const char *const names[] = {"height", "index", "tx", "tx_result", NULL};
    struct view row[4];
    struct view_items rows = view_items(view_member(page, "txs"));
    for (uint64_t height, index; view_next_pick(&rows, names, row);)
        if (!view_number(row[HEIGHT], &height) || height != block->header->height ||
            !view_number(row[INDEX], &index) || index != block->tally.count ||
            !assemble(block, row[TX], row[RESULT]))
            return false;
    return !rows.broken;
}

bool block_from_search(const struct header *header, const struct view pages[], size_t page_count,
                       struct tx **ret) {
    struct assembly block = {.header = header};
    bool readable = true;
    for (size_t i = 0; i < page_count && readable; i++)
        readable = assemble_page(&block, pages[i]);
    return conclude(&block, readable, ret);
}

bool block_from_results(const struct header *header, struct view block, struct view block_results,
                        struct tx **ret) {
    struct assembly assembly = {.header = header};
    struct view_items txs =
        view_items(view_member(view_member(view_member(block, "block"), "data"), "txs"));
    struct view_items results = view_items(view_member(block_results, "txs_results"));
    uint64_t height;
    bool readable =
        view_number(view_member(block_results, "height"), &height) && height == header->height;
    struct view bytes, result;
    while (readable && view_next(&txs, &bytes))
        readable = view_next(&results, &result) && assemble(&assembly, bytes, result);
    return conclude(&assembly, readable && !view_next(&results, &result), ret);
}
