#include "net/endpoint.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/json_view.h"

#define RATE_LIMIT_TRIES 6
#define LONGEST_WAIT (10 * SECOND)
#define QUOTE_LIMIT 120
#define SHORTEST_KEY 20

/* Providers put API keys in the path, where they are the only segments this long. */
static void mask_keys(char *path) {
    for (char *slash = path; (slash = strchr(slash, '/')); slash++) {
        char *end = strchrnul(slash + 1, '/');
        if (end - slash <= SHORTEST_KEY)
            continue;
        memmove(slash + 4, end, strlen(end) + 1);
        memset(slash + 1, '.', 3);
    }
}

static char *without_credentials(const char *url) {
    CURLU *parts = must(curl_url());
    curl_url_set(parts, CURLUPART_URL, url, 0);
    curl_url_set(parts, CURLUPART_USER, NULL, 0);
    curl_url_set(parts, CURLUPART_PASSWORD, NULL, 0);
    AUTO_FREE char *text = must(http_url_part(parts, CURLUPART_URL, 0));
    mask_keys(strstr(text, "://") + strlen("://"));
    size_t length = strlen(text);
    char *name = text_printable(text, text[length - 1] == '/' ? length - 1 : length, 200);
    curl_url_cleanup(parts);
    return name;
}

/* The last two labels of a domain name. An address or a bare name counts whole, with its port. */
static char *operator_of(const char *url) {
    CURLU *parts = must(curl_url());
    curl_url_set(parts, CURLUPART_URL, url, 0);
    AUTO_FREE char *host = must(http_url_part(parts, CURLUPART_HOST, 0));
    AUTO_FREE char *port = http_url_part(parts, CURLUPART_PORT, 0);
    curl_url_cleanup(parts);
    const char *last_dot = strrchr(host, '.');
    if (!last_dot || !isalpha((unsigned char)last_dot[1]))
        return port ? format("%s:%s", host, port) : copy_string(host);
    const char *dot_before = memrchr(host, '.', (size_t)(last_dot - host));
    return copy_string(dot_before ? dot_before + 1 : host);
}

void endpoints_init(struct endpoints *endpoints, const struct network *network,
                    const struct url_list *urls) {
    *endpoints = (struct endpoints){.count = urls->count};
    for (size_t i = 0; i < urls->count; i++)
        endpoints->list[i] = (struct endpoint){.network = network,
                                               .url = urls->urls[i],
                                               .trusted = urls->trusted[i],
                                               .operator= operator_of(urls->urls[i]),
                                               .name = without_credentials(urls->urls[i])};
}

void endpoints_clear(struct endpoints *endpoints) {
    for (size_t i = 0; i < endpoints->count; i++) {
        free(endpoints->list[i].name);
        free(endpoints->list[i].operator);
        free(endpoints->list[i].error);
    }
}

struct endpoint *endpoints_in_turn(struct endpoints *endpoints, size_t turn) {
    return &endpoints->list[(endpoints->preferred + turn) % endpoints->count];
}

void endpoints_prefer(struct endpoints *endpoints, const struct endpoint *endpoint) {
    endpoints->preferred = (size_t)(endpoint - endpoints->list);
}

void endpoints_describe(const struct endpoints *endpoints, const char *role, json_t *array) {
    for (size_t i = 0; i < endpoints->count; i++)
        json_array_append_new(array, json_pack("{s:s, s:s, s:I, s:s*}", "role", role, "url",
                                               endpoints->list[i].name, "errors",
                                               (json_int_t)endpoints->list[i].errors, "error",
                                               endpoints->list[i].error));
}

static void note_error(struct endpoint *endpoint, const struct fault *fault) {
    log_at(text_equal(endpoint->error, fault->message) ? LOG_DEBUG : LOG_WARNING, "%s",
           fault->message);
    replace_string(&endpoint->error, fault->message);
    endpoint->error_is_news = true;
}

void endpoint_failed(struct endpoint *endpoint, const struct fault *fault) {
    note_error(endpoint, fault);
    endpoint->errors++;
    endpoint->checked = false;
    uint64_t retry_at =
        clock_now() + clock_backoff(++endpoint->failures, endpoint->network->stall_timeout);
    endpoint->retry_at = retry_at > endpoint->resume_at ? retry_at : endpoint->resume_at;
}

