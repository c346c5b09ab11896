feed_dependencies = [net, dependency('threads')]
feed = declare_dependency(
  link_with: static_library('feed',
    'catchup.c', 'follower.c', 'frame.c', 'prover.c', 'queue.c', 'stretch.c', 'subscription.c',
    dependencies: feed_dependencies,
  ),
  dependencies: feed_dependencies,
)
