cluster_deps = [proto_dep, sched_dep, os_dep]
cluster_dep = declare_dependency(
  link_with: static_library('cluster',
    files(
      'demand.c', 'provision.c', 'shell.c', 'sites.c', 'slurm.c',
    ),
    include_directories: src, dependencies: cluster_deps),
  include_directories: src, dependencies: cluster_deps,
)
