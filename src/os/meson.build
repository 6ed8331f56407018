os_deps = [base_dep, threads]
os_dep = declare_dependency(
  link_with: static_library('os',
    files('clock.c', 'files.c', 'host.c', 'machine.c', 'signals.c', 'start.c'),
    include_directories: src, dependencies: os_deps),
  include_directories: src, dependencies: os_deps,
)
