subdir('formats')
job_deps = [field_dep, formats_dep, jansson, unistring, yaml]
job_dep = declare_dependency(
  link_with: static_library('job',
    files(
      'cadence.c', 'condition.c', 'cone.c', 'course.c', 'decode.c', 'flow.c', 'footprint.c', 'forcing.c', 'identity.c',
      'job.c', 'macros.c', 'names.c', 'outputs.c', 'plan.c', 'spread.c', 'text.c', 'token.c', 'words.c',
      'reader/document.c', 'reader/document_set.c', 'reader/frames.c', 'reader/input.c', 'reader/reader.c',
      'parse/file.c', 'parse/mentions.c', 'parse/range.c', 'parse/read_bodies.c', 'parse/read_boundaries.c',
      'parse/read_data.c', 'parse/read_flow.c', 'parse/read_kernel.c', 'parse/read_monitor.c', 'parse/read_output.c',
      'parse/read_series.c', 'parse/read_sources.c', 'parse/read_space.c', 'parse/read_stages.c', 'parse/read_start.c',
      'parse/read_tasks.c', 'parse/read_until.c', 'parse/sweep.c',
    ),
    include_directories: src, dependencies: job_deps),
  include_directories: src, dependencies: job_deps,
)
