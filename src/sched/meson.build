sched_deps = [base_dep, m]
sched_dep = declare_dependency(
  link_with: static_library('sched',
    files(
      'backfill.c', 'ensemble.c', 'fairshare.c', 'profile.c', 'swf.c', 'trace.c',
    ),
    include_directories: src, dependencies: sched_deps),
  include_directories: src, dependencies: sched_deps,
)
