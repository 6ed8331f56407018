rig_dep = declare_dependency(sources: 'rig.c', dependencies: member_dep)
series_dep = declare_dependency(dependencies: zlib,
  sources: files('../../tools/gridctl/replay/archive.c', '../../tools/gridctl/replay/series.c', '../../tools/gridctl/replay/timeline.c'))
harnesses = {
  'job': [job_dep], 'npy': [job_dep], 'message': [rig_dep], 'stored': [rig_dep, store_dep],
  'container': [job_dep], 'kernel': [compute_dep], 'folder': [output_dep],
  'text': [cli_dep, net_dep, series_dep, replay_dep, topology_dep],
  'swf': [replay_dep], 'wfformat': [replay_dep],
}
foreach name, deps : harnesses
  if get_option('fuzz')
    executable('fuzz_' + name, name + '.c', dependencies: deps, link_args: '-fsanitize=fuzzer')
  else
    test('corpus-' + name, executable('fuzz_' + name, name + '.c', 'replay.c', dependencies: deps),
      args: meson.current_source_dir() / 'corpus' / name)
  endif
endforeach
