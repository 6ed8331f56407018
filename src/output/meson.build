output_deps = [cli_dep, png]
output_dep = declare_dependency(
  link_with: static_library('output',
    files(
      'array_file.c', 'bin_file.c', 'folder.c', 'folder_scan.c', 'last_row.c', 'manifest.c', 'monitor_file.c', 'outdir.c',
      'contents.c',
      'partial.c', 'patch.c', 'picture.c', 'probe_file.c', 'sweep_table.c', 'times.c', 'written.c', 'xdmf.c',
    ),
    include_directories: src, dependencies: output_deps),
  include_directories: src, dependencies: output_deps,
)
