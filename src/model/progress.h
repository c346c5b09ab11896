/* Which heights are done: the chain's ledger, which only moves forward, and one for each look back.
 *
 * It is saved on a schedule of its own, never because of a record. Otherwise the height at which a
 * killed daemon resumes would show the node the block of its last match. Saved progress that trails
 * the records costs only a second look at a few blocks. */
#pragma once

#include <snip52/ledger.h>

#include "base/ranges.h"
#include "store/items.h"

struct job {
    uint64_t id;
    struct range heights;
    struct snip52_ledger *done; /* NULL while it waits, and later look backs can still join it */
};

struct progress {
    struct store *store;
    struct snip52_ledger *scanned;
    uint64_t seen;    /* no transaction above this height has been matched */
    struct job *jobs; /* oldest first */
    size_t job_count;
    uint64_t last_job_id;
};

/* Jobs come back started. */
void progress_load(struct progress *progress, struct store *store);
void progress_save(const struct progress *progress);
void progress_clear(struct progress *progress);

/* Starts afresh, with no jobs. Only for when there is no watch to scan for. */
void progress_start_after(struct progress *progress, uint64_t height);

/* Returns the id of the waiting job, which now covers `heights`. */
uint64_t progress_add_job(struct progress *progress, struct range heights);

/* False if there is none, or too many are running. */
bool progress_start_waiting_job(struct progress *progress);

/* The id of the newest job that has started. Only those that had started when a block was taken up
 * may count it as done. */
uint64_t progress_newest_started(const struct progress *progress);

/* Marks heights as done for the chain and for the jobs up to `newest_job`. */
void progress_mark(struct progress *progress, struct range heights, uint64_t newest_job);

/* Whether that job, or an older one, is still unfinished. */
static inline bool progress_is_looking_back(const struct progress *progress, uint64_t job) {
    return progress->job_count > 0 && progress->jobs[0].id <= job;
}

/* The highest height up to which the chain's ledger is whole. */
uint64_t progress_scanned(const struct progress *progress);

/* The lowest height that the chain or any job still needs. */
uint64_t progress_lowest_open(const struct progress *progress);

/* Adds to `set` what the job still needs. */
void progress_add_open(const struct job *job, struct ranges *set);
