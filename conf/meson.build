install_data('snip52d.conf', install_dir: get_option('datadir') / 'doc/snip52d/examples')
