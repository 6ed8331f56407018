run_deps = [jobtable_dep]
run_dep = declare_dependency(
  link_with: static_library('run',
    files(
      'buddy.c', 'catalog.c', 'copier.c', 'cost.c', 'daly.c', 'fetch.c', 'forecast.c', 'halo.c',
      'mailbox.c', 'meter.c', 'orders.c', 'outlook.c', 'reporter.c', 'run.c', 'saver.c', 'script.c',
      'split.c', 'stepper.c', 'tally.c', 'vault.c', 'vitals.c',
      'flow/clusters.c', 'flow/director.c', 'flow/dispatch.c', 'flow/estimates.c', 'flow/flows.c',
      'flow/foreman.c', 'flow/horizon.c', 'flow/logbook.c', 'flow/schedule.c', 'flow/seats.c',
      'flow/taskboard.c',
      'root/allot.c', 'root/balance.c', 'root/blame.c', 'root/checkpoints.c', 'root/coordinator.c',
      'root/copies.c', 'root/credits.c', 'root/discount.c', 'root/input.c', 'root/journal.c', 'root/keeper.c',
      'root/legs.c', 'root/muster.c', 'root/queue.c', 'root/queue_desk.c', 'root/queue_model.c',
      'root/queue_size.c', 'root/root.c', 'root/stored.c', 'root/submit.c', 'root/weights.c', 'root/worth.c',
      'root/commands.c', 'root/resume.c',
    ),
    include_directories: src, dependencies: run_deps),
  include_directories: src, dependencies: run_deps,
)
