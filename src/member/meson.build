member_deps = [run_dep]
member_dep = declare_dependency(
  link_with: static_library('member',
    files('desk.c', 'member.c', 'status.c'),
    include_directories: src, dependencies: member_deps),
  include_directories: src, dependencies: member_deps,
)
