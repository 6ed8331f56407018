job_deps = [field_dep, unistring, yaml]
job_dep = declare_dependency(
  link_with: static_library('job',
    files(
      'cone.c', 'decode.c', 'flow.c', 'footprint.c', 'identity.c', 'job.c', 'names.c', 'outputs.c', 'plan.c', 'text.c', 'token.c',
      'parse/document.c', 'parse/document_set.c', 'parse/file.c', 'parse/input.c', 'parse/mentions.c',
      'parse/read_data.c', 'parse/read_flow.c', 'parse/read_kernel.c', 'parse/read_output.c', 'parse/read_steps.c',
      'parse/read_tasks.c', 'parse/reader.c', 'parse/sweep.c',
    ),
    include_directories: src, dependencies: job_deps),
  include_directories: src, dependencies: job_deps,
)
