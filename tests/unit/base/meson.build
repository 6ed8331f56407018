test('base', executable('test_base', files('test_codec.c', 'test_containers.c', 'test_shell_word.c', 'test_units.c'),
  dependencies: [unit, base_dep]))
