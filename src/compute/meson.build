engine_sources = []

compute_sources = []

compute_deps = [proto_dep, opencl, threads, m]
compute_dep = declare_dependency(
  link_with: static_library('compute', engine_sources, compute_sources,
    include_directories: src, dependencies: compute_deps),
  include_directories: src, dependencies: compute_deps,
)
