#include "base/sorted.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

size_t sorted_position(const struct sorted *index, const char *key) {
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(index->key_of(index->items[middle]), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *sorted_find(const struct sorted *index, const char *key) {
    size_t at = sorted_position(index, key);
    if (at == index->count || strcmp(index->key_of(index->items[at]), key) != 0)
        return NULL;
    return index->items[at];
}

void sorted_append(struct sorted *index, void *item) {
    index->items = grow(index->items, index->count, sizeof(void *));
    index->items[index->count++] = item;
}

void sorted_insert(struct sorted *index, void *item) {
    size_t at = sorted_position(index, index->key_of(item));
    sorted_append(index, item);
    memmove(&index->items[at + 1], &index->items[at], (index->count - 1 - at) * sizeof(void *));
    index->items[at] = item;
}

void sorted_remove(struct sorted *index, const void *item) {
    size_t at = sorted_position(index, index->key_of(item));
    memmove(&index->items[at], &index->items[at + 1], (--index->count - at) * sizeof(void *));
}

static int compare_items(const void *a, const void *b, void *context) {
    const struct sorted *index = context;
    return strcmp(index->key_of(*(void *const *)a), index->key_of(*(void *const *)b));
}

void sorted_sort(struct sorted *index) {
    if (index->count > 0)
        qsort_r(index->items, index->count, sizeof(void *), compare_items, index);
}
