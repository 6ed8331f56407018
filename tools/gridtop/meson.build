ncurses = dependency('ncursesw', version: '>= 6.1', include_type: 'system')

# All that needs no terminal is a library, so that unit tests can reach it.
gridtop_dep = declare_dependency(
  link_with: static_library('gridtop_model',
    files(
      'lines.c', 'model.c', 'print.c', 'roster.c', 'scan.c', 'still.c', 'view.c',
      'web/board.c', 'web/curves.c', 'web/gate.c', 'web/overview.c', 'web/panel.c',
    ),
    include_directories: tools, dependencies: client_dep),
  include_directories: tools, dependencies: client_dep,
)

page_assets = custom_target('page_assets',
  input: files(
    'web/page/app.js', 'web/page/curves.js', 'web/page/dom.js', 'web/page/format.js', 'web/page/icon.svg',
    'web/page/index.html', 'web/page/jobs.js', 'web/page/nodes.js', 'web/page/slice.js', 'web/page/style.css',
  ),
  output: 'page_assets.c',
  command: [find_program('python3'), files('web/embed_page.py'), '@OUTPUT@', '@INPUT@'],
)
gridtop_sources = [page_assets] + files('draw.c', 'keys.c', 'main.c', 'paint.c', 'screen.c', 'web/routes.c', 'web/server.c')
