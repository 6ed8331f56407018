tree_deps = [proto_dep]
tree_dep = declare_dependency(
  link_with: static_library('tree',
    files(
      'builder.c', 'detector.c', 'graph.c', 'join.c', 'link.c', 'link_meter.c', 'membership.c', 'merge.c',
      'neighbours.c', 'pacer.c', 'peers.c', 'reachability.c', 'suspicion.c', 'tree.c',
      'routes.c',
    ),
    include_directories: src, dependencies: tree_deps),
  include_directories: src, dependencies: tree_deps,
)
