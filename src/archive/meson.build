archive_deps = [tree_dep]
archive_dep = declare_dependency(
  link_with: static_library('archive',
    files('frames.c', 'history.c', 'past_job.c', 'shelf.c'),
    include_directories: src, dependencies: archive_deps),
  include_directories: src, dependencies: archive_deps,
)
