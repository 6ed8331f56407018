store_deps = [proto_dep, os_dep, threads]
store_dep = declare_dependency(
  link_with: static_library('store',
    files('disk.c', 'disk_write.c', 'inventory.c', 'seal.c', 'state_folder.c', 'store.c'),
    include_directories: src, dependencies: store_deps),
  include_directories: src, dependencies: store_deps,
)
