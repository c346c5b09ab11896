libcurl = dependency('libcurl')
libsystemd = dependency('libsystemd')
source_root = include_directories('.')

foreach folder : ['base', 'chain', 'store', 'watch', 'api', 'daemon', 'ctl']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
