# What `meson install` adds to the three programs.
prefix = get_option('prefix')
data_dir = get_option('datadir')
doc_dir = data_dir / 'doc' / meson.project_name()

foreach name, program : {'gridnode': gridnode, 'gridctl': gridctl, 'gridtop': gridtop}
  # A page is made from the program's --help, so a cross build without an emulator has none.
  if meson.can_run_host_binaries()
    custom_target(name + '.1',
      output: name + '.1',
      command: [find_program('python3'), files('manual.py'), program, prefix / doc_dir, '@OUTPUT@'],
      install: true,
      install_dir: get_option('mandir') / 'man1',
    )
  endif
  install_data('completion.sh', rename: name, install_dir: data_dir / 'bash-completion' / 'completions')
endforeach

configure_file(
  input: 'gridnode.service.in',
  output: 'gridnode.service',
  configuration: {'bindir': prefix / get_option('bindir'), 'docdir': prefix / doc_dir},
  install_dir: 'lib/systemd/system',
)
install_data('sysusers.conf', rename: 'gridnode.conf', install_dir: 'lib/sysusers.d')
# Not into /etc, where a second install would overwrite the site's copy.
install_data('options', install_dir: data_dir / meson.project_name())
# Not where polkit reads it: that is the administrator's choice.
install_data('keep-awake.rules', install_dir: data_dir / meson.project_name())
install_data('alerts.yml', install_dir: data_dir / meson.project_name())

install_data('../CHANGELOG.md', install_dir: doc_dir)
install_subdir('../docs', install_dir: doc_dir)
install_subdir('../examples', install_dir: doc_dir)
