executor_deps = [client_dep, compute_dep]
executor_dep = declare_dependency(
  link_with: static_library('executor',
    files(
      'attempt.c', 'command.c', 'confine.c', 'cores.c', 'descendants.c', 'executor.c', 'job_reader.c', 'live_log.c',
      'pool.c', 'protocol.c', 'simulation.c', 'suspend.c',
    ),
    include_directories: src, dependencies: executor_deps),
  include_directories: src, dependencies: executor_deps,
)
