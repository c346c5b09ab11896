/* curl makes the connection, because libwebsockets resolves names blockingly, lacks SOCKS on Debian
 * and connects directly when it cannot parse a proxy. libwebsockets does the handshake, the control
 * frames and the sending over a private socket, and runs only when we have given it something to
 * do: it never sleeps and never wakes us. */
#include "net/websocket.h"

#include <jansson.h>
#include <libwebsockets.h>
#include <linux/sockios.h>
#include <snip52/encoding.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/timer.h"
#include "base/unix_socket.h"
#include "net/splitter.h"

#define CHUNK_SIZE 65536
#define CHUNKS_PER_TURN 16

struct websocket {
    sd_event *loop;
    const struct websocket_handlers *handlers;
    void *context;
    CURLU *url;
    struct http *http;
    CURL *node;
    sd_event_source *node_readable;
    struct timer *next_turn;
    struct lws_context *lws;
    struct lws *stream;
    int relay; /* our end of the private socket */
    json_t *outbox;
    struct splitter splitter;
    bool open, closed;
    char chunk[CHUNK_SIZE];
};

static void report_closed(struct websocket *websocket, const char *reason) {
    if (websocket->closed)
        return;
    websocket->closed = true;
    sd_event_source_set_enabled(websocket->node_readable, SD_EVENT_OFF);
    websocket->handlers->closed(websocket->context, reason);
}

static int add_header(struct lws *stream, const char *name, const char *value, uint8_t **at,
                      uint8_t *end) {
    return lws_add_http_header_by_name(stream, (const uint8_t *)name, (const uint8_t *)value,
                                       (int)strlen(value), at, end);
}

static int add_headers(struct websocket *websocket, struct lws *stream, uint8_t **at, size_t room) {
    uint8_t *end = *at + room;
    AUTO_FREE char *user = http_url_part(websocket->url, CURLUPART_USER, CURLU_URLDECODE);
    AUTO_FREE char *password = http_url_part(websocket->url, CURLUPART_PASSWORD, CURLU_URLDECODE);
    int failed = add_header(stream, "User-Agent:", HTTP_USER_AGENT, at, end);
    if (failed || !user)
        return failed;
    AUTO_FREE char *pair = format("%s:%s", user, password ? password : "");
    AUTO_FREE char *encoded = must(snip52_base64_encode((uint8_t *)pair, strlen(pair)));
    AUTO_FREE char *value = format("Basic %s", encoded);
    return add_header(stream, "Authorization:", value, at, end);
}

static int write_next(struct websocket *websocket) {
    const json_t *text = json_array_get(websocket->outbox, 0);
    if (!text)
        return 0;
    size_t size = json_string_length(text);
    AUTO_FREE uint8_t *buffer = allocate(LWS_PRE + size);
    memcpy(buffer + LWS_PRE, json_string_value(text), size);
    json_array_remove(websocket->outbox, 0);
    lws_callback_on_writable(websocket->stream);
    return lws_write(websocket->stream, buffer + LWS_PRE, size, LWS_WRITE_TEXT) < 0 ? -1 : 0;
}

static void report_refusal(struct websocket *websocket, const char *reason) {
    AUTO_FREE char *text = format("no WebSocket there (%s)", reason ? reason : "no reason given");
    report_closed(websocket, text);
}

static int on_lws(struct lws *stream, enum lws_callback_reasons reason, void *user, void *in,
                  size_t size) {
    struct websocket *websocket = user;
    if (!websocket || websocket->closed)
        return 0;
    if (reason == LWS_CALLBACK_CLIENT_WRITEABLE)
        return write_next(websocket);
    if (reason == LWS_CALLBACK_CLIENT_APPEND_HANDSHAKE_HEADER)
        return add_headers(websocket, stream, in, size);
    websocket->open |= reason == LWS_CALLBACK_CLIENT_ESTABLISHED;
    if (reason == LWS_CALLBACK_CLIENT_ESTABLISHED)
        websocket->handlers->opened(websocket->context);
    else if (reason == LWS_CALLBACK_CLIENT_CONNECTION_ERROR)
        report_refusal(websocket, in);
    else if (reason == LWS_CALLBACK_CLIENT_CLOSED)
        report_closed(websocket, "the WebSocket was closed");
    return 0;
}

