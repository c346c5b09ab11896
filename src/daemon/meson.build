snip52d = executable('snip52d',
  'config.c', 'config_file.c', 'config_url.c', 'daemon.c', 'main.c',
  dependencies: [hooks, outputs, dependency('inih')],
  install: true,
)
