chain_dependencies = [
  base, event_loop, libcurl, nettle, dependency('libwebsockets'), dependency('threads'),
]

chain = declare_dependency(
  link_with: static_library('chain',
    'block.c', 'catchup.c', 'endpoint.c', 'feed.c', 'follower.c', 'frame.c', 'http.c',
    'json_view.c', 'lcd.c', 'locator.c', 'pins.c', 'poll.c', 'prover.c', 'queue.c', 'rest.c',
    'rpc.c', 'splitter.c', 'stretch.c', 'tx.c', 'websocket.c',
    dependencies: chain_dependencies,
  ),
  dependencies: chain_dependencies,
)
