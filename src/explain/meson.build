explain = declare_dependency(
  link_with: static_library('explain',
    'diagnosis.c', 'explain.c', 'finding.c', 'lookup.c', 'mistakes.c', 'payload.c', 'transaction.c',
    dependencies: engine,
  ),
  dependencies: engine,
)
