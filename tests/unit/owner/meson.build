owner_tests = files('test_busy_when.c', 'test_presence.c')
if systemd.found()
  owner_tests += files('mock_logind.c', 'test_logind.c')
endif
test('owner', executable('test_owner', owner_tests,
  c_args: '-DBUS_CONFIG="@0@"'.format(meson.current_source_dir() / 'bus.conf'),
  dependencies: [unit, presence_dep]),
  timeout: 120)
