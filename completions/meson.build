datadir = get_option('datadir')
install_data('snip52ctl.bash', rename: 'snip52ctl', install_dir: datadir / 'bash-completion/completions')
install_data('snip52ctl.zsh', rename: '_snip52ctl', install_dir: datadir / 'zsh/site-functions')
install_data('snip52ctl.fish', install_dir: datadir / 'fish/vendor_completions.d')
