access_deps = [proto_dep, sodium]
access_dep = declare_dependency(
  link_with: static_library('access',
    files('credentials.c', 'keyring.c'),
    include_directories: src, dependencies: access_deps),
  include_directories: src, dependencies: access_deps,
)
