base_deps = [m, msgpack, xxhash]
base_dep = declare_dependency(
  link_with: static_library('base',
    files('buf.c', 'codec.c', 'codec_decode.c', 'error.c', 'map.c', 'mem.c', 'random.c', 'units.c'),
    include_directories: src, dependencies: base_deps),
  include_directories: src, dependencies: base_deps,
)
