lab_dep = declare_dependency(
  link_with: static_library('lab', files('generate.c'), dependencies: sched_dep),
  include_directories: include_directories('.'), dependencies: sched_dep,
)
executable('planner-lab', files('compare.c', 'main.c'), dependencies: [lab_dep, replay_dep, client_dep])
