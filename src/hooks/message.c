#include "hooks/message.h"

#include <ctype.h>
#include <snip52/encoding.h>
#include <sodium.h>
#include <string.h>
#include <time.h>

#include "base/json.h"
#include "base/memory.h"
#include "net/http.h"

/* Standard Webhooks 1.0.0, "Signature scheme". */
#define SECRET_PREFIX "whsec_"
#define KEY_SIZE_MIN 24
#define KEY_SIZE_MAX 64

/* ntfy turns a message of 4,096 bytes into an attachment, or refuses it. */
#define ALERT_BODY_LIMIT 4000

/* NULL unless the secret is well formed. */
static uint8_t *key_of(const char *secret, size_t *ret_size) {
    size_t prefix = strlen(SECRET_PREFIX);
    if (strncmp(secret, SECRET_PREFIX, prefix) != 0)
        return NULL;
    return snip52_base64_decode(secret + prefix, strlen(secret + prefix), ret_size);
}

bool message_check_secret(const char *secret, struct fault *fault) {
    size_t size;
    AUTO(wipe_indirect) uint8_t *key = key_of(secret, &size);
    return (key && size >= KEY_SIZE_MIN && size <= KEY_SIZE_MAX) ||
           fail(fault, FAULT_INVALID,
                "must hold " SECRET_PREFIX " and %d to %d bytes in base64; make one with: "
                "echo " SECRET_PREFIX "$(openssl rand -base64 32)",
                KEY_SIZE_MIN, KEY_SIZE_MAX);
}

bool message_check_token(const char *token, struct fault *fault) {
    bool valid = *token && strncmp(token, SECRET_PREFIX, strlen(SECRET_PREFIX)) != 0;
    for (const char *at = token; *at; at++)
        valid = valid && isgraph((unsigned char)*at);
    return valid || fail(fault, FAULT_INVALID,
                         "must hold the push server's access token, such as tk_..., and nothing "
                         "else; alerts are not signed");
}

static char *signature_of(const char *secret, const char *content) {
    size_t key_size = 0;
    AUTO(wipe_indirect) uint8_t *key = must(key_of(secret, &key_size));
    crypto_auth_hmacsha256_state state;
    uint8_t mac[crypto_auth_hmacsha256_BYTES];
    crypto_auth_hmacsha256_init(&state, key, key_size);
    crypto_auth_hmacsha256_update(&state, (const uint8_t *)content, strlen(content));
    crypto_auth_hmacsha256_final(&state, mac);
    sodium_memzero(&state, sizeof(state));
    return must(snip52_base64_encode(mac, sizeof(mac)));
}

/* Takes over `header`. */
static void add_header(struct message *message, char *header) {
    message->headers = must(curl_slist_append(message->headers, header));
    wipe_and_free(header);
}

struct message message_of_event(const char *secret, const char *type, json_t *data) {
    const char *id = json_text_at(data, "id");
    long long now = time(NULL);
    json_auto_t *event = json_pack("{s:s, s:s, s:O}", "type", type, "timestamp",
                                   json_text_at(data, "time"), "data", data);
    /* In ASCII, so that a receiver which decodes the body before it verifies gets the same bytes.
     */
    char *body = must(json_dumps(event, JSON_COMPACT | JSON_ENSURE_ASCII));
    AUTO(wipe_indirect) char *content = format("%s.%lld.%s", id, now, body);
    AUTO_FREE char *signature = signature_of(secret, content);
    struct message message = {.body = body};
    add_header(&message, format("webhook-id: %s", id));
    add_header(&message, format("webhook-timestamp: %lld", now));
    add_header(&message, format("webhook-signature: v1,%s", signature));
    return message;
}

static char *shortened(const char *text) {
    size_t length = strnlen(text, ALERT_BODY_LIMIT);
    while (((unsigned char)text[length] & 0xC0) == 0x80)
        length--;
    return format("%.*s%s", (int)length, text, text[length] ? "…" : "");
}

struct message message_of_alert(const char *token, const struct alert *alert) {
    /* RFC 2047, which keeps a contract's text from ending the header. */
    AUTO(wipe_indirect)
    char *title = must(snip52_base64_encode((const uint8_t *)alert->title, strlen(alert->title)));
    /* ntfy would show "triggered" for an empty body. */
    struct message message = {
        .body = shortened(alert->body && *alert->body ? alert->body : alert->title)};
    add_header(&message, copy_string("Content-Type: text/plain; charset=utf-8"));
    add_header(&message, format("Title: =?UTF-8?B?%s?=", title));
    if (alert->warning)
        add_header(&message, copy_string("Priority: high"));
    if (token)
        add_header(&message, format("Authorization: Bearer %s", token));
    return message;
}

void message_clear(struct message *message) {
    http_headers_free(message->headers);
    wipe_and_free(message->body);
    *message = (struct message){0};
}
