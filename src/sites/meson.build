sites_deps = [proto_dep, sched_dep, os_dep, jansson]
sites_dep = declare_dependency(
  link_with: static_library('sites',
    files('demand.c', 'fleet.c', 'flow_dag.c', 'shell.c', 'sites.c', 'slurm.c', 'wfformat.c'),
    include_directories: src, dependencies: sites_deps),
  include_directories: src, dependencies: sites_deps,
)
