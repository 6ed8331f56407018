engine_test = executable('test_engine',
  files('random_job.c', 'rig.c', 'test_checks.c', 'test_digest.c', 'test_faults.c', 'test_language.c', 'test_reference.c', 'test_survey.c',
    'test_verifier.c'),
  dependencies: [unit, compute_dep, step_dep])
engine_test_env = {'ENGINE_TEST_CACHE': meson.current_build_dir() / 'kernel-cache'}
test('engine', engine_test, env: engine_test_env + {'CK_EXCLUDE_TAGS': 'long'}, suite: long_if_sanitized, timeout: 600,
  priority: 1)
test('more engine', engine_test, env: engine_test_env + {'CK_INCLUDE_TAGS': 'long'}, suite: 'long', timeout: 600)

# card.c stands between the engine and OpenCL.
gpu_test = executable('test_gpu', files('card.c', 'rig.c', 'test_gpu.c'),
  c_args: '-DBENCHMARK_KERNELS="@0@"'.format(meson.project_source_root() / 'tools/benchmark/kernels'),
  dependencies: [unit, compute_dep, step_dep])
test('gpu', gpu_test, env: engine_test_env, suite: long_if_sanitized, timeout: 600)
if not is_sanitized
  test('other drivers', files('other-drivers'),
    args: [meson.current_build_dir() / 'other-drivers', gpu_test.full_path(), engine_test.full_path()],
    depends: [gpu_test, engine_test], env: engine_test_env, suite: 'long', timeout: 600)
endif

test('macros', executable('test_macros', files('test_macros.c'), dependencies: [unit, compute_dep]))

test('devices', executable('test_devices', files('test_devices.c'), dependencies: [unit, compute_dep]))

# puppet.c takes the place of the engine.
test('worker', executable('test_worker', files('handle.c', 'puppet.c', 'test_sandbox.c', 'test_worker.c'),
  dependencies: [unit, compute_dep]))
test('worker_opencl', executable('test_worker_opencl', files('handle.c', 'test_worker_opencl.c'),
  dependencies: [unit, compute_dep]), timeout: 600)

oclgrind = find_program('oclgrind', required: false)
# Oclgrind preloads its runtime, which a sanitizer's own runtime does not allow.
if oclgrind.found() and not is_sanitized
  test('engine-oclgrind', oclgrind,
    args: ['--data-races', '--uniform-writes', '--log', meson.current_build_dir() / 'oclgrind.log', engine_test],
    env: {'CK_RUN_CASE': 'gpu_driver_on_a_small_field'}, suite: 'long', timeout: 600)
endif
