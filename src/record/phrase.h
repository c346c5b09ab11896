/* Short, printable forms of the values in a record. Results are the caller's to free. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Appends to `*text`, which may be NULL, with `separator` before it unless it is the first part. */
void phrase_add(char **text, const char *separator, const char *pattern, ...)
    __attribute__((format(printf, 3, 4)));

/* "1.25" for 1250000 with 6 decimals. NULL unless `digits` is a number. */
char *phrase_amount(const char *digits, unsigned decimals);

/* "secret1dg4g…2gv5". NULL unless `text` is an address. */
char *phrase_address(const char *text);

/* Whether `text` is the zero address, or the last 8 bytes of it as a packet carries them. */
bool phrase_is_nobody(const char *text);

/* The start of a string, in quotation marks. */
char *phrase_quote(const json_t *string);

/* The first few fields of a payload, text before the rest. NULL if it has none. */
char *phrase_fields(const json_t *data);
