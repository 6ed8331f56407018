project('gridnode', 'c',
  version: '0.2.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-DCL_TARGET_OPENCL_VERSION=120',
  '-DGRID_VERSION="@0@"'.format(meson.project_version()),
  '-ffp-contract=off',
  cc.get_supported_arguments(
    '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wundef', '-Wvla',
    '-Wwrite-strings', '-Wpointer-arith', '-Wno-format-truncation', '-Wno-missing-field-initializers'),
  language: 'c',
)

m = cc.find_library('m')
threads = dependency('threads')
zmq = dependency('libzmq', version: '>= 4.3.4', include_type: 'system')
czmq = dependency('libczmq', include_type: 'system')
msgpack = dependency('msgpack-c', 'msgpack', include_type: 'system')
sodium = dependency('libsodium')
blosc = dependency('blosc', version: '>= 1.16')
xxhash = dependency('libxxhash')
yaml = dependency('yaml-0.1')
jansson = dependency('jansson')
csv = cc.find_library('csv', has_headers: 'csv.h')
unistring = cc.find_library('unistring', has_headers: 'unistr.h')
microhttpd = dependency('libmicrohttpd', version: '>= 0.9.71', include_type: 'system')
png = dependency('libpng', include_type: 'system')
zlib = dependency('zlib')
opencl = dependency('OpenCL')
check = dependency('check', required: get_option('tests'))

build_id = vcs_tag(command: [meson.project_source_root() / 'tools/build-id'], fallback: 'unknown',
  input: 'src/cli/build_id.c.in', output: 'build_id.c')

# Each folder is a static library that depends only on folders listed before it.
src = include_directories('src')
subdir('kernels')
foreach folder : [
  'base', 'field', 'job', 'proto', 'access', 'tree', 'archive', 'sched', 'predict', 'partition', 'jobtable', 'control', 'replica', 'step',
  'root', 'os', 'net', 'store', 'compute', 'cli', 'output', 'client', 'executor', 'cluster', 'node',
]
  subdir('src' / folder)
endforeach
subdir('tools')

# Declared here so that the programs land at the top of the build folder.
program_deps = {
  'gridnode': node_dep,
  'gridctl': [client_dep, compute_dep, cluster_dep, predict_dep, replay_dep, topology_dep, zlib],
  'gridtop': [gridtop_dep, ncurses],
}
gridnode = executable('gridnode', gridnode_sources, dependencies: program_deps['gridnode'], install: true)
gridctl = executable('gridctl', gridctl_sources, dependencies: program_deps['gridctl'], install: true)
gridtop = executable('gridtop', gridtop_sources, dependencies: program_deps['gridtop'], install: true)
subdir(get_option('python') ? 'python' : 'packaging')

if check.found()
  # The suite 'long' runs only with `tools/check long`.
  is_sanitized = get_option('b_sanitize') != 'none'
  long_if_sanitized = is_sanitized ? ['long'] : []
  subdir('tests/unit')
  subdir('tests/cluster')
  subdir('tests/fuzz')
  subdir('tests/system')
endif
