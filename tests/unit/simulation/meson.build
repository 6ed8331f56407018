test('simulation', executable('test_simulation',
  files(
    'test_catalog.c', 'test_clusters.c',
    'test_daly.c', 'test_graph.c', 'test_forecast.c', 'test_forecast_coverage.c', 'test_meter.c',
    'test_halo.c', 'test_split.c', 'test_placement.c', 'test_allreduce.c', 'test_link_tests.c', 'test_pacer.c',
    'test_windows.c',
    'stencil.c',
  ),
  dependencies: [unit, member_dep]), suite: long_if_sanitized, timeout: 120)
