ctl_sources += files('alerts.c', 'commands.c', 'contacts.c')
