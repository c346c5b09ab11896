ctl_sources += files('channels.c', 'commands.c')
