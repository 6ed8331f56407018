compute_deps = [proto_dep, os_dep, kernels_dep, dependency('libseccomp'), opencl, threads, m]
compute_dep = declare_dependency(
  link_with: static_library('compute',
    files(
      'codegen/functions_host.c',
      'codegen/functions.c',
      'codegen/tables.c', 'codegen/declaration.c', 'codegen/directives.c', 'codegen/explain.c', 'codegen/expression.c', 'codegen/macros.c',
      'codegen/scope.c', 'codegen/syntax.c', 'codegen/words.c', 'codegen/model.c', 'codegen/rewrite.c', 'codegen/source.c',
      'engine/blame.c', 'engine/blocks.c', 'engine/cpu.c', 'engine/cpu_rings.c', 'engine/cpu_source.c', 'engine/cpu_transfer.c', 'engine/cpu_watch.c', 'engine/denormals.c', 'engine/devices.c', 'engine/driver.c',
      'engine/engine.c', 'engine/frame.c', 'engine/gpu.c', 'engine/interior.c', 'engine/observe.c', 'engine/pace.c', 'engine/sample.c', 'engine/state.c', 'engine/thin.c', 'engine/tiling.c',
      'engine/trial.c', 'engine/tuning.c', 'engine/watch.c',
      'opencl/answers.c', 'opencl/opencl.c', 'opencl/program.c', 'opencl/survey.c',
      'sandbox/calls.c', 'sandbox/files.c', 'sandbox/sandbox.c',
      'worker/cache.c', 'worker/child.c', 'worker/one_shot.c', 'worker/precompile.c', 'worker/serve.c',
      'worker/shared.c', 'worker/worker.c',
    ),
    include_directories: src, dependencies: compute_deps),
  include_directories: src, dependencies: compute_deps,
)
