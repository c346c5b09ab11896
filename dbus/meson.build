install_data('org.snip52.Listener1.xml', install_dir: get_option('datadir') / 'dbus-1/interfaces')

configure_file(
  input: 'org.snip52.Listener1.service.in',
  output: '@BASENAME@',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: get_option('datadir') / 'dbus-1/services',
)
