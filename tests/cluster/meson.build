# Each folder includes only those before it: model, world, audit, history, then commands and scenarios.
simulator = declare_dependency(
  link_with: static_library('simulator',
    files(
      'model/fake_data.c', 'model/flow_workload.c', 'model/folder.c', 'model/workload.c',
      'world/agenda.c', 'world/caller.c', 'world/client.c', 'world/disk.c', 'world/executor.c', 'world/flow_client.c',
      'world/machine.c', 'world/network.c', 'world/office.c', 'world/worker.c', 'world/world.c',
      'audit/audit.c', 'audit/flow_audit.c',
      'history/faults.c', 'history/flow_users.c', 'history/history.c', 'history/users.c',
    ),
    dependencies: member_dep),
  dependencies: member_dep,
)

gridsim = executable('gridsim',
  files(
    'commands/dump.c', 'commands/figures.c', 'commands/long_queue.c', 'commands/main.c', 'commands/office_study.c',
    'commands/shared_graphs.c', 'commands/switches.c',
  ),
  dependencies: simulator)

# The long ones start first, so that no core waits for the last.
test('scenarios',
  executable('test_scenarios', files('scenarios/test_faults.c', 'scenarios/test_queue.c', 'scenarios/test_tree.c'),
    dependencies: [unit, simulator]),
  timeout: 120, priority: 1)
test('histories', gridsim, args: ['histories', '--count', '300'], timeout: 120, priority: 1)
test('histories with users', gridsim, args: ['histories', '--users', '--count', '200'], timeout: 120, priority: 1)
test('histories with flows', gridsim, args: ['histories', '--flows', '--count', '150'], timeout: 120, priority: 1)
test('histories of 200 nodes', gridsim, args: ['histories', '--count', '2', '--nodes', '200'], timeout: 120)
# With sanitizers, the search for each bug's seed would take minutes.
test('planted bugs', files('plant-bugs'),
  args: [meson.project_build_root()] + (get_option('b_sanitize') == 'none' ? [] : ['--check']),
  depends: gridsim, timeout: 300, priority: 1)
test('balance', gridsim, args: ['balance'])
test('office', gridsim, args: ['office', '--days', '1'], timeout: 300, priority: 1)
test('scale', gridsim, args: ['scale', '--nodes', '100'])
test('switches', gridsim, args: ['switches', '--nodes', '46'], timeout: 120)
