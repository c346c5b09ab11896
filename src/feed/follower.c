#include "feed/follower.h"

#include <linux/rtnetlink.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/timer.h"
#include "feed/catchup.h"
#include "feed/subscription.h"

/* How long the transactions of a block may trail its header before it is fetched instead. */
#define GRACE (500 * MILLISECOND)

/* What both threads touch, under the lock. */
struct shared {
    struct ranges requests;
    bool stopping;
    struct follower_status status;
    json_t *endpoints;
};

/* What only the network thread touches once it runs. */
struct worker {
    sd_event *loop;
    struct endpoints endpoints;
    struct wanted wanted;
    struct feed *feed;
    struct catchup *catchup;
    struct timer *grace;
    uint64_t owed;
    uint64_t graced; /* the tip when the grace began */
};

struct follower {
    pthread_t thread;
    pthread_mutex_t lock;
    struct shared shared;
    struct worker worker;
    struct queue *queue;
    int to_worker, to_main; /* eventfds */
    sd_event_source *news_source;
    void (*news)(void *context);
    void *context;
};

static uint64_t lowest_missing_above(const struct ranges *missing, uint64_t height) {
    size_t i = 0;
    while (missing->runs[i].last <= height)
        i++;
    return MAX(missing->runs[i].first, height + 1);
}

static void raise_due(struct worker *worker, uint64_t height) {
    if (height <= worker->wanted.due)
        return;
    bool missed = lowest_missing_above(&worker->wanted.missing, worker->wanted.due) <= height;
    worker->wanted.due = height;
    if (missed)
        worker->owed = height;
    if (missed || worker->wanted.requested.count > 0)
        catchup_wake(worker->catchup);
}

static void update_due(struct worker *worker, const struct feed_status *feed) {
    worker->wanted.due = MIN(worker->wanted.due, feed->tip);
    worker->owed = MIN(worker->owed, feed->tip);
    raise_due(worker, feed->past);
    uint64_t awaited = lowest_missing_above(&worker->wanted.missing, worker->wanted.due);
    raise_due(worker, MIN(awaited - 1, feed->tip));
    if (awaited > feed->tip) {
        timer_stop(worker->grace);
    } else if (!timer_running(worker->grace)) {
        worker->graced = feed->tip;
        timer_start(worker->grace, GRACE);
    }
}

/* Under the lock. */
static void share_endpoints(struct follower *follower) {
    struct endpoints *endpoints = &follower->worker.endpoints;
    bool news = false;
    for (size_t i = 0; i < endpoints->count; i++) {
        news |= endpoints->list[i].error_is_news;
        endpoints->list[i].error_is_news = false;
    }
    if (!news)
        return;
    json_array_clear(follower->shared.endpoints);
    endpoints_describe(endpoints, "rpc", follower->shared.endpoints);
}

static void publish(void *context) {
    struct follower *follower = context;
    struct worker *worker = &follower->worker;
    const struct feed_status *feed = feed_status(worker->feed);
    /* Catch-up is patient with a silent endpoint only while we are offline ourselves. */
    if (feed->connected && !worker->wanted.online)
        catchup_wake(worker->catchup);
    worker->wanted.online = feed->connected;
    update_due(worker, feed);

    pthread_mutex_lock(&follower->lock);
    follower->shared.status = (struct follower_status){feed->connected,
                                                       feed->behind,
                                                       worker->endpoints.preferred,
                                                       feed->tip,
                                                       worker->owed,
                                                       true,
                                                       false};
    share_endpoints(follower);
    pthread_mutex_unlock(&follower->lock);
    eventfd_write(follower->to_main, 1);
}

static void on_grace_over(void *context) {
    struct follower *follower = context;
    raise_due(&follower->worker,
              MIN(follower->worker.graced, feed_status(follower->worker.feed)->tip));
    publish(follower);
}

/* A pruned or dead endpoint may have been mended since it was last asked. */
static void give_endpoints_a_new_chance(struct worker *worker) {
    for (size_t i = 0; i < worker->endpoints.count; i++) {
        struct endpoint *endpoint = &worker->endpoints.list[i];
        endpoint->checked = false;
        endpoint->status.earliest = endpoint->pruned_below = 0;
        endpoint->failures = 0;
        endpoint->retry_at = endpoint->resume_at;
    }
    catchup_wake(worker->catchup);
}

static int on_command(sd_event_source *source, int fd, uint32_t events, void *context) {
    (void)source, (void)events;
    struct follower *follower = context;
    struct worker *worker = &follower->worker;
    eventfd_read(fd, &(eventfd_t){0});
    pthread_mutex_lock(&follower->lock);
    ranges_add_within(&worker->wanted.requested, &follower->shared.requests,
                      (struct range){1, UINT64_MAX});
    ranges_clear(&follower->shared.requests);
    bool stopping = follower->shared.stopping;
    pthread_mutex_unlock(&follower->lock);
    give_endpoints_a_new_chance(worker);
    return stopping ? sd_event_exit(worker->loop, 0) : 0;
}

