/* One account on one contract. */
#pragma once

#include "model/counter.h"

enum health {
    HEALTH_OK,
    HEALTH_REJECTED, /* the contract no longer takes the credential */
    HEALTH_FAILING,  /* the last refresh brought no usable answer */
};

/* A watch's part in the look backs. It holds only while progress_is_looking_back(job). */
struct look_back {
    uint64_t job;
    uint64_t first;       /* the lowest height that it wants */
    struct ranges unread; /* those of them that are gaps if they cannot be had */
};

struct watch {
    /* What the matcher reads for every transaction comes first. */
    struct seeds seeds;
    uint64_t first_height; /* nothing below it is delivered */
    struct look_back look_back;
    struct counter *counters;
    size_t counter_count;

    struct contract *contract;
    size_t place; /* in the contract's watches */
    char *name;
    char *subject; /* "<contract> <account>" */
    bool by_permit, muted;
    json_t *wanted;  /* the names of its channels, or NULL for all */
    json_t *skipped; /* {"channel", "reason"} for each that cannot be used, or NULL */
    struct ranges gaps;

    uint64_t confirmed;    /* the seeds were right at this height */
    uint64_t revision;     /* of the contract's channels, at that time */
    uint64_t recheck_from; /* counters may have gone unrecognised from here on; or 0 */
    uint64_t refresh_at;   /* by the clock; 0 until the first refresh after a start */
    unsigned refresh_failures;
    uint64_t credential_set_at; /* by the clock */
    enum health health;
    char *problem;
};

char *watch_subject(const char *contract, const char *account);
const char *watch_account(const struct watch *watch);

struct watch *watch_new(const char *name, struct contract *contract, const char *account);
struct watch *watch_load(const json_t *saved, struct contract *contract);
void watch_save(const struct watch *watch, struct store *store);
void watch_free(struct watch *watch);

/* NULL unless the channel is in counter mode. */
struct counter *watch_counter(const struct watch *watch, unsigned channel);

/* What the user should do about a watch that is not healthy. */
const char *watch_advice(const struct watch *watch);

/* As the socket shows it. */
json_t *watch_describe(const struct watch *watch);
