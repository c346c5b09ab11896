configure_file(
  input: 'snip52d.service.in',
  output: 'snip52d.service',
  configuration: {'bindir': prefix / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
install_data('snip52d.socket', install_dir: 'lib/systemd/system')
install_data('sysusers.conf', rename: 'snip52d.conf', install_dir: 'lib/sysusers.d')
install_data('tmpfiles.conf', rename: 'snip52d.conf', install_dir: 'lib/tmpfiles.d')
