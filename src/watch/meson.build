watch_dependencies = [chain, record, store, libcrypto]

watch = declare_dependency(
  link_with: static_library('watch',
    'add.c', 'consumer.c', 'contract.c', 'counter.c', 'credential.c', 'engine.c', 'gaps.c',
    'held.c', 'inquiry.c', 'look_back.c', 'matcher.c', 'movements.c', 'name.c', 'pairing.c',
    'point.c', 'progress.c', 'reconcile.c', 'record.c', 'refresh.c', 'refresher.c', 'registry.c',
    'rescan.c', 'saved.c', 'scanner.c', 'seed_update.c', 'seeds.c', 'settlement.c', 'state.c',
    'status.c', 'watch.c',
    dependencies: watch_dependencies,
  ),
  dependencies: watch_dependencies,
)
