test('job', executable('test_job',
  files('folder.c', 'test_decode.c', 'test_flow.c', 'test_identity.c', 'test_input.c', 'test_keys.c', 'test_mistakes.c',
    'test_models.c', 'test_sweep.c', 'test_typed.c'),
  dependencies: [unit, job_dep]))
