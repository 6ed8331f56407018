net_deps = [proto_dep, os_dep, zmq, czmq, sodium, threads]
net_dep = declare_dependency(
  link_with: static_library('net',
    files('address.c', 'dial.c', 'key.c', 'listen.c', 'net.c', 'socket.c', 'wire.c'),
    include_directories: src, dependencies: net_deps),
  include_directories: src, dependencies: net_deps,
)
