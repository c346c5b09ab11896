/* Walks a CBOR payload beside its CDDL. A function gives NULL if the payload does not fit. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cbor_item.h"
#include "cddl.h"
#include "value.h"

#define TAG_BIGNUM 2
#define TAG_NEGATIVE_BIGNUM 3

/* Choices can go back over the same bytes, and rules can refer to themselves. These bound both. */
#define EFFORT_MAX (16 * (size_t)SNIP52_DATA_SIZE_MAX)
#define EFFORT_PER_ATTEMPT 16 /* a byte costs 1 */
#define CALL_DEPTH_MAX (8 * SNIP52_NESTING_MAX)

struct position {
    struct item_reader reader;
    size_t values; /* made so far */
};

struct matcher {
    struct position at;
    unsigned nesting, call_depth;
    size_t effort;
    bool out_of_memory;
};

static json_t *match(struct matcher *matcher, const struct cddl_type *type);

static json_t *made(struct matcher *matcher, json_t *value) {
    matcher->out_of_memory |= !value;
    return value;
}

/* Takes `value` into an array, or into an object under `label`. */
static bool put(struct matcher *matcher, json_t *container, const char *label, json_t *value) {
    if (!value)
        return false;
    matcher->out_of_memory |= 0 != (label ? json_object_set_new(container, label, value)
                                          : json_array_append_new(container, value));
    return !matcher->out_of_memory;
}

static bool next_item(struct matcher *matcher, struct item *ret) {
    size_t before = matcher->at.reader.size;
    bool read = s52_item_next(&matcher->at.reader, ret);
    matcher->effort += before - matcher->at.reader.size;
    return read;
}

static bool has_more(const struct matcher *matcher, const struct item *container, uint64_t done) {
    return s52_item_has_more(&matcher->at.reader, container, done);
}

static json_t *bytes_value(struct matcher *matcher, const uint8_t *bytes, size_t size,
                           unsigned reading) {
    if (reading == ACCEPT_BYTES)
        return made(matcher,
                    size == S52_ADDRESS_SIZE ? s52_json_address(bytes) : s52_json_hex(bytes, size));
    if (size > SNIP52_BIGNUM_SIZE_MAX)
        return NULL;
    return made(matcher, s52_json_decimal(bytes, size, reading == ACCEPT_NEGATIVE));
}

/* Reads a byte string as bytes or as a number, as the ACCEPT_ flag in `reading` says. Some
 * contracts write it as an array of small integers. */
static json_t *match_bytes(struct matcher *matcher, const struct item *item, unsigned reading) {
    if (item->kind == ITEM_BYTES)
        return bytes_value(matcher, item->bytes, item->number, reading);
    if (item->kind != ITEM_ARRAY)
        return NULL;
    /* Each element takes a byte at least, so what is left bounds them whatever the count claims. */
    uint8_t *bytes = malloc(matcher->at.reader.size + 1);
    if (!bytes)
        return made(matcher, NULL);
    size_t size = 0;
    struct item element;
    bool fits = true;
    while (fits && has_more(matcher, item, size)) {
        fits = next_item(matcher, &element) && element.kind == ITEM_UNSIGNED &&
               element.number <= UINT8_MAX;
        bytes[size++] = (uint8_t)element.number;
    }
    if (fits)
        s52_item_close(&matcher->at.reader, item);
    json_t *value = fits ? bytes_value(matcher, bytes, size, reading) : NULL;
    s52_wipe_and_free(bytes, size);
    return value;
}

static json_t *integer_value(struct matcher *matcher, const struct item *item) {
    uint8_t bytes[8];
    s52_put_big_endian(bytes, item->number);
    return made(matcher, s52_json_decimal(bytes, sizeof(bytes), item->kind == ITEM_NEGATIVE));
}

static json_t *text_value(struct matcher *matcher, const struct item *item) {
    errno = 0; /* which alone tells a lack of memory from bad UTF-8 */
    json_t *text = json_stringn((const char *)item->bytes, item->number);
    matcher->out_of_memory |= !text && errno == ENOMEM;
    return text;
}

static bool item_is_text(const struct item *item, const char *text) {
    return item->kind == ITEM_TEXT && item->number == strlen(text) &&
           memcmp(item->bytes, text, item->number) == 0;
}

