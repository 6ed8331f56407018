jobtable_deps = [tree_dep, sched_dep]
jobtable_dep = declare_dependency(
  link_with: static_library('jobtable',
    files(
      'accounting.c', 'clients.c', 'jobs.c', 'migrate.c', 'row.c', 'spec.c', 'sync.c', 'transitions.c',
    ),
    include_directories: src, dependencies: jobtable_deps),
  include_directories: src, dependencies: jobtable_deps,
)
