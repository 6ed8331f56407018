test('queue', executable('test_queue',
  files('test_backfill.c', 'test_habits.c', 'test_profile.c', 'test_share.c', 'test_threads.c'),
  dependencies: [unit, predict_dep, replay_dep]), timeout: 120)
