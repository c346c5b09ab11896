ctl_sources += files('commands.c', 'consumers.c', 'metrics.c')
