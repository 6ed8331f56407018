# One program for each folder. A test file defines tests with TEST; main.c runs them all.
unit = declare_dependency(
  sources: files('main.c'),
  include_directories: include_directories('.'),
  dependencies: [check, base_dep],
)

foreach folder : ['base', 'field', 'job', 'math', 'queue', 'simulation', 'topology', 'os', 'net', 'store', 'compute', 'client', 'desktop', 'node', 'planners']
  subdir(folder)
endforeach
