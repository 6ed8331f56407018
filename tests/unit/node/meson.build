test('node', executable('test_node', files('test_lending.c'), dependencies: [unit, node_dep]))
