subdir('member')
subdir('desktop')

node_deps = [member_dep, net_dep, store_dep, compute_dep, client_dep, desktop_dep, executor_dep, microhttpd]
node_dep = declare_dependency(
  link_with: static_library('node',
    files(
      'address_watch.c', 'budget.c', 'confinement.c', 'devices.c', 'embedded_client.c', 'endpoints.c', 'loop.c', 'metrics.c',
      'metrics_text.c', 'settings.c', 'state_setup.c',
    ),
    include_directories: src, dependencies: node_deps),
  include_directories: src, dependencies: node_deps,
)
gridnode_sources = files('main.c')
