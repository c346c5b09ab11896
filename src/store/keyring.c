#include "store/keyring.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/session_bus.h"
#include "base/text.h"

#define NAME "org.freedesktop.secrets"
#define ROOT "/org/freedesktop/secrets"
#define API "org.freedesktop.Secret"
#define PROPERTIES "org.freedesktop.DBus.Properties"
#define NO_OBJECT "/"
/* This collection lives in memory, so a key in it would be gone after a logout. */
#define TRANSIENT_COLLECTION ROOT "/collection/session"

/* The first use decides where a new key goes and may have to start the service. Later ones are
 * polls, which hold up the event loop. */
#define FIRST_TIMEOUT (5 * SECOND)
#define POLL_TIMEOUT (500 * MILLISECOND)

#define ATTRIBUTES(chain_id) 2, "application", "snip52d", "chain-id", (chain_id)

struct keyring {
    sd_bus *bus;
    bool may_start;
    enum keyring_state state;
    char *collection;
    char *session;
    char *locked_item; /* one that a search found and may not read */
};

/* KeePassXC grants access to the connection that asked, so that one is kept until it has the key.
 */
static sd_bus *asking_bus;

/* The reply, or NULL. */
static sd_bus_message *call(struct keyring *keyring, const char *path, const char *interface,
                            const char *method, const char *types, ...) {
    AUTO_MESSAGE sd_bus_message *request = NULL;
    if (sd_bus_message_new_method_call(keyring->bus, &request, NAME, path, interface, method) < 0)
        return NULL;
    sd_bus_message_sensitive(request);
    sd_bus_message_set_auto_start(request, keyring->may_start);
    va_list arguments;
    va_start(arguments, types);
    int appended = sd_bus_message_appendv(request, types, arguments);
    va_end(arguments);
    sd_bus_message *reply = NULL;
    if (appended < 0 || sd_bus_call(keyring->bus, request, 0, NULL, &reply) < 0)
        return NULL;
    sd_bus_message_sensitive(reply);
    return reply;
}

static char *read_path(sd_bus_message *reply) {
    const char *path = NULL;
    if (!reply || sd_bus_message_read(reply, "o", &path) <= 0 || text_equal(path, NO_OBJECT))
        return NULL;
    return copy_string(path);
}

static enum keyring_state collection_state(struct keyring *keyring, const char *collection) {
    AUTO_MESSAGE sd_bus_message *property =
        call(keyring, collection, PROPERTIES, "Get", "ss", API ".Collection", "Locked");
    int locked;
    if (!property || sd_bus_message_read(property, "v", "b", &locked) <= 0)
        return KEYRING_ABSENT;
    return locked ? KEYRING_LOCKED : KEYRING_UNLOCKED;
}

static enum keyring_state find_default_collection(struct keyring *keyring) {
    AUTO_MESSAGE sd_bus_message *alias =
        call(keyring, ROOT, API ".Service", "ReadAlias", "s", "default");
    keyring->collection = read_path(alias);
    if (!keyring->collection || text_equal(keyring->collection, TRANSIENT_COLLECTION))
        return KEYRING_ABSENT;
    return collection_state(keyring, keyring->collection);
}

struct keyring *keyring_open(void) {
    static bool used_before;
    struct keyring *keyring = NEW(struct keyring);
    keyring->may_start = !used_before;
    keyring->bus = asking_bus ? sd_bus_ref(asking_bus)
                              : session_bus_open(used_before ? POLL_TIMEOUT : FIRST_TIMEOUT);
    keyring->state = keyring->bus ? find_default_collection(keyring) : KEYRING_ABSENT;
    used_before = true;
    /* The question ended with the database or the service, so it may be asked anew. */
    if (keyring->state != KEYRING_UNLOCKED)
        asking_bus = sd_bus_unref(asking_bus);
    return keyring;
}

void keyring_close(struct keyring *keyring) {
    if (keyring->bus != asking_bus)
        sd_bus_close(keyring->bus);
    sd_bus_unref(keyring->bus);
    free(keyring->locked_item);
    free(keyring->collection);
    free(keyring->session);
    free(keyring);
}

/* Unencrypted, since whoever can listen on the session bus can also ask for the secret. */
static bool open_session(struct keyring *keyring) {
    if (keyring->session)
        return true;
    AUTO_MESSAGE sd_bus_message *reply =
        call(keyring, ROOT, API ".Service", "OpenSession", "sv", "plain", "s", "");
    if (reply && sd_bus_message_skip(reply, "v") >= 0)
        keyring->session = read_path(reply);
    return keyring->session;
}

