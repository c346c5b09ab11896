if get_option('library_only')
  subdir_done()
endif

install_data('snip52d.conf', install_dir: get_option('datadir') / 'doc/snip52d/examples')
