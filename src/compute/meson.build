embed = [find_program('python3'), meson.project_source_root() / 'kernels/embed.py', '@OUTPUT@', '@INPUT@']
bandwidth_text = custom_target('bandwidth_text',
  input: 'engine/bandwidth.cl', output: ['bandwidth_text.c', 'bandwidth_text.h'], command: embed)

compute_deps = [proto_dep, os_dep, kernels_dep, dependency('libseccomp'), opencl, threads, m]
compute_dep = declare_dependency(
  link_with: static_library('compute', bandwidth_text,
    files(
      'codegen/cell_names.c', 'codegen/constants.c', 'codegen/explain.c', 'codegen/functions.c', 'codegen/functions_host.c',
      'codegen/grammar.c', 'codegen/handles.c', 'codegen/lookups.c', 'codegen/model.c', 'codegen/rewrite.c', 'codegen/scope.c',
      'codegen/checks.c', 'codegen/expression.c', 'codegen/operand.c', 'codegen/undefined.c',
      'codegen/source.c', 'codegen/syntax.c', 'codegen/tables.c',
      'driver/blocks.c', 'driver/cpu.c', 'driver/cpu_rings.c', 'driver/cpu_source.c', 'driver/cpu_transfer.c',
      'driver/cpu_watch.c', 'driver/driver.c', 
      'driver/gpu.c', 'driver/gpu_copy.c', 'driver/gpu_fusion.c', 'driver/gpu_levels.c', 'driver/gpu_parts.c',
      'driver/gpu_pass.c', 'driver/gpu_patches.c', 'driver/gpu_queue.c', 'driver/gpu_window.c', 'driver/pace.c', 'driver/watch.c',
      'engine/inspect.c', 'engine/legs.c',
      'engine/blame.c', 'engine/denormals.c', 'engine/devices.c', 'engine/digest.c', 'engine/engine.c', 'engine/frame.c',
      'engine/interior.c', 'engine/observe.c', 'engine/sample.c', 'engine/state.c', 'engine/thin.c',
      'engine/tiling.c', 'engine/trial.c', 'engine/tuning.c', 'engine/verifier.c',
      'opencl/answers.c', 'opencl/opencl.c', 'opencl/program.c', 'opencl/survey.c',
      'sandbox/calls.c', 'sandbox/files.c', 'sandbox/prefixes.c', 'sandbox/sandbox.c',
      'sandbox/environment.c', 'sandbox/modes.c',
      'worker/cache.c', 'worker/child.c', 'worker/one_shot.c', 'worker/precompile.c', 'worker/serve.c',
      'worker/shared.c', 'worker/worker.c',
    ),
    include_directories: src, dependencies: compute_deps),
  include_directories: src, dependencies: compute_deps,
)
