/* A post belongs to one thread at a time, and its address goes back and forth over a socket pair.
 */
#include "hooks/sender.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "net/http.h"

/* Half of it is how long a receiver may be silent: Standard Webhooks suggests 15 to 30 seconds. */
#define STALL_TIMEOUT MINUTE
#define BODY_LIMIT ((size_t)64 << 10)

struct post {
    struct sender *sender;
    struct message message;
    struct answer answer;
    sender_done *done;
    void *context;
};

struct sender {
    const char *url;
    struct network route;
    pthread_t thread;
    bool started;
    int main_end, thread_end;
    sd_event_source *answers;
    /* The thread's alone, while it runs. */
    sd_event *loop;
    sd_event_source *posts;
    struct http *http;
    bool stopping;
};

static void hand_over(int fd, struct post *post) {
    if (write(fd, &post, sizeof(struct post *)) != sizeof(struct post *))
        abort();
}

/* NULL once the other side has shut down. */
static struct post *take_over(int fd) {
    struct post *post;
    return read(fd, &post, sizeof(struct post *)) == sizeof(struct post *) ? post : NULL;
}

static void on_response(void *context, struct http_response *response) {
    struct post *post = context;
    struct answer *answer = &post->answer;
    /* The status is the receiver's word, whatever became of the body that nobody reads. */
    answer->status = response->status >= 200 ? response->status : 0;
    answer->accepted = answer->status / 100 == 2;
    answer->retry_after = response->retry_after;
    if (answer->status)
        snprintf(answer->text, sizeof(answer->text), "HTTP %ld%s", answer->status,
                 answer->status / 100 == 3 ? ", a redirect, which is not followed" : "");
    else
        snprintf(answer->text, sizeof(answer->text), "%s",
                 response->error ? response->error : "no answer");
    hand_over(post->sender->thread_end, post);
}

static int on_post(sd_event_source *source, int fd, uint32_t events, void *context) {
    (void)source, (void)events;
    struct sender *sender = context;
    struct post *post = take_over(fd);
    sender->stopping = !post;
    if (post)
        http_send(sender->http,
                  &(struct http_request){.url = sender->url,
                                         .json = post->message.body,
                                         .headers = post->message.headers,
                                         .limit = BODY_LIMIT},
                  on_response, post);
    return 0;
}

static void *run(void *context) {
    struct sender *sender = context;
    sender->http = http_new(sender->loop, &sender->route);
    while (!sender->stopping)
        if (sd_event_run(sender->loop, UINT64_MAX) < 0)
            abort();
    http_free(sender->http);
    shutdown(sender->thread_end, SHUT_WR);
    return NULL;
}

static bool report_next(const struct sender *sender) {
    AUTO_FREE struct post *post = take_over(sender->main_end);
    if (!post)
        return false;
    message_clear(&post->message);
    post->done(post->context, &post->answer);
    return true;
}

static int on_answer(sd_event_source *source, int fd, uint32_t events, void *context) {
    (void)source, (void)fd, (void)events;
    report_next(context);
    return 0;
}

/* Returns 0 or a negative errno. */
static int start(struct sender *sender, sd_event *main_loop) {
    int ends[2], result;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    sender->main_end = ends[0];
    sender->thread_end = ends[1];
    if ((result = sd_event_new(&sender->loop)) < 0 ||
        (result = sd_event_add_io(sender->loop, &sender->posts, sender->thread_end, EPOLLIN,
                                  on_post, sender)) < 0 ||
        (result = sd_event_add_io(main_loop, &sender->answers, sender->main_end, EPOLLIN, on_answer,
                                  sender)) < 0)
        return result;
    return -pthread_create(&sender->thread, NULL, run, sender);
}

struct sender *sender_new(sd_event *loop, const struct hook_settings *settings,
                          struct fault *fault) {
    struct sender *sender = NEW(struct sender);
    *sender = (struct sender){
        .url = settings->url,
        .route = {.proxy = settings->proxy,
                  .ca_file = settings->ca_file,
                  .stall_timeout = STALL_TIMEOUT},
        .main_end = -1,
    };
    int result = start(sender, loop);
    sender->started = result == 0;
    if (sender->started)
        return sender;
    fail(fault, FAULT_UNAVAILABLE, "cannot start its thread: %s", strerror(-result));
    sender_free(sender);
    return NULL;
}

void sender_free(struct sender *sender) {
    if (!sender)
        return;
    if (sender->started) {
        shutdown(sender->main_end, SHUT_WR);
        while (report_next(sender))
            continue;
        pthread_join(sender->thread, NULL);
    }
    sd_event_source_disable_unref(sender->answers);
    sd_event_source_disable_unref(sender->posts);
    sd_event_unref(sender->loop);
    if (sender->main_end >= 0) {
        close(sender->main_end);
        close(sender->thread_end);
    }
    free(sender);
}

void sender_post(struct sender *sender, struct message message, sender_done *done, void *context) {
    struct post *post = NEW(struct post);
    *post = (struct post){.sender = sender, .message = message, .done = done, .context = context};
    hand_over(sender->main_end, post);
}
