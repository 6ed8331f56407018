test('planners', executable('test_planners',
  files('test_costs.c', 'test_provision.c', 'test_plans.c', 'test_readers.c', 'test_shell.c', 'validate.c'),
  dependencies: [unit, lab_dep, replay_dep]))
