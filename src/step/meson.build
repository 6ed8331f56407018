step_deps = [replica_dep, partition_dep]
step_dep = declare_dependency(
  link_with: static_library('step',
    files(
      'allreduce.c', 'halo.c', 'inquiry.c', 'judge.c', 'lifecycle.c', 'loader.c', 'mailbox.c', 'meter.c', 'script.c',
      'stepper.c', 'windows.c',
    ),
    include_directories: src, dependencies: step_deps),
  include_directories: src, dependencies: step_deps,
)
