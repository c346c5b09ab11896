/* The records that wait to be shown, in constant space, and the alert that they make. A zeroed
 * digest is empty. A discreet alert names no amount, token or address, and so no watch either:
 * watches are named after their tokens. */
#pragma once

#include <jansson.h>

#include "api/service.h"
#include "model/watch.h"
#include "outputs/alert.h"

#define DIGEST_LINES 3

/* What an alert must not keep quiet about. */
enum digest_mark { MARK_GAP, MARK_RETRACTION, MARK_IMITATION, MARK_UNCONFIRMED, MARK_COUNT };

struct digest_line {
    json_t *record;
    double weight;
    unsigned marks; /* a bit for each */
};

struct digest {
    uint64_t count, marked[MARK_COUNT];
    struct digest_line
        lines[DIGEST_LINES]; /* the largest amounts first, and of equal ones the newest */
};

/* Takes a record as filter_passes() left it. */
void digest_add(struct digest *digest, json_t *record, const struct service *service);
void digest_clear(struct digest *digest);
struct alert digest_alert(const struct digest *digest, const struct service *service,
                          bool discreet);

/* For test-alert. */
struct alert digest_sample(bool discreet);

/* "Rainy day · chess", with the account's contact and the mark of a look-alike if there are any. */
char *digest_watch_title(const struct watch *watch, const struct service *service);
