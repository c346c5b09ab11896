#include "store/backup.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/paths.h"
#include "store/database.h"

#define PAGES_PER_STEP 1024

struct backup {
    struct store *store;
    char *folder, *path, *draft;
    sqlite3 *copy;
    sqlite3_backup *copying;
};

static bool open_copy(struct backup *backup, struct fault *fault) {
    if (access(backup->path, F_OK) == 0)
        return fail(fault, FAULT_EXISTS, "%s exists already; choose another folder", backup->path);
    int file = mkstemp(backup->draft);
    if (file < 0 || close(file) < 0)
        return fail(fault, FAULT_STORE, "cannot write in %s: %s", backup->folder, strerror(errno));
    if (sqlite3_open(backup->draft, &backup->copy) == SQLITE_OK &&
        sqlite3_exec(backup->copy, "PRAGMA journal_mode = OFF", NULL, NULL, NULL) == SQLITE_OK)
        backup->copying =
            sqlite3_backup_init(backup->copy, "main", backup->store->database, "main");
    if (!backup->copying)
        database_explain(backup->copy, backup->path, fault);
    return backup->copying;
}

struct backup *backup_begin(struct store *store, const char *folder, struct fault *fault) {
    struct backup *backup = NEW(struct backup);
    backup->store = store;
    backup->folder = copy_string(folder);
    backup->path = format("%s/%s.db", folder, store->chain_id);
    backup->draft = format("%s.XXXXXX", backup->path);
    if (path_make_folder(folder, fault) && open_copy(backup, fault))
        return backup;
    backup_free(backup);
    return NULL;
}

static bool publish(struct backup *backup, struct fault *fault) {
    if (!store_key_export(backup->store->chain_id, &backup->store->key, backup->folder, fault))
        return false;
    if (rename(backup->draft, backup->path) < 0)
        return fail(fault, FAULT_STORE, "cannot create %s: %s", backup->path, strerror(errno));
    return path_sync_folder(backup->folder, fault);
}

bool backup_step(struct backup *backup, bool *ret_done, struct fault *fault) {
    /* SQLite copies only between transactions, and carries later changes over by itself. A store
     * that cannot commit can still be read, and is the one most worth saving. */
    store_commit(backup->store, NULL);
    int code = sqlite3_backup_step(backup->copying, PAGES_PER_STEP);
    *ret_done = code == SQLITE_DONE;
    if (code == SQLITE_OK)
        return true;
    sqlite3_backup_finish(backup->copying);
    backup->copying = NULL;
    if (!*ret_done)
        database_explain(backup->copy, backup->path, fault);
    return *ret_done && publish(backup, fault);
}

void backup_free(struct backup *backup) {
    sqlite3_backup_finish(backup->copying);
    sqlite3_close(backup->copy);
    unlink(backup->draft);
    free(backup->folder);
    free(backup->path);
    free(backup->draft);
    free(backup);
}
