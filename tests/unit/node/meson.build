test('node', executable('test_node', files('test_lending.c', 'test_locator.c'), dependencies: [unit, node_dep]))
