job_deps = [field_dep, yaml]
job_dep = declare_dependency(
  link_with: static_library('job',
    files('decode.c', 'document.c', 'document_set.c', 'file.c', 'identity.c', 'input.c', 'job.c', 'names.c', 'plan.c',
      'read_data.c', 'read_kernel.c', 'read_output.c', 'read_steps.c', 'reader.c', 'text.c', 'token.c',
      'flow.c', 'mentions.c', 'read_flow.c', 'read_tasks.c', 'sweep.c', 'outputs.c'),
    include_directories: src, dependencies: job_deps),
  include_directories: src, dependencies: job_deps,
)
