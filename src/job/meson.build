job_deps = [field_dep, yaml]
job_dep = declare_dependency(
  link_with: static_library('job',
    files('job.c', 'plan.c'),
    include_directories: src, dependencies: job_deps),
  include_directories: src, dependencies: job_deps,
)
