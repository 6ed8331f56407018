# The same programs with another protocol version on the wire, for test_upgrade.py. The linker takes this
# wire.c, and so leaves out the one in the net library.
other_wire = static_library('other_wire', meson.project_source_root() / 'src/net/wire.c',
  c_args: '-DPROTOCOL_VERSION=1', dependencies: net_dep)
foreach name, program : {'gridnode': gridnode, 'gridctl': gridctl, 'gridtop': gridtop}
  executable(name, objects: program.extract_all_objects(recursive: false), link_whole: other_wire,
    dependencies: program_deps[name])
endforeach

# Preloaded into the programs, before any sanitizer's runtime could be.
foreach name : ['defect', 'odd_card']
  shared_module(name, name + '.c', name_prefix: '', dependencies: [opencl, cc.find_library('dl')],
    override_options: ['b_sanitize=none'])
endforeach
