test('topology', executable('test_topology',
  files('test_fabric.c', 'test_predict.c', 'test_ranking.c', 'test_shape.c'),
  dependencies: [unit, topology_dep]))
