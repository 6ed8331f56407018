test('math', executable('test_math',
  files('device.c', 'host.c', 'test_math.c'),
  c_args: '-DSOURCE_DIR="@0@"'.format(meson.project_source_root()),
  include_directories: include_directories('../../../kernels'),
  dependencies: [unit, m, opencl]),
  timeout: 300)
