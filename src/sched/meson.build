sched_deps = [base_dep, m]
sched_dep = declare_dependency(
  link_with: static_library('sched',
    files(
      'backfill.c', 'ensemble.c', 'fairshare.c', 'profile.c', 'swf.c', 'trace.c',
      'habits.c', 'market.c', 'share.c', 'share_elastic.c', 'share_loan.c', 'share_pick.c', 'share_rigid.c',
      'flow_backfill.c', 'flow_board.c', 'flow_costs.c', 'flow_graph.c', 'flow_graphene.c', 'flow_plan.c',
      'flow_policy.c', 'flow_spear.c', 'flow_weights.c',
    ),
    include_directories: src, dependencies: sched_deps),
  include_directories: src, dependencies: sched_deps,
)
