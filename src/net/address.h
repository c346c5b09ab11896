/* Where an endpoint's requests go, and which parts of that are secret.
 *
 * An address is read from an entry of a `url_list`. An API key may stand in the host name, the
 * path, the query, the password or a header. `name` has none of them, and whatever a server or
 * libcurl says has to pass through address_redact() before anyone sees it. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>
#include <stddef.h>

#define ADDRESS_SOCKET_PATH "/websocket"

struct address {
    char *origin;               /* "https://host:port", also for a wss:// URL */
    char *path;                 /* for HTTP: as written, but without a final "/websocket" */
    char *query;                /* with its "?", or empty */
    char *socket_path;          /* the written path, if the URL was a WebSocket's; else NULL */
    struct curl_slist *headers; /* the password is one of them */
    char *name;                 /* for people to see */
    char *operator_key;         /* the registered domain of a name, or else the host and port */
    char **secrets;
    size_t secret_count;
};

struct address *address_new(const char *entry);
void address_free(struct address *address);

/* Whether two entries are spellings of one endpoint. */
bool address_same(const char *entry, const char *other_entry);

/* The path and query of something below the address. `suffix` starts with a slash and may have a
 * query of its own. */
char *address_below(const struct address *address, const char *suffix);

/* Whether `url` has the address's own path, apart from final slashes. */
bool address_has_path_of(const struct address *address, const char *url);

/* Overwrites the secrets, and pieces of them, in as much of `text` as a message can quote. */
void address_redact(const struct address *address, char *text, size_t size);

/* The words for a redirect to `target`, which may be relative. */
char *address_describe_redirect(const struct address *address, long status, const char *target);
