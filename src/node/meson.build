systemd = dependency('libsystemd', version: '>= 240', required: get_option('logind'))
presence_deps = [os_dep, threads, systemd]
presence_dep = declare_dependency(
  link_with: static_library('presence',
    files('busy_test.c', 'owner.c', 'presence.c', systemd.found() ? 'logind.c' : 'logind_absent.c'),
    include_directories: src, dependencies: presence_deps),
  include_directories: src, dependencies: presence_deps,
)

node_deps = [member_dep, net_dep, store_dep, compute_dep, client_dep, presence_dep, task_dep]
node_dep = declare_dependency(
  link_with: static_library('node',
    files('budget.c', 'lending.c', 'locator.c', 'lodging.c', 'loop.c', 'metrics.c', 'metrics_text.c', 'patron.c',
          'settings.c', 'whereabouts.c'),
    include_directories: src, dependencies: node_deps),
  include_directories: src, dependencies: node_deps,
)
gridnode_sources = files('main.c')
