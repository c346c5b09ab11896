/* The batches are sorted. None is empty, and no bit is set at or below the head, so each set has
 * exactly one stored form. */
#include <stdlib.h>

#include "internal.h"

#define WORD_BITS 64
#define BATCH_BITS 128
#define HEAD_SIZE 8
#define BATCH_SIZE 24

struct batch {
    uint64_t index;    /* its numbers start at index * BATCH_BITS */
    uint64_t words[2]; /* the low half first */
};

struct snip52_ledger {
    uint64_t head;
    struct batch *batches;
    size_t count, capacity;
};

struct snip52_ledger *snip52_ledger_new(uint64_t head) {
    struct snip52_ledger *ledger = calloc(1, sizeof(*ledger));
    if (ledger)
        ledger->head = head;
    return ledger;
}

void snip52_ledger_free(struct snip52_ledger *ledger) {
    if (ledger)
        free(ledger->batches);
    free(ledger);
}

uint64_t snip52_ledger_head(const struct snip52_ledger *ledger) {
    return ledger->head;
}

/* The position of the first batch whose index is not below `index`. */
static size_t position_of(const struct snip52_ledger *ledger, uint64_t index) {
    size_t low = 0, high = ledger->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ledger->batches[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t word_start(const struct batch *batch, size_t word) {
    return batch->index * BATCH_BITS + word * WORD_BITS;
}

/* The bits of a word that stand for the numbers from `first` to `last`. */
static uint64_t word_mask(const struct batch *batch, size_t word, uint64_t first, uint64_t last) {
    uint64_t start = word_start(batch, word), end = start + (WORD_BITS - 1);
    if (first > end || last < start)
        return 0;
    uint64_t from_first = first > start ? UINT64_MAX << (first - start) : UINT64_MAX;
    uint64_t up_to_last = last < end ? UINT64_MAX >> (end - last) : UINT64_MAX;
    return from_first & up_to_last;
}

/* The lowest number of the batch, from `start` on, that is present or missing as asked. */
static bool find_in_batch(const struct batch *batch, uint64_t start, bool present, uint64_t *ret) {
    for (size_t word = 0; word < 2; word++) {
        uint64_t bits = present ? batch->words[word] : ~batch->words[word];
        bits &= word_mask(batch, word, start, UINT64_MAX);
        if (bits) {
            *ret = word_start(batch, word) + (uint64_t)__builtin_ctzll(bits);
            return true;
        }
    }
    return false;
}

bool snip52_ledger_has(const struct snip52_ledger *ledger, uint64_t number) {
    if (number < ledger->head)
        return true;
    size_t at = position_of(ledger, number / BATCH_BITS);
    return at < ledger->count && ledger->batches[at].index == number / BATCH_BITS &&
           ledger->batches[at].words[number % BATCH_BITS / WORD_BITS] >> number % WORD_BITS & 1;
}

uint64_t snip52_ledger_next_missing(const struct snip52_ledger *ledger, uint64_t start) {
    if (start < ledger->head)
        start = ledger->head;
    /* The very last batch always misses SNIP52_LEDGER_END, so `start` cannot wrap. */
    for (size_t at = position_of(ledger, start / BATCH_BITS);
         at < ledger->count && ledger->batches[at].index == start / BATCH_BITS; at++) {
        if (find_in_batch(&ledger->batches[at], start, false, &start))
            break;
        start = (ledger->batches[at].index + 1) * BATCH_BITS;
    }
    return start;
}

uint64_t snip52_ledger_next_present(const struct snip52_ledger *ledger, uint64_t start) {
    if (start < ledger->head)
        return start;
    for (size_t at = position_of(ledger, start / BATCH_BITS); at < ledger->count; at++)
        if (find_in_batch(&ledger->batches[at], start, true, &start))
            return start;
    return SNIP52_LEDGER_END;
}

/* Moves the head past `last` and whatever follows it, and drops what it leaves behind. */
static void advance_head(struct snip52_ledger *ledger, uint64_t last) {
    ledger->head = snip52_ledger_next_missing(ledger, last + 1);
    size_t passed = position_of(ledger, ledger->head / BATCH_BITS);
    if (passed < ledger->count) {
        struct batch *batch = &ledger->batches[passed];
        for (size_t word = 0; word < 2; word++)
            batch->words[word] &= word_mask(batch, word, ledger->head, UINT64_MAX);
        if (!batch->words[0] && !batch->words[1])
            passed++;
    }
    if (passed == 0)
        return;
    ledger->count -= passed;
    memmove(ledger->batches, ledger->batches + passed, ledger->count * sizeof(struct batch));
}

static enum snip52_result reserve(struct snip52_ledger *ledger, uint64_t count) {
    if (count > SNIP52_LEDGER_BATCHES_MAX)
        return SNIP52_UNSUPPORTED;
    if (count <= ledger->capacity)
        return SNIP52_OK;
    size_t capacity = count > 2 * ledger->capacity ? count : 2 * ledger->capacity;
    struct batch *batches = realloc(ledger->batches, capacity * sizeof(*batches));
    if (!batches)
        return SNIP52_SYSTEM;
    ledger->batches = batches;
    ledger->capacity = capacity;
    return SNIP52_OK;
}

static enum snip52_result set_bits(struct snip52_ledger *ledger, uint64_t first, uint64_t last) {
    uint64_t lowest = first / BATCH_BITS, span = last / BATCH_BITS - lowest + 1;
    size_t begin = position_of(ledger, lowest), end = position_of(ledger, lowest + span);
    uint64_t added = span - (end - begin);
    enum snip52_result result = reserve(ledger, ledger->count + added);
    if (result != SNIP52_OK)
        return result;

    struct batch *batches = ledger->batches;
    if (added > 0)
        memmove(batches + end + added, batches + end, (ledger->count - end) * sizeof(*batches));
    ledger->count += added;
    /* From the top down, so that each old batch is read before its place is taken. */
    for (size_t i = span; i-- > 0;) {
        struct batch batch = {.index = lowest + i};
        if (end > begin && batches[end - 1].index == batch.index)
            batch = batches[--end];
        for (size_t word = 0; word < 2; word++)
            batch.words[word] |= word_mask(&batch, word, first, last);
        batches[begin + i] = batch;
    }
    return SNIP52_OK;
}

enum snip52_result snip52_ledger_add(struct snip52_ledger *ledger, uint64_t first, uint64_t last) {
    if (first > last || last == SNIP52_LEDGER_END)
        return SNIP52_MALFORMED;
    if (first > ledger->head)
        return set_bits(ledger, first, last);
    if (last >= ledger->head)
        advance_head(ledger, last);
    return SNIP52_OK;
}

uint8_t *snip52_ledger_save(const struct snip52_ledger *ledger, size_t *ret_size) {
    size_t size = HEAD_SIZE + ledger->count * BATCH_SIZE;
    uint8_t *bytes = malloc(size);
    *ret_size = bytes ? size : 0;
    if (!bytes)
        return NULL;
    s52_put_big_endian(bytes, ledger->head);
    for (size_t i = 0; i < ledger->count; i++) {
        uint8_t *stored = bytes + HEAD_SIZE + i * BATCH_SIZE;
        s52_put_big_endian(stored, ledger->batches[i].index);
        s52_put_big_endian(stored + 8, ledger->batches[i].words[1]);
        s52_put_big_endian(stored + 16, ledger->batches[i].words[0]);
    }
    return bytes;
}

static bool may_append(const struct snip52_ledger *ledger, const struct batch *batch) {
    uint64_t number;
    if (batch->index > UINT64_MAX / BATCH_BITS ||
        (ledger->count > 0 && batch->index <= ledger->batches[ledger->count - 1].index))
        return false;
    return find_in_batch(batch, 0, true, &number) && number > ledger->head &&
           !find_in_batch(batch, SNIP52_LEDGER_END, true, &number);
}

static enum snip52_result load_batches(struct snip52_ledger *ledger, const uint8_t *stored,
                                       size_t count) {
    enum snip52_result result = reserve(ledger, count);
    for (; result == SNIP52_OK && ledger->count < count; stored += BATCH_SIZE) {
        struct batch batch = {s52_get_big_endian(stored),
                              {s52_get_big_endian(stored + 16), s52_get_big_endian(stored + 8)}};
        if (!may_append(ledger, &batch))
            return SNIP52_MALFORMED;
        ledger->batches[ledger->count++] = batch;
    }
    return result;
}

enum snip52_result snip52_ledger_load(const uint8_t *bytes, size_t size,
                                      struct snip52_ledger **ret) {
    *ret = NULL;
    if (size % BATCH_SIZE != HEAD_SIZE)
        return SNIP52_MALFORMED;
    struct snip52_ledger *ledger = snip52_ledger_new(s52_get_big_endian(bytes));
    if (!ledger)
        return SNIP52_SYSTEM;
    enum snip52_result result = load_batches(ledger, bytes + HEAD_SIZE, size / BATCH_SIZE);
    if (result == SNIP52_OK)
        *ret = ledger;
    else
        snip52_ledger_free(ledger);
    return result;
}
