# A user's manager reads lib/ under /usr and /usr/local, but only share/ under ~/.local.
prefix = get_option('prefix')
system_wide = prefix in ['/usr', '/usr/local']
unit_dir = (system_wide ? 'lib' : get_option('datadir')) / 'systemd/user'

foreach unit : ['snip52d.service', 'snip52d-reconcile.service']
  configure_file(
    input: unit + '.in',
    output: unit,
    configuration: {'bindir': prefix / get_option('bindir')},
    install_dir: unit_dir,
  )
endforeach

install_data('snip52d.socket', 'snip52d-reconcile.timer', install_dir: unit_dir)

if not import('fs').exists('/proc/sys/kernel/apparmor_restrict_unprivileged_userns')
  install_data('capabilities.conf', install_dir: unit_dir / 'snip52d.service.d')
endif

if system_wide
  subdir('system')
endif
