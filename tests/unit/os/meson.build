test('os', executable('test_os', files('test_files.c', 'test_machine.c'), dependencies: [unit, os_dep]))
