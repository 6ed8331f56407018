engine_test = executable('test_engine',
  files('random_job.c', 'rig.c', 'test_reference.c'),
  dependencies: [unit, compute_dep])
engine_test_env = {'ENGINE_TEST_CACHE': meson.current_build_dir() / 'kernel-cache'}
test('engine', engine_test, env: engine_test_env, timeout: 600)

# puppet.c takes the place of the engine.
test('worker', executable('test_worker', files('handle.c', 'puppet.c', 'test_sandbox.c', 'test_worker.c'),
  dependencies: [unit, compute_dep]))
test('worker_opencl', executable('test_worker_opencl', files('handle.c', 'test_worker_opencl.c'),
  dependencies: [unit, compute_dep]), timeout: 600)
