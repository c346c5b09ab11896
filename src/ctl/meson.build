snip52ctl = executable('snip52ctl',
  'add.c', 'admin.c', 'arguments.c', 'client.c', 'complete.c', 'csv.c', 'decode.c', 'help.c',
  'import.c', 'input.c', 'lines.c', 'main.c', 'output.c', 'reconcile.c', 'records.c', 'signing.c',
  'status.c', 'table.c', 'wait.c', 'watches.c',
  dependencies: record,
  install: true,
)
