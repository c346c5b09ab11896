#include "model/progress.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/log.h"
#include "base/memory.h"
#include "model/saved.h"

#define RUNNING_JOBS_MAX 8

static struct job *append_job(struct progress *progress, uint64_t id, struct range heights) {
    progress->jobs = grow(progress->jobs, progress->job_count, sizeof(struct job));
    progress->jobs[progress->job_count] = (struct job){id, heights, NULL};
    return &progress->jobs[progress->job_count++];
}

static uint64_t highest_in(const struct snip52_ledger *ledger) {
    AUTO(ranges_clear) struct ranges missing = {0};
    ranges_add_missing(&missing, ledger, (struct range){1, UINT64_MAX});
    return missing.runs[missing.count - 1].first - 1;
}

void progress_load(struct progress *progress, struct store *store) {
    json_auto_t *saved = store_get(store, SHELF_STATE, "progress");
    *progress = (struct progress){.store = store,
                                  .scanned = saved_ledger_at(saved, "scanned", 1),
                                  .last_job_id = json_number_at(saved, "last_job")};
    progress->seen = highest_in(progress->scanned);
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(saved, "jobs"), i, item) {
        struct range heights = {json_number_at(item, "first"), json_number_at(item, "last")};
        append_job(progress, json_number_at(item, "id"), heights)->done =
            saved_ledger_at(item, "done", heights.first);
    }
}

void progress_save(const struct progress *progress) {
    json_t *saved = json_object(), *jobs = json_array();
    for (size_t i = 0; i < progress->job_count; i++) {
        const struct job *job = &progress->jobs[i];
        json_t *item = json_object();
        json_put_number(item, "id", job->id);
        json_put_number(item, "first", job->heights.first);
        json_put_number(item, "last", job->heights.last);
        if (job->done)
            saved_put_ledger(item, "done", job->done);
        json_array_append_new(jobs, item);
    }
    saved_put_ledger(saved, "scanned", progress->scanned);
    json_put_number(saved, "last_job", progress->last_job_id);
    json_object_set_new(saved, "jobs", jobs);
    store_put(progress->store, SHELF_STATE, "progress", saved);
}

static void drop_jobs(struct progress *progress) {
    while (progress->job_count > 0)
        snip52_ledger_free(progress->jobs[--progress->job_count].done);
}

void progress_clear(struct progress *progress) {
    drop_jobs(progress);
    free(progress->jobs);
    snip52_ledger_free(progress->scanned);
}

static void add_to(struct snip52_ledger *ledger, struct range heights) {
    if (snip52_ledger_add(ledger, heights.first, heights.last) != SNIP52_OK)
        log_warning("too many heights are open at once; some will be read again after a restart");
}

void progress_start_after(struct progress *progress, uint64_t height) {
    drop_jobs(progress);
    snip52_ledger_free(progress->scanned);
    progress->scanned = must(snip52_ledger_new(height + 1));
    progress->seen = height;
    progress_save(progress);
}

static struct job *waiting_job(const struct progress *progress) {
    struct job *last = progress->job_count > 0 ? &progress->jobs[progress->job_count - 1] : NULL;
    return last && !last->done ? last : NULL;
}

uint64_t progress_add_job(struct progress *progress, struct range heights) {
    struct job *job = waiting_job(progress);
    if (job && job->heights.first <= heights.first && heights.last <= job->heights.last)
        return job->id;
    if (!job)
        job = append_job(progress, ++progress->last_job_id, heights);
    job->heights = (struct range){MIN(job->heights.first, heights.first),
                                  MAX(job->heights.last, heights.last)};
    progress_save(progress);
    return job->id;
}

bool progress_start_waiting_job(struct progress *progress) {
    struct job *job = waiting_job(progress);
    if (!job || progress->job_count > RUNNING_JOBS_MAX)
        return false;
    job->done = must(snip52_ledger_new(job->heights.first));
    return true;
}

uint64_t progress_newest_started(const struct progress *progress) {
    return progress->last_job_id - (waiting_job(progress) ? 1 : 0);
}

void progress_mark(struct progress *progress, struct range heights, uint64_t newest_job) {
    add_to(progress->scanned, heights);
    size_t kept = 0;
    for (size_t i = 0; i < progress->job_count; i++) {
        struct job job = progress->jobs[i];
        if (job.id <= newest_job && heights.first <= job.heights.last)
            add_to(job.done, (struct range){heights.first, MIN(heights.last, job.heights.last)});
        if (job.done && snip52_ledger_head(job.done) > job.heights.last)
            snip52_ledger_free(job.done);
        else
            progress->jobs[kept++] = job;
    }
    progress->job_count = kept;
}

uint64_t progress_scanned(const struct progress *progress) {
    return snip52_ledger_head(progress->scanned) - 1;
}

uint64_t progress_lowest_open(const struct progress *progress) {
    uint64_t lowest = snip52_ledger_head(progress->scanned);
    for (size_t i = 0; i < progress->job_count; i++) {
        const struct job *job = &progress->jobs[i];
        lowest = MIN(lowest, job->done ? snip52_ledger_head(job->done) : job->heights.first);
    }
    return lowest;
}

void progress_add_open(const struct job *job, struct ranges *set) {
    if (job->done)
        ranges_add_missing(set, job->done, job->heights);
    else
        ranges_add(set, job->heights);
}
