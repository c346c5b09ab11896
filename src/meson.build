libcurl = dependency('libcurl', version: '>= 7.87')
libsystemd = dependency('libsystemd')
source_root = include_directories('.')

foreach folder : ['base', 'record', 'chain', 'store', 'watch', 'api', 'daemon', 'ctl']
  subdir(folder)
endforeach
