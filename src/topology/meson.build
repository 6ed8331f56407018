topology_deps = [run_dep, m]
topology_dep = declare_dependency(
  link_with: static_library('topology',
    files('choice.c', 'fabric.c', 'interconnect.c', 'predict.c', 'shape.c', 'survey.c', 'wiring.c'),
    include_directories: src, dependencies: topology_deps),
  include_directories: src, dependencies: topology_deps,
)
