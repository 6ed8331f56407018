jobtable_deps = [tree_dep, archive_dep, sched_dep]
jobtable_dep = declare_dependency(
  link_with: static_library('jobtable',
    files(
      'job_history.c', 'tombstones.c',
      'accounting.c', 'clients.c', 'jobs.c', 'migrate.c', 'row.c', 'spec.c', 'sync.c', 'transitions.c',
    ),
    include_directories: src, dependencies: jobtable_deps),
  include_directories: src, dependencies: jobtable_deps,
)