void endpoint_succeeded(struct endpoint *endpoint) {
    endpoint->error_is_news |= endpoint->error != NULL;
    replace_string(&endpoint->error, NULL);
    endpoint->failures = 0;
    endpoint->retry_at = endpoint->resume_at;
}

bool endpoint_check_chain(struct endpoint *endpoint, const char *chain_id, struct fault *fault) {
    endpoint->checked = text_equal(chain_id, endpoint->network->chain_id);
    endpoint->foreign = !endpoint->checked;
    return endpoint->checked ||
           fail(fault, FAULT_UNAVAILABLE, "%s serves the chain %.64s, but chain-id is %s",
                endpoint->name, chain_id, endpoint->network->chain_id);
}

bool endpoint_unexpected(const struct endpoint *endpoint, const struct http_response *response,
                         const char *expected, struct fault *fault) {
    struct view body = view_of(response->body, response->size);
    AUTO_FREE char *start = text_printable(body.at, (size_t)(body.end - body.at), QUOTE_LIMIT);
    AUTO_FREE char *quote = format("\"%s\"", text_trim(start));
    const char *what = start[0] == '<' ? "an HTML page" : start[0] ? quote : "nothing";
    return fail(fault, FAULT_UNAVAILABLE, "%s answered HTTP %ld with %s, not %s", endpoint->name,
                response->status, what, expected);
}

struct exchange {
    struct http *http;
    struct endpoint *endpoint;
    char *url, *json;
    size_t limit;
    unsigned tries;
    endpoint_done *done;
    void *context;
};

static void conclude(struct exchange *exchange, struct http_response *response,
                     const struct fault *fault) {
    exchange->done(exchange->context, response, fault);
    free(exchange->url);
    free(exchange->json);
    free(exchange);
}

static http_done on_response;

/* Being told to slow down is not a failure, and is not counted as one. */
static void send_when_allowed(struct exchange *exchange) {
    struct endpoint *endpoint = exchange->endpoint;
    uint64_t now = clock_now();
    uint64_t delay = endpoint->resume_at > now ? endpoint->resume_at - now : 0;
    if (delay <= LONGEST_WAIT && exchange->tries++ < RATE_LIMIT_TRIES) {
        struct http_request request = {exchange->url, exchange->json, exchange->limit, delay};
        http_send(exchange->http, &request, on_response, exchange);
        return;
    }
    struct fault fault;
    fail(&fault, FAULT_UNAVAILABLE, "%s is limiting our requests (HTTP 429)", endpoint->name);
    note_error(endpoint, &fault);
    endpoint->retry_at = endpoint->resume_at;
    conclude(exchange, &(struct http_response){.status = 429}, &fault);
}

static void on_response(void *context, struct http_response *response) {
    struct exchange *exchange = context;
    struct endpoint *endpoint = exchange->endpoint;
    struct fault fault;
    if (response->error) {
        fail(&fault, FAULT_UNAVAILABLE, "%s: %s", endpoint->name, response->error);
        if (!response->aborted && !response->too_large)
            endpoint_failed(endpoint, &fault);
        conclude(exchange, response, &fault);
    } else if (response->status == 429 || (response->status == 503 && response->retry_after)) {
        uint64_t pause = clock_backoff(exchange->tries + 3, LONGEST_WAIT);
        endpoint->resume_at = clock_now() + (response->retry_after ? response->retry_after : pause);
        if (!endpoint->limited_since)
            endpoint->limited_since = clock_now();
        send_when_allowed(exchange);
    } else {
        endpoint->limited_since = 0;
        conclude(exchange, response, NULL);
    }
}

void endpoint_send(struct http *http, struct endpoint *endpoint, const struct http_request *request,
                   endpoint_done *done, void *context) {
    struct exchange *exchange = NEW(struct exchange);
    *exchange = (struct exchange){.http = http,
                                  .endpoint = endpoint,
                                  .url = format("%s%s", endpoint->url, request->url),
                                  .json = copy_string(request->json),
                                  .limit = request->limit,
                                  .done = done,
                                  .context = context};
    send_when_allowed(exchange);
}