static int on_network_change(sd_event_source *source, int fd, uint32_t events, void *context) {
    (void)source, (void)events;
    struct worker *worker = context;
    while (recv(fd, NULL, 0, MSG_TRUNC) > 0)
        continue;
    feed_network_changed(worker->feed);
    return 0;
}

/* Without it, the stall timeout notices a network change a little later. */
static sd_event_source *watch_addresses(struct worker *worker) {
    struct sockaddr_nl groups = {.nl_family = AF_NETLINK,
                                 .nl_groups =
                                     RTMGRP_IPV4_IFADDR | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_IFADDR};
    sd_event_source *source = NULL;
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&groups, sizeof(groups)) == 0 &&
        sd_event_add_io(worker->loop, &source, fd, EPOLLIN, on_network_change, worker) >= 0)
        sd_event_source_set_io_fd_own(source, true);
    else if (fd >= 0)
        close(fd);
    return source;
}

static void *run(void *context) {
    struct follower *follower = context;
    struct worker *worker = &follower->worker;
    sd_event_source *commands = NULL;
    sd_event_new(&worker->loop);
    sd_event_add_io(must(worker->loop), &commands, follower->to_worker, EPOLLIN, on_command,
                    follower);
    must(commands);
    sd_event_source *addresses = watch_addresses(worker);
    struct prover *prover = prover_new(follower->queue, &worker->wanted.missing);
    const struct ranges *missing = &worker->wanted.missing;
    worker->grace = timer_new(worker->loop, on_grace_over, follower);
    worker->feed = feed_new(worker->loop, &worker->endpoints, prover,
                            missing->runs[missing->count - 1].first - 1, publish, follower);
    worker->catchup = catchup_new(worker->loop, &worker->endpoints, &worker->wanted,
                                  follower->queue, publish, follower);

    sd_event_loop(worker->loop);

    catchup_free(worker->catchup);
    feed_free(worker->feed);
    timer_free(worker->grace);
    prover_free(prover);
    sd_event_source_disable_unref(addresses);
    sd_event_source_disable_unref(commands);
    sd_event_unref(worker->loop);
    return NULL;
}

static int on_news(sd_event_source *source, int fd, uint32_t events, void *context) {
    (void)source, (void)events;
    struct follower *follower = context;
    eventfd_read(fd, &(eventfd_t){0});
    follower->news(follower->context);
    return 0;
}

struct follower *follower_start(sd_event *loop, const struct network *network,
                                const struct follower_plan *plan, void (*news)(void *context),
                                void *context) {
    struct follower *follower = NEW(struct follower);
    follower->news = news;
    follower->context = context;
    follower->queue = queue_new();
    follower->shared.endpoints = json_array();
    pthread_mutex_init(&follower->lock, NULL);
    endpoints_init(&follower->worker.endpoints, network, &network->rpc);
    endpoints_describe(&follower->worker.endpoints, "rpc", follower->shared.endpoints);
    ranges_add_within(&follower->worker.wanted.missing, plan->missing,
                      (struct range){1, UINT64_MAX});
    follower->to_worker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    follower->to_main = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (follower->to_worker < 0 ||
        sd_event_add_io(loop, &follower->news_source, follower->to_main, EPOLLIN, on_news,
                        follower) < 0 ||
        pthread_create(&follower->thread, NULL, run, follower) != 0) {
        log_error("cannot start the network thread: out of memory or file descriptors");
        abort();
    }
    return follower;
}

void follower_stop(struct follower *follower) {
    if (!follower)
        return;
    pthread_mutex_lock(&follower->lock);
    follower->shared.stopping = true;
    pthread_mutex_unlock(&follower->lock);
    eventfd_write(follower->to_worker, 1);
    pthread_join(follower->thread, NULL);

    sd_event_source_disable_unref(follower->news_source);
    close(follower->to_worker);
    close(follower->to_main);
    endpoints_clear(&follower->worker.endpoints);
    ranges_clear(&follower->worker.wanted.missing);
    ranges_clear(&follower->worker.wanted.requested);
    ranges_clear(&follower->shared.requests);
    json_decref(follower->shared.endpoints);
    queue_free(follower->queue);
    pthread_mutex_destroy(&follower->lock);
    free(follower);
}

void follower_request(struct follower *follower, const struct ranges *heights) {
    pthread_mutex_lock(&follower->lock);
    ranges_add_within(&follower->shared.requests, heights, (struct range){1, UINT64_MAX});
    pthread_mutex_unlock(&follower->lock);
    eventfd_write(follower->to_worker, 1);
}

struct delivery *follower_take(struct follower *follower) {
    return queue_pop(follower->queue);
}

struct follower_status follower_status(struct follower *follower) {
    pthread_mutex_lock(&follower->lock);
    struct follower_status status = follower->shared.status;
    pthread_mutex_unlock(&follower->lock);
    return status;
}

json_t *follower_endpoints(struct follower *follower) {
    pthread_mutex_lock(&follower->lock);
    json_t *endpoints = json_deep_copy(follower->shared.endpoints);
    pthread_mutex_unlock(&follower->lock);
    return endpoints;
}
