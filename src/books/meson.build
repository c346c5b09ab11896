books_dependencies = [scan, libcrypto]
books = declare_dependency(
  link_with: static_library('books',
    'amount.c', 'audit.c', 'bookmark.c', 'books.c', 'completer.c', 'doubts.c', 'errand.c',
    'failures.c', 'movements.c', 'reconcile.c', 'round.c',
    'settlement.c', 'sweeper.c', 'upgrade.c', 'waiting.c',
    dependencies: books_dependencies,
  ),
  dependencies: books_dependencies,
)
