if not get_option('tests')
  subdir_done()
endif

benchmark('library',
  executable('bench-library', 'library.c', dependencies: [snip52, libsodium]),
  args: meson.project_source_root() / 'tests/vectors',
)

if not get_option('library_only')
  executable('bench-fill', 'fill.c', dependencies: model)
endif
