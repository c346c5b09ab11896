api = declare_dependency(
  link_with: static_library('api',
    'alerts.c', 'buffer.c', 'bus.c', 'bus_calls.c', 'bus_signals.c', 'bus_values.c', 'commands.c',
    'committer.c', 'connection.c', 'copier.c', 'digest.c', 'notifier.c', 'params.c', 'reader.c',
    'request.c', 'service.c', 'socket.c', 'tail.c',
    dependencies: watch,
  ),
  dependencies: watch,
)
