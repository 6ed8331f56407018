root_deps = [replica_dep, partition_dep, predict_dep]
root_dep = declare_dependency(
  link_with: static_library('root',
    files(
      'chronicle.c', 'commands.c', 'history_answers.c', 'resume.c', 'root.c', 'submit.c',
      'flow/clusters.c', 'flow/dispatch.c', 'flow/estimates.c', 'flow/failures.c', 'flow/flows.c', 'flow/horizon.c',
      'flow/manager.c', 'flow/outcome_log.c', 'flow/schedule.c', 'flow/slots.c', 'flow/suspended.c',
      'flow/task_logs.c', 'flow/task_table.c',
      'queue/hosts.c', 'queue/model.c', 'queue/offers.c', 'queue/queue.c', 'queue/requests.c', 'queue/sizing.c',
      'simulation/attempt.c', 'simulation/audits.c', 'simulation/balance.c', 'simulation/brake.c',
      'simulation/checkpoints.c', 'simulation/coordinator.c', 'simulation/devices.c', 'simulation/faults.c',
      'simulation/journal.c', 'simulation/outlook.c', 'simulation/quiet.c', 'simulation/relays.c',
      'simulation/retests.c', 'simulation/startup.c', 'simulation/verdict.c',
      'state/allocation.c', 'state/bars.c', 'state/grid.c', 'state/input.c', 'state/link_tests.c', 'state/stay.c',
      'state/stored.c', 'state/weights.c',
      'storage/collector.c', 'storage/replication.c', 'storage/retention.c',
    ),
    include_directories: src, dependencies: root_deps),
  include_directories: src, dependencies: root_deps,
)
