scan_dependencies = [feed, model, query]
scan = declare_dependency(
  link_with: static_library('scan',
    'engine.c', 'gaps.c', 'held.c', 'inquiry.c', 'look_back.c', 'matcher.c', 'point.c', 'record.c',
    'refresh.c', 'refresher.c', 'scanner.c', 'state.c', 'status.c',
    dependencies: scan_dependencies,
  ),
  dependencies: scan_dependencies,
)
