cli_sources = files(
  'apply.c', 'boot-words.c', 'boots.c', 'capture.c', 'check.c', 'cli.c', 'client.c', 'cmdline.c',
  'diff.c', 'dot.c', 'explain.c', 'findings.c', 'fix-callbacks.c', 'fix.c', 'helper.c', 'labels.c',
  'look.c', 'main.c', 'print.c', 'program.c', 'reload.c', 'status.c', 'terminal.c',
  'test-command.c', 'test-errors.c', 'test-results.c', 'test.c', 'topo.c', 'tree.c', 'validate.c',
  'verdicts.c', 'wait.c', 'write-ports.c',
)

subdir('completion')
