test('client',
  executable('test_client',
    files('expect.c', 'mock.c', 'mock_data.c', 'test_csv_rows.c', 'test_folder.c', 'test_options.c',
      'test_programs.c', 'test_session.c', 'test_sweep_table.c', 'test_terminal.c', 'test_top.c',
      'test_web.c'),
    dependencies: [unit, gridtop_dep, cc.find_library('util', required: false)]),
  env: {'GRIDCTL': gridctl.full_path(), 'GRIDTOP': gridtop.full_path()},
  depends: [gridctl, gridtop],
  timeout: 600,
)

# For the system tests of gridtop.
executable('mock_grid', files('mock.c', 'mock_data.c', 'mock_grid.c'), dependencies: [unit, client_dep])
