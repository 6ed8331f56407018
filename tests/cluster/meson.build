simulator = declare_dependency(
  link_with: static_library('simulator',
    files(
      'agenda.c', 'audit.c', 'client.c', 'disk.c', 'folder.c', 'users.c', 'history.c', 'machine.c', 'mishap.c', 'network.c', 'office.c',
      'token.c', 'worker.c', 'workload.c', 'world.c',
    ),
    dependencies: member_dep),
  dependencies: member_dep,
)

gridsim = executable('gridsim',
  files('autopsy.c', 'graphs.c', 'figures.c', 'long_queue.c', 'main.c', 'office_study.c'),
  dependencies: simulator)

# The long ones start first, so that no core waits for the last.
test('stories',
  executable('test_stories', files('test_queue_stories.c', 'test_stories.c', 'test_tree_stories.c'),
    dependencies: [unit, simulator]),
  priority: 1)
test('histories', gridsim, args: ['histories', '--count', '300'], timeout: 120, priority: 1)
test('histories with users', gridsim, args: ['histories', '--users', '--count', '200'], timeout: 120, priority: 1)
test('histories of 200 nodes', gridsim, args: ['histories', '--count', '2', '--nodes', '200'], timeout: 120)
test('balance', gridsim, args: ['balance'])
test('office', gridsim, args: ['office', '--days', '1'], timeout: 300, priority: 1)
test('scale', gridsim, args: ['scale', '--nodes', '100'])
