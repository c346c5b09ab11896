#include "ctl/command.h"

const struct command *const desktop_commands[] = {&mute_command, &unmute_command,
                                                  &test_alert_command, NULL};
