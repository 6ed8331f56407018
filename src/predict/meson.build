predict_deps = [proto_dep]
predict_dep = declare_dependency(
  link_with: static_library('predict',
    files(
      'approach.c', 'availability.c', 'daly.c', 'ensemble.c', 'forecast.c', 'habits.c',
    ),
    include_directories: src, dependencies: predict_deps),
  include_directories: src, dependencies: predict_deps,
)
