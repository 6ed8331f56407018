sched_deps = [base_dep, m]
sched_dep = declare_dependency(
  link_with: static_library('sched',
    files(
      'profile.c',
      'batch/backfill.c', 'batch/fairshare.c', 'batch/market.c', 'batch/share.c', 'batch/share_elastic.c',
      'batch/share_loan.c', 'batch/share_pick.c', 'batch/share_rigid.c',
      'dag/backfill.c', 'dag/board.c', 'dag/costs.c', 'dag/graphene.c', 'dag/plan.c', 'dag/policy.c', 'dag/spear.c',
      'dag/task_graph.c', 'dag/weights.c',
    ),
    include_directories: src, dependencies: sched_deps),
  include_directories: src, dependencies: sched_deps,
)
