test('node', executable('test_node', files('test_budget.c', 'test_lending.c'), dependencies: [unit, node_dep]))
