hooks_dependencies = [outputs, dependency('threads')]
hooks = declare_dependency(
  link_with: static_library('hooks',
    'arrivals.c', 'deliveries.c', 'hook.c', 'message.c', 'outbox.c', 'sender.c', 'settings.c',
    dependencies: hooks_dependencies,
  ),
  dependencies: hooks_dependencies,
)
