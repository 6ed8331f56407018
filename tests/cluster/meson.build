simulator = declare_dependency(
  link_with: static_library('simulator',
    files(
      'agenda.c', 'audit.c', 'client.c', 'disk.c', 'history.c', 'machine.c', 'mishap.c', 'network.c', 'token.c',
      'worker.c', 'workload.c', 'world.c',
    ),
    dependencies: member_dep),
  dependencies: member_dep,
)

gridsim = executable('gridsim', files('charts.c', 'figures.c', 'main.c'), dependencies: simulator,
  link_args: '-Wl,--wrap=chart_decode,--wrap=chart_free')
