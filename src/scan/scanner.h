/* Takes what the network thread delivers through the matcher and into the ledgers, a few
 * milliseconds at a time, so that the main thread keeps answering however many watches there are.
 */
#pragma once

#include "feed/follower.h"
#include "scan/engine.h"

struct scanner *scanner_new(struct engine *engine);
void scanner_free(struct scanner *scanner);

/* There is a connection only between these two. */
void scanner_start(struct scanner *scanner);
void scanner_stop(struct scanner *scanner);

/* Starts the waiting job after a moment, in which more look backs can join it. */
void scanner_job_added(struct scanner *scanner);

/* Has counters checked for gaps once the scan has passed `height`. */
void scanner_await_counters(struct scanner *scanner, uint64_t height);

/* Zeroed and empty while it is stopped. */
struct follower_status scanner_chain(const struct scanner *scanner);
json_t *scanner_endpoints(const struct scanner *scanner);

/* Whether every height that is due has been dealt with, look backs included. */
bool scanner_is_caught_up(const struct scanner *scanner);
