# The programs take only the headers. A library is loaded when a file needs it.
format_libraries = [
  dependency('libzip', include_type: 'system'),
  dependency('hdf5', language: 'c', include_type: 'system'),
  dependency('netcdf', method: 'pkg-config', include_type: 'system'),
]
formats_deps = [field_dep, dependency('libseccomp')]
format_headers = []
foreach library : format_libraries
  format_headers += library.partial_dependency(compile_args: true, includes: true)
endforeach

sonames = executable('sonames', 'sonames.c', dependencies: format_libraries, pie: true,
  c_args: '-fno-sanitize=all', override_options: ['b_sanitize=none'])
formats_dep = declare_dependency(
  link_with: static_library('formats', custom_target('sonames.h', output: 'sonames.h', command: sonames, capture: true),
    files('array.c', 'container.c', 'copy.c', 'hdf5.c', 'isolation.c', 'netcdf.c', 'npz.c', 'packing.c', 'variables.c'),
    include_directories: src, dependencies: formats_deps + format_headers),
  include_directories: src, dependencies: formats_deps,
)
