client_deps = [proto_dep, threads]
client_dep = declare_dependency(
  link_with: static_library('client',
    files('console.c', 'options.c', 'plain.c'),
    include_directories: src, dependencies: client_deps),
  include_directories: src, dependencies: client_deps,
)
