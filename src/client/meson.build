client_deps = [net_dep, output_dep, sodium]
client_dep = declare_dependency(
  link_with: static_library('client',
    files(
      'blob.c', 'contact.c', 'fetch.c', 'pipeline.c', 'progress.c', 'results.c', 'session.c', 'session_flow.c',
      'session_folder.c', 'session_results.c', 'session_submit.c', 'staging.c', 'tool.c', 'tracker.c', 'upload.c',
    ),
    include_directories: src, dependencies: client_deps),
  include_directories: src, dependencies: client_deps,
)
