executor_deps = [client_dep, compute_dep]
executor_dep = declare_dependency(
  link_with: static_library('executor',
    files(
      'attempt.c', 'command.c', 'cores.c', 'executor.c', 'pool.c', 'protocol.c', 'simulation.c',
      'confine.c', 'live_log.c', 'suspend.c',
    ),
    include_directories: src, dependencies: executor_deps),
  include_directories: src, dependencies: executor_deps,
)
