# What prints nothing is in libraries, so that unit tests can reach it.
replay_deps = [cluster_dep, jansson]
replay_dep = declare_dependency(
  link_with: static_library('replay',
    files('replay/flow_dag.c', 'replay/simulate.c', 'replay/swf.c', 'replay/wfformat.c'),
    include_directories: tools, dependencies: replay_deps),
  include_directories: tools, dependencies: replay_deps,
)

topology_deps = [partition_dep, proto_dep]
topology_dep = declare_dependency(
  link_with: static_library('topology',
    files(
      'topology/bottleneck.c', 'topology/fabric.c', 'topology/interconnect.c', 'topology/predict.c',
      'topology/ranking.c', 'topology/shape.c', 'topology/sizing.c', 'topology/wiring.c',
    ),
    include_directories: tools, dependencies: topology_deps),
  include_directories: tools, dependencies: topology_deps,
)

# Each job file becomes a C string, kernel_NAME.
selftest_jobs = custom_target('selftest_jobs',
  input: files(
    'selftest/jobs/d3q19.yaml', 'selftest/jobs/division.yaml', 'selftest/jobs/doubles.yaml', 'selftest/jobs/edges.yaml',
    'selftest/jobs/fdtd.yaml', 'selftest/jobs/heat.yaml', 'selftest/jobs/integers.yaml', 'selftest/jobs/maths32.yaml',
    'selftest/jobs/maths64.yaml', 'selftest/jobs/samples.yaml', 'selftest/jobs/twice.yaml', 'selftest/jobs/wave.yaml',
  ),
  output: ['selftest_jobs.c', 'selftest_jobs.h'], command: embed)

gridctl_sources = [selftest_jobs] + files(
  'check.c', 'common.c', 'fetch.c', 'jobs.c', 'key.c', 'main.c', 'pilot.c', 'pilot_keys.c', 'pilot_site.c', 'queue.c',
  'reserve.c', 'steer.c', 'submit.c', 'task_log.c',
  'history/history.c', 'history/listing.c', 'history/log.c', 'history/usage.c',
  'replay/archive.c', 'replay/command.c', 'replay/flow.c', 'replay/load.c', 'replay/log.c', 'replay/series.c',
  'replay/timeline.c',
  'selftest/catalog.c', 'selftest/command.c', 'selftest/device.c', 'selftest/digest.c', 'selftest/json.c',
  'selftest/line.c', 'selftest/run.c', 'selftest/text.c',
  'topology/command.c', 'topology/dot.c', 'topology/grid.c', 'topology/json.c', 'topology/text.c',
)
