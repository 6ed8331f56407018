sched_deps = [base_dep, m]
sched_dep = declare_dependency(
  link_with: static_library('sched',
    files(
      'profile.c',
    ),
    include_directories: src, dependencies: sched_deps),
  include_directories: src, dependencies: sched_deps,
)
