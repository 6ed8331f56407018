partition_deps = [job_dep]
partition_dep = declare_dependency(
  link_with: static_library('partition',
    files(
      'capacity.c', 'cost.c', 'outline.c', 'placement.c', 'split.c', 'zoning.c',
    ),
    include_directories: src, dependencies: partition_deps),
  include_directories: src, dependencies: partition_deps,
)
