#include "ctl/server/commands.h"

const struct command *const server_commands[] = {&consumers_command, &test_hook_command,
                                                 &resend_command, &metrics_command, NULL};
