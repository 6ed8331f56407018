run_deps = [proto_dep]
run_dep = declare_dependency(
  link_with: static_library('run',
    files('daly.c', 'forecast.c'),
    include_directories: src, dependencies: run_deps),
  include_directories: src, dependencies: run_deps,
)
