ncurses = dependency('ncursesw', version: '>= 6.1', include_type: 'system')

# All that needs no terminal is a library, so that unit tests can reach it.
gridtop_dep = declare_dependency(
  link_with: static_library('gridtop_model',
    files('lines.c', 'model.c', 'print.c', 'scan.c', 'view.c'),
    dependencies: client_dep),
  include_directories: tools, dependencies: client_dep,
)
gridtop_sources = files('draw.c', 'main.c', 'paint.c', 'screen.c')
