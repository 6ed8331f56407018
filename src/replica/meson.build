replica_deps = [control_dep]
replica_dep = declare_dependency(
  link_with: static_library('replica',
    files(
      'buddy.c', 'catalog.c', 'chunk_copier.c', 'chunk_reader.c', 'chunk_server.c', 'chunk_writer.c',
    ),
    include_directories: src, dependencies: replica_deps),
  include_directories: src, dependencies: replica_deps,
)
