cli_deps = [proto_dep, os_dep, csv, jansson, threads]
cli_dep = declare_dependency(
  link_with: static_library('cli',
    files(
      'wall_time.c',
      'console.c', 'csv_rows.c', 'datetime.c', 'describe.c', 'options.c', 'plain.c', 'table.c',
    ),
    build_id,
    include_directories: src, dependencies: cli_deps),
  include_directories: src, dependencies: cli_deps,
)