/* Takes as many elements as `entry` may have. They go into `into` under `label`, or at its end. */
static bool match_entry(struct matcher *matcher, const struct cddl_type *entry,
                        const struct item *array, uint64_t *done, json_t *into, const char *label) {
    uint64_t count = 0;
    matcher->effort++;
    for (; count < entry->most && has_more(matcher, array, *done); count++, ++*done)
        if (!put(matcher, into, label, match(matcher, entry)))
            break;
    return count >= entry->least;
}

/* An entry that can repeat becomes a list. One without a label goes under its index. */
static bool match_field(struct matcher *matcher, const struct cddl_type *entry, size_t index,
                        const struct item *array, uint64_t *done, json_t *object) {
    char digits[sizeof("18446744073709551615")];
    const char *label = entry->label ? entry->label : digits;
    matcher->effort += EFFORT_PER_ATTEMPT;
    if (!entry->label)
        snprintf(digits, sizeof(digits), "%zu", index);
    if (entry->most <= 1)
        return match_entry(matcher, entry, array, done, object, label);
    if (++matcher->at.values > SNIP52_VALUES_MAX)
        return false;
    json_t *list = made(matcher, json_array());
    return put(matcher, object, label, list) &&
           match_entry(matcher, entry, array, done, list, NULL);
}

static bool has_labels(struct matcher *matcher, const struct cddl_type *entry) {
    for (; entry && !entry->label; entry = entry->next)
        matcher->effort++;
    return entry != NULL;
}

static bool match_elements(struct matcher *matcher, const struct cddl_type *entry,
                           const struct item *array, json_t *into) {
    uint64_t done = 0;
    for (size_t index = 0; entry; entry = entry->next, index++)
        if (json_is_object(into) ? !match_field(matcher, entry, index, array, &done, into)
                                 : !match_entry(matcher, entry, array, &done, into, NULL))
            return false;
    return !has_more(matcher, array, done);
}

static bool match_pairs(struct matcher *matcher, const struct cddl_type *entries,
                        const struct item *map, json_t *into) {
    const struct cddl_type *entry;
    for (uint64_t done = 0; has_more(matcher, map, done); done++) {
        struct item key;
        if (!next_item(matcher, &key))
            return false;
        for (entry = entries; entry && !item_is_text(&key, entry->label); entry = entry->next)
            matcher->effort++;
        if (!entry || json_object_get(into, entry->label) ||
            !put(matcher, into, entry->label, match(matcher, entry)))
            return false;
    }
    for (entry = entries; entry; entry = entry->next, matcher->effort++)
        if (entry->least > 0 && !json_object_get(into, entry->label))
            return false;
    return true;
}

/* An array whose entries have labels becomes an object. */
static json_t *match_container(struct matcher *matcher, const struct cddl_type *entries,
                               const struct item *item) {
    if (matcher->nesting == SNIP52_NESTING_MAX)
        return NULL;
    bool is_map = item->kind == ITEM_MAP;
    json_t *value =
        made(matcher, is_map || has_labels(matcher, entries) ? json_object() : json_array());
    matcher->nesting++;
    bool fits = value && (is_map ? match_pairs(matcher, entries, item, value)
                                 : match_elements(matcher, entries, item, value));
    matcher->nesting--;
    if (!fits) {
        json_decref(value);
        return NULL;
    }
    s52_item_close(&matcher->at.reader, item);
    return value;
}

static json_t *match_string_or_list(struct matcher *matcher, unsigned accepts,
                                    const struct item *item) {
    if (item->kind == ITEM_ARRAY && (accepts & ACCEPT_LIST)) {
        struct cddl_type element = {.form = CDDL_SCALAR, .accepts = accepts, .most = UINT64_MAX};
        return match_container(matcher, &element, item);
    }
    unsigned reading = accepts & (ACCEPT_BYTES | ACCEPT_BYTES_AS_NUMBER);
    return reading ? match_bytes(matcher, item, reading) : NULL;
}