static bool lws_has_work(const struct websocket *websocket) {
    int unread = 0;
    ioctl(websocket->relay, SIOCOUTQ, &unread);
    return unread > 0 || json_array_size(websocket->outbox) > 0 ||
           lws_service_adjust_timeout(websocket->lws, 1, 0) == 0;
}

/* All that we send is a few short requests and pongs, so a full buffer means a dead peer. */
static void forward_output(struct websocket *websocket) {
    char bytes[4096];
    ssize_t size;
    while ((size = recv(websocket->relay, bytes, sizeof(bytes), 0)) > 0) {
        size_t sent = 0;
        if (curl_easy_send(websocket->node, bytes, (size_t)size, &sent) || sent != (size_t)size)
            report_closed(websocket, "the connection was lost");
    }
    if (size == 0)
        report_closed(websocket, "the WebSocket was closed");
}

static void run_lws(struct websocket *websocket) {
    do
        lws_service(websocket->lws, -1);
    while (!websocket->closed && lws_has_work(websocket));
    /* A pong is written on the round after its ping was read. */
    lws_service(websocket->lws, -1);
    forward_output(websocket);
}

static void give_to_lws(void *context, const char *bytes, size_t size) {
    struct websocket *websocket = context;
    if (websocket->closed)
        return;
    if (send(websocket->relay, bytes, size, MSG_NOSIGNAL) == (ssize_t)size)
        run_lws(websocket);
    else
        report_closed(websocket, "the WebSocket was closed");
}

static void pass_message_on(void *context, const char *text, size_t size) {
    struct websocket *websocket = context;
    if (!websocket->closed)
        websocket->handlers->message(websocket->context, text, size);
}

/* The handshake goes line by line, since frames may follow it in the same read. */
static void take_bytes(struct websocket *websocket, const char *bytes, size_t size) {
    while (!websocket->open && size > 0) {
        const char *line_end = memchr(bytes, '\n', size);
        size_t line = line_end ? (size_t)(line_end - bytes) + 1 : size;
        give_to_lws(websocket, bytes, line);
        bytes += line;
        size -= line;
    }
    if (!splitter_feed(&websocket->splitter, bytes, size))
        report_closed(websocket, "it broke the WebSocket protocol");
}

/* False once the node has nothing more for now. */
static bool read_chunk(struct websocket *websocket) {
    size_t size = 0;
    CURLcode code = curl_easy_recv(websocket->node, websocket->chunk, CHUNK_SIZE, &size);
    if (code == CURLE_AGAIN)
        return false;
    if (code != CURLE_OK || size == 0)
        report_closed(websocket, "the connection was lost");
    else
        take_bytes(websocket, websocket->chunk, size);
    return !websocket->closed;
}

static void take_turn(void *context) {
    struct websocket *websocket = context;
    if (websocket->closed)
        return;
    if (json_array_size(websocket->outbox) > 0)
        run_lws(websocket);
    unsigned chunks = 0;
    while (!websocket->closed && chunks < CHUNKS_PER_TURN && read_chunk(websocket))
        chunks++;
    if (chunks > 0)
        websocket->handlers->drained(websocket->context);
    /* TLS may hold bytes that the socket no longer signals. */
    if (chunks == CHUNKS_PER_TURN)
        timer_start(websocket->next_turn, 0);
}

static int on_node_readable(sd_event_source *source, int socket, uint32_t events, void *context) {
    (void)source, (void)socket, (void)events;
    take_turn(context);
    return 0;
}

