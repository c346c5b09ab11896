/* Where things live, after the XDG Base Directory specification. Paths are the caller's to free. */
#pragma once

#include "base/fault.h"

char *path_config_file(void);
char *path_state_folder(void);
char *path_data_folder(void);

#define PATH_SYSTEM_SOCKET "/run/snip52d/socket"

/* SNIP52D_SOCKET, or else the user's own. NULL without that and XDG_RUNTIME_DIR. */
char *path_socket(struct fault *fault);

/* Creates `path` and its missing parents, for this user alone. */
bool path_make_folder(const char *path, struct fault *fault);

/* Makes the names in a folder survive a power cut. */
bool path_sync_folder(const char *path, struct fault *fault);
