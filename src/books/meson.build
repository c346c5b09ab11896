books_dependencies = [engine, libcrypto]
books = declare_dependency(
  link_with: static_library('books',
    'movements.c', 'pairing.c', 'reconcile.c', 'settlement.c',
    dependencies: books_dependencies,
  ),
  dependencies: books_dependencies,
)