static void start_lws(struct websocket *websocket, const char *address) {
    static const struct lws_protocols protocols[] = {{.name = "node", .callback = on_lws}, {0}};
    static const lws_retry_bo_t no_pings_of_ours;
    lws_set_log_level(0, NULL);
    websocket->lws = lws_create_context(&(struct lws_context_creation_info){
        .port = CONTEXT_PORT_NO_LISTEN,
        .protocols = protocols,
        .http_proxy_address = "",
        .fd_limit_per_thread = 8,
        .max_http_header_data = 16384,
        .timeout_secs = 600,
        .uid = -1,
        .gid = -1,
    });
    AUTO_FREE char *name = http_url_part(websocket->url, CURLUPART_HOST, 0);
    AUTO_FREE char *port = http_url_part(websocket->url, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    AUTO_FREE char *host = format("%s%s%s", name, port ? ":" : "", port ? port : "");
    AUTO_FREE char *path = http_url_part(websocket->url, CURLUPART_PATH, 0);
    if (websocket->lws)
        lws_client_connect_via_info(&(struct lws_client_connect_info){
            .context = websocket->lws,
            .address = address,
            .host = host,
            .path = path,
            .ssl_connection = LCCSCF_HTTP_NO_FOLLOW_REDIRECT,
            .userdata = websocket,
            .pwsi = &websocket->stream,
            .retry_and_idle_policy = &no_pings_of_ours,
        });
}

/* Any process can connect to an abstract address, so the peer has to be ourselves. */
static int accept_ourselves(int listener) {
    int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (peer < 0 || unix_peer(peer).pid == getpid())
        return peer;
    close(peer);
    return -1;
}

static bool open_relay(struct websocket *websocket) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return false;
    /* Binding the family alone has the kernel pick an abstract name. */
    if (bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}) == 0 &&
        listen(listener, 1) == 0) {
        AUTO_FREE char *name = format("+@%s", address.sun_path + 1);
        start_lws(websocket, name);
        websocket->relay = accept_ourselves(listener);
    }
    close(listener);
    return websocket->relay >= 0;
}

static void on_dialled(void *context, struct http_response *response) {
    struct websocket *websocket = context;
    if (response->error) {
        report_closed(websocket, response->error);
        return;
    }
    curl_socket_t socket;
    websocket->node = response->connection;
    curl_easy_getinfo(websocket->node, CURLINFO_ACTIVESOCKET, &socket);
    if (sd_event_add_io(websocket->loop, &websocket->node_readable, socket, EPOLLIN,
                        on_node_readable, websocket) < 0 ||
        !open_relay(websocket))
        report_closed(websocket, "cannot set up the WebSocket's private relay");
    else
        run_lws(websocket);
}

struct websocket *websocket_open(sd_event *loop, const struct network *network,
                                 const char *base_url, const struct websocket_handlers *handlers,
                                 void *context) {
    struct websocket *websocket = NEW(struct websocket);
    websocket->loop = loop;
    websocket->handlers = handlers;
    websocket->context = context;
    websocket->relay = -1;
    websocket->splitter.sink = (struct splitter_sink){pass_message_on, give_to_lws, websocket};
    websocket->outbox = json_array();
    websocket->next_turn = timer_new(loop, take_turn, websocket);
    websocket->http = http_new(loop, network);
    websocket->url = must(curl_url());
    AUTO_FREE char *url = format("%s/websocket", base_url);
    curl_url_set(websocket->url, CURLUPART_URL, url, 0);
    http_dial(websocket->http, url, on_dialled, websocket);
    return websocket;
}

void websocket_free(struct websocket *websocket) {
    if (!websocket)
        return;
    websocket->closed = true;
    sd_event_source_disable_unref(websocket->node_readable);
    if (websocket->lws)
        lws_context_destroy(websocket->lws);
    if (websocket->relay >= 0)
        close(websocket->relay);
    http_free(websocket->http);
    timer_free(websocket->next_turn);
    curl_url_cleanup(websocket->url);
    json_decref(websocket->outbox);
    splitter_clear(&websocket->splitter);
    free(websocket);
}

void websocket_send(struct websocket *websocket, const char *text) {
    if (websocket->closed)
        return;
    json_array_append_new(websocket->outbox, json_string(text));
    lws_callback_on_writable(websocket->stream);
    timer_start(websocket->next_turn, 0);
}
