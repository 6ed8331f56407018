store_deps = [proto_dep, os_dep, threads]
store_dep = declare_dependency(
  link_with: static_library('store',
    files('folder.c', 'inventory.c', 'keeper.c', 'seal.c', 'store.c'),
    include_directories: src, dependencies: store_deps),
  include_directories: src, dependencies: store_deps,
)
