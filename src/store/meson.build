store_deps = [proto_dep, os_dep, threads]
store_dep = declare_dependency(
  link_with: static_library('store',
    files(
      'default_folders.c', 'disk.c', 'disk_write.c', 'file_header.c', 'identity.c', 'inventory.c', 'labels.c',
      'lease.c', 'state_folder.c', 'store.c',
    ),
    include_directories: src, dependencies: store_deps),
  include_directories: src, dependencies: store_deps,
)
