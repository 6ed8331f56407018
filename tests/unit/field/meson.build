test('field', executable('test_field', files('test_geometry.c', 'test_npy.c', 'test_reduce.c'),
  dependencies: [unit, field_dep]))
