engine_sources = files(
  'engine.c', 'engine_answers.c', 'engine_blocks.c', 'engine_cpu.c', 'engine_cpu_transfer.c', 'engine_devices.c', 'engine_driver.c',
  'engine_explain.c', 'engine_frame.c', 'engine_gpu.c', 'engine_model.c', 'engine_opencl.c', 'engine_pace.c',
  'engine_program.c', 'engine_rewrite.c', 'engine_source.c', 'engine_state.c', 'engine_tiling.c', 'engine_tuning.c',
)

compute_sources = files(
  'cache.c', 'child.c', 'errand.c', 'precompile.c', 'sandbox.c', 'sandbox_calls.c', 'sandbox_files.c',
  'serve.c', 'shared.c', 'worker.c',
)

compute_deps = [proto_dep, os_dep, kernels_dep, dependency('libseccomp'), opencl, threads, m]
compute_dep = declare_dependency(
  link_with: static_library('compute', engine_sources, compute_sources,
    include_directories: src, dependencies: compute_deps),
  include_directories: src, dependencies: compute_deps,
)
