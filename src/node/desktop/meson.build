systemd = dependency('libsystemd', version: '>= 240', required: get_option('logind'))
desktop_deps = [os_dep, threads, systemd]
desktop_dep = declare_dependency(
  link_with: static_library('desktop',
    files('busy_test.c', 'desktop.c', 'presence.c', systemd.found() ? 'logind.c' : 'logind_absent.c'),
    include_directories: src, dependencies: desktop_deps),
  include_directories: src, dependencies: desktop_deps,
)
