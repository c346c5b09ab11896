outputs_dependencies = [api]
outputs = declare_dependency(
  link_with: static_library('outputs',
    'alerts.c', 'desktop.c', 'digest.c', 'notifier.c',
    dependencies: outputs_dependencies,
  ),
  dependencies: outputs_dependencies,
)
