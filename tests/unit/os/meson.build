test('os', executable('test_os', files('test_machine.c'), dependencies: [unit, os_dep]))