static json_t *match_scalar(struct matcher *matcher, unsigned accepts, const struct item *item) {
    struct item content;
    unsigned sign = item->number == TAG_BIGNUM ? ACCEPT_UNSIGNED : ACCEPT_NEGATIVE;
    switch (item->kind) {
    case ITEM_UNSIGNED:
        return accepts & ACCEPT_UNSIGNED ? integer_value(matcher, item) : NULL;
    case ITEM_NEGATIVE:
        return accepts & ACCEPT_NEGATIVE ? integer_value(matcher, item) : NULL;
    case ITEM_TAG:
        /* A schema may spell a bignum out as #6.2(bstr). */
        return (accepts & (sign | ACCEPT_BYTES)) && next_item(matcher, &content)
                   ? match_bytes(matcher, &content, sign)
                   : NULL;
    case ITEM_BYTES:
    case ITEM_ARRAY:
        return match_string_or_list(matcher, accepts, item);
    case ITEM_TEXT:
        return accepts & ACCEPT_TEXT ? text_value(matcher, item) : NULL;
    case ITEM_BOOL:
        return accepts & (item->number ? ACCEPT_TRUE : ACCEPT_FALSE) ? json_boolean(item->number)
                                                                     : NULL;
    case ITEM_NULL:
        return accepts & ACCEPT_NULL ? json_null() : NULL;
    case ITEM_FLOAT:
        return (accepts & ACCEPT_FLOAT) && isfinite(item->real)
                   ? made(matcher, json_real(item->real))
                   : NULL;
    case ITEM_MAP:
    case ITEM_OTHER:
        break;
    }
    return NULL;
}

/* Reads the head of the next value. Tags other than a bignum's do not change how it is shown. */
static bool next_value(struct matcher *matcher, struct item *ret) {
    do {
        if (!next_item(matcher, ret))
            return false;
    } while (ret->kind == ITEM_TAG && ret->number != TAG_BIGNUM &&
             ret->number != TAG_NEGATIVE_BIGNUM);
    return ++matcher->at.values <= SNIP52_VALUES_MAX;
}

static json_t *match_choice(struct matcher *matcher, const struct cddl_type *alternative) {
    json_t *value = NULL;
    for (; alternative && !value && matcher->effort <= EFFORT_MAX; alternative = alternative->next)
        value = match(matcher, alternative);
    return value;
}

static json_t *match_form(struct matcher *matcher, const struct cddl_type *type) {
    struct item item = {0};
    if (type->form != CDDL_REFERENCE && type->form != CDDL_CHOICE && !next_value(matcher, &item))
        return NULL;
    switch (type->form) {
    case CDDL_REFERENCE:
        return match(matcher, type->inner);
    case CDDL_CHOICE:
        return match_choice(matcher, type->inner);
    case CDDL_SCALAR:
        return match_scalar(matcher, type->accepts, &item);
    case CDDL_RANGE:
        return item.kind == ITEM_UNSIGNED && item.number >= type->low && item.number <= type->high
                   ? integer_value(matcher, &item)
                   : NULL;
    case CDDL_TEXT:
        return item_is_text(&item, type->text) ? text_value(matcher, &item) : NULL;
    case CDDL_ARRAY:
        return item.kind == ITEM_ARRAY ? match_container(matcher, type->inner, &item) : NULL;
    case CDDL_MAP:
        return item.kind == ITEM_MAP ? match_container(matcher, type->inner, &item) : NULL;
    }
    return NULL;
}

/* Consumes nothing unless the next value fits. */
static json_t *match(struct matcher *matcher, const struct cddl_type *type) {
    matcher->effort += EFFORT_PER_ATTEMPT;
    if (matcher->effort > EFFORT_MAX || matcher->call_depth == CALL_DEPTH_MAX ||
        matcher->out_of_memory)
        return NULL;
    struct position start = matcher->at;
    matcher->call_depth++;
    json_t *value = match_form(matcher, type);
    matcher->call_depth--;
    if (!value)
        matcher->at = start;
    return value;
}

enum snip52_result s52_cddl_match(const struct cddl *cddl, const uint8_t *bytes, size_t size,
                                  json_t **ret) {
    struct matcher matcher = {
        .at.reader = {bytes, size < SNIP52_DATA_SIZE_MAX ? size : SNIP52_DATA_SIZE_MAX}};
    *ret = match(&matcher, cddl->root);
    /* A value without labels of its own goes under the rule's name. */
    if (*ret && !json_is_object(*ret))
        *ret = made(&matcher, json_pack("{so}", cddl->root->label, *ret));
    if (!matcher.out_of_memory)
        return *ret ? SNIP52_OK : SNIP52_MALFORMED;
    json_decref(*ret);
    *ret = NULL;
    return SNIP52_SYSTEM;
}
