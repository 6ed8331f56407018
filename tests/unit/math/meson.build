test('math', executable('test_math',
  files('device.c', 'reference.c', 'test_math.c'),
  c_args: '-DSOURCE_DIR="@0@"'.format(meson.project_source_root()),
  dependencies: [unit, compute_dep]),
  timeout: 300)
