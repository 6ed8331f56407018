test('run', executable('test_run',
  files('test_daly.c', 'test_forecast.c', 'test_forecast_coverage.c'),
  dependencies: [unit, run_dep]))
