install_data('snip52d.conf', 'snip52d.rules.yml',
  install_dir: get_option('datadir') / 'doc/snip52d/examples',
)
