tree_deps = [proto_dep]
tree_dep = declare_dependency(
  link_with: static_library('tree',
    files('chart.c', 'court.c', 'draft.c', 'govern.c', 'join.c', 'link.c', 'merge.c', 'reach.c', 'sounding.c',
      'tree.c', 'watch.c'),
    include_directories: src, dependencies: tree_deps),
  include_directories: src, dependencies: tree_deps,
)
