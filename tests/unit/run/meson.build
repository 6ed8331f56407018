test('run', executable('test_run',
  files(
    'test_catalog.c', 'test_clusters.c',
    'test_daly.c', 'test_draft.c', 'test_forecast.c', 'test_forecast_coverage.c', 'test_meter.c',
    'test_halo.c', 'test_split.c',
  ),
  dependencies: [unit, run_dep]))
