# Each folder includes only those before it: model, world, audit, history, then commands and scenarios.
simulator = declare_dependency(
  link_with: static_library('simulator',
    files(
      'model/fake_data.c', 'model/flow_workload.c', 'model/folder.c', 'model/workload.c',
      'model/recipe.c', 'world/legs.c', 'world/turn.c',
      'model/agenda.c', 'world/caller.c', 'world/client.c', 'world/disk.c', 'world/executor.c', 'world/flow_client.c',
      'world/machine.c', 'world/network.c', 'history/office.c', 'world/worker.c', 'world/world.c',
      'audit/audit.c', 'audit/flow_audit.c',
      'history/revocations.c',
      'history/annals.c',
      'audit/seat_audit.c', 'history/sharers.c',
      'history/faults.c', 'history/flow_users.c', 'history/history.c', 'history/users.c',
    ),
    dependencies: member_dep),
  dependencies: member_dep,
)

gridsim = executable('gridsim',
  files(
    'commands/dump.c', 'commands/figures.c', 'commands/long_queue.c', 'commands/main.c', 'commands/office_study.c',
    'commands/long_history.c',
    'commands/shared_graphs.c', 'commands/switches.c',
  ),
  dependencies: simulator)

# Sanitizers make the simulator four times slower, so that build plays the first of the same seeds, and no long study.
fewer = is_sanitized ? 7 : 1

# The long ones start first, so that no core waits for the last.
scenarios = executable('test_scenarios',
  files('scenarios/test_audits.c', 'scenarios/test_chunk_reader.c', 'scenarios/test_faults.c', 'scenarios/test_history.c',
    'scenarios/test_long_steps.c', 'scenarios/test_queue.c', 'scenarios/test_relays.c', 'scenarios/test_solvers.c', 'scenarios/test_tasks.c',
    'scenarios/test_tree.c'),
  dependencies: [unit, simulator])
test('scenarios', scenarios, env: {'UNIT_MOST_ROUNDS': '3'}, suite: long_if_sanitized, timeout: 120, priority: 1)
if not is_sanitized
  test('all rounds of the scenarios', scenarios, suite: 'long', timeout: 300, priority: 1)
endif
foreach name, history : {'histories': [250, []], 'histories with users': [160, ['--users']],
                         'histories with firewalls': [120, ['--firewalls']],
                         'histories with shared nodes': [40, ['--shares', '--flows']],
                         'histories with flows': [120, ['--flows']], 'histories with a defect': [14, ['--defect']]}
  test(name, gridsim, args: ['histories', '--count', (history[0] / fewer).to_string()] + history[1],
    timeout: 120, priority: 1)
  if not is_sanitized
    test('more ' + name, gridsim, args: ['histories', '--count', (4 * history[0]).to_string()] + history[1],
      suite: 'long', timeout: 300)
  endif
endforeach
test('histories with keys', gridsim, args: ['histories', '--count', (60 / fewer).to_string(), '--keys', '--flows'], timeout: 120)
test('histories of 200 nodes', gridsim, args: ['histories', '--count', '2', '--nodes', '200'], timeout: 120)
test('bugs can be planted', files('plant-bugs'), args: [meson.project_build_root(), '--check'], depends: gridsim)
test('balance', gridsim, args: ['balance'])
test('scale', gridsim, args: ['scale', '--nodes', '100'])
if not is_sanitized
  test('planted bugs', files('plant-bugs'), args: [meson.project_build_root()], depends: gridsim, suite: 'long',
    timeout: 300, priority: 1)
  # In this one, a node sends a series' frame to all others at once, which takes it many timeouts.
  test('a full link', gridsim, args: ['histories', '--nodes', '1000', '--seed', '84', '--count', '1'], suite: 'long', timeout: 120)
  test('history', gridsim, args: ['history'], suite: 'long', timeout: 120)
  test('office', gridsim, args: ['office', '--days', '1'], suite: 'long', timeout: 300, priority: 1)
  test('switches', gridsim, args: ['switches', '--nodes', '46'], suite: 'long', timeout: 120)
endif
