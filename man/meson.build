scdoc = find_program('scdoc', native: true)

foreach page : ['snip52d.1', 'snip52ctl.1', 'snip52d.conf.5', 'org.snip52.Listener1.5']
  custom_target(page,
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
