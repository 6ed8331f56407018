client_deps = [archive_dep, net_dep, output_dep, sodium]
client_dep = declare_dependency(
  link_with: static_library('client',
    files(
      'keys.c',
      'blob.c', 'contact.c', 'fetch.c', 'follow.c', 'follow_flow.c', 'follow_simulation.c', 'pipeline.c',
      'options.c', 'progress.c', 'results.c', 'session.c', 'staging.c', 'submission.c', 'tool.c', 'tracker.c', 'upload.c',
      'writers.c',
    ),
    include_directories: src, dependencies: client_deps),
  include_directories: src, dependencies: client_deps,
)
