base_deps = [m, msgpack, unistring, xxhash]
base_dep = declare_dependency(
  link_with: static_library('base',
    files('buf.c', 'codec_decode.c', 'codec_encode.c', 'error.c', 'map.c', 'mem.c', 'random.c', 'shell_word.c', 'units.c'),
    include_directories: src, dependencies: base_deps),
  include_directories: src, dependencies: base_deps,
)
