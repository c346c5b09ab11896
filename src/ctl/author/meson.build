ctl_sources += files('commands.c')
