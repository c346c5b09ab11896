books_dependencies = [scan, libcrypto]
books = declare_dependency(
  link_with: static_library('books',
    'account_notes.c', 'amount.c', 'audit.c', 'auto_reconciler.c', 'books.c', 'completer.c',
    'doubts.c', 'failures.c', 'lcd_session.c', 'movements.c', 'parts.c', 'reconcile.c',
    'reconcile_command.c', 'settlement.c', 'upgrade.c', 'waiting.c',
    dependencies: books_dependencies,
  ),
  dependencies: books_dependencies,
)
