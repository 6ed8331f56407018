client_deps = [net_dep, jansson, png, sodium, threads]
client_dep = declare_dependency(
  link_with: static_library('client',
    files(
      'array_file.c', 'chunk.c', 'console.c', 'contact.c', 'describe.c', 'fetch.c', 'folder.c',
      'moment.c', 'monitor_file.c', 'narrator.c', 'options.c', 'partial.c', 'picture.c', 'pipeline.c', 'plain.c',
      'probe_file.c', 'results.c', 'session.c', 'session_flow.c', 'session_folder.c', 'session_results.c', 'session_submit.c',
      'supply.c', 'table.c', 'tool.c',
      'blob.c', 'marker.c', 'outdir.c', 'survey.c', 'courier.c', 'tracker.c', 'written.c', 'xdmf.c',
    ),
    build_id,
    include_directories: src, dependencies: client_deps),
  include_directories: src, dependencies: client_deps,
)
