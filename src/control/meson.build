control_deps = [jobtable_dep]
control_dep = declare_dependency(
  link_with: static_library('control',
    files(
      'orders.c', 'progress.c', 'reporter.c',
    ),
    include_directories: src, dependencies: control_deps),
  include_directories: src, dependencies: control_deps,
)