static bool read_secret(sd_bus_message *reply, const void **ret, size_t *ret_size) {
    return reply && sd_bus_message_enter_container(reply, 'r', "oayays") > 0 &&
           sd_bus_message_skip(reply, "oay") >= 0 &&
           sd_bus_message_read_array(reply, 'y', ret, ret_size) > 0;
}

bool keyring_find(struct keyring *keyring, const char *chain_id,
                  bool (*take)(void *context, const char *secret, size_t size), void *context) {
    /* Some services answer the search of a locked collection with a prompt. */
    if (keyring->state != KEYRING_UNLOCKED)
        return false;
    AUTO_MESSAGE sd_bus_message *items =
        call(keyring, ROOT, API ".Service", "SearchItems", "a{ss}", ATTRIBUTES(chain_id));
    if (!items || sd_bus_message_enter_container(items, 'a', "o") <= 0)
        return false;
    const char *item;
    while (sd_bus_message_read(items, "o", &item) > 0 && open_session(keyring)) {
        AUTO_MESSAGE sd_bus_message *reply =
            call(keyring, item, API ".Item", "GetSecret", "o", keyring->session);
        const void *secret;
        size_t size;
        if (read_secret(reply, &secret, &size) && take(context, secret, size)) {
            asking_bus = sd_bus_unref(asking_bus);
            return true;
        }
    }
    if (sd_bus_message_exit_container(items) >= 0 &&
        sd_bus_message_enter_container(items, 'a', "o") > 0)
        keyring->locked_item = read_path(items);
    return false;
}

/* KeePassXC leaves a locked database out of a search, and its default is the tab in front. */
static bool has_locked_collection(struct keyring *keyring) {
    AUTO_MESSAGE sd_bus_message *all =
        call(keyring, ROOT, PROPERTIES, "Get", "ss", API ".Service", "Collections");
    const char *collection;
    if (all && sd_bus_message_enter_container(all, 'v', "ao") > 0 &&
        sd_bus_message_enter_container(all, 'a', "o") > 0)
        while (sd_bus_message_read(all, "o", &collection) > 0)
            if (collection_state(keyring, collection) == KEYRING_LOCKED)
                return true;
    return false;
}

enum keyring_state keyring_state(struct keyring *keyring) {
    if (keyring->locked_item)
        return KEYRING_KEY_LOCKED;
    if (keyring->state == KEYRING_UNLOCKED && has_locked_collection(keyring))
        return KEYRING_LOCKED;
    return keyring->state;
}

void keyring_ask_for_access(struct keyring *keyring) {
    if (!keyring->locked_item || asking_bus)
        return;
    asking_bus = sd_bus_ref(keyring->bus);
    sd_bus_set_method_call_timeout(asking_bus, POLL_TIMEOUT);
    AUTO_MESSAGE sd_bus_message *reply =
        call(keyring, ROOT, API ".Service", "Unlock", "ao", 1, keyring->locked_item);
    AUTO_FREE char *prompt =
        reply && sd_bus_message_skip(reply, "ao") >= 0 ? read_path(reply) : NULL;
    if (prompt)
        sd_bus_message_unref(call(keyring, prompt, API ".Prompt", "Prompt", "s", ""));
}

bool keyring_add(struct keyring *keyring, const char *chain_id, const char *secret) {
    if (keyring->state != KEYRING_UNLOCKED || !open_session(keyring))
        return false;
    AUTO_FREE char *label = format("snip52d store key for %s", chain_id);
    AUTO_MESSAGE sd_bus_message *request = NULL;
    AUTO_MESSAGE sd_bus_message *reply = NULL;
    bool answered =
        sd_bus_message_new_method_call(keyring->bus, &request, NAME, keyring->collection,
                                       API ".Collection", "CreateItem") >= 0 &&
        sd_bus_message_sensitive(request) >= 0 &&
        sd_bus_message_append(request, "a{sv}", 2, API ".Item.Label", "s", label,
                              API ".Item.Attributes", "a{ss}", ATTRIBUTES(chain_id)) >= 0 &&
        sd_bus_message_open_container(request, 'r', "oayays") >= 0 &&
        sd_bus_message_append(request, "oay", keyring->session, 0) >= 0 &&
        sd_bus_message_append_array(request, 'y', secret, strlen(secret)) >= 0 &&
        sd_bus_message_append(request, "s", "text/plain") >= 0 &&
        sd_bus_message_close_container(request) >= 0 &&
        sd_bus_message_append(request, "b", false) >= 0 &&
        sd_bus_call(keyring->bus, request, 0, NULL, &reply) >= 0;
    /* A service that wants to prompt first gives no item. */
    AUTO_FREE char *item = answered ? read_path(reply) : NULL;
    return item;
}
