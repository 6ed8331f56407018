sites_deps = [job_dep, sched_dep, os_dep, jansson]
sites_dep = declare_dependency(
  link_with: static_library('sites',
    files('sites.c', 'wfformat.c'),
    include_directories: src, dependencies: sites_deps),
  include_directories: src, dependencies: sites_deps,
)
