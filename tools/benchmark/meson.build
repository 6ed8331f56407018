# tools/bench compiles the peers itself, with their own flags. This target lets editors and clang-tidy read them.
mpi = dependency('mpi', language: 'c', required: false, include_type: 'system')
if mpi.found()
  static_library('peers',
    files('kernels/burn.c', 'kernels/cg.c', 'kernels/copy.c', 'kernels/d3q19.c', 'kernels/fdtd.c', 'kernels/heat.c',
      'kernels/map.c', 'kernels/slabs.c', 'kernels/wave.c'),
    c_args: '-fopenmp-simd', dependencies: mpi, build_by_default: false)
endif
