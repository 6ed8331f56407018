test('node',
  executable('test_node', files('test_budget.c', 'test_devices.c', 'test_address_watch.c', 'test_keys.c'),
    dependencies: [unit, node_dep]))
