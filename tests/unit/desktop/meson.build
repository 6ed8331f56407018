desktop_tests = files('test_busy_when.c', 'test_presence.c')
if systemd.found()
  desktop_tests += files('mock_logind.c', 'test_logind.c')
endif
test('desktop', executable('test_desktop', desktop_tests,
  c_args: '-DBUS_CONFIG="@0@"'.format(meson.current_source_dir() / 'bus.conf'),
  dependencies: [unit, desktop_dep]),
  timeout: 120)
