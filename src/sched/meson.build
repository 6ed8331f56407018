sched_deps = [base_dep, m]
sched_dep = declare_dependency(
  link_with: static_library('sched',
    files(
      'profile.c',
      'batch/backfill.c', 'batch/elastic.c', 'batch/fairshare.c', 'batch/loan.c', 'batch/market.c', 'batch/model.c',
      'batch/pick.c', 'batch/rigid.c', 'batch/share.c',
      'dag/backfill.c', 'dag/costs.c', 'dag/graphene.c', 'dag/partial_plan.c', 'dag/plan.c', 'dag/rollout.c',
      'dag/spear.c', 'dag/task_graph.c',
    ),
    include_directories: src, dependencies: sched_deps),
  include_directories: src, dependencies: sched_deps,
)
