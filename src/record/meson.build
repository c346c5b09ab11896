record = declare_dependency(
  link_with: static_library('record', 'notice.c', 'phrase.c', 'snip20.c', 'wording.c',
    dependencies: base,
  ),
  dependencies: base,
)
