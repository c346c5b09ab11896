net_dependencies = [base, event_loop, libcurl, nettle, dependency('libwebsockets')]
net = declare_dependency(
  link_with: static_library('net',
    'block.c', 'endpoint.c', 'http.c', 'json_view.c', 'rest.c', 'rpc.c', 'splitter.c', 'tx.c',
    'websocket.c',
    dependencies: net_dependencies,
  ),
  dependencies: net_dependencies,
)
