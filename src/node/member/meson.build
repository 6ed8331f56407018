member_deps = [access_dep, root_dep, step_dep]
member_dep = declare_dependency(
  link_with: static_library('member',
    files(
      'admission.c', 'drain.c', 'forwarding.c', 'keys.c', 'member.c', 'memory.c', 'node_report.c', 'rights.c',
      'root_status.c', 'rpc.c', 'runtime.c', 'status.c', 'task_agent.c', 'tenants.c',
    ),
    include_directories: src, dependencies: member_deps),
  include_directories: src, dependencies: member_deps,
)
