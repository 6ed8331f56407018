field_deps = [base_dep]
field_dep = declare_dependency(
  link_with: static_library('field',
    files('box.c', 'layout.c', 'npy.c', 'ranges.c', 'reduce.c', 'type.c'),
    include_directories: src, dependencies: field_deps),
  include_directories: src, dependencies: field_deps,
)
