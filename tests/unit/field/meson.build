test('field', executable('test_field', files('test_reduce.c'), dependencies: [unit, field_dep]))
