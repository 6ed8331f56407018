test('node',
  executable('test_node', files('test_budget.c', 'test_lending.c', 'test_locator.c'),
    dependencies: [unit, node_dep]))
