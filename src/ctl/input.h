/* Files and answers from the user. The path "-" is standard input. What is read may be secret, so
 * it is wiped and no message quotes it. Functions that return JSON give NULL on failure. */
#pragma once

#include <jansson.h>
#include <snip52/encoding.h>

#include "base/fault.h"

#define KIB ((size_t)1024)
#define DOCUMENT_LIMIT (64 * KIB)

/* A descriptor of the caller's own, or -1. */
int input_open(const char *path, struct fault *fault);
const char *input_name(const char *path);

/* Fails with the reason in errno. */
bool input_unreadable(const char *path, struct fault *fault);

/* One JSON object, with any byte-order mark and white space around it. Changes `text`. */
json_t *input_parse_object(char *text, size_t length, struct fault *fault);
json_t *input_object(const char *path, size_t limit, struct fault *fault);

/* A string. Without a path, from a prompt on a terminal or else from a line of standard input. */
json_t *input_viewing_key(const char *path, struct fault *fault);

/* Asks at the terminal; anything but yes is no. */
bool input_confirm(const char *question);

/* `what` names the address in the message. */
bool input_address(const char *text, const char *what, char ret[SNIP52_ADDRESS_MAX],
                   struct fault *fault);
