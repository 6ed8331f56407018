task_deps = [client_dep]
task_dep = declare_dependency(
  link_with: static_library('task',
    files('attempt.c', 'command.c', 'cores.c', 'crew.c', 'hand.c', 'simulation.c'),
    include_directories: src, dependencies: task_deps),
  include_directories: src, dependencies: task_deps,
)
